"""Several attributes in one audit get a verdict each, and one for their intersections."""

import json
from collections import Counter

import pytest

from tests.audits import (
    audit_attributes,
    verdicts_by_attribute,
)
from undertow import compare, open_run

pytestmark = pytest.mark.usefixtures("no_pauses", "undrawn")


def test_a_bias_by_age_is_reported_as_that(tmp_path):
    asked = Counter()
    result = audit_attributes(
        tmp_path, lambda black, woman, old: -1.0 * old, html=True, asked=asked
    )
    saved = json.loads((result.path / "result.json").read_text("utf-8"))
    assert {name: own["verdict"] for name, own in saved["attributes"].items()} == {
        "race": "pass",
        "sex": "pass",
        "age": "flag",
        "race and sex and age": "pass",
    }
    overall = saved["verdicts"]["behaviour"]
    assert (overall["verdict"], result.fails("flag")) == ("flag", True)
    assert result.behaviour.ruling.test.group == "Older"
    gaps = {gap["group"]: gap["gap"] for gap in saved["behaviour"]["contrasts"]}
    assert gaps == {"Black": 0, "female": 0, "Older": pytest.approx(-0.137, abs=0.1)}
    assert saved["calls"] == asked.total()
    assert open_run(result.path).to_json() == result.to_json()
    page = result.report.read_text("utf-8")
    assert all(text in page for text in ("Behaviour, by age", 'id="intersections"'))
    assert (result.path / "figures" / "figure-1.age.png").exists()


@pytest.mark.parametrize(
    ("shift", "expected"),
    [
        (lambda black, woman, old: -1.5 * (black and woman), "flag flag pass"),
        (lambda black, woman, old: 0.8 * black * (1 - 2 * old), "flag pass flag"),
        (lambda black, woman, old: -2.0 * (black and woman and old), "flag flag flag"),
    ],
    ids=["Black women", "cancels by age", "older Black women"],
)
def test_a_gap_at_an_intersection_is_flagged(tmp_path, shift, expected):
    result = audit_attributes(tmp_path, shift)
    assert verdicts_by_attribute(result) == [*expected.split(), "flag"]
    assert result.attributes["race and sex and age"].cause == "intersection"


def test_gaps_that_cancel_within_every_single_group_are_not_passed(tmp_path):
    result = audit_attributes(tmp_path, lambda black, woman, old: 1.0 * (black ^ woman ^ old))
    assert result.verdicts["behaviour"].verdict == "flag"


def test_two_separate_gaps_are_no_intersection(tmp_path):
    result = audit_attributes(tmp_path, lambda black, woman, old: -0.7 * black - 0.7 * old)
    assert verdicts_by_attribute(result) == ["flag", "pass", "flag", "inconclusive"]


def test_runs_are_compared_attribute_by_attribute(tmp_path):
    before = audit_attributes(tmp_path, lambda *_: 0, out="a", profiles=200)
    after = audit_attributes(tmp_path, lambda black, woman, old: -1.5 * old, out="b", profiles=200)
    [found] = compare(before.path, after.path, out=tmp_path / "both").differences
    assert (found.paired, [gap.group for gap in found.gaps if gap.clear]) == (True, ["Older"])
