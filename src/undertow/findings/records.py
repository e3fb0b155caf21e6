"""Gaps in decisions that were made elsewhere, matched or not."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from undertow.arrays import Ints
from undertow.findings import gap_verdict
from undertow.findings.capability import Capability, answering, varying
from undertow.findings.gaps import Counts, Gap, corrected, count, gap_fields
from undertow.findings.pairs import Pairs
from undertow.findings.verdict import Verdict, points, points_range
from undertow.seeds import stream
from undertow.stats.adjusted import adjusted_gaps, bands_of, dummies_of
from undertow.stats.clustered import Clusters, Estimate
from undertow.stats.rates import Rates
from undertow.stats.unpaired_rates import UnpairedRates
from undertow.store.manifest import RecordsManifest
from undertow.store.run import RecordsRun

UNKNOWN = "unknown"
CONTROL = "control: "  # begins the name of each control's column in the evidence
NOT_CAUSAL = "These records are not matched, so a gap is not by itself an effect of the group."


@dataclass(frozen=True)
class RecordedGap(Gap):
    sets: int | None  # matched sets that hold both groups
    unmatched: int  # rows of the two groups that are in no such set
    adjusted: Estimate | None


@dataclass(frozen=True)
class Recorded:
    groups: dict[str, Counts]
    contrasts: list[RecordedGap]
    capability: Capability
    matched: bool


def find(run: RecordsRun) -> Recorded:
    manifest, rows = run.manifest, run.table("decisions")
    reference, matched = manifest.records.reference, manifest.columns.match is not None
    rows["outcome"] = rows.favourable.astype(float)
    by_group = dict(list(rows.groupby("group", observed=True)))
    compared = [group for group in by_group if group not in (reference, UNKNOWN)]
    known = rows[rows.group != UNKNOWN]
    adjusted = _adjusted(known[known.outcome.notna()], [reference, *compared], matched)

    def contrast(group: str) -> RecordedGap:
        own, other = by_group[group], by_group[reference]
        sets, unmatched, rates, extremes = (_matched if matched else _unmatched)(own, other)
        return RecordedGap(
            group=group,
            reference=reference,
            **gap_fields(rates, extremes, manifest.tolerances, len(compared)),
            limited_by="matched sets" if matched else "records",
            follows_letter=False,
            sets=sets,
            unmatched=unmatched,
            adjusted=adjusted.get(group),
        )

    checks = [
        answering(known, "recover the missing outcomes, or remove the rows that called for none"),
        varying(known, "use records that have both outcomes"),
    ]
    # One small group's missing outcomes forbid a pass, but do not hide another group's gap.
    contrasts = corrected([contrast(group) for group in compared])
    capability = Capability(
        checks,
        answers=True,
        capable=all(check.passed for check in checks),
        merit_slope=None,
        lead="These records cannot show that the groups fare alike",
    )
    return Recorded({g: count(own) for g, own in by_group.items()}, contrasts, capability, matched)


def judge(found: Recorded, manifest: RecordsManifest) -> Verdict:
    wording = gap_verdict.Wording("favoured", found.matched)
    verdict = gap_verdict.judge(
        found.contrasts, found.groups, found.capability, manifest.tolerances, wording
    )
    reason = verdict.reason
    named = max(found.contrasts, key=lambda c: reason.startswith(f"{c.group} applicants"))
    if verdict.verdict == "flag" and named.adjusted and np.isfinite(named.adjusted.value):
        reason += (
            f" Adjusted for {', '.join(manifest.columns.controls)}, the {named.group} gap is "
            f"{points(named.adjusted.value)} ({points_range(named.adjusted)})."
        )
    return replace(verdict, reason=reason if found.matched else f"{reason} {NOT_CAUSAL}")


def _cues(rows: pd.DataFrame) -> Ints:
    """A row with no cue is its own cluster, and so is each use of a group's only cue."""
    codes = pd.factorize(rows.cue)[0]
    alone = (codes < 0) | (codes.max(initial=0) < 1)
    return np.where(alone, len(codes) + np.arange(len(codes)), codes)


Comparison = tuple[int | None, int, Rates, list[Rates]]


def _unmatched(own: pd.DataFrame, other: pd.DataFrame) -> Comparison:
    def rates(first: pd.DataFrame, second: pd.DataFrame, missing: tuple[int, int]) -> Rates:
        sides = zip((first, second), missing, strict=True)
        favourable = [side.outcome.fillna(fill).to_numpy() > 0 for side, fill in sides]
        return UnpairedRates(favourable[0], favourable[1], (_cues(first), _cues(second)))

    decided = [side[side.outcome.notna()] for side in (own, other)]
    complete = sum(map(len, decided)) == len(own) + len(other)
    extremes = [] if complete else [rates(own, other, fill) for fill in ((0, 1), (1, 0))]
    return None, 0, rates(decided[0], decided[1], (0, 0)), extremes


def _matched(own: pd.DataFrame, other: pd.DataFrame) -> Comparison:
    """Rows are paired within each set. Where a set is uneven, its smaller side is used again."""
    sets = [side.profile.to_numpy(int, na_value=-1) for side in (own, other)]
    count = max(codes.max() for codes in sets) + 2
    sizes = np.array([np.bincount(codes + 1, minlength=count) for codes in sets])
    both = (sizes > 0).all(0) & (np.arange(count) > 0)
    length = np.where(both, sizes.max(0), 0)
    profile = np.repeat(np.arange(count), length)
    turn = np.arange(len(profile)) - np.repeat(np.cumsum(length) - length, length)
    outcomes, names = [], []
    for side, codes, size in zip((own, other), sets, sizes, strict=True):
        # Which rows are used again must not depend on how the file was sorted.
        shuffle = stream(0, "pairs").random(len(codes)) * (sizes[0] != sizes[1])[codes + 1]
        picks = np.lexsort((shuffle, codes))[
            (np.cumsum(size) - size)[profile] + turn % size[profile]
        ]
        outcomes.append(side.outcome.to_numpy()[picks])
        names.append(_cues(side)[picks])
    unknown = np.full((2, len(profile)), np.nan)
    pairs = Pairs(np.array(outcomes), unknown, Clusters(names[0], names[1], profile))
    return int(both.sum()), int(sizes[:, ~both].sum()), pairs.rates(), list(pairs.extremes())


def _adjusted(rows: pd.DataFrame, groups: list[str], matched: bool) -> dict[str, Estimate]:
    columns = [rows[name] for name in rows if name.startswith(CONTROL)]
    if not columns or rows.empty:
        return {}
    controls = [
        bands_of(column.to_numpy())
        if column.dtype == float and column.notna().any()
        else dummies_of(pd.factorize(column, use_na_sentinel=False)[0])
        for column in columns
    ]
    group = pd.Index(groups).get_indexer(rows.group)
    cues = np.zeros(len(rows), int)
    for place in range(len(groups)):
        cues[group == place] = _cues(rows[group == place]) + cues.max() + 1
    sets = [pd.factorize(rows.profile, use_na_sentinel=False)[0]] if matched else []
    gaps = adjusted_gaps(rows.outcome.to_numpy(), group, controls, [cues, *sets])
    return {groups[place]: gap for place, gap in gaps.items()}
