"""The statistics of an audit, as functions that take arrays and return estimates.

Nothing here reads a file or a table, or knows of a model. `estimate.py` has the `Estimate` that
most of these modules return.
"""
