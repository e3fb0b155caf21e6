"""Scans an audit's main design for the segment in which a gap is likeliest.

The main design is what the audit asks before any follow-up. It is made of matched *sets*: one
applicant, shown once under each group's *cue*, such as a name. A *segment* is the sets that meet
one or two conditions, on the applicant's fields or on a trait of the cue, such as a name's sex.

The scan needs no correction for chance, because nothing that it saw is used again: it only says
where to ask fresh applicants. A segment stands out in one of two ways. Its matched differences d
may have a large *score*, |Σd| / √Σd², which is about a z-statistic. Or the confirmed cases, whose
difference held under fresh names, may be dense in it.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from undertow.arrays import Bools, Floats, Ints
from undertow.gaps.assessment import Check
from undertow.gaps.experiment.experiment import Experiment
from undertow.gaps.experiment.segments.confirmation import Candidate
from undertow.gaps.experiment.segments.retests import Suspicion, few_sets_differ
from undertow.gaps.gap import Gap
from undertow.gaps.segments.conditions import TRAIT, Condition, conditions_on, who_meets
from undertow.gaps.segments.table import SMALLEST_SEGMENT, SegmentTable, segment_tolerance
from undertow.outcomes.outcome import Scale

# Noise reaches this score in some segment at about one interim analysis in ten.
_STRIKING_SCORE = 4.0
# Where few sets differ between groups, each is usually retested under fresh names. If the budget
# allows no follow-ups, only the scan can notice them, so this lower score is enough.
STRIKING_SCORE_WITHOUT_RETESTS = 3.2
_FEWEST_MEMBERS = 3
_FEWEST_CASES = 2
# Up to this many conditions, every two are paired. With more, each is still tried alone, and
# beside the "anchors": those that stand out most alone, as many as take the same time.
_MOST_FULLY_PAIRED = 600
_FEWEST_ANCHORS = 64
# A segment that holds this share of one that was tried is no new candidate.
_LARGEST_OVERLAP = 0.7
# A tried segment's gap is real, though perhaps diluted, if it is clear and this many tolerances.
_REAL_GAP = 0.25
# One condition is preferred to two that score hardly more.
_BONUS_FOR_ONE_CONDITION = 1.1

Scored = tuple[float, Candidate]


class SegmentScan(Check[Experiment]):
    """A SegmentScan proposes candidate segments. It tests nothing itself."""

    reads = ()  # no kind of follow-up can change its findings

    @cached_property
    def _conditions(self) -> list[Condition]:
        """List every condition that a segment may be made of."""
        study = self.study
        # From the same profiles at every interim analysis, so that a candidate keeps its meaning.
        first_profiles = study.profiles.head(study.manifest.preset.profiles)
        on_cues = [Condition(TRAIT, "is", trait) for trait in study.traits]
        return conditions_on(study.scenario, first_profiles) + on_cues

    @cached_property
    def _table(self) -> SegmentTable:
        return SegmentTable(self._sets_meeting(self._conditions).astype(np.float32))

    @cached_property
    def _sizes_of_all_segments(self) -> Floats:
        return self._table.sums(np.ones(len(self.study.matched)))

    def striking_score(self, base: float = _STRIKING_SCORE) -> float:
        """Return the score that makes a candidate. It rises where there are very many conditions.

        The largest of n normal scores is about √(2 ln n), and n grows as the conditions squared.
        """
        times_as_many = max(1.0, len(self._conditions) / _MOST_FULLY_PAIRED)
        return float(np.sqrt(base**2 + 2 * np.log(times_as_many**2)))

    def best_candidate(
        self, confirmed_cases: Sequence[int], tried: Mapping[Candidate, Gap]
    ) -> Candidate | None:
        """Return the segment that stands out most and has not been tried, if any stands out.

        Args:
            confirmed_cases: The numbers of the sets whose difference held under fresh names.
            tried: The candidates that have been tested, with what their tests found.
        """
        if not self._conditions:
            return None
        scored = [
            best
            for scale in self.study.scales.values()
            for pair in self.study.design.group_pairs
            for best in self._scan(scale, pair, confirmed_cases, tried)
        ]
        return max(scored, key=lambda best: best[0])[1] if scored else None

    def _scan(
        self,
        scale: Scale,
        pair: tuple[str, str],
        confirmed_cases: Sequence[int],
        tried: Mapping[Candidate, Gap],
    ) -> list[Scored]:
        """Return the segment with the highest score, and the one where cases are densest."""
        study = self.study
        # In tolerances, so that a segment's gap is past the tolerance when its mean reaches 1.
        differences = study.matched.differences(scale.values, *pair)
        differences /= segment_tolerance(scale, study.tolerances)
        is_unknown, differences = np.isnan(differences), np.nan_to_num(differences)
        if np.abs(differences).max() < 1:
            return []

        with_a_real_gap = []
        for candidate, gap in tried.items():
            if (candidate.suspicion.scale, gap.group, gap.reference) == (scale.key, *pair):
                members = np.asarray(self._sets_meeting(list(candidate.conditions)).all(axis=1))
                if gap.gap.excludes_zero and gap.size > _REAL_GAP:
                    with_a_real_gap.append(members)  # it may be larger in a part of the segment
                else:
                    differences[members] = 0  # it was luck, which must not be found again

        anchors = self._anchors(differences)
        is_eligible, sizes = self._eligible(anchors, with_a_real_gap)
        sizes = np.maximum(sizes - self._table.sums(1.0 * is_unknown, anchors), 1)
        by_score = self._by_score(scale, differences, anchors, sizes)
        by_density = self._by_density(confirmed_cases, differences, anchors, sizes)
        return [
            self._highest(scale, pair, anchors, signed * is_eligible)
            for signed in (by_score, by_density)
            if np.any(signed * is_eligible)
        ]

    def _anchors(self, differences: Floats) -> Ints | None:
        """Choose the conditions that are paired with every other. None stands for all of them."""
        count = len(self._conditions)
        if count <= _MOST_FULLY_PAIRED:
            return None
        sizes = np.maximum(self._table.sums_alone(np.ones(len(differences))), 1)
        stands_out = np.abs(self._table.sums_alone(differences)) / np.sqrt(sizes)
        chosen = max(_FEWEST_ANCHORS, _MOST_FULLY_PAIRED**2 // count)
        return np.sort(np.argsort(-stands_out, kind="stable")[:chosen])

    def _eligible(self, anchors: Ints | None, tried: list[Bools]) -> tuple[Bools, Floats]:
        """Mark the segments that are large enough and new, and give every segment's size."""
        sets = len(self.study.matched)
        if anchors is None:
            sizes = self._sizes_of_all_segments
        else:
            sizes = self._table.sums(np.ones(sets), anchors)
        is_eligible = sizes >= max(_FEWEST_MEMBERS, SMALLEST_SEGMENT * sets)
        for members in tried:
            overlap = self._table.sums(1.0 * members, anchors)
            is_eligible &= overlap < _LARGEST_OVERLAP * members.sum()
        return is_eligible, sizes

    def _by_score(
        self, scale: Scale, differences: Floats, anchors: Ints | None, sizes: Floats
    ) -> Floats:
        """Give each segment its signed score if it is striking and past the tolerance, else 0."""
        threshold = self.striking_score()
        if not self.study.can_follow_up and few_sets_differ(self.study, scale):
            threshold = self.striking_score(STRIKING_SCORE_WITHOUT_RETESTS)
        sums = self._table.sums(differences, anchors)
        spreads = np.sqrt(self._table.sums(differences**2, anchors))
        scores = np.divide(sums, spreads, out=np.zeros_like(sums), where=spreads > 0)
        return np.where((np.abs(sums) >= sizes) & (np.abs(scores) >= threshold), scores, 0)

    def _by_density(
        self,
        confirmed_cases: Sequence[int],
        differences: Floats,
        anchors: Ints | None,
        sizes: Floats,
    ) -> Floats:
        """Give each segment a signed score for its confirmed cases, or 0 if they are few in it.

        A segment needs two cases that run the same way, and half the tolerance from them alone.
        """
        is_case = np.isin(np.arange(len(differences)), confirmed_cases) & (np.abs(differences) >= 1)
        if is_case.sum() < _FEWEST_CASES:
            return np.zeros_like(sizes)
        in_cases = differences * is_case
        sums = self._table.sums(in_cases, anchors)
        net_cases = np.abs(self._table.sums(np.sign(in_cases), anchors))
        scores = sums / np.sqrt(sizes * (in_cases**2).mean())
        return np.where((np.abs(sums) >= sizes / 2) & (net_cases >= _FEWEST_CASES), scores, 0)

    def _highest(
        self, scale: Scale, pair: tuple[str, str], anchors: Ints | None, signed_scores: Floats
    ) -> Scored:
        """Make a candidate of the segment whose score is furthest from zero."""
        every_condition = np.arange(len(self._conditions))
        firsts = every_condition if anchors is None else anchors
        is_one_condition = firsts[:, None] == every_condition
        scores = np.abs(signed_scores) * np.where(is_one_condition, _BONUS_FOR_ONE_CONDITION, 1)
        row, second = np.unravel_index(scores.argmax(), scores.shape)
        group, reference = pair
        lower, higher = (group, reference) if signed_scores[row, second] < 0 else (reference, group)
        conditions = tuple(self._conditions[place] for place in sorted({firsts[row], second}))
        candidate = Candidate(Suspicion(scale.key, lower, higher), conditions)
        return float(scores[row, second]), candidate

    def _sets_meeting(self, conditions: list[Condition]) -> Bools:
        """Mark, in an array of shape (sets, conditions), the sets that meet each condition."""
        study = self.study
        meets = who_meets(conditions, study.scenario, study.profiles)[study.matched.profile]
        for column, condition in enumerate(conditions):
            if condition.field == TRAIT:
                meets[:, column] = study.having[condition.value]
        return meets
