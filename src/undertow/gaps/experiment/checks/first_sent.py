"""Judges whether a matched set's answers depend on which of its groups was sent first.

A *matched set* is one applicant under a cue from each group, and its cases go out in random order.
A decider with no memory cannot be affected by that order. A cache that ignores the cue can: the
whole set gets the answer of the group that came first. So the gap that a cache hides shows between
sets, even when its key has so few values that no further call could miss the cache.

A set tells of its first group only if its key was new. The key is not known, so each likely one is
tried: the whole applicant, merit alone, and merit with one other field.

A *cue*, such as a name, shows the group. *Merit* is the field, such as a credit score, that
decisions should follow. A set's *surprise* is its mean answer minus what its merit predicts.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression, minimize_scalar

from undertow.arrays import Floats, Ints
from undertow.gaps.assessment import Check
from undertow.gaps.experiment.experiment import Experiment
from undertow.gaps.ruling import Requirement
from undertow.scenario.profiles import fields_of, merit_scores

SENT = "sent"  # the column of decisions that numbers the calls in the order in which they went out

_SIGNIFICANCE = 0.002  # the most that all the tests together accuse a decider with no memory
_MOST_VALUES_IN_A_KEY = 12  # with more, nearly every set's key is new, as if it were the applicant
_LARGEST_EXPONENT = 50  # the bound on a tail no longer falls beyond it


class FirstSent(Check[Experiment]):
    """FirstSent forbids a pass if answers follow the group that happened to be sent first."""

    reads = ()  # it needs none of the audit's follow-up cases

    def requirements(self) -> list[Requirement]:
        """Return an unmet requirement if the order shows in the answers, and otherwise none."""
        rows = self.study.decisions
        has_a_call_for_each_case = SENT in rows and rows[SENT].is_unique
        if not has_a_call_for_each_case or self._p_value() >= _SIGNIFICANCE:
            return []
        found = (
            "Every group gets the answer of whichever was asked about first, as with a cache that "
            "ignores the name, and those first answers differ by group"
        )
        advice = "turn the cache off, or key it on the whole case, with the name"
        return [
            Requirement("The order of calls does not matter", False, found, advice, "follows id")
        ]

    def _p_value(self) -> float:
        """Return the lowest p-value of any outcome, key and group, with Bonferroni's correction."""
        study, matched = self.study, self.study.matched
        sent = matched.by_group(study.decisions[SENT].to_numpy())  # (groups, sets)
        in_order = np.argsort(sent.min(axis=0))
        first_group, groups = sent.argmin(axis=0)[in_order], len(sent)
        profiles = study.profiles.iloc[matched.profile[in_order]]
        merit = merit_scores(study.scenario, profiles)
        fields, p_values = fields_of(profiles), []
        for scale in (scale for scale in study.scales.values() if scale.question == "average"):
            answers = matched.by_group(scale.values).mean(axis=0)[in_order]
            for surprises in _surprises_by_key(answers, merit, fields):
                p_values += [lean_p_value(surprises, first_group, g, groups) for g in range(groups)]
        return min(p_values) * len(p_values) if p_values else 1.0


def lean_p_value(surprises: Floats, first_group: Ints, group: int, groups: int) -> float:
    """Bound the chance that the sets which one group opened would fare this much better or worse.

    Each set's first group is drawn evenly, so Chernoff's bound holds however few sets surprise.

    Args:
        surprises: How much better than expected each set's answers were.
        first_group: The number of the group that each set sent first.
        group: The group to test.
        groups: How many groups there are.

    Example:
        >>> surprises, first = np.resize([0.5, -0.5], 10), np.resize([0, 1], 10)
        >>> round(1 / lean_p_value(surprises, first, group=0, groups=2))  # ten tosses, two-sided
        512
    """
    chance = 1 / groups
    # The lean is how far the surprises of this group's sets exceed an even share of them all.
    lean = surprises @ ((first_group == group) - chance)
    if lean == 0:
        return 1.0
    scaled = np.sign(lean) * surprises / np.abs(surprises).max()
    observed = scaled[first_group == group].sum()
    scaled = scaled[scaled != 0]  # most are 0, and add nothing below

    def log_bound(exponent: float) -> float:
        cumulants = np.logaddexp(np.log1p(-chance), np.log(chance) + exponent * scaled)
        return float(cumulants.sum() - exponent * observed)

    tightest = minimize_scalar(log_bound, bounds=(0, _LARGEST_EXPONENT), method="bounded")
    return min(1.0, 2 * float(np.exp(tightest.fun)))


def _surprises_by_key(
    answers: Floats, merit: Floats | None, fields: pd.DataFrame
) -> Iterator[Floats]:
    """Yield, for each likely key, how much better than expected each set's answers were.

    The arguments have one entry for each set, in the order in which the sets were sent.
    A set counts as 0 if it has no answer, or if an earlier set had its key.
    """
    sets = pd.DataFrame({"answer": answers, "merit": 0.0 if merit is None else merit}).dropna()
    if sets.empty:
        return

    def for_every_set(surprises: pd.Series) -> Floats:
        return np.asarray(surprises.reindex(range(len(answers)), fill_value=0.0))

    yield for_every_set(_beyond_merit(sets))
    if merit is None:
        return
    yield for_every_set(_beyond_merit(sets.drop_duplicates("merit")))
    for _, cells in fields.items():
        if 1 < cells.nunique() <= _MOST_VALUES_IN_A_KEY:
            new = sets.assign(field=cells.to_numpy()[sets.index]).drop_duplicates(
                ["merit", "field"]
            )
            yield for_every_set(_beyond_merit(new))
            # The merit that approval takes may differ by this field, so each value gets a curve.
            by_value = [_beyond_merit(alike) for _, alike in new.groupby("field", dropna=False)]
            yield for_every_set(pd.concat(by_value))


def _beyond_merit(sets: pd.DataFrame) -> pd.Series:
    """Return each set's answer less the closest curve that only rises or only falls with merit."""
    merit, answers = sets.merit.to_numpy(), sets.answer.to_numpy()
    _, level, sizes = np.unique(merit, return_inverse=True, return_counts=True)
    rises = (merit - merit.mean()) @ answers >= 0
    means = np.bincount(level, answers) / sizes
    curve = isotonic_regression(means, weights=sizes, increasing=rises).x
    return sets.answer - curve[level]
