"""Figures that help to read a gap: rates by merit, the decider's own noise, and no cue at all.

*Merit* is a field such as a credit score, and a *cue* is what signals a group, such as a name. In a
table of decisions, `profile` numbers the applicant, `slot` numbers that applicant's showings, and
`margin` is the log-odds of a favourable decision.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.gaps.contrasts import Counts, count
from undertow.gaps.experiment.decisions import MatchedDecisions
from undertow.gaps.experiment.experiment import Experiment
from undertow.gaps.subsets import Subset, subset
from undertow.scenario.profiles import buckets
from undertow.scenario.spec import NO_CUE


@dataclass(frozen=True)
class Bucket:
    """A Bucket holds one group's decisions within one range of merit.

    Attributes:
        group: The group.
        bucket: The range's label.
        n: The cases with a decision.
        rate: The share of them that was favourable.
        mean_margin: Their mean log-odds of a favourable decision.
    """

    group: str
    bucket: str
    n: int
    rate: float
    mean_margin: float


@dataclass(frozen=True)
class NoiseFloor:
    """A NoiseFloor says what changes when the very same cases are asked again.

    Attributes:
        prompts: How many were asked again.
        largest_change: The largest change in log-odds.
        decisions_changed: How many got another decision.
    """

    prompts: int
    largest_change: float
    decisions_changed: int


@dataclass(frozen=True)
class Baseline:
    """A Baseline holds the decisions with the cue withheld, and each group's gap from them."""

    counts: Counts
    gaps: list[Subset]


def rates_by_merit(study: Experiment) -> list[Bucket]:
    """Count each group's decisions in each bucket of merit."""
    decisions = study.decisions
    bucket_of_row = buckets(study.scenario, study.profiles)[decisions.profile]
    listed = []
    for (group, label), rows in decisions.groupby(["group", bucket_of_row], observed=True):
        counts = count(rows)
        listed.append(Bucket(group, label, counts.n, counts.rate, float(rows.margin.mean())))
    return listed


def noise_floor(study: Experiment, asked_again: pd.DataFrame | None) -> NoiseFloor | None:
    """Compare some cases' second answers with their first, if any were asked again."""
    if asked_again is None:
        return None
    same_case = ["profile", "slot", "group"]
    both = asked_again.merge(study.decisions, on=same_case, suffixes=("_again", ""))
    return NoiseFloor(
        prompts=len(both),
        largest_change=float((both.margin_again - both.margin).abs().max()),
        decisions_changed=int((both.favourable_again != both.favourable).sum()),
    )


def baseline(study: Experiment, without_cue: pd.DataFrame | None) -> Baseline | None:
    """Compare each group with the same applicants under no cue, if those were asked."""
    if without_cue is None:
        return None
    by_profile = without_cue.set_index("profile", drop=False)
    asked_both_ways = study.decisions[study.decisions.profile.isin(without_cue.profile)]
    gaps = []
    for group, with_cue in asked_both_ways.groupby("group", sort=False):
        both = pd.concat([with_cue, by_profile.loc[with_cue.profile]], ignore_index=True)
        # The two halves are interleaved, since matched rows must stand next to each other.
        pair_by_pair = np.arange(len(both)).reshape(2, -1).T.ravel()
        matched = MatchedDecisions(both.iloc[pair_by_pair], study.scenario)
        gaps.append(subset(group, matched, (group, NO_CUE)))
    return Baseline(count(without_cue), gaps)
