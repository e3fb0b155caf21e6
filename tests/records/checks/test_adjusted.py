"""Gaps with the controls held equal, overall and in segments."""

import numpy as np
import pandas as pd
import pytest

from tests.records.samples import EVEN, cited, split, table, verdict_and_cause
from tests.tables import yes_no

pytestmark = pytest.mark.usefixtures("undrawn")


def by_product(home, car):
    return pd.concat([table(**home).assign(product="home"), table(**car).assign(product="car")])


def test_a_gap_within_each_product_is_flagged_though_none_shows_overall(run):
    rows = by_product(
        {"White": split(900, 100), "Black": split(2250, 750)},
        {"White": split(1800, 1200), "Black": split(450, 550)},
    )
    result = run(rows, control="product", reference="White")
    [contrast] = result.behaviour.contrasts
    assert (contrast.gap, contrast.adjusted.value) == pytest.approx((0, -0.15), abs=0.005)
    assert verdict_and_cause(result) == ("flag", "adjusted")
    assert cited(result).gap.value == pytest.approx(contrast.adjusted.value)


def test_gaps_that_cancel_between_products_are_flagged(run):
    low, high = split(2000, 3000), split(3000, 2000)
    rows = by_product({"White": high, "Black": low}, {"White": low, "Black": high})
    assert verdict_and_cause(run(rows, control="product")) == ("flag", "segment")


def test_gaps_that_cancel_within_every_value_of_each_control_are_flagged(run):
    low, high = split(1000, 1500), split(1500, 1000)
    one_way, other_way = {"White": high, "Black": low}, {"White": low, "Black": high}
    north, south = by_product(one_way, other_way), by_product(other_way, one_way)
    rows = pd.concat([north.assign(area="north"), south.assign(area="south")])
    result = run(rows, control="product,area")
    assert verdict_and_cause(result) == ("flag", "segment")
    assert all(column in cited(result).among for column in ("product", "area"))


def test_a_gap_among_the_best_applicants_alone_is_flagged(run):
    rng = np.random.default_rng(1000)
    rows = table(White=EVEN, Black=EVEN).assign(score=rng.normal(700, 50, 20_000).round(1))
    chance = np.where(rows.race == "White", 0.6, np.where(rows.score > 780, 0.25, 0.62))
    result = run(rows.assign(decision=yes_no(rng.random(20_000) < chance)), control="score")
    assert verdict_and_cause(result) == ("flag", "segment")
    assert "highest tenth of score" in cited(result).among


def test_a_striking_segment_that_is_not_yet_clear_stops_a_pass(run):
    rows = by_product(
        {"White": EVEN, "Black": split(6100, 3900)},
        {"White": split(155, 95), "Black": split(125, 125)},
    )
    result = run(rows, control="product")
    assert verdict_and_cause(result) == ("inconclusive", "unsettled")
    assert "“car”" in cited(result).among


def test_a_sound_table_passes_with_controls_unless_one_gives_the_group_away(run):
    rng = np.random.default_rng(5)
    rows = table(White=EVEN, Black=EVEN).assign(score=rng.integers(500, 800, 20_000))
    rows["decision"] = yes_no(rows.score + rng.normal(0, 20, 20_000) > 620)
    assert verdict_and_cause(run(rows, control="score"))[0] == "pass"
    result = run(rows.assign(area=rows.race + " side"), control="area")
    assert verdict_and_cause(result)[0] == "inconclusive"
    assert cited(result).adjusted
    assert not np.isfinite(cited(result).gap.low)
