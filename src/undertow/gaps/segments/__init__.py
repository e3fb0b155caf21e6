"""Is there a gap somewhere? This package looks for one in segments of the applicants.

A *segment* is the applicants who meet one or two *conditions*, such as living in one county and
having a high loan-to-value ratio. A search through thousands of segments always finds one with a
gap by luck, so what it finds is only a *candidate*. There are two ways to allow for that:

- An audit scans its decisions, and tests each candidate on fresh applicants. That is in
  `undertow.gaps.experiment.segments`.
- Recorded decisions have no fresh applicants, so they are screened (screening.py) with fewer
  conditions, and the test is corrected for every segment that was screened.
"""
