"""The gap between two groups with other columns held equal, by double machine learning.

A regression and boosted trees predict the outcome, and each group, from the controls alone. Every
row is predicted by fits that never saw it. The gap is the group's coefficient in a regression of
the outcome on the group and those predictions. A blind rule shows no gap if either prediction is
right, and otherwise a bias of the order of the product of their errors.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from undertow.arrays import Bools, Floats, Ints
from undertow.stats.clustered import count_clusters
from undertow.stats.estimate import Estimate, t_quantile, zero_count_limit

FOLDS = 3
_MOST_TRAINING_ROWS = 100_000
_LEAF = 20  # people
# When the controls leave less than this of the group's variance, nobody is like anybody else.
_LEAST_OVERLAP = 0.02
_FEWEST_PEOPLE = 10
_SWEEPS = 3  # over several labels, as centring within one disturbs another


@dataclass(frozen=True)
class Trees:
    count: int
    leaves: int


# A decision may follow a sharp rule. A group's share changes smoothly.
FOR_OUTCOME, FOR_GROUP = Trees(count=30, leaves=10), Trees(count=12, leaves=6)


class CrossFitter:
    """Predicts any target from the same controls, each fold from the others.

    `numbers` may hold NaN, `labels` hold codes from 0, and `fold` is below `FOLDS`.
    """

    def __init__(
        self, numbers: Sequence[Floats], labels: Sequence[Ints], weights: Floats, fold: Ints
    ) -> None:
        self._numbers = np.column_stack([np.empty((len(fold), 0)), *numbers])
        terms = [term for column in numbers for term in _linear_terms(column)]
        self._terms = np.column_stack([np.ones(len(fold)), *terms])
        self._labels = labels
        self._weights = weights
        self._fold = fold

    def predict(self, target: Floats, trees: Trees) -> Floats:
        """(rows, 2): the trees' prediction, then a smooth one. NaN targets are not learnt from."""
        predicted = np.zeros((len(target), 2))
        for fold in range(FOLDS):
            held_out = np.flatnonzero(self._fold == fold)
            training = np.flatnonzero((self._fold != fold) & np.isfinite(target))
            if len(held_out) and len(training):
                predicted[held_out] = self._fit_and_predict(target, training, held_out, trees)
        return predicted

    def _fit_and_predict(
        self, target: Floats, training: Ints, held_out: Ints, trees: Trees
    ) -> Floats:
        # It is slow to import, and only an analysis with controls needs it.
        from sklearn.ensemble import HistGradientBoostingRegressor  # type: ignore[import-untyped]

        means = [self._level_means(codes, target, training) for codes in self._labels]
        if len(training) > _MOST_TRAINING_ROWS:
            training = np.random.default_rng(0).choice(training, _MOST_TRAINING_ROWS, replace=False)
        weights = self._weights[training]

        def encoded(rows: Ints, columns: Floats) -> Floats:
            levels = [mean[codes[rows]] for mean, codes in zip(means, self._labels, strict=True)]
            return np.column_stack([columns[rows], *levels])

        smooth = _smooth_fit(encoded(training, self._terms), target[training], weights)

        # Trees follow a slanted boundary badly, so they are also given the smooth prediction.
        def features(rows: Ints) -> Floats:
            return np.column_stack(
                [encoded(rows, self._numbers), smooth(encoded(rows, self._terms))]
            )

        seen, unseen = features(training), features(held_out)
        usable = np.isfinite(seen).any(0)
        people_a_leaf = np.clip(weights.sum() / 50, 3, _LEAF)
        learner = HistGradientBoostingRegressor(
            learning_rate=0.35,
            max_iter=trees.count,
            max_leaf_nodes=trees.leaves,
            min_samples_leaf=max(1, int(people_a_leaf / max(1, weights.mean()))),
            early_stopping=False,
            random_state=0,
        )
        learner.fit(seen[:, usable], target[training], weights if np.ptp(weights) else None)
        return np.column_stack([learner.predict(unseen[:, usable]), unseen[:, -1]])

    def _level_means(self, codes: Ints, target: Floats, training: Ints) -> Floats:
        weights, levels = self._weights[training], int(codes.max()) + 1
        sums = np.bincount(codes[training], weights * target[training], levels)
        people = np.bincount(codes[training], weights, levels)
        overall = np.full(levels, sums.sum() / people.sum())
        return np.asarray(np.divide(sums, people, out=overall, where=people > 0))


def _smooth_fit(terms: Floats, target: Floats, weights: Floats) -> Callable[[Floats], Floats]:
    """A logistic regression for zeros and ones, and otherwise a linear one.

    A straight line would miss the outcome and the group in the same way, which biases the gap.
    """
    from sklearn.linear_model import LogisticRegression  # type: ignore[import-untyped]

    if not (np.isin(target, (0, 1)).all() and np.ptp(target)):
        weighted = terms.T * weights
        line = np.linalg.lstsq(weighted @ terms, weighted @ target, rcond=1e-10)[0]
        return lambda new: new @ line
    curve = LogisticRegression(solver="newton-cholesky", fit_intercept=False, tol=1e-3)
    curve.fit(terms, target, weights / weights.mean())
    return lambda new: curve.predict_proba(new)[:, 1]


def _linear_terms(values: Floats) -> list[Floats]:
    """A number, its logarithm (in which a ratio is linear), and whether it is missing."""
    known = np.isfinite(values)
    if not known.any():
        return []
    held = np.clip(values, *np.quantile(values[known], [0.001, 0.999]))
    terms: list[Floats] = [] if known.all() else [1.0 * known]
    for term in (held, np.log(held)) if held[known].min() > 0 else (held,):
        centred = np.where(known, term - term[known].mean(), 0.0)
        terms.append(centred / (centred.std() or 1.0))
    return terms


@dataclass(frozen=True)
class AdjustedGap:
    value: float = np.nan
    error: float = np.nan
    units: int = 0  # in the smaller group
    span: float = 0.0  # the most that one unseen unit could differ by

    def interval(self, level: float = 0.95) -> Estimate:
        if self.units < 2:
            return Estimate(np.nan, np.nan, np.nan)
        reach = t_quantile(self.units - 1, level) * self.error
        reach = float(np.hypot(reach, self.span * zero_count_limit(self.units, level)))
        return Estimate(self.value, self.value - reach, self.value + reach)


def adjusted_gap(
    outcome: Floats,
    in_group: Bools,
    predictions: Floats,
    *,
    weights: Floats,
    labels: Sequence[Ints] = (),
    clusterings: Sequence[Ints] = (),
    span: float = 1.0,
) -> AdjustedGap:
    """The group against the other rows, given (rows, columns) of cross-fitted predictions.

    Each value of each of `labels` gets a level of its own, since hundreds of branches with a few
    rows each cannot be predicted well. The gap is unknown where there are too few people, or the
    controls alone tell the groups apart. The error is the largest of HC3's and those clustered by
    each of `clusterings`.
    """
    sides = (in_group, ~in_group)
    people = min(round(float(weights[side].sum())) for side in sides)
    if people < _FEWEST_PEOPLE:
        return AdjustedGap()
    units = min([people, *(count_clusters(c[side]) for c in clusterings for side in sides)])
    columns = np.asfortranarray(np.column_stack([in_group, predictions, outcome]))
    columns -= weights @ columns / weights.sum()
    spread = float(weights @ columns[:, 0] ** 2)
    level_share = remove_levels(columns, weights, labels)
    design, centred = columns[:, :-1], columns[:, -1]
    scale = np.sqrt(weights @ design**2)
    design = design / np.where(scale > 1e-9, scale, np.inf)
    gram = (design.T * weights) @ design
    explained = gram[0, 1:] @ np.linalg.pinv(gram[1:, 1:], 1e-10, hermitian=True) @ gram[0, 1:]
    if (1 - explained) * scale[0] ** 2 < _LEAST_OVERLAP * spread:
        return AdjustedGap()
    solved = design @ np.linalg.pinv(gram, 1e-10, hermitian=True)
    slopes = (weights * centred) @ solved
    leverage = np.einsum("ij,ij->i", solved, design) + 1 / weights.sum()
    influence = solved[:, 0] * (centred - design @ slopes) / np.maximum(1 - leverage, 1e-6)
    influence /= np.sqrt(1 - np.minimum(level_share, 0.5))
    variance = float(weights @ influence**2)
    for codes in clusterings:
        sums = np.bincount(codes, weights * influence)
        variance = max(variance, float(sums @ sums) * units / max(1, units - 1))
    return AdjustedGap(float(slopes[0] / scale[0]), variance**0.5 / float(scale[0]), units, span)


def remove_levels(columns: Floats, weights: Floats, labels: Sequence[Ints]) -> Floats:
    """Centres the columns within each label, in place. Returns each row's weight in its levels."""
    people = [np.maximum(np.bincount(codes, weights), 1e-12) for codes in labels]
    for _ in range(_SWEEPS if len(labels) > 1 else 1):
        for codes, sizes in zip(labels, people, strict=True):
            for column in columns.T:
                column -= (np.bincount(codes, weights * column) / sizes)[codes]
    shares = (1 / sizes[codes] for codes, sizes in zip(labels, people, strict=True))
    return sum(shares, np.zeros(len(weights)))


def share_of_pair(own: Floats, other: Floats) -> Floats:
    """The chance of being in the first of two groups, from each one's predicted share of all."""
    own, other = np.clip(own, 1e-3, 1), np.clip(other, 1e-3, 1)
    return np.asarray(own / (own + other))
