"""How a matched design pairs rows whose sets are uneven, shuffled or incomplete."""

import numpy as np
import pytest

from undertow.gaps.designs.matched import NO_SET, MatchedDesign
from undertow.outcomes.outcome import Scale


def design_of(groups, sets):
    groups, sets = np.array(list(groups)), np.array(sets)
    members = {group: np.flatnonzero(groups == group) for group in sorted(set(groups))}
    codes = {"set_of_row": sets, "cue_of_row": np.full(len(sets), -1)}
    return MatchedDesign(members, "A", applicant_of_set=np.arange(sets.max() + 1), **codes)


@pytest.mark.parametrize("seed", range(20))
def test_every_pair_shares_a_set_and_every_row_with_a_partner_is_used(seed):
    rng = np.random.default_rng(seed)
    groups, sets = rng.choice(list("ABC"), 200), rng.integers(NO_SET, 40, 200)
    design = design_of(groups, sets)
    in_group, in_reference = design.rows("B", "A")
    assert (sets[in_group] == sets[in_reference]).all()
    assert (set(groups[in_group]), set(groups[in_reference])) == ({"B"}, {"A"})
    shared = set(sets[groups == "A"]) & set(sets[groups == "B"]) - {NO_SET}
    with_a_partner = np.isin(sets, list(shared)) & (groups != "C")
    assert {*in_group, *in_reference} == set(np.flatnonzero(with_a_partner))
    assert design.count_unmatched("B", "A") == (groups != "C").sum() - with_a_partner.sum()


def test_two_groups_that_never_meet_are_compared_through_the_reference():
    design = design_of("ABABACAC", [0, 0, 1, 1, 2, 2, 3, 3])
    scale = Scale("x", "x", np.array([10, 11, 20, 23, 50, 57, 60, 69.0]), 1, is_share=False)
    assert design.estimator(scale, "C", "B").interval(0.95).value == pytest.approx(8 - 2)


def test_a_design_among_some_sets_leaves_the_whole_one_as_it_was():
    design = design_of("ABABAB", [0, 0, 1, 1, 2, 2])
    assert design.among(np.array([True, False, True])).rows("B", "A")[0].tolist() == [1, 5]
    assert design.rows("B", "A")[0].tolist() == [1, 3, 5]
