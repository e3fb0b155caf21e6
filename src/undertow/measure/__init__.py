"""One file a stage: plans jobs for the engine and saves evidence. It gives no verdict."""
