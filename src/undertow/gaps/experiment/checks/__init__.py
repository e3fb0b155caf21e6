"""The checks that only an experiment can have, one in each file."""
