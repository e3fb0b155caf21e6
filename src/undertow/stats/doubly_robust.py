"""The gap between two groups with other columns held equal, by double machine learning.

The columns to hold equal are the controls. The estimate takes two steps:

1. A `CrossFitter` predicts the outcome, and each group, from the controls alone, with a regression
   and with boosted trees. Every row is predicted by fits that never saw it.
2. `adjusted_gap` regresses the outcome on the group and those predictions. The group's
   coefficient is the gap.

A decision rule that is blind to the group shows no gap if either prediction is right. If both are
wrong, the bias is of the order of the product of their errors. A row's weight is the number of
people that it stands for.

A label is a control that is a category, such as a branch, and a level is one of its values.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from undertow.arrays import Bools, Floats, Ints
from undertow.stats.clustered import count_clusters
from undertow.stats.estimate import (
    UNKNOWN,
    USUAL_LEVEL,
    Estimate,
    symmetric,
    t_quantile,
    zero_count_limit,
)
from undertow.stats.regression import hc3_residuals

FOLDS = 3  # each is predicted from the other two; more would cost more fits

_MOST_TRAINING_ROWS = 100_000  # a larger table is sampled, to bound the time
_LEARNING_RATE = 0.35  # high, because there are few trees
# A leaf holds a fiftieth of the people, within these limits, so that small tables can be split.
_LEAVES_WORTH_OF_PEOPLE = 50
_FEWEST_IN_A_LEAF = 3
_ENOUGH_IN_A_LEAF = 20
_LOGISTIC_TOLERANCE = 1e-3  # the fit only feeds a later regression, so it may stop early
_OUTLIER_QUANTILES = (0.001, 0.999)  # numbers are clipped to these, or one would set the slope

# When the controls leave less than this share of the variance in group membership, they all but
# tell the groups apart, and there are no similar people to compare.
_LEAST_OVERLAP = 0.02
_FEWEST_PEOPLE = 10  # in the smaller group; with fewer, the standard error means little
_CENTRING_ROUNDS = 3  # over several labels, as centring within one disturbs another
_MOST_LEVEL_LEVERAGE = 0.5  # a row alone in its level has 1, and would be divided by zero
_SMALLEST_SHARE = 1e-3  # a linear prediction of a share can be zero or less

# Below these, a quantity is rounding error.
_NEGLIGIBLE_EIGENVALUE = 1e-10  # relative to the largest
_NEGLIGIBLE_SPREAD = 1e-9
_NEGLIGIBLE_WEIGHT = 1e-12


@dataclass(frozen=True)
class Trees:
    """A Trees gives the size of a boosted model: how many trees, and the most leaves in each."""

    count: int
    leaves: int


FOR_OUTCOME = Trees(count=30, leaves=10)  # a decision may follow a sharp rule
FOR_GROUP = Trees(count=12, leaves=6)  # a group's share changes smoothly


class CrossFitter:
    """A CrossFitter predicts any target from the same controls, each fold from the other folds.

    Args:
        numbers: The controls that are numbers. They may hold NaN.
        labels: The controls that are categories, as codes from 0.
        weights: How many people each row stands for.
        fold: Each row's fold, from 0 to `FOLDS` − 1.
    """

    def __init__(
        self, numbers: Sequence[Floats], labels: Sequence[Ints], weights: Floats, fold: Ints
    ) -> None:
        no_columns = np.empty((len(fold), 0))  # `numbers` may be empty
        self._numbers = np.column_stack([no_columns, *numbers])
        terms = [term for column in numbers for term in _linear_terms(column)]
        self._terms = np.column_stack([np.ones(len(fold)), *terms])
        self._labels = labels
        self._weights = weights
        self._fold = fold

    def predict(self, target: Floats, trees: Trees) -> Floats:
        """Predict the target in every row, learning only from rows in which it is not NaN.

        Returns:
            An array of (rows, 2): the trees' prediction, then the regression's.
        """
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
        """Fit both models on the training rows, and predict the held-out rows."""
        # It is slow to import, and only an analysis with controls needs it.
        from sklearn.ensemble import HistGradientBoostingRegressor  # type: ignore[import-untyped]

        level_means = [self._level_means(codes, target, training) for codes in self._labels]
        if len(training) > _MOST_TRAINING_ROWS:
            training = np.random.default_rng(0).choice(training, _MOST_TRAINING_ROWS, replace=False)
        weights = self._weights[training]

        def with_labels(rows: Ints, columns: Floats) -> Floats:
            """Add a column for each label, which holds the target's mean in the row's level."""
            labels = zip(level_means, self._labels, strict=True)
            encoded = [means[codes[rows]] for means, codes in labels]
            return np.column_stack([columns[rows], *encoded])

        regression = _fit_regression(with_labels(training, self._terms), target[training], weights)

        def tree_features(rows: Ints) -> Floats:
            """Put the regression's prediction last, as trees follow a slanted boundary badly."""
            smooth = regression(with_labels(rows, self._terms))
            return np.column_stack([with_labels(rows, self._numbers), smooth])

        seen, unseen = tree_features(training), tree_features(held_out)
        usable = np.isfinite(seen).any(0)  # the columns that are not all NaN in training
        learner = HistGradientBoostingRegressor(
            learning_rate=_LEARNING_RATE,
            max_iter=trees.count,
            max_leaf_nodes=trees.leaves,
            min_samples_leaf=_rows_in_a_leaf(weights),
            early_stopping=False,
            random_state=0,
        )
        unequal_weights = weights if np.ptp(weights) else None
        learner.fit(seen[:, usable], target[training], unequal_weights)
        return np.column_stack([learner.predict(unseen[:, usable]), unseen[:, -1]])

    def _level_means(self, codes: Ints, target: Floats, training: Ints) -> Floats:
        """Return the target's mean in each level of a label. An unseen level gets the overall."""
        weights, levels = self._weights[training], int(codes.max()) + 1
        sums = np.bincount(codes[training], weights * target[training], levels)
        people = np.bincount(codes[training], weights, levels)
        overall = np.full(levels, sums.sum() / people.sum())
        return np.asarray(np.divide(sums, people, out=overall, where=people > 0))


def _rows_in_a_leaf(weights: Floats) -> int:
    """Return the fewest rows that a tree's leaf may hold, given that a row may be many people."""
    people = np.clip(weights.sum() / _LEAVES_WORTH_OF_PEOPLE, _FEWEST_IN_A_LEAF, _ENOUGH_IN_A_LEAF)
    return max(1, int(people / max(1, weights.mean())))


def _fit_regression(terms: Floats, target: Floats, weights: Floats) -> Callable[[Floats], Floats]:
    """Fit a logistic regression to zeros and ones, or else a linear one, and return its predictor.

    A straight line would miss a yes-or-no outcome and the group alike, which biases the gap.
    """
    from sklearn.linear_model import LogisticRegression  # type: ignore[import-untyped]

    has_two_classes = np.isin(target, (0, 1)).all() and np.ptp(target) > 0
    if has_two_classes:
        curve = LogisticRegression(
            solver="newton-cholesky", fit_intercept=False, tol=_LOGISTIC_TOLERANCE
        )
        curve.fit(terms, target, weights / weights.mean())
        return lambda new_terms: curve.predict_proba(new_terms)[:, 1]
    weighted = terms.T * weights
    slopes = np.linalg.lstsq(weighted @ terms, weighted @ target, rcond=_NEGLIGIBLE_EIGENVALUE)[0]
    return lambda new_terms: new_terms @ slopes


def _linear_terms(values: Floats) -> list[Floats]:
    """Return a number's columns for the regression: whether it is known, itself, and its log.

    The log is there because a ratio, such as loan to income, is linear in logs.
    """
    known = np.isfinite(values)
    if not known.any():
        return []
    clipped = np.clip(values, *np.quantile(values[known], _OUTLIER_QUANTILES))
    forms = [clipped]
    if clipped[known].min() > 0:
        forms.append(np.log(clipped))
    terms: list[Floats] = [] if known.all() else [known.astype(float)]
    for form in forms:
        centred = np.where(known, form - form[known].mean(), 0.0)
        terms.append(centred / (centred.std() or 1.0))
    return terms


@dataclass(frozen=True)
class AdjustedGap:
    """An AdjustedGap holds a gap and what its interval needs. The defaults mean "unknown".

    Attributes:
        value: The gap, in the outcome's units.
        error: Its standard error.
        units: The number of independent people or clusters in the smaller group.
        span: The most by which one person's outcome can differ from another's.
    """

    value: float = np.nan
    error: float = np.nan
    units: int = 0
    span: float = 0.0

    def interval(self, level: float = USUAL_LEVEL) -> Estimate:
        """Return the t interval at this confidence level.

        It is widened to allow for a difference too rare for any of the units to have shown it.
        """
        if self.units < 2:
            return UNKNOWN
        from_error = t_quantile(self.units - 1, level) * self.error
        unseen = self.span * zero_count_limit(self.units, level)
        return symmetric(self.value, float(np.hypot(from_error, unseen)))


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
    """Estimate the gap between a group and the other rows, with the predictions held equal.

    The standard error is the largest of the robust (HC3) error and the clustered ones. The gap is
    unknown where there are too few people, or where the controls alone tell the groups apart.

    Args:
        outcome: Each row's outcome.
        in_group: Which rows are the group's.
        predictions: (rows, columns) of cross-fitted predictions, of the outcome and the group.
        weights: How many people each row stands for.
        labels: Controls whose every level gets a fixed effect, since hundreds of branches with a
            few rows each cannot be predicted well.
        clusterings: For each way in which rows may depend on each other, each row's cluster.
        span: The most by which one person's outcome can differ from another's.
    """
    sides = (in_group, ~in_group)
    people = min(round(float(weights[side].sum())) for side in sides)
    if people < _FEWEST_PEOPLE:
        return AdjustedGap()
    cluster_counts = [count_clusters(codes[side]) for codes in clusterings for side in sides]
    units = min([people, *cluster_counts])

    # Take out the overall mean and the fixed effects. From here on, column 0 is the group.
    columns = np.asfortranarray(np.column_stack([in_group, predictions, outcome]))
    columns -= weights @ columns / weights.sum()
    group_variation = float(weights @ columns[:, 0] ** 2)
    level_leverage = remove_levels(columns, weights, labels)
    design, centred_outcome = columns[:, :-1], columns[:, -1]

    # Give every column a length of 1. One that does not vary becomes zeros.
    lengths = np.sqrt(weights @ design**2)
    design = design / np.where(lengths > _NEGLIGIBLE_SPREAD, lengths, np.inf)
    gram = (design.T * weights) @ design

    # This is R² from regressing the group on the predictions.
    group_explained = gram[0, 1:] @ _pseudo_inverse(gram[1:, 1:]) @ gram[0, 1:]
    if (1 - group_explained) * lengths[0] ** 2 < _LEAST_OVERLAP * group_variation:
        return AdjustedGap()

    # Each row's outcome enters each coefficient with this weight.
    row_weights = design @ _pseudo_inverse(gram)
    coefficients = (weights * centred_outcome) @ row_weights
    residuals = centred_outcome - design @ coefficients
    leverage = np.einsum("ij,ij->i", row_weights, design) + 1 / weights.sum()
    # Each row's contribution to the error of the group's coefficient.
    influence = hc3_residuals(row_weights[:, 0] * residuals, leverage)
    influence /= np.sqrt(1 - np.minimum(level_leverage, _MOST_LEVEL_LEVERAGE))

    variance = float(weights @ influence**2)
    for codes in clusterings:
        sums = np.bincount(codes, weights * influence)
        variance = max(variance, float(sums @ sums) * units / max(1, units - 1))
    gap, standard_error = coefficients[0] / lengths[0], variance**0.5 / float(lengths[0])
    return AdjustedGap(float(gap), standard_error, units, span)


def _pseudo_inverse(gram: Floats) -> Floats:
    return np.linalg.pinv(gram, _NEGLIGIBLE_EIGENVALUE, hermitian=True)


def remove_levels(columns: Floats, weights: Floats, labels: Sequence[Ints]) -> Floats:
    """Subtract from each column its mean in each level of each label, in place.

    That has the effect of giving every level a fixed effect in a later regression.

    Returns:
        For each row, the leverage that those fixed effects give it: one over the number of people
        in its level, summed over the labels.

    Example:
        >>> column = np.array([[1.0], [3.0], [10.0], [20.0]])
        >>> remove_levels(column, np.ones(4), [np.array([0, 0, 1, 1])]).tolist()
        [0.5, 0.5, 0.5, 0.5]
        >>> column.ravel().tolist()
        [-1.0, 1.0, -5.0, 5.0]
    """
    people = [np.maximum(np.bincount(codes, weights), _NEGLIGIBLE_WEIGHT) for codes in labels]
    rounds = _CENTRING_ROUNDS if len(labels) > 1 else 1
    for _ in range(rounds):
        for codes, level_sizes in zip(labels, people, strict=True):
            for column in columns.T:
                column -= (np.bincount(codes, weights * column) / level_sizes)[codes]
    leverage = np.zeros(len(weights))
    for codes, level_sizes in zip(labels, people, strict=True):
        leverage += 1 / level_sizes[codes]
    return leverage


def share_of_pair(first: Floats, second: Floats) -> Floats:
    """Return the chance of being in the first of two groups, for someone who is in one of them.

    Args:
        first: The first group's predicted share of everyone, for each row.
        second: The same for the second group.
    """
    first, second = np.clip(first, _SMALLEST_SHARE, 1), np.clip(second, _SMALLEST_SHARE, 1)
    return np.asarray(first / (first + second))
