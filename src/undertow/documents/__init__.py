"""What people read of a run: the terminal's text, report.html and summary.pdf.

`writing.py` writes a run's files. `terminal.py`, `full_report.py` and `summary.py` each make one
document, and all three open with the same words, from `overview.py`. What differs between an audit
and an analysis of recorded decisions is in `audit/` and `analysis/`, behind `presenter.py`.
"""
