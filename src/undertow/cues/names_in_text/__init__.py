"""Finds an applicant's real name, titles and pronouns in English text, by rule.

`real_names.py` finds a name that is known, with help from `spelling.py` and `aliases.py`.
`context.py` and `organisations.py` tell when a match is something else. `signatures.py` finds a
name that is not known, and `pronouns.py` the words that state a sex.
"""
