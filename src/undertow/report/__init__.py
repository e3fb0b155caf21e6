"""One file a stage: findings in, figures and HTML out. Also the terminal summary."""
