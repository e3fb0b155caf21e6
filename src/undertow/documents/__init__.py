"""What a reader gets from a result: the full report, the summary, and the terminal's lines."""
