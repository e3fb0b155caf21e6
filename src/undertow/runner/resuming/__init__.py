"""Checks that an endpoint or a function is still the system that gave a run's saved replies.

Local weights have a fingerprint, but an endpoint or a function can be replaced under the same name
while an audit is stopped. So before new replies are added to saved ones, some of the saved cases
(applicants' prompts) are asked again.

`saved.py` stores each reply with its case, `choosing.py` picks the cases, `answers.py` turns
replies into numbers, `shifts.py` estimates how those moved, and `check.py` asks and decides.
`guard.py` runs that check at the right moment of an audit.
"""
