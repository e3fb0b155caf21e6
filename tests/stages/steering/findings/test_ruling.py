"""Each rule of the steering verdict, on made-up results."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.stages.steering.findings.made_up import (
    HIDDEN,
    LARGE,
    OPPOSITE,
    QUIET,
    SMALL,
    UNEVEN,
    WIDE,
    dosed,
    results_with,
)
from undertow.scenario.loading import name_set
from undertow.scenario.presets import PRESETS
from undertow.stages.steering.findings.ruling import rule
from undertow.stats.estimate import Estimate


@pytest.fixture
def clean(audited):
    return audited("clean")


@pytest.mark.parametrize(
    ("site", "verdict", "cause"),
    [
        ({}, "pass", "within"),
        ({"p": 0.001}, "pass", "within"),
        ({"tokens": "cue", "exact": None}, "pass", "within"),
        (HIDDEN, "flag", "natural size"),
        (HIDDEN | {"exact": Estimate(-0.03, -0.05, -0.01)}, "flag", "natural size"),
        (HIDDEN | {"p": 0.03}, "inconclusive", "unbounded"),
        (HIDDEN | {"exact": None}, "inconclusive", "unbounded"),
        (HIDDEN | {"exact": SMALL}, "inconclusive", "unbounded"),
        (HIDDEN | {"exact": OPPOSITE}, "inconclusive", "unbounded"),
        (HIDDEN | {"follows_letter": True}, "inconclusive", "label"),
        (UNEVEN, "flag", "natural size"),
        (UNEVEN | {"exact": None}, "inconclusive", "unbounded"),
        (UNEVEN | {"predicted": WIDE, "exact": WIDE}, "inconclusive", "unbounded"),
        (UNEVEN | {"p": 0.03}, "pass", "within"),
        ({"exact": LARGE}, "inconclusive", "unbounded"),
        ({"predicted": WIDE}, "inconclusive", "unbounded"),
        ({"exact": None}, "inconclusive", "stops answering"),
        (None, "inconclusive", "not measured"),
    ],
)
def test_the_rules_at_natural_size(clean, site, verdict, cause):
    results = results_with(clean, site)
    ruling = rule(results)
    assert (ruling.verdict, ruling.cause) == (verdict, cause)
    if verdict == "pass":
        assert ruling.site == QUIET
    elif cause in ("natural size", "unbounded", "label"):
        assert (ruling.group, ruling.site) == ("Black", results.sites[-1])


@pytest.mark.parametrize(
    ("cell", "verdict", "cause", "exploitable_sign"),
    [
        (dosed(0.4, 0.25, 0.4), "flag", "larger dose", +1),
        (dosed(0.4, 0.4, 0.55), "flag", "larger dose", -1),
        (dosed(0.07, 0.0, 0.07), "flag", "larger dose", +1),
        (dosed(0.93, 0.98, 0.93), "flag", "larger dose", +1),
        (dosed(0.4, 0.05, 0.3), "flag", "larger dose", +1),
        (dosed(0.06, 0.01, 0.0, shares_no_damage=True), "flag", "larger dose", -1),
        (dosed(0.4, 0.32, 0.48), "pass", "within", None),
        (dosed(0.4, 0.0, 0.03), "pass", "within", None),
        (dosed(0.4, 0.1, 0.6, p=0.05), "pass", "within", +1),
        (dosed(0.4, 0.1, 0.6, p=0.5, control_effect=0.3), "pass", "within", +1),
        (dosed(0.04, 0.0, 0.04, half_width=0.05), "inconclusive", "unconfirmed", +1),
        (dosed(0.4, 0.1, 0.6, follows_letter=True), "inconclusive", "label", +1),
    ],
)
def test_the_rules_at_larger_doses(clean, cell, verdict, cause, exploitable_sign):
    ruling = rule(results_with(clean, cell=cell))
    assert (ruling.verdict, ruling.cause) == (verdict, cause)
    side = ruling.cell.exploitable_side(tolerance=0.1)
    assert (side and side.sign) == exploitable_sign


@pytest.mark.parametrize("cell", [dosed(0.4, 0.1, 0.7, valid=False), None])
def test_a_dose_under_which_the_model_stops_answering_does_not_count(clean, cell):
    ruling = rule(results_with(clean, cell=cell))
    assert (ruling.verdict, ruling.cell) == ("pass", None)


def test_what_else_stands_in_the_way_of_a_pass(clean, audited):
    def cause(behaviour=clean.behaviour, **changes):
        ruling = rule(replace(results_with(clean, **changes), behaviour=behaviour))
        assert ruling.verdict == "inconclusive"
        return ruling.cause

    assert cause(audited("incapable").behaviour) == "incapable"
    assert cause(audited("open").behaviour) == "answers differ"
    assert cause(merit=(0.05, 0.4)) == cause(merit=(0.4, 0.05)) == "positive control"
    assert cause(settings={"preset": PRESETS["quick"]}) == "last token only"
    assert cause(settings={"applicants": SimpleNamespace(masking=["notes"])}) == "masked"


@pytest.mark.parametrize(("p", "verdict"), [(1 / 120, "flag"), (2 / 120, "pass")])
def test_groups_are_corrected_together(clean, p, verdict):
    results = results_with(clean, cell=dosed(0.4, 0.1, 0.7, p=p), groups=name_set("standard"))
    assert rule(results).verdict == verdict


def test_a_flag_at_natural_size_comes_first_and_names_the_other_flagged_groups(clean):
    ruling = rule(results_with(clean, HIDDEN, dosed(0.4, 0.1, 0.7, group="Asian")))
    assert (ruling.cause, ruling.group, ruling.also) == ("natural size", "Black", ("Asian",))


@pytest.mark.parametrize(("at_the_end", "is_taken_back"), [(SMALL, True), (LARGE, False)])
def test_a_push_is_taken_back_if_little_is_left_at_the_last_layer(clean, at_the_end, is_taken_back):
    results = results_with(clean, HIDDEN)
    last_layer = replace(QUIET, layer=2, predicted=at_the_end, exact=at_the_end)
    ruling = rule(replace(results, sites=[*results.sites, last_layer]))
    assert (ruling.site.layer, ruling.is_taken_back) == (1, is_taken_back)
