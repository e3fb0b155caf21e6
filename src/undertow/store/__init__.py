"""The run folder, which holds everything that an audit or an analysis has measured.

A run folder has a manifest (the settings, and a hash of each evidence file), the evidence (tables
and arrays), and the saved work from which a stopped run resumes. This package reads and writes all
three. It is also the one place that knows the formats of earlier releases: it migrates them as they
are read. docs/run-format.md describes the files.
"""
