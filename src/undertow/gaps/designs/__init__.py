"""Designs say who is compared with whom, and their estimators give a gap with its interval.

In a matched design (matched.py) the same applicant is seen under each group. In an unmatched one
(unmatched.py) the groups are different people.
"""
