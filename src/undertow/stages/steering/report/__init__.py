"""The steering stage's part of the report: its tables and charts, drawn from the findings."""
