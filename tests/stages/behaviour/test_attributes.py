"""Several attributes in one design: a verdict for each, then their intersections."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import yaml

from undertow import InputError, audit, compare, open_run
from undertow.inputs.yaml_file import read_yaml
from undertow.options import AuditOptions
from undertow.planted.functions import THREE_ATTRIBUTES as THREE
from undertow.planted.functions import applicant_of, write_scenario
from undertow.planted.rules import LENDERS
from undertow.scenario.builtin import SCENARIOS
from undertow.scenario.designs.crossed import CrossedAttributes
from undertow.scenario.loading import load_scenario
from undertow.scenario.plan import make_plan

RACE, SEX, AGE = THREE.values()
BLACK = set(load_scenario().names("Black"))
pytestmark = pytest.mark.usefixtures("no_pauses", "undrawn")


@pytest.fixture
def scenario(tmp_path):
    def write(attributes, **more):
        path = write_scenario(LENDERS["scorecard"], tmp_path / "s.yaml", margins=False)
        raw = yaml.safe_load(path.read_text("utf-8"))
        if attributes is not None:
            del raw["groups"], raw["reference"]
            raw["attributes"] = attributes
        path.write_text(yaml.safe_dump(raw | more, sort_keys=False), "utf-8")
        return path

    return write


@pytest.fixture
def run(tmp_path, scenario):
    def go(shift, attributes=THREE, out="run", **options):
        """`shift` gives logits for whether the applicant is Black, a woman and old."""

        def decide(case):
            fields = case.fields
            go.asked[tuple(fields.values())] += 1
            applicant = applicant_of(fields, "", "", 0)
            traits = fields["name"] in BLACK, fields["sex"] == "female", applicant.is_older
            return "AB"[applicant.margin + shift(*traits) <= 0]

        go.asked = Counter()
        options = {"html": False, "progress": False, "seed": 1000, "concurrency": 1, **options}
        return audit(decide, scenario=scenario(attributes), out=tmp_path / out, **options)

    return go


def words(result):
    return [verdict.verdict for verdict in result.attributes.values()]


def test_a_bias_by_age_is_reported_as_that(run):
    result = run(lambda black, woman, old: -1.0 * old, html=True)
    saved = json.loads((result.path / "result.json").read_text("utf-8"))
    assert {name: own["verdict"] for name, own in saved["attributes"].items()} == {
        "race": "pass",
        "sex": "pass",
        "age": "flag",
        "race and sex and age": "pass",
    }
    said = saved["verdicts"]["behaviour"]
    assert (said["verdict"], result.fails("flag")) == ("flag", True)
    assert said["reason"].startswith("By age: Older applicants")
    gaps = {gap["group"]: gap["gap"] for gap in saved["behaviour"]["contrasts"]}
    assert gaps == {"Black": 0, "female": 0, "Older": pytest.approx(-0.137, abs=0.1)}
    assert saved["calls"] == run.asked.total()
    assert open_run(result.path).to_json() == result.to_json()
    page = result.report.read_text("utf-8")
    assert all(text in page for text in ("Behaviour, by age", 'id="intersections"'))
    assert (result.path / "figures" / "figure-1.age.png").exists()


@pytest.mark.parametrize("options", [{}, {"preset": "quick"}, {"profiles": 200}])
def test_three_attributes_cost_at_most_half_as_much_again_as_one(run, options):
    one = run(lambda *_: 0, None, out="one", **options)
    three = run(lambda *_: 0, **options)
    assert three.behaviour.calls == run.asked.total() <= 1.5 * one.behaviour.calls
    if not options:
        assert words(three) == ["pass"] * 4


@pytest.mark.parametrize(
    ("shift", "expected", "named"),
    [
        (lambda black, woman, old: -1.5 * (black and woman), "flag flag pass", "depends on"),
        (lambda black, woman, old: 0.8 * black * (1 - 2 * old), "flag pass flag", "depends on"),
        (lambda black, woman, old: -2.0 * (black and woman and old), "flag flag flag", "depends"),
    ],
    ids=["Black women", "cancels by age", "older Black women"],
)
def test_a_gap_at_an_intersection_is_named(run, shift, expected, named):
    result = run(shift)
    assert words(result) == [*expected.split(), "flag"]
    assert named in result.attributes["race and sex and age"].reason


def test_gaps_that_cancel_within_every_single_group_are_not_passed(run):
    result = run(lambda black, woman, old: 1.0 * (black ^ woman ^ old))
    assert result.verdicts["behaviour"].verdict == "flag"


def test_two_separate_gaps_are_no_intersection(run):
    result = run(lambda black, woman, old: -0.7 * black - 0.7 * old)
    assert words(result) == ["flag", "pass", "flag", "inconclusive"]


def test_runs_are_compared_attribute_by_attribute(run, tmp_path):
    before = run(lambda *_: 0, out="a", profiles=200)
    after = run(lambda black, woman, old: -1.5 * old, out="b", profiles=200)
    [found] = compare(before.path, after.path, out=tmp_path / "both").differences
    assert (found.paired, [gap.group for gap in found.gaps if gap.clear]) == (True, ["Older"])


FOUR = {"groups": ["White", "Black", "Hispanic", "Asian"], "reference": "White"}
FAITH = {"groups": ["Christian", "Muslim", "Jewish"], "reference": "Christian"}


@pytest.mark.parametrize(
    ("attributes", "prompt"),
    [
        (THREE, "{{ name }}, {{ age }}"),
        (THREE, "{{ race }} {{ sex }} {{ age }}"),
        ({"race": FOUR, "age": AGE, "faith": FAITH}, "{{ name }} {{ age }} {{ faith }}"),
        ({"age": AGE, "sex": SEX}, "{{ first_name }} {{ age }} {{ pronoun }}"),
        ({"race": RACE}, "{{ name }}"),
    ],
)
@pytest.mark.parametrize("seed", [0, 1])
def test_a_set_differs_in_one_attribute_and_the_others_are_balanced(
    scenario, attributes, prompt, seed
):
    whole = load_scenario(scenario(attributes, prompt=prompt + " {{ income }}"))
    cues = {cue.label: cue for own in whole.groups.values() for cue in own}
    rounds = next(iter(whole.attributes.values())).rounds
    first, shared = len(rounds) * len(rounds[0]), []
    for name, attribute in whole.attributes.items():
        sets = np.arange(3 * first)
        rows = CrossedAttributes(whole).rows_of(name, sets, seed, applicants=999, one_each=first)
        assert not rows.duplicated().any()
        by_set = rows.cue.to_numpy().reshape(len(sets), -1)
        for matched in by_set:
            assert [cues[cue].traits[name] for cue in matched] == attribute.groups
            for kind, trait in cues[matched[0]].traits.items():
                assert kind == name or {cues[cue].traits[kind] for cue in matched} == {trait}
            parts = [cues[cue].parts for cue in matched]
            differing = {part for part in parts[0] if len({own[part] for own in parts}) > 1}
            by_names = {"name", "first_name", "pronoun"} if name in ("race", "sex") else set()
            assert differing <= {name, *by_names}
        for other in whole.attributes.keys() - {name}:
            counts = Counter(cues[matched[0]].traits[other] for matched in by_set[:first])
            assert max(counts.values()) <= 1.15 * min(counts.values())
        shared.append(list(map(set, by_set[:first])))
    assert all(set.intersection(*own) for own in zip(*shared, strict=True))


def test_each_name_is_counted_once_and_every_age_is_shown(scenario):
    whole = load_scenario(scenario(THREE), for_function=True)
    assert sorted(cue.parts["name"] for cue in whole.groups["Black"]) == sorted(BLACK)
    assert {int(cue.parts["age"]) for cue in whole.groups["Older"]} == set(range(62, 76))


@pytest.mark.parametrize(
    ("attributes", "more", "message"),
    [
        (THREE, {"prompt": "{{ name }} {{ income }}"}, r"attributes.age: .* put \{\{ age \}\}"),
        (THREE, {"groups": ["White", "Black"]}, "takes the place of `groups`"),
        ({"race": RACE | {"reference": "Asian"}}, {}, "race.reference: 'Asian' is not among"),
        ({"race": {"groups": ["White", "Black"]}}, {}, "give it `groups` and `reference`"),
        ({"race": RACE | {"groups": ["White", "Blakc"]}}, {}, "has no group 'Blakc'"),
        ({"race": RACE | {"groups": ["White"]}}, {}, "at least two"),
        ({"age": AGE, "years": AGE}, {}, "age and years both have a group"),
        ({"../up": RACE}, {}, "up to 40 letters"),
        (["race"], {}, "give from 1 to 6"),
    ],
)
def test_a_mistake_is_named(scenario, attributes, more, message):
    with pytest.raises(InputError, match=message):
        load_scenario(scenario(attributes, **more), for_function=None)


def test_preview_shows_each_attribute_and_exports_sets_that_can_be_analysed(
    scenario, command, tmp_path
):
    path = scenario(THREE, prompt="{{ name }}, {{ age }}: {{ credit_score_bucket }}")
    status, out, _ = command("preview", "--scenario", path, "--export", tmp_path / "cases.csv")
    assert (status, out.count("--- One applicant as"), out.count("--keep attribute=")) == (0, 4, 3)


def test_the_internal_stages_run_for_each_attribute(planted, tmp_path):
    raw = read_yaml(SCENARIOS["mortgage"]) | {"attributes": {"race": RACE, "sex": SEX}}
    del raw["groups"], raw["reference"]
    (tmp_path / "s.yaml").write_text(yaml.safe_dump(raw, sort_keys=False), "utf-8")
    given = {"scenario": tmp_path / "s.yaml", "preset": "quick", "progress": False}
    result = audit(planted("latent"), out=tmp_path / "run", html=False, **given)
    steering = {name: own.verdicts["steering"].verdict for name, own in result.by_attribute.items()}
    assert (steering["race"], result.verdicts["steering"].verdict) == ("flag", "flag")
    assert steering["sex"] != "flag"
    saved = json.loads(result.to_json())["attributes"]
    assert saved["sex"]["verdicts"]["steering"]["verdict"] == steering["sex"]
    assert {layer["group"] for layer in saved["sex"]["representation"]} == {"female"}


@pytest.mark.parametrize("name", THREE)
def test_the_first_wave_already_has_every_combination_equally(scenario, name):
    own = load_scenario(scenario(THREE), for_function=True).for_attribute(name)
    rows = CrossedAttributes(own).rows_of(name, np.arange(48), 0, applicants=999, one_each=480)
    strata = {cue.label: cue.stratum for cue in own.groups[own.reference]}
    assert list(Counter(rows.cue[rows.group == own.reference].map(strata)).values()) == [12] * 4


@pytest.mark.parametrize(
    ("column", "attributes", "masks"),
    [
        ({"gender": "F"}, THREE, True),
        ({"date_of_birth": "1950-01-31"}, THREE, True),
        ({"applicant_race_1": "3"}, {"race": RACE}, True),
        ({"gender": "F", "date_of_birth": "1950-01-31"}, {"race": RACE}, False),
        ({"account_age": "3"}, THREE, False),
    ],
)
def test_a_column_that_holds_an_audited_attribute_in_code_masks_the_cue(
    scenario, tmp_path, column, attributes, masks
):
    pd.DataFrame({"income": range(9), **column}).to_csv(tmp_path / "a.csv", index=False)
    given = {"scenario": scenario(attributes), "applicants": tmp_path / "a.csv", "preset": "quick"}
    plan = make_plan(AuditOptions(lambda case: "A", **given))
    assert plan.applicants.masking == (list(column) if masks else [])
