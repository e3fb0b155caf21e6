"""Works out what an audit asks, from a scenario file to the cases that a decider is given.

`loading.py` reads a file into the classes of `spec.py`. `plan.py` then joins the scenario with its
applicants (`profiles.py`), its sizes (`presets.py` and `budget.py`) and its design (`designs/`).
`rendering.py` turns an applicant and a cue, such as a name, into a case with its prompt.
"""
