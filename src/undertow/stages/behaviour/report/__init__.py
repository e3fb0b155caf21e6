"""The behaviour stage's part of the report."""
