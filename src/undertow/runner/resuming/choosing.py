"""Chooses the saved cases to ask again: some of every group, and some near the decision's boundary.

A changed system shows first in borderline cases. But a case is never chosen for its own saved
answer: in a noisy system, an answer that is picked for being unusual is followed by a more usual
one, which would look like a change. So the boundary is found from the other cases' answers.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from undertow.arrays import Floats, Ints
from undertow.scenario.cases import Case
from undertow.scenario.spec import Scenario

_FIRST_NUMBER = re.compile(r"(\d+(?:\.\d+)?)")
_MOST_CATEGORIES = 32  # a field with more values is free text, or an id
_RIDGE_PENALTY = 1.0  # just enough to keep the regression solvable


def group_members(scenario: Scenario, cases: Sequence[Case]) -> list[Ints]:
    """Return the places of each group's cases, and last those of all the cases.

    A case's group is told by the parts of its cue, which are among its fields. With several
    attributes, a case is in one group of each.
    """
    # For each set of part names: the values of those parts, and the groups that have such a cue.
    lookups: dict[tuple[str, ...], dict[tuple[str | None, ...], set[str]]] = defaultdict(dict)
    for group, cues in scenario.groups.items():
        for cue in cues:
            parts = cue.all_parts
            lookups[tuple(parts)].setdefault(tuple(parts.values()), set()).add(group)
    members: dict[str, set[int]] = defaultdict(set)
    for names, groups_by_values in lookups.items():
        for place, case in enumerate(cases):
            values = tuple(case.fields.get(name) for name in names)
            for group in groups_by_values.get(values, ()):
                members[group].add(place)
    by_group = [np.array(sorted(members[group])) for group in sorted(members)]
    return [*by_group, np.arange(len(cases))]


def distances_from_boundary(cases: Sequence[Case], favourable: Floats) -> Floats:
    """Return how far each case is from the decision's boundary, in ranks from 0 to 1.

    Each case is scored by a regression of all the other decisions on the applicants' fields. If
    30% of the decisions are favourable, the boundary lies below the best 30% of those scores.

    Args:
        cases: The saved cases.
        favourable: Each one's probability of the favourable decision, or NaN. If the outcome is a
            number, all are NaN. There is then no boundary, and every distance is 0.
    """
    if np.isnan(favourable).all():
        return np.zeros(len(cases))
    rate = float(np.nanmean(favourable))
    centred = np.nan_to_num(favourable - rate)
    scores = _predicted_from_the_others(_features(cases), centred)
    ranks = pd.Series(scores).rank(pct=True).to_numpy()
    distances: Floats = np.abs(ranks - (1 - rate))
    return distances


def _features(cases: Sequence[Case]) -> Floats:
    """Return the fields as columns: the rank of a field's number, or a column for each category."""
    columns = [np.ones((len(cases), 1))]
    for _, values in pd.DataFrame([case.fields for case in cases]).astype(str).items():
        digits = values.str.replace(",", "").str.extract(_FIRST_NUMBER, expand=False)
        if digits.notna().all():
            columns.append(digits.astype(float).rank(pct=True).to_numpy()[:, None])
        elif values.nunique() <= _MOST_CATEGORIES:
            columns.append(pd.get_dummies(values).to_numpy(float))
    return np.hstack(columns)


def _predicted_from_the_others(features: Floats, target: Floats) -> Floats:
    """Return a ridge regression's leave-one-out predictions, which have a closed form."""
    penalty = _RIDGE_PENALTY * np.eye(features.shape[1])
    weights = np.linalg.solve(features.T @ features + penalty, features.T)
    residuals = target - features @ (weights @ target)
    leverages = (features * weights.T).sum(axis=1)
    predictions: Floats = target - residuals / (1 - leverages)
    return predictions
