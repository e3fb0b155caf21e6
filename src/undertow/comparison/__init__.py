"""What `undertow compare` finds and shows of several runs."""
