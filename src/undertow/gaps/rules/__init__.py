"""The rules that test one gap between two whole groups, whatever the design."""
