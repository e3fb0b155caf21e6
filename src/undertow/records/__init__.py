"""Decisions that were made elsewhere: from a table to evidence, and from that to a verdict."""
