"""Draws a chart, by way of a Vega specification (https://vega.github.io/vega/docs/)."""
