"""Tiny real transformers whose truth is known, because their weights are set by hand."""
