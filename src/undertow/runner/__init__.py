"""Gets a stage's work done: jobs, their saved results, progress, and Ray."""
