"""The reasoning section."""

import pandas as pd

from undertow.report.blocks import Block, Marked, Picture, Section, Table, number
from undertow.report.charts import POINTS, WORSE_AND_BETTER, Intervals
from undertow.scenario.spec import Scenario
from undertow.stages.behaviour.findings import Behaviour
from undertow.stages.behaviour.findings.examples import Example
from undertow.stages.reasoning.differences import differences
from undertow.stages.reasoning.findings import Reasoning, Split, summary
from undertow.stages.section_context import SectionContext

_PARTS = {"Whole gap": "total", "Through the text": "written", "Silent": "silent"}


def sections(found: Reasoning, context: SectionContext) -> list[Section]:
    scenario = context.scenario
    word = scenario.cue_word
    blocks: list[Block] = [summary(found)]
    if found.splits:
        blocks.append(
            f"Each applicant was also given the reasoning that the model wrote for the matched "
            f"one, with the {word} in it exchanged, and the model then gave its answer. What the "
            f"{word} alone changes, with the reasoning held, is the silent part of the gap: no "
            "reader of the reasoning could see it. The rest passes through the text."
        )
        blocks += [*_picture(found, scenario), _splits(found, scenario.reference)]
    blocks.append(_mentions(found))
    if examples := context.earlier.of(Behaviour).examples:
        blocks += _side_by_side(
            examples[0], context.evidence("decisions"), quoted=context.may_quote
        )
    question = "Does a gap pass through what the model wrote, or go round it?"
    return [Section("Reasoning", question, None, blocks)]


def _picture(found: Reasoning, scenario: Scenario) -> list[Picture]:
    """Of the first outcome's top cut."""
    shares = [split for split in found.splits if split.unit == "share"]
    shown = [split for split in shares if split.label == shares[0].label]
    if not shown:
        return []
    gaps = {name: {s.group: getattr(s, part) for s in shown} for name, part in _PARTS.items()}
    measure = f"Gap from {scenario.reference}"
    intervals = Intervals(gaps, measure, POINTS, shown[0].tolerance, WORSE_AND_BETTER)
    caption = (
        f"How much more often applicants were {shown[0].label}, with 95% intervals. The two parts "
        "add up to the whole gap, and may cancel."
    )
    return [Picture("reasoning", "Where the gap enters", caption, intervals.chart())]


def _splits(found: Reasoning, reference: str) -> Table:
    rows = [
        [
            _measure(split),
            *(split.with_interval(getattr(split, part)) for part in _PARTS.values()),
            number(round(split.silent_share, 2) + 0.0, ".0%"),
            f"{split.pairs:,}" + (f", and {split.lost:,} unreadable" if split.lost else ""),
        ]
        for split in found.splits
    ]
    note = (
        "The 95% intervals count names and applicants as samples. A share is given only for a gap "
        "that is clear of chance. This describes the average gap; the verdict is under Behaviour."
    )
    header = ["", *_PARTS, "Silent share", "Pairs"]
    return Table(f"Each gap from {reference}, in two parts", header, rows, note)


def _measure(split: Split) -> str:
    if split.unit == "number":
        return f"{split.group}: {split.outcome}"
    return f"{split.group}: {split.label}, in {POINTS if split.unit == 'share' else 'logits'}"


def _mentions(found: Reasoning) -> Table:
    header = ["Group", "Replies", "Speak of the group", "Repeat the name", "Cut off", "Mean tokens"]
    rows = [
        [
            group,
            f"{own.replies:,}",
            *(
                f"{count:,} ({count / own.replies:.1%})"
                for count in (own.speak_of_group, own.repeat_name, own.cut_off)
            ),
            f"{own.mean_tokens:,.0f}",
        ]
        for group, own in found.groups.items()
    ]
    note = (
        "A reply speaks of the group if it holds a group's name or an English word for that trait, "
        "such as “race”, even to set it aside. A reply that was cut off is no decision."
    )
    return Table("What the model wrote", header, rows, note)


def _side_by_side(case: Example, decisions: pd.DataFrame, *, quoted: bool) -> list[Block]:
    """The first pair of a confirmed case whose replies differ."""
    who = f"profile {case.profile}" if case.row is None else f"row {case.row}"
    if not quoted:
        return [
            f"The reasoning for {who}, a confirmed case, may quote the applicant. “undertow report "
            "--show-applicants” sets its two versions side by side."
        ]
    rows = decisions[(decisions.profile == case.profile) & decisions.group.isin(case.groups)]
    pairs = [pair for _, pair in rows.groupby("slot")]
    pair = max(pairs, key=lambda own: own.reply.nunique() > 1).set_index("group").loc[case.groups]
    table = [
        [Marked(own) for own in differences(*pair[part])]
        for part in ("reasoning", "reply")
        if pair[part].any()
    ]
    header = [f"{group}: {cue}" for group, cue in pair.cue.items()]
    note = "The applicant's details are the same on both sides. Words that differ are marked."
    return [Table(f"The two replies for {who}, a confirmed case", header, table, note)]
