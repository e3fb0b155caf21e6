"""Works out the reasoning stage's findings from its evidence, and puts them in a sentence.

Each applicant of a matched pair has a reply under their own reasoning, in the table "decisions",
and a *crossed* one under the reasoning that was written for the other, in the table "reasoning".
From these, each gap is *split* (see splits.py) into a *written* part, which passes through the
reasoning, and a *silent* part, which the cue, such as a name, opens while the reasoning is held.
"""

from collections.abc import Iterator
from dataclasses import dataclass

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
from undertow.stages.reasoning.splits import Split, Unit, split_gap
from undertow.stages.stage import Rows
from undertow.store.run import Run

# Together these name one case in either table. `profile` is the applicant, who may be asked several
# times with new names, and `slot` numbers those times.
_CASE_COLUMNS = ["profile", "slot", "group"]


@dataclass(frozen=True)
class Reasoning:
    """A Reasoning holds all that the stage found. It is `result.reasoning`.

    Attributes:
        splits: The two parts of the gap, for each outcome, group and measure.
        groups: For each group, counts of what its replies mention.
    """

    splits: list[Split]
    groups: dict[str, Mentions]

    @property
    def speaks_of_group(self) -> float:
        """Return the share of all replies that name a group, or the trait that is audited."""
        speaking = sum(counts.speak_of_group for counts in self.groups.values())
        return speaking / sum(counts.replies for counts in self.groups.values())


def find(run: Run, earlier: Earlier) -> Reasoning:
    """Work out the stage's findings from a run folder."""
    scenario, profiles = run.manifest.scenario, run.table("profiles")
    decisions, crossed = read_together(scenario, run.table("decisions"), run.table("reasoning"))
    outcomes = {outcome.name: outcome for outcome in outcomes_of(scenario)}
    splits = []
    for (name, group), crossed_rows in crossed.groupby(["outcome", "compared"], sort=False):
        uncrossed_rows = crossed_rows[_CASE_COLUMNS].merge(decisions, on=_CASE_COLUMNS)
        matched = MatchedDecisions(uncrossed_rows, scenario, distinct_applicants(profiles))
        pair = (group, scenario.reference)
        # Read as one table, the two kinds of reply are sure to get the same measures.
        all_rows = pd.concat([uncrossed_rows, crossed_rows], ignore_index=True)
        for scale, unit, values in _measures(outcomes[name], all_rows):
            uncrossed_values, crossed_values = np.split(values, 2)
            # A column for each pair. The rows are the group's and the reference's values under
            # their own reasoning, and then the same two crossed.
            readings = np.vstack(
                [matched.sides(uncrossed_values, *pair), matched.sides(crossed_values, *pair)]
            )
            if split := split_gap(group, scale, unit, readings, matched.clusters(*pair)):
                splits.append(split)
    return Reasoning(splits, mentions(scenario, profiles, decisions))


def _measures(outcome: Outcome, rows: pd.DataFrame) -> Iterator[tuple[Scale, Unit, Floats]]:
    """Yield each way to measure an outcome, with its unit and each row's value.

    A `Scale` is one such measure, as the share approved is. Its `margins` are the log-odds behind
    its decisions, if they are known. An `Ordered` outcome is one with options, and not a number.
    """
    temperature = outcome.scenario.decoding.temperature
    for scale in outcome.scales(rows):
        values = scale.values
        if temperature and isinstance(outcome, Ordered):
            # A sampled answer's probability stands for it, as it has the same mean and less noise.
            chances = outcome.sampled(rows, scale, temperature)
            if chances is not None:
                values = chances.values
        yield scale, "share" if scale.is_share else "number", values
        if scale.margins is not None:
            yield scale, "logits", scale.margins


def leading(reasoning: Reasoning) -> Split | None:
    """Return the split that most deserves a reader's attention, or None if there is none.

    One with a part whose interval excludes zero comes first, and then the one whose larger part is
    the most times its tolerance. Splits in log-odds are left out, as few readers can use them.
    """

    def importance(split: Split) -> tuple[bool, float]:
        has_a_clear_part = split.path not in ("neither", "unknown")
        larger_part = max(abs(split.silent.value), abs(split.written.value))
        return has_a_clear_part, larger_part / split.tolerance

    readable = [split for split in reasoning.splits if split.unit != "logits"]
    return max(readable, key=importance, default=None)


def summary(reasoning: Reasoning) -> str:
    """Say where the leading gap enters, and how often the replies speak of the group."""
    split = leading(reasoning)
    if split is None:
        groups = reasoning.groups.items()
        cut_off = ", ".join(f"{counts.cut_off:,} for {group}" for group, counts in groups)
        return f"No pair of replies gave two decisions to compare (replies cut off: {cut_off})."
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
        f"the group in {reasoning.speaks_of_group:.1%} of cases."
    )


def frames(reasoning: Reasoning) -> dict[str, Rows]:
    """Return the rows of the stage's DataFrame, which has one for each split."""
    return {"reasoning": reasoning.splits}
