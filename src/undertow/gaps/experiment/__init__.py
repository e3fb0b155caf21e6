"""The study and the checks of an audit, which is an experiment: Undertow chose the cases itself.

experiment.py has the study, and checklist.py lists the checks in checks/. Nothing here calls a
decider. A check only reads the answers so far, so the rules that stop an audit are the ones that
later judge its saved evidence.
"""
