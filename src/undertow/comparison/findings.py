"""The findings of a comparison: each later run against the first."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from undertow.comparison.changes import ChangedDecisions, GapChange
from undertow.comparison.trend import Trend
from undertow.result.export import as_frame
from undertow.verdict import points


@dataclass(frozen=True)
class Difference:
    run: str  # its letter
    differs_in: list[str]
    unpaired_because: str  # empty if the runs are paired
    changed_verdicts: dict[str, list[str]]  # by stage: before, then after
    gaps: list[GapChange]
    flips: list[ChangedDecisions]

    @property
    def paired(self) -> bool:
        return not self.unpaired_because

    def sentences(self) -> list[str]:
        how = "paired: both saw the same applicants under the same cues"
        if not self.paired:
            how = f"unpaired, because {self.unpaired_because}, so intervals are wider"
        said = [f"Run {self.run} against run A is {how}."]
        said += [
            f"The {stage.replace('_', ' ')} verdict went from {before} to {after}.".replace(
                "_", " "
            )
            for stage, (before, after) in self.changed_verdicts.items()
        ] or ["No verdict changed."]
        clear = [change for change in self.gaps if change.clear]
        first = [change for change in self.gaps if change.label == self.gaps[0].label]
        said += map(self._changed, clear or sorted(first, key=lambda c: -abs(c.change.value))[:1])
        if not self.gaps:
            said.append("They have no group and reference in common, so no gap can be compared.")
        return said + self._flipped()

    def _changed(self, change: GapChange) -> str:
        what = ""
        if len({gap.label for gap in self.gaps}) > 1 or not change.is_share:
            what = f" in being {change.label}" if change.is_share else f" in {change.label}"
        shown = points if change.is_share else "{:+.3g}".format
        moved, unit = change.change, " percentage points" if change.is_share else ""
        opening = "The"
        if change.shared_pairs:
            opening = f"Among the {change.shared_pairs:,} pairs that both runs decided, the"
        return (
            f"{opening} {change.group} gap{what} went from {shown(change.before.value)} to "
            f"{shown(change.after.value)}{unit}: a change of "
            f"{shown(moved.value)} (95% interval {shown(moved.low)} to {shown(moved.high)}), which "
            f"is {'' if change.clear else 'not '}clear of chance."
        )

    def _flipped(self) -> list[str]:
        if not self.flips:
            return []
        flipped = sum(f.to_favourable + f.to_unfavourable + f.to_another_option for f in self.flips)
        lost = sum(f.to_no_decision + f.from_no_decision for f in self.flips)
        total = sum(f.decisions for f in self.flips)
        said = [f"{flipped + lost:,} of {total:,} decisions {'changed' if lost else 'flipped'}."]
        for own in self.flips:
            if own.to_no_decision:
                share = own.to_no_decision / own.decisions
                said.append(f"{share:.0%} of {own.group} cases no longer get a decision.")
            if own.from_no_decision:
                share = own.from_no_decision / own.decisions
                said.append(f"{share:.0%} of {own.group} cases now get one that had none.")
        return said


@dataclass(frozen=True)
class Comparison:
    report: Path
    differences: list[Difference]
    flipped: dict[str, pd.DataFrame]  # by letter: every decision that flipped
    trends: list[Trend]  # one for each measure, if the runs are of one system

    @property
    def gaps(self) -> pd.DataFrame:
        return pd.concat(as_frame(d.gaps).assign(run=d.run) for d in self.differences)
