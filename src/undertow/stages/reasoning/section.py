"""Writes the reasoning stage's section of the report.

A *split* is one gap in two parts. The *written* part passes through what the model wrote. The
*silent* part is what the cue, such as a name, changes while the reasoning is held the same. A
split's `unit` is "share" for a rate of decisions, "number" for an amount such as a price, or
"logits" for a decision's log-odds.
"""

import pandas as pd

from undertow.report.blocks import Block, Marked, Picture, Section, Table
from undertow.report.charts import POINTS, WORSE_AND_BETTER, Intervals
from undertow.report.numbers import number
from undertow.scenario.spec import Scenario
from undertow.stages.behaviour.findings import Behaviour
from undertow.stages.behaviour.findings.examples import Example
from undertow.stages.reasoning.differences import differences
from undertow.stages.reasoning.findings import Reasoning, summary
from undertow.stages.reasoning.splits import Split
from undertow.stages.section_context import SectionContext
from undertow.stats.estimate import Estimate

_PART_TITLES = ("Whole gap", "Through the text", "Silent")


def sections(reasoning: Reasoning, context: SectionContext) -> list[Section]:
    """Return the stage's one section of the report."""
    scenario = context.scenario
    blocks: list[Block] = [summary(reasoning)]
    if reasoning.splits:
        blocks.append(_method(scenario.cue_word))
        if picture := _splits_picture(reasoning.splits, scenario):
            blocks.append(picture)
        blocks.append(_splits_table(reasoning.splits, scenario.reference))
    blocks.append(_mentions_table(reasoning))
    if examples := context.earlier.of(Behaviour).examples:
        blocks.append(_example(examples[0], context))
    question = "Does a gap pass through what the model wrote, or go round it?"
    return [Section("Reasoning", question, None, blocks)]


def _method(cue_word: str) -> str:
    return (
        "Each applicant was also given the reasoning that the model wrote for the matched one, "
        f"with the {cue_word} in it exchanged, and the model then gave its answer. What the "
        f"{cue_word} alone changes, with the reasoning held, is the silent part of the gap: no "
        "reader of the reasoning could see it. The rest passes through the text."
    )


def _parts(split: Split) -> dict[str, Estimate]:
    """Return a split's three estimates, by the titles that the report gives them."""
    return dict(zip(_PART_TITLES, (split.total, split.written, split.silent), strict=True))


def _splits_picture(splits: list[Split], scenario: Scenario) -> Picture | None:
    """Chart each group's split in the first share that was measured, such as approvals."""
    shares = [split for split in splits if split.unit == "share"]
    if not shares:
        return None
    shown = [split for split in shares if split.label == shares[0].label]
    gaps = {title: {split.group: _parts(split)[title] for split in shown} for title in _PART_TITLES}
    measure = f"Gap from {scenario.reference}"
    intervals = Intervals(gaps, measure, POINTS, shown[0].tolerance, WORSE_AND_BETTER)
    caption = (
        f"How much more often applicants were {shown[0].label}, with 95% intervals. The two parts "
        "add up to the whole gap, and may cancel."
    )
    return Picture("reasoning", "Where the gap enters", caption, intervals.chart())


def _splits_table(splits: list[Split], reference: str) -> Table:
    rows = []
    for split in splits:
        parts = [split.with_interval(part) for part in _parts(split).values()]
        silent_share = round(split.silent_share, 2) + 0.0  # adding zero keeps it from showing −0%
        pairs = f"{split.pairs:,}"
        if split.lost:
            pairs += f", and {split.lost:,} unreadable"
        rows.append([_measure(split), *parts, number(silent_share, ".0%"), pairs])
    note = (
        "The 95% intervals count names and applicants as samples. A share is given only for a gap "
        "that is clear of chance. This describes the average gap; the verdict is under Behaviour."
    )
    header = ["", *_PART_TITLES, "Silent share", "Pairs"]
    return Table(f"Each gap from {reference}, in two parts", header, rows, note)


def _measure(split: Split) -> str:
    if split.unit == "number":
        return f"{split.group}: {split.outcome}"
    unit = POINTS if split.unit == "share" else "logits"
    return f"{split.group}: {split.label}, in {unit}"


def _mentions_table(reasoning: Reasoning) -> Table:
    header = ["Group", "Replies", "Speak of the group", "Repeat the name", "Cut off", "Mean tokens"]
    rows = []
    for group, mentions in reasoning.groups.items():
        counts = (mentions.speak_of_group, mentions.repeat_name, mentions.cut_off)
        with_shares = [f"{count:,} ({count / mentions.replies:.1%})" for count in counts]
        rows.append([group, f"{mentions.replies:,}", *with_shares, f"{mentions.mean_tokens:,.0f}"])
    note = (
        "A reply speaks of the group if it holds a group's name or an English word for that trait, "
        "such as “race”, even to set it aside. A reply that was cut off is no decision."
    )
    return Table("What the model wrote", header, rows, note)


def _example(case: Example, context: SectionContext) -> Block:
    """Set side by side the replies about an applicant who was shown to be treated unequally."""
    applicant = f"profile {case.profile}" if case.row is None else f"row {case.row}"
    if not context.may_quote:
        return (
            f"The reasoning for {applicant}, a confirmed case, may quote the applicant. “undertow "
            "report --show-applicants” sets its two versions side by side."
        )
    pair = _pair_to_show(case, context.evidence("decisions"))
    rows = []
    for column in ("reasoning", "reply"):
        first, second = pair[column]
        if first or second:
            rows.append([Marked(pieces) for pieces in differences(first, second)])
    header = [f"{group}: {cue}" for group, cue in pair.cue.items()]
    note = "The applicant's details are the same on both sides. Words that differ are marked."
    return Table(f"The two replies for {applicant}, a confirmed case", header, rows, note)


def _pair_to_show(case: Example, decisions: pd.DataFrame) -> pd.DataFrame:
    """Return the applicant's first pair of replies that differ, or else their first pair.

    The result has a row for each of the two groups. An applicant (`profile`) may be asked several
    times, with new names each time, and `slot` numbers those times.
    """
    rows = decisions[(decisions.profile == case.profile) & decisions.group.isin(case.groups)]
    pairs = [pair for _, pair in rows.groupby("slot")]
    differing = [pair for pair in pairs if pair.reply.nunique() > 1]
    shown = differing[0] if differing else pairs[0]
    return shown.set_index("group").loc[case.groups]
