"""Who decides: local weights, a model at an endpoint, or a Python function."""
