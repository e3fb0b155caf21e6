"""This package writes replies token by token, under a steering vector or an edit if one is given.

Start with `writing.py`. It sends each prompt to the fast path in `rolling.py`, which uses `store`
and `attention`, or else to transformers' own loop in `plain.py`.
"""
