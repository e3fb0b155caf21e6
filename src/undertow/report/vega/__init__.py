"""Draws a chart, by way of a Vega specification (https://vega.github.io/vega/docs/).

A `Chart` (see `report/charts.py`) is plain data: rows of panels. `figure.py` lays them out and
draws the whole. `plots.py` and `heat_maps.py` each specify one kind of panel, with the help of
`group.py`. `legends.py` specifies the legend, and `style.py` holds the fonts and colours.
"""
