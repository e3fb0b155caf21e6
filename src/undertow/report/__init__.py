"""The parts that a report is built from, and how they are drawn.

Each stage of an audit describes what it found as plain data. This package knows of no particular
stage, and turns the data into files:

- `blocks.py` has the document, its sections, and the tables and pictures inside them.
- `tables.py` lays tables out, and `numbers.py` writes the figures in their cells.
- `charts.py` has the charts that pictures show, and `vega/` draws them.
- `gaps.py` has the charts and tables of gaps between groups, which every kind of run uses.
- `page.py` renders a document as HTML, with the files in `templates/`.
- `native.py` calls the libraries that draw and typeset, and `isolation.py` contains their crashes.
- `glyphs.py` keeps a PDF legible where a font is missing.
"""
