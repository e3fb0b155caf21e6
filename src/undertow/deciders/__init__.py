"""The systems that can be audited: local weights, a model at an endpoint, or a Python function.

`decider.py` says what each provides, and `registry.py` lists them.
"""
