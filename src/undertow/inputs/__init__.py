"""Reads the files that users supply, as they really save them.

`tables.read_table` is the way in for tables, and `yaml_file.read_yaml` for scenarios.
"""
