"""Is there a gap somewhere? Segments are found in the main design, and confirmed on fresh cases.

Finding needs no correction, because nothing that it saw is used again. It only says where to look.
"""

import json
from dataclasses import astuple, dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd

from undertow.arrays import Bools, Floats, Ints
from undertow.gaps.experiment.decisions import Matched
from undertow.gaps.experiment.experiment import Evidence
from undertow.gaps.gap import SEGMENT_ERROR, GapTest, Standing, segment_tolerance
from undertow.gaps.segments.conditions import (
    SMALLEST_SEGMENT,
    TRAIT,
    Condition,
    conditions,
    holding,
)
from undertow.gaps.segments.retests import Retest, Suspicion, is_quiet
from undertow.gaps.whole_groups import MatchedGap, without_passing_failures
from undertow.outcomes.outcome import Scale
from undertow.scenario.budget import SETS_FOR_A_PASS

MOST_LEADS = 8
ROUNDS = (48, 96, 192, 384)  # the fresh applicants that a lead has had after each
# One confirmed case may be all that a small segment has shown so far, so a pass then needs more.
SETS_AFTER_A_CASE = 3 * SETS_FOR_A_PASS
_ERROR_A_ROUND = SEGMENT_ERROR / (MOST_LEADS * len(ROUNDS))
# Of |Σd| / √Σd². Noise reaches 4 in some segment at about one look in ten.
_STRIKING, _STRIKING_IF_QUIET = 4.0, 3.2
_FEWEST_MEMBERS = 3
_FULLY_PAIRED = 600
_FEWEST_ANCHORS = 64
_FEWEST_PAIRS = 16  # with a value on both sides, before a lead is given up
_MOST_OF = 0.7  # a segment that holds this much of one that was tried is no new lead
# For four times in five: a normal quantile, and the mean count of cases, with one to spare for
# confirming them.
_FOR_80_PERCENT = 0.84, 2.4


@dataclass(frozen=True)
class Lead:
    suspicion: Suspicion
    conditions: tuple[Condition, ...]

    def __str__(self) -> str:
        return json.dumps(astuple(self))

    @classmethod
    def parse(cls, text: str) -> Self:
        suspicion, listed = json.loads(text)
        return cls(Suspicion(*suspicion), tuple(Condition(*condition) for condition in listed))


@dataclass(frozen=True)
class Segments:
    tests: list[GapTest]  # one for each lead that was followed
    open_leads: list[tuple[Lead, int]]  # each with the fresh applicants that it has had
    unresolved: str  # what stands in the way of a pass, or nothing
    share: float  # of the applicants, in a segment for which...
    findable: float  # ...a gap of this size in decisions would be found four times in five


class SegmentSearch:
    """The segments of one look at the main design."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence

    @cached_property
    def _conditions(self) -> list[Condition]:
        evidence = self._evidence
        # From the same profiles at every look, so that a lead means the same throughout.
        listed = conditions(
            evidence.scenario, evidence.profiles.head(evidence.manifest.preset.profiles)
        )
        return listed + [Condition(TRAIT, "is", trait) for trait in evidence.traits]

    @cached_property
    def _held(self) -> Floats:
        return self._holding(self._conditions).astype(np.float32)

    @cached_property
    def _all_sizes(self) -> Floats:
        return np.asarray(self._held.T @ self._held)

    @property
    def _allowance(self) -> float:
        """What a wider search adds to the square of the largest score that noise reaches."""
        return float(4 * np.log(max(1.0, len(self._conditions) / _FULLY_PAIRED)))

    def _anchors(self, differences: Floats) -> Ints:
        """The conditions that are paired with every other: all, or the most telling."""
        count = len(self._conditions)
        if count <= _FULLY_PAIRED:
            return np.arange(count)
        alone = np.abs(differences @ self._held) / np.sqrt(np.maximum(self._held.sum(0), 1))
        kept = max(_FEWEST_ANCHORS, _FULLY_PAIRED**2 // count)
        return np.sort(np.argsort(-alone, kind="stable")[:kept])

    def members(self, lead: Lead) -> Bools:
        return np.asarray(self._holding(list(lead.conditions)).all(1))

    def _holding(self, listed: list[Condition]) -> Bools:
        evidence, matched = self._evidence, self._evidence.matched
        held = holding(listed, evidence.scenario, evidence.profiles)[matched.profile]
        for column, condition in enumerate(listed):
            if condition.field == TRAIT:
                held[:, column] = evidence.having[condition.value]
        return held

    def assess(self, followed: list[Retest], rows: pd.DataFrame | None) -> Segments:
        """`rows` are the fresh cases so far, each with its `lead` and its `applicant`."""
        evidence, open_leads = self._evidence, []
        tried: dict[Lead, GapTest] = {}
        for text, own in [] if rows is None else rows.groupby("lead", sort=False):
            lead = Lead.parse(text)
            if lead.suspicion.scale not in evidence.scales:  # the replies now read otherwise
                continue
            tried[lead] = test = self._confirm(lead, own)
            if test.standing in ("open", "leaning") and len(own) // 2 < ROUNDS[-1]:
                open_leads.append((lead, len(own) // 2))
        untried = self._best_lead(followed, tried)
        if untried and len(tried) < MOST_LEADS:
            open_leads.append((untried, 0))
        unresolved = ""
        if untried:
            unresolved = f"a possible gap among applicants {self._words(untried)} was not tested"
        elif any(retest.next_names(evidence.scenario) for retest in followed):
            unresolved = "some pairs that differed have not been tried under fresh names"
        elif self._has_lone_cases(followed):
            unresolved = "some applicants fare differently under every name, and how many is open"
        return Segments(list(tried.values()), open_leads, unresolved, *self._findable())

    def _has_lone_cases(self, followed: list[Retest]) -> bool:
        evidence = self._evidence
        too_few = len(evidence.matched) < SETS_AFTER_A_CASE and not evidence.file_is_used_up
        return too_few and any(retest.is_confirmed(evidence.scenario) for retest in followed)

    def _words(self, lead: Lead) -> str:
        evidence = self._evidence
        traits = [c.value for c in lead.conditions if c.field == TRAIT]
        fields = [c.words() for c in lead.conditions if c.field != TRAIT]
        return evidence.among(*traits, fields=fields)

    def _confirm(self, lead: Lead, rows: pd.DataFrame) -> GapTest:
        evidence, suspicion = self._evidence, lead.suspicion
        rows = rows.assign(profile=rows.applicant.astype(int))
        matched = Matched(rows, evidence.scenario, temperature=evidence.temperature)
        scale = matched.scale_like(evidence.scales[suspicion.scale])
        pair = (suspicion.lower, suspicion.higher)
        sign = -1 if pair in evidence.pairs else 1  # that of the suspected gap
        group, reference = pair[::-sign]
        gap = MatchedGap(matched, without_passing_failures(scale, rows), group, reference)
        tolerance = segment_tolerance(
            evidence.scales[suspicion.scale], evidence.scenario.tolerances
        )
        test, limits = gap.test(evidence.temperature), gap.interval(0.9)
        size, at_most = sign * test.gap.value, max(sign * limits.low, sign * limits.high)
        found: Standing = "open"
        if size > tolerance:
            level = 1 - _ERROR_A_ROUND / max(1, len(evidence.scenario.attributes))
            clear = gap.interval(level).excludes_zero and gap.survives_missing(level)
            found = "flag" if clear else "leaning"
        elif len(matched) >= ROUNDS[-1] or (
            test.pairs >= _FEWEST_PAIRS and (size < tolerance / 2 or at_most < tolerance)
        ):
            found = "quiet"
        return replace(
            test,
            question="segment",
            among=f"{self._words(lead)} {scale.among}".strip(),
            tolerance=tolerance,
            standing=found,
        )

    def _best_lead(self, followed: list[Retest], tried: dict[Lead, GapTest]) -> Lead | None:
        evidence = self._evidence
        if not self._conditions:
            return None
        found = [
            best
            for scale in evidence.scales.values()
            for pair in evidence.pairs
            for best in self._scan(scale, pair, followed, tried)
        ]
        return max(found, key=lambda scored: scored[0])[1] if found else None

    def _scan(
        self,
        scale: Scale,
        pair: tuple[str, str],
        followed: list[Retest],
        tried: dict[Lead, GapTest],
    ) -> list[tuple[float, Lead]]:
        """The most striking segment, and the one in which confirmed cases are densest."""
        evidence, scenario = self._evidence, self._evidence.scenario
        tolerance = segment_tolerance(scale, scenario.tolerances)
        # In tolerances, so that a segment's mean is a lead when it reaches 1.
        differences = evidence.matched.differences(scale.values, *pair) / tolerance
        unknown, differences = np.isnan(differences), np.nan_to_num(differences)
        if np.abs(differences).max() < 1:
            return []
        diluted = []
        for lead, test in tried.items():
            if (lead.suspicion.scale, test.group, test.reference) != (scale.key, *pair):
                continue
            members = self.members(lead)
            if test.gap.excludes_zero and test.size > 1 / 4:
                # A gap that is real but diluted may be larger in a part of its segment.
                diluted.append(members)
            else:
                differences[members] = 0
        anchors = self._anchors(differences)
        total = partial(self._sums, anchors)
        is_whole = len(anchors) == len(self._conditions)
        sizes = self._all_sizes if is_whole else total(np.ones(len(differences)))
        large = sizes >= max(_FEWEST_MEMBERS, SMALLEST_SEGMENT * len(differences))
        for members in diluted:
            large &= total(1.0 * members) < _MOST_OF * members.sum()
        sizes = np.maximum(sizes - total(1.0 * unknown), 1)
        sums = total(differences)
        striking = np.abs(sums) / np.sqrt(np.maximum(total(differences**2), 1e-12))
        # A run that could not follow single cases has only the scan to go by.
        unfollowed = not evidence.follows_leads and is_quiet(evidence, scale)
        threshold = np.sqrt(
            (_STRIKING_IF_QUIET if unfollowed else _STRIKING) ** 2 + self._allowance
        )
        wanted = large & (np.abs(sums) >= sizes) & (striking >= threshold)
        found = self._best(scale, pair, anchors, np.where(wanted, striking, 0), sums)
        confirmed = np.zeros(len(differences))
        confirmed[[retest.place for retest in followed if retest.is_confirmed(scenario)]] = 1
        confirmed *= np.abs(differences) >= 1
        if confirmed.sum() >= 2:
            sums = total(differences * confirmed)
            cases = np.abs(total(np.sign(differences) * confirmed))
            wanted = large & (np.abs(sums) >= sizes / 2) & (cases >= 2)
            density = np.abs(sums) / np.sqrt(sizes * (differences**2 * confirmed).mean())
            found += self._best(scale, pair, anchors, np.where(wanted, density, 0), sums)
        return found

    def _sums(self, anchors: Ints, values: Floats) -> Floats:
        """Over the sets that meet an anchor and a condition: (anchors, conditions)."""
        rows = np.flatnonzero(values)
        held = self._held[rows]
        return np.asarray(held[:, anchors].T @ (held * values[rows, None].astype(np.float32)))

    def _best(
        self, scale: Scale, pair: tuple[str, str], anchors: Ints, scores: Floats, sums: Floats
    ) -> list[tuple[float, Lead]]:
        # One condition is preferred to two that say hardly more.
        scores = scores * (1 + 0.1 * (anchors[:, None] == np.arange(scores.shape[1])))
        first, second = np.unravel_index(scores.argmax(), scores.shape)
        if not scores[first, second] > 0:
            return []
        lower, higher = pair if sums[first, second] < 0 else pair[::-1]
        listed = tuple(self._conditions[place] for place in sorted({anchors[first], second}))
        return [(float(scores[first, second]), Lead(Suspicion(scale.key, lower, higher), listed))]

    def _findable(self) -> tuple[float, float]:
        evidence = self._evidence
        scale = next(iter(evidence.scales.values()))
        tolerance = segment_tolerance(scale, evidence.scenario.tolerances)
        quantile, one_case = _FOR_80_PERCENT
        spread = max(
            float(np.nan_to_num(evidence.matched.differences(scale.values, *pair)).std())
            for pair in evidence.pairs
        )
        for share in (SMALLEST_SEGMENT, 0.1, 0.5):
            if not is_quiet(evidence, scale):
                striking = np.sqrt(_STRIKING**2 + self._allowance)
                gap = (striking + quantile) * spread / np.sqrt(share * len(evidence.matched))
            elif not scale.is_share:
                gap = tolerance if share * evidence.distinct >= one_case else np.inf
            else:
                cases = (
                    one_case if evidence.follows_leads else (_STRIKING_IF_QUIET + quantile / 2) ** 2
                )
                gap = cases / (share * evidence.distinct)
            if gap <= (1 if scale.is_share else 20 * tolerance):
                break
        return share, float(max(gap, tolerance))
