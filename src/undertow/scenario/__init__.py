"""What is asked: the scenario, its prompts, the presets and the matched design."""
