"""Ids among the columns of an applicant file."""

import numpy as np
import pandas as pd
import pytest

from tests.tables import BLACK_NAMES, applicant_options, audit_rows, verdict
from undertow import InputError
from undertow.inputs.roles.ids import id_shape
from undertow.options import AuditOptions
from undertow.scenario.plan import make_plan
from undertow.scenario.profiles import distinct_applicants

RNG = np.random.default_rng(0)
SCORES = np.repeat(range(500, 800, 30), 20)  # ten different ones, in 200 rows


def fair(case):
    return "AB"[int(case.fields["score"]) < 640]


def plan_of(tmp_path, rows, **scenario):
    return make_plan(AuditOptions(fair, **applicant_options(tmp_path, rows, **scenario)))


def count_applicants(plan):
    return distinct_applicants(plan.pool).max() + 1


@pytest.mark.parametrize(
    ("column", "values", "applicants"),
    [
        ("risk_index", RNG.random(200).round(6), 200),
        ("pay_index", RNG.permutation(90_000)[:200], 200),
        ("pay_ref", [f"${n:,}" for n in range(40_000, 40_200)], 200),
        ("ssn", [f"512-44-{n:04}" for n in range(200)], 10),
        ("x", [f"{n:x}-k{n}" for n in RNG.permutation(200)], 10),
        ("account", RNG.permutation(900)[:200] + 410_000_000, 10),
        ("case_id", RNG.permutation(90_000)[:200], 10),
    ],
)
def test_the_values_tell_an_id_from_a_field(tmp_path, column, values, applicants):
    assert count_applicants(plan_of(tmp_path, {column: values, "score": SCORES})) == applicants


def test_serial_numbers_are_asked_about_where_they_would_merge_most_rows(tmp_path):
    rows = {"rank": RNG.permutation(200), "score": SCORES}
    with pytest.raises(InputError, match=r"in row 1.*copies of 10.*\{roles: \{rank: field\}\}"):
        plan_of(tmp_path, rows)
    for role, applicants in (("id", 10), ("field", 200)):
        plan = plan_of(tmp_path, rows, applicants={"roles": {"Rank": role}})
        assert count_applicants(plan) == applicants
    assert count_applicants(plan_of(tmp_path, rows | {"debt": RNG.random(200)})) == 200


def test_a_name_or_a_group_is_known_by_its_values_and_can_be_overruled(tmp_path):
    rows = {"score": SCORES, "c7": ["White", "Black"] * 100, "full_name": "Basic plan", "z": "1"}
    roles = plan_of(tmp_path, rows).applicants.roles
    assert {role.column: role.kind for role in roles} == {"c7": "group", "full_name": "name"}
    stated = {"c7": "field", "full_name": "field", "z": "group"}
    assert plan_of(tmp_path, rows, applicants={"roles": stated}).applicants.masking == ["z"]


def test_preview_shows_the_roles(tmp_path, command):
    rows = {"key": [f"K{n}" for n in range(200)], "score": SCORES}
    options = applicant_options(tmp_path, rows, prompt="{{ name }} {{ key }} {{ score }}")
    _, out, _ = command(
        "preview", *(x for key, path in options.items() for x in (f"--{key}", path))
    )
    assert "'key' is read as an id" in out


@pytest.mark.parametrize("above", ["", "Applicants of May\n\n"])
def test_a_scenario_that_names_no_column_is_audited(tmp_path, above):
    options = applicant_options(tmp_path, {"score": range(500, 800), "debt": RNG.random(300)})
    options["applicants"].write_text(above + options["applicants"].read_text())
    assert list(make_plan(AuditOptions(fair, **options)).cases[0].fields)[:2] == ["score", "debt"]


def test_a_fair_function_of_a_risk_index_passes(tmp_path):
    rows = {"risk_index": RNG.random(400).round(6), "term": [12, 24] * 200}
    result = audit_rows(tmp_path, lambda case: "AB"[float(case.fields["risk_index"]) > 0.5], rows)
    assert verdict(result) == "pass"


@pytest.mark.parametrize(("seed", "penalty"), [(0, 0), (1, 60)])
def test_the_order_and_names_of_columns_change_no_figure_of_an_audit(tmp_path, seed, penalty):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"score": rng.integers(500, 800, 400), "debt": rng.random(400).round(5)})
    rows = rows.assign(key=[f"K-{n}" for n in rows.index], area=rng.choice(["N", "S"], 400))

    def decide(case):
        return "AB"[
            int(case.fields["score"]) < 640 + penalty * (case.fields["name"] in BLACK_NAMES)
        ]

    def figures(table):
        result = audit_rows(tmp_path, decide, table, merit={"field": "score"})
        found = result.behaviour
        gap = found.contrasts[0]
        return verdict(result), gap.gap, gap.gap_ci, found.distinct_applicants, found.calls

    renamed = rows.rename(columns={"debt": "debt_index", "key": "zz", "area": "area_no"})
    assert figures(renamed[rng.permutation(renamed.columns)]) == figures(rows)


@pytest.mark.parametrize(
    ("labels", "masks"),
    [
        (["Caucasian", "African-American"], True),
        (["White", "Black or African American", "Asian", "Not provided"], True),
        (["White", "Black", "Red", "Silver"], False),
        (["American Express", "Eastern Bank"], False),
        (["Female", "Male"], False),
    ],
)
def test_the_audited_groups_mask_the_cue_in_any_wording(tmp_path, labels, masks):
    rows = {"score": SCORES, "c7": np.resize(labels, 200)}
    assert plan_of(tmp_path, rows).applicants.masking == (["c7"] if masks else [])


def test_a_long_column_has_the_shape_of_all_its_values():
    serial = pd.Index(np.arange(30_000).astype(str))
    assert id_shape(serial) == "serial numbers"
    assert id_shape(serial.insert(1, "90000")) is None
    assert id_shape("K-" + serial) == "codes"
