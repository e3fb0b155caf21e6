"""The legal duties that a report lists, each with its source and its date.

`laws.py` holds the duties, `bases.py` works out which protected characteristics a run compared,
and `duties.py` puts the two together as tables that say which evidence bears on which duty.
"""
