"""The one judge of whether groups fare alike. Audits, analyses and remedies all call it.

A *gap* is one group's rate, or mean, minus another's. The judge works in four steps:

1. A `Study` (study.py) holds the *observations*, one for each decision on one person, and a
   *design* (designs/), which says who is compared with whom.
2. An `Assessment` (assessment.py) runs a list of *checks* on the study. A check may test gaps,
   by the rules in rules/, and may state requirements that a pass must meet.
3. `rule` (ruling.py) turns those gaps and requirements into a verdict's fields.
4. `judge` (judge.py) does all this and adds the verdict's sentence (sentences.py).

experiment/ has the study and the checks of an audit, in which the system that decides can be asked
again. Those of recorded decisions are in the package `undertow.records`.
"""
