"""The behaviour stage's part of the report. Start at `section.py`, which puts it together."""
