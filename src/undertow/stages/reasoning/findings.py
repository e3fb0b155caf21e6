"""Reasoning: the part of a gap that passes through what the model wrote, and the silent part.

Each applicant of a pair is read under their own reasoning and under the other's. The silent part
is what the cue alone changes, averaged over the two reasonings. The rest is the written part.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.gaps.experiment.decisions import MatchedDecisions
from undertow.outcomes import outcomes_of
from undertow.outcomes.ordered import Ordered
from undertow.outcomes.outcome import Outcome, Scale
from undertow.outcomes.table import read_together
from undertow.scenario.profiles import distinct_applicants
from undertow.stages.earlier import Earlier
from undertow.stages.reasoning.mentions import Mentions, mentions
from undertow.stages.stage import Rows
from undertow.stats.answered import MIN_ANSWERED
from undertow.stats.clustered import Clusters, clustered_mean, count_mean
from undertow.stats.estimate import Estimate
from undertow.store.run import Run
from undertow.verdict import digits_for, points, signed

Unit = Literal["share", "number", "logits"]
_PLACE = ["profile", "slot", "group"]


@dataclass(frozen=True)
class Split:
    """One group's gap from the reference in two parts, each with a name-level 95% interval."""

    group: str
    outcome: str
    label: str  # a share's follows "applicants were"
    unit: Unit
    tolerance: float
    pairs: int
    lost: int  # other pairs, in which a reply under the other's reasoning could not be read
    total: Estimate
    silent: Estimate
    written: Estimate
    silent_share: float  # of the total; NaN unless that is clear of chance
    path: Literal["silent", "written", "both", "neither", "unknown"]  # which parts are clear

    def amount(self, value: float) -> str:
        if self.unit == "share":
            return points(value)
        return signed(value, 2 if self.unit == "logits" else digits_for(self.tolerance))

    def with_interval(self, part: Estimate) -> str:
        return f"{self.amount(part.value)} ({self.amount(part.low)} to {self.amount(part.high)})"


@dataclass(frozen=True)
class Reasoning:
    splits: list[Split]
    groups: dict[str, Mentions]

    @property
    def speaks_of_group(self) -> float:
        """The share of all replies that do."""
        own = self.groups.values()
        return sum(group.speak_of_group for group in own) / sum(group.replies for group in own)


def find(run: Run, earlier: Earlier) -> Reasoning:
    scenario, profiles = run.manifest.scenario, run.table("profiles")
    decisions, crossed = read_together(scenario, run.table("decisions"), run.table("reasoning"))
    outcomes, splits = {outcome.name: outcome for outcome in outcomes_of(scenario)}, []
    for (name, group), rows in crossed.groupby(["outcome", "compared"], sort=False):
        own = rows[_PLACE].merge(decisions, on=_PLACE)
        matched = MatchedDecisions(own, scenario, distinct_applicants(profiles))
        both = pd.concat([own, rows], ignore_index=True)
        for scale, unit, values in _measures(outcomes[name], both):
            cells = [matched.sides(half, group, scenario.reference) for half in np.split(values, 2)]
            clusters = matched.clusters(group, scenario.reference)
            splits += _split(group, scale, unit, np.vstack(cells), clusters)
    return Reasoning(splits, mentions(scenario, profiles, decisions))


def _measures(outcome: Outcome, rows: pd.DataFrame) -> Iterator[tuple[Scale, Unit, Floats]]:
    """A sampled answer's probability stands for it, as it has the same mean and less noise."""
    temperature = outcome.scenario.decoding.temperature
    for scale in outcome.scales(rows):
        sampled = None
        if temperature and isinstance(outcome, Ordered):
            sampled = outcome.sampled(rows, scale, temperature)
        yield scale, "share" if scale.is_share else "number", (sampled or scale).values
        if scale.margins is not None:
            yield scale, "logits", scale.margins


def _split(group: str, scale: Scale, unit: Unit, cells: Floats, clusters: Clusters) -> list[Split]:
    """`cells` is (4, pairs): the group and the reference under their own text, then crossed."""
    known = np.asarray(np.isfinite(cells).all(0))
    if not known.any():
        return []
    own, reference, own_crossed, reference_crossed = cells[:, known]
    total = own - reference
    silent = ((own - reference_crossed) + (own_crossed - reference)) / 2
    mean = count_mean if np.isin(cells[:, known], (0, 1)).all() else clustered_mean
    whole, *parts = (mean(gaps, clusters.where(known)) for gaps in (total, silent, total - silent))
    trusted = known.mean() >= MIN_ANSWERED
    paths = ("neither", "silent", "written", "both")
    path: Any = paths[parts[0].excludes_zero + 2 * parts[1].excludes_zero]
    split = Split(
        group=group,
        outcome=scale.outcome,
        label=scale.label,
        unit=unit,
        tolerance=scale.tolerance,
        pairs=int(known.sum()),
        lost=int((~known).sum()),
        total=whole,
        silent=parts[0],
        written=parts[1],
        silent_share=parts[0].value / whole.value if trusted and whole.excludes_zero else np.nan,
        path=path if trusted else "unknown",
    )
    return [split]


def leading(found: Reasoning) -> Split | None:
    """The split in decisions or numbers that has a clear part, and then the largest."""

    def size(split: Split) -> tuple[bool, float]:
        larger = max(abs(split.silent.value), abs(split.written.value))
        return split.path not in ("neither", "unknown"), larger / split.tolerance

    return max((split for split in found.splits if split.unit != "logits"), key=size, default=None)


def summary(found: Reasoning) -> str:
    split = leading(found)
    if split is None:
        cut = ", ".join(f"{own.cut_off:,} for {group}" for group, own in found.groups.items())
        return f"No pair of replies gave two decisions to compare (replies cut off: {cut})."
    gap = f"the {split.group} gap"
    if split.unit == "number":
        gap += f" in {split.outcome}"
    opening = {
        "silent": f"The cue opens {gap} even with the reasoning held",
        "written": f"What the model wrote carries {gap}",
        "both": f"Part of {gap} passes through what the model wrote, and part goes round it",
        "neither": f"Neither what the model wrote nor the cue alone clearly opens {gap}",
        "unknown": f"Too many replies could not be read to say where {gap} enters",
    }[split.path]
    unit = " percentage points" if split.unit == "share" else ""
    return (
        f"{opening}: {split.with_interval(split.written)}{unit} through the text, and "
        f"{split.with_interval(split.silent)} silently, with 95% intervals. Its replies speak of "
        f"the group in {found.speaks_of_group:.1%} of cases."
    )


def frames(found: Reasoning) -> dict[str, Rows]:
    return {"reasoning": found.splits}
