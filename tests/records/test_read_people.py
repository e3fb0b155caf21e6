"""Copies, counts and sampling weights: whom each row stands for."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.records.samples import notes, split, table
from tests.tables import yes_no
from undertow import InputError
from undertow.stats.samples import mean_gap, sample_of

pytestmark = pytest.mark.usefixtures("undrawn")


def coins(people=400, seed=0):
    rng = np.random.default_rng(seed)
    rows = {"race": rng.choice(["White", "Black"], people)}
    return pd.DataFrame(rows | {"decision": yes_no(rng.random(people) < 0.5)})


def copied(rows, times=10):
    return rows.loc[rows.index.repeat(times)]


INCOMES = np.random.default_rng(1).integers(20_000, 90_000, 400)


JOINS = {
    "plain": lambda rows: copied(rows),
    "appended": lambda rows: pd.concat([rows] * 10),
    "id": lambda rows: copied(rows.assign(applicant_id=rows.index)).assign(paper=range(4000)),
    "fields": lambda rows: copied(rows.assign(income=INCOMES)).sample(frac=1, random_state=0),
    "coarse fields": lambda rows: copied(rows.assign(age=INCOMES % 30)).sample(frac=1),
    "numbered rows": lambda rows: copied(rows.assign(income=INCOMES)).assign(row_id=range(4000)),
    "own column": lambda rows: copied(rows.assign(income=INCOMES)).assign(doc=np.arange(4000) % 4),
    "another name": lambda rows: copied(rows.assign(file=INCOMES)).assign(
        month=np.arange(4000) % 10
    ),
}


@pytest.mark.parametrize("join", JOINS)
def test_copies_from_a_join_do_not_narrow_the_interval(run, join):
    rows = coins()
    once, joined = (run(own, reference="White") for own in (rows, JOINS[join](rows)))
    expected = once.behaviour.contrasts[0].gap_ci
    assert joined.behaviour.contrasts[0].gap_ci == pytest.approx(expected, abs=0.005)
    assert "repeat" in notes(joined).lower()


def test_copies_are_noticed_beside_sampling_weights(run):
    rows = copied(coins().assign(income=INCOMES, w=1.5))
    assert np.ptp(run(rows, weight="w").behaviour.contrasts[0].gap_ci) > 0.17


def test_different_people_who_look_alike_are_not_repeats(run):
    rng = np.random.default_rng(2)
    rows = coins(5000).assign(
        score=rng.integers(300, 850, 5000), branch_id=rng.integers(40, size=5000)
    )
    reasons = np.where(rows.decision == "no", rng.integers(1, 5, 5000), 0)
    detailed = rows.drop(columns="score").assign(reason=reasons, origin=rows.race + " origin")
    for own in (detailed, coins(5000), rows, rows.assign(decision=yes_no(rows.score > 600))):
        assert "repeat" not in notes(run(own)).lower()


def test_an_id_makes_one_cluster_of_a_persons_rows(run):
    rows = copied(coins().assign(who=range(400))).reset_index(drop=True)
    rows.loc[::20, "decision"] = "no"
    result = run(rows, id="who")
    assert np.ptp(result.behaviour.contrasts[0].gap_ci) > 0.17
    assert "4,000 rows hold 400 distinct people" in notes(result)


def test_a_table_of_counts_equals_its_people_and_is_never_counted_by_row(run):
    people = table(White=split(310, 190), Black=split(120, 180))
    counts = people.value_counts().rename("persons").reset_index()
    totals = pd.DataFrame({"race": "Total", "decision": ["yes", "no"], "persons": [430, 370]})
    result = run(pd.concat([totals, counts]), weight="persons")
    assert result.to_json() == run(people).to_json()
    assert "Rows of totals ('Total'), which were left out: 2." in notes(result)
    with pytest.raises(InputError, match="--weight persons"):
        run(counts)
    with pytest.raises(InputError, match="--weight 2024"):
        run(counts.rename(columns={"persons": "2024"}))
    assert run(counts, weight="none").behaviour.groups["White"].n == 2


@pytest.mark.parametrize("fraction", [0, 0.5])
def test_sampling_weights_move_the_rates_but_add_no_people(run, fraction):
    rows = coins()
    weights = np.where(rows.decision == "yes", 300, 100) + fraction
    cover = np.resize(["total", "partial", "none"], len(rows))
    result = run(rows.assign(county_wt=weights, cover=cover), weight="county_wt")
    white = rows.race == "White"
    expected = np.average(rows.decision[white] == "yes", weights=weights[white])
    assert result.behaviour.groups["White"].rate == pytest.approx(expected)
    assert np.ptp(result.behaviour.contrasts[0].gap_ci) > 0.14


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(-50, 50), st.integers(1, 5)), min_size=2, max_size=20))
def test_a_count_is_the_same_as_so_many_rows(rows):
    values, counts = np.array(rows).T
    weighted = sample_of(1.0 * values, 1.0 * counts)
    listed = sample_of(1.0 * values.repeat(counts), np.ones(counts.sum()))
    assert vars(weighted) == pytest.approx(vars(listed))
    assert mean_gap(weighted, listed)(0.95).value == pytest.approx(0, abs=1e-9)
