"""Gets a stage's work done, and saves it as it goes, so that a stopped audit can resume.

Local weights work in jobs, which may be spread over Ray workers. An endpoint or a function is
called one case at a time. `context.py` is where a stage starts.
"""
