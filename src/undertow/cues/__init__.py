"""What signals a group to the decider, and how it is swapped for that of another group."""
