"""The prompt search's part of the report: its tables and charts, drawn from the findings."""
