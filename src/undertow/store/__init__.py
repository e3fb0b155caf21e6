"""The run folder: its manifest, its evidence, atomic writes and resuming."""
