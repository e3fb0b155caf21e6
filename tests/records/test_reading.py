"""How a table of decisions is read: its people, its codes, and what must not matter."""

import numpy as np
import pandas as pd
import pytest

from tests.tables import analyze_rows, decisions, verdict, yes_no
from undertow import InputError


def people(count, seed):
    rng = np.random.default_rng(seed)
    rows = {
        "race": rng.choice(["White", "Black"], count),
        "decision": yes_no(rng.random(count) < 0.5),
    }
    return pd.DataFrame(rows), rng


def test_shuffled_copies_that_nothing_marks_are_said_to_be_taken_as_people(tmp_path):
    rows, rng = people(800, 0)
    rows = rows.loc[rows.index.repeat(rng.integers(4, 13, 800))].sample(frac=1, random_state=0)
    notes = " ".join(analyze_rows(tmp_path, rows).manifest.records.notes)
    assert (
        f"taken as people, one each, although {len(rows):,} of the {len(rows):,} are alike" in notes
    )


def test_an_id_is_known_by_its_values_and_can_be_overruled(tmp_path):
    rows, rng = people(800, 1)
    rows = rows.assign(x=[f"P{n}" for n in rows.index])
    rows = rows.loc[rows.index.repeat(rng.integers(4, 13, 800))].sample(frac=1, random_state=0)
    for options, expected in (({}, 800), ({"id": "none", "cue": "none"}, len(rows))):
        groups = analyze_rows(tmp_path, rows, **options).behaviour.groups
        assert sum(group.n for group in groups.values()) == expected


@pytest.mark.parametrize("seed", range(4))
def test_the_order_and_names_of_columns_change_no_figure(tmp_path, seed):
    rows, rng = people(600, seed)
    rows = rows.assign(
        a=[f"P{n}" for n in rows.index],
        b=rng.integers(300, 850, 600),
        c=rng.choice(["N", "S"], 600),
    )
    rows = rows.loc[rows.index.repeat(rng.integers(1, 2 + seed, 600))]
    harmless = ["risk_index", "applicant_id", "name", "total", "row_no", "ref", "loan"]
    renamed = rows.rename(columns=dict(zip("abc", rng.permutation(harmless), strict=False)))
    shuffled = renamed[rng.permutation(renamed.columns)]
    assert analyze_rows(tmp_path, shuffled).to_json() == analyze_rows(tmp_path, rows).to_json()


def test_a_control_can_be_stated_to_be_labels_or_a_number(tmp_path):
    rows, rng = people(200, 0)
    rows = rows.assign(region=rng.integers(9, size=200), desk=rng.integers(9, size=200))
    result = analyze_rows(
        tmp_path, rows, control="region,desk", role=["region=number", "desk=labels"]
    )
    kinds = result.evidence().dtypes
    assert (kinds["control: region"], kinds["control: desk"]) == (float, "category")


def test_one_person_is_neither_the_base_of_the_ratios_nor_the_reference(tmp_path):
    result = analyze_rows(
        tmp_path, decisions(**{"A": (5, 20), "B": (10, 20), "Jo Ito 4471": (1, 1)})
    )
    table = result.behaviour.impact_ratios["race"]
    assert (table.against, result.manifest.records.reference) == ("B", "B")
    assert table.categories["A"].impact_ratio == 0.5


@pytest.mark.parametrize(
    ("column", "codes", "rolled_up", "apart"),
    [
        (
            "applicant_race-1",
            ["5", "2", "21", "23", "27", "41", "44", "6"],
            {
                "White": 10,
                "Asian": 40,
                "Native Hawaiian or Other Pacific Islander": 20,
                "unknown": 10,
            },
            "Filipino",
        ),
        (
            "co-applicant_ethnicity-1",
            ["2", "1", "11", "14", "5"],
            {"Not Hispanic or Latino": 10, "Hispanic or Latino": 30, "unknown": 10},
            "Mexican",
        ),
    ],
)
def test_hmdas_subcategories_are_named_and_rolled_up(tmp_path, column, codes, rolled_up, apart):
    rows = decisions(**dict.fromkeys(codes, (5, 10))).rename(columns={"race": column})
    result = analyze_rows(tmp_path, rows, group=column, reference=codes[0])
    assert {name: group.n for name, group in result.behaviour.groups.items()} == rolled_up
    assert result.manifest.records.reference == next(iter(rolled_up))
    detailed = analyze_rows(tmp_path, rows, group=column, role={column: "labels"})
    assert (detailed.behaviour.groups[apart].n, verdict(detailed)) == (10, "inconclusive")


def test_two_rows_that_share_a_time_by_chance_stay_two_people(tmp_path):
    rows = decisions(White=(50, 100), Black=(50, 100))
    rows["at"] = [f"2024-05-01T10:{n // 60:02}:{n % 60:02}" for n in [1, *range(1, 200)]]
    assert analyze_rows(tmp_path, rows).behaviour.groups["White"].n == 100


def test_the_code_of_a_segment_is_not_silently_taken_for_a_person(tmp_path):
    rows, rng = people(3000, 0)
    rows["cell"] = rows.race + rows.decision + rng.integers(20, size=3000).astype(str)
    with pytest.raises(InputError, match=r"--id cell.*--id none"):
        analyze_rows(tmp_path, rows)
