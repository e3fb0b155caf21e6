"""Who the rows of a table stand for: how many people each is, and which are not independent."""

from dataclasses import dataclass

import numpy as np

from undertow.arrays import Floats, Ints
from undertow.gaps.designs.design import cue_clusters
from undertow.stats.clustered import count_clusters
from undertow.stats.samples import Sample, sample_of


@dataclass(frozen=True, eq=False)
class People:
    """People describes the rows of a table as a sample of people.

    Attributes:
        weights: Each row's weight. It is 1 for a row that is simply one person.
        weights_are_counts: Whether a weight of 20 means twenty people who were each decided on.
            Otherwise it is a sampling weight: one person, who stands for twenty.
        person_of_row: A code for each row's person, if a person can have several rows.
        cue_of_row: A code for each row's cue, such as its name, if cues are known. It is
            negative for a row that has none.
    """

    weights: Floats
    weights_are_counts: bool = True
    person_of_row: Ints | None = None
    cue_of_row: Ints | None = None

    def sample(self, values: Floats, rows: Ints) -> Sample:
        """Summarise the values of some rows, leaving out those that are NaN.

        Args:
            values: One value for each of `rows`.
            rows: Row numbers, all of one group.
        """
        is_known = np.isfinite(values)
        values, rows = values[is_known], rows[is_known]
        clusterings = self.clusterings_by_person(rows)
        if self.cue_of_row is not None:
            clusterings.append(cue_clusters(self.cue_of_row[rows]))
        return sample_of(values, self.effective_weights(self.weights[rows]), clusterings)

    def count(self, rows: Ints) -> int:
        """Count the distinct people in these rows."""
        clusterings = self.clusterings_by_person(rows)
        return count_clusters(clusterings[0]) if clusterings else round(self.weights[rows].sum())

    def effective_weights(self, weights: Floats) -> Floats:
        """Scale sampling weights to sum to Kish's effective sample size. Counts are unchanged."""
        if self.weights_are_counts or not len(weights):
            return weights
        return np.asarray(weights * weights.sum() / (weights @ weights))

    def clusterings_by_person(self, rows: Ints) -> list[Ints]:
        """Return a list that holds these rows' codes by person.

        A clustering gives one code to the rows that are not independent. The list is empty if every
        unit of weight is a person of their own. With sampling weights, each row is one person.
        """
        if self.person_of_row is not None:
            return [self.person_of_row[rows]]
        return [] if self.weights_are_counts else [rows]
