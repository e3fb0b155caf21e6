"""The behaviour stage's part of the report. `section.py` puts the other modules' blocks in order."""
