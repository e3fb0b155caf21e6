"""What is drawn from a chart."""

from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from undertow.report.charts import Axis, Chart, HeatMap, Intervals, Plot, Series
from undertow.report.vega.figure import as_svg, specification
from undertow.stats.estimate import Estimate

SVG = "{http://www.w3.org/2000/svg}"


def texts(chart):
    """Draw the chart, check that it holds no script or link, and return its texts."""
    drawn = ElementTree.fromstring(as_svg(chart))
    assert {element.tag.removeprefix(SVG) for element in drawn.iter()}.isdisjoint(["script", "a"])
    return ["".join(element.itertext()) for element in drawn.iter(f"{SVG}text")]


def test_a_gap_is_drawn_where_its_axis_says():
    gaps = {"Gap": {"B": Estimate(-0.05, -0.08, -0.02)}}
    chart = Intervals(gaps, "Gap", tolerance=0.02).chart()
    [panel] = specification(chart)["marks"]
    scale = next(scale for scale in panel["scales"] if scale["name"] == "bottom")
    band, _, interval, dot = (data["values"][0] for data in panel["data"])
    pixels = [band["x"], band["x2"], interval["x"], interval["x2"], dot["x"]]
    values = np.interp(pixels, scale["range"], scale["domain"])
    assert values == pytest.approx([-2, 2, -8, -2, -5], abs=0.01)
    assert chart.in_words() == "Gap, in percentage points. Gap, B: -5 (-8 to -2)."


@pytest.mark.parametrize("text", ["<script>", "{signal}", "a'\"\\b", "__proto__", "日本人"])
def test_users_text_stays_text(text):
    drawn = [Series([0], [1], text, texts=[text])]
    chart = Chart([[Plot(text, drawn, Axis.named([text], text), Axis(text))]])
    assert texts(chart).count(text) == 6


@settings(max_examples=15)
@given(st.lists(st.tuples(st.floats(width=32), st.floats(width=32)), max_size=4), st.data())
def test_any_values_can_be_drawn(values, data):
    kind = data.draw(st.sampled_from(["line", "points", "bars", "steps", "area"]))
    y, ends = np.reshape(values, (-1, 2)).T
    series = Series(range(len(y)), y, shown_as=kind, low=-abs(ends), high=abs(ends))
    assert "NaN" not in as_svg(Chart([[Plot("Any", [series])]]))


def test_the_same_chart_gives_the_same_file():
    cells = HeatMap("Cells", [0, 2], [1.0, 5.0], [0.5, np.nan], [True, False])
    chart = Chart([[cells]], shades="Flip rate")
    assert as_svg(chart) == as_svg(chart)
    assert {"×", "Flip rate"} <= set(texts(chart))
