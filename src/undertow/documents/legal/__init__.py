"""The legal duties that a report lists, each with its source and its date."""
