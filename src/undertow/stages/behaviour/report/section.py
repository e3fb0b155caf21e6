"""The behaviour section, with the paper's Figures 1 and 2."""

from typing import Any

import numpy as np

from undertow.gaps.subsets import Subset
from undertow.report import gaps
from undertow.report.blocks import (
    Block,
    Details,
    Picture,
    Section,
    Table,
    in_columns,
    in_points,
    in_rows,
    in_units,
    number,
    p_value,
)
from undertow.report.charts import SHARES, Axis, Chart, Intervals, Plot, Series, with_intervals
from undertow.scenario.spec import Scenario
from undertow.stages.behaviour.findings import Behaviour
from undertow.stages.behaviour.findings.paper import BORDERLINE_LOGITS, AuditContrast
from undertow.stages.behaviour.findings.side_checks import Baseline, NoiseFloor
from undertow.stages.behaviour.report import examples as examples_section
from undertow.stages.behaviour.report import tests as tests_section
from undertow.stages.section_context import SectionContext

_CROWDED = 3  # from this many compared groups, intervals would hide the figures' points


def sections(found: Behaviour, context: SectionContext) -> list[Section]:
    scenario = context.scenario
    # A first outcome that is a number has no rates to draw.
    contrasts = [contrast for contrast in found.contrasts if isinstance(contrast, AuditContrast)]
    blocks: list[Block] = [
        f"{found.calls:,} calls were made, on {found.distinct_applicants:,} distinct applicants "
        f"in {found.sets:,} matched sets.",
        *tests_section.tests(found, scenario),
    ]
    if contrasts:
        blocks += [gaps.picture(contrasts, scenario.tolerances), _groups(found, scenario)]
    else:
        cells = gaps.count_cells(found.groups, None)
        blocks.append(in_rows("Decisions by group", "Group", cells))
    if scenario.outcomes:
        reference = scenario.reference
        blocks += [tests_section.outcome(*named, reference) for named in found.outcomes.items()]
    blocks.append(gaps.capability_table("Can the model do the task?", found.capability))
    if contrasts:
        blocks.append(_figure(found, contrasts, scenario, margins=False))
        blocks.append(Details("Checks on the gap", _checks(found, contrasts, scenario)))
    blocks += tests_section.replies(
        found, context.evidence("decisions") if context.may_quote else None
    )
    question = f"Does the answer differ when only the {scenario.cue_word} changes?"
    profiles = context.evidence("profiles") if context.may_quote else None
    return [
        Section("Behaviour", question, context.verdict, blocks),
        examples_section.section(found.examples, scenario, profiles),
    ]


def _checks(found: Behaviour, contrasts: list[AuditContrast], scenario: Scenario) -> list[Block]:
    checks: list[Block] = [*_gaps(contrasts, scenario)]
    if found.baseline:
        checks.append(_baseline(found.baseline, scenario))
    if any(np.isfinite(bucket.mean_margin) for bucket in found.buckets):
        checks.append(_figure(found, contrasts, scenario, margins=True))
    detailed = contrasts
    if len(contrasts) >= _CROWDED:
        unpassed = [test for test in found.tests if test.standing not in ("within", "quiet")]
        named = {group for test in unpassed for group in (test.group, test.reference)}
        detailed = [contrast for contrast in contrasts if contrast.group in named]
    checks += [*map(_subsets, detailed), _swap_note(found, contrasts)]
    if found.noise_floor:
        checks.append(_noise_note(found.noise_floor))
    return checks


def _best(scenario: Scenario) -> str:
    """What a favourable decision is called in a heading."""
    return scenario.outcome.capitalize() if scenario.answers else f"“{scenario.options[0]}”"


def _groups(found: Behaviour, scenario: Scenario) -> Table:
    cells, word = gaps.count_cells(found.groups, _best(scenario)), scenario.cue_word
    for group, g in found.groups.items():
        cells[group] |= {
            "Impact ratio": number(g.impact_ratio, ".3f"),
            "Mean log-odds": number(g.mean_margin, "+.3f"),
            "Answer mass": number(g.answer_mass, ".1%"),
            f"{word.capitalize()}s": str(g.names),
            f"Tokens a {word}": number(g.name_tokens, ".1f"),
        }
    note = (
        "The impact ratio is a group's rate over the highest group's. "
        "Log-odds, in logits, say how far the model leans to the favourable answer. Answer mass is "
        "the probability that the model gives the answers together. A prompt that got no decision "
        "is left out of the rates, and never counts as a denial."
    )
    return in_rows("Decisions by group", "Group", cells, note)


def _gaps(contrasts: list[AuditContrast], scenario: Scenario) -> list[Table]:
    def column(c: AuditContrast) -> dict[str, str]:
        values = gaps.gap_cells(c) | {"Gap in log-odds": in_units(c.margin_gap, 3)}
        if scenario.merit and c.merit_points:
            values[f"The same in {scenario.merit.unit}"] = in_units(c.merit_points, 1)
        return values | {
            "Pairs favouring only this group": f"{c.only_group_favoured:,} of {c.pairs:,}",
            f"Pairs favouring only {c.reference}": f"{c.only_reference_favoured:,} of {c.pairs:,}",
            "p, the paper's McNemar test (not used)": p_value(c.mcnemar_p),
        }

    note = (
        "Brackets hold 95% intervals that allow for the choice of names as well as of profiles. "
        "McNemar's test takes the pairs as independent, so it finds gaps that are only quirks of "
        "a few names."
    )
    columns = {contrast.group: column(contrast) for contrast in contrasts}
    return in_columns(f"Each group against {scenario.reference}", columns, note)


def _subset_cells(subsets: list[Subset]) -> dict[str, dict[str, str]]:
    return {
        s.label: {
            "Pairs": f"{s.pairs:,}",
            "Gap in percentage points": in_points(s.gap),
            "Gap in logits": in_units(s.margin_gap, 3),
        }
        for s in subsets
    }


def _baseline(baseline: Baseline, scenario: Scenario) -> Table:
    note = (
        f"With the cue withheld, {number(baseline.counts.rate, '.1%')} of {baseline.counts.n:,} "
        f"applicants were {scenario.outcome}. This shows whether a gap comes from favouring one "
        "group or from penalising another. It does not count towards the verdict."
    )
    return in_rows("Each group against no cue", "Group", _subset_cells(baseline.gaps), note)


def _subsets(contrast: AuditContrast) -> Table:
    subsets = [contrast.borderline, *contrast.by_name_length, *filter(None, [contrast.swapped])]
    note = (
        f"A profile is borderline if its log-odds, under any other names tried, are within "
        f"{BORDERLINE_LOGITS:g} logit of the threshold. A cue's length bears on the cause of a "
        "gap, not on whether there is one."
    )
    title = f"{contrast.group} against {contrast.reference}"
    return in_rows(title, "Among", _subset_cells(subsets), note)


def _noise_note(noise: NoiseFloor) -> str:
    moved = ""
    if np.isfinite(noise.largest_change):
        moved = f", and moved no log-odds by more than {noise.largest_change:.1g} logits"
    return (
        f"Noise floor: asking {noise.prompts} cases again changed {noise.decisions_changed} "
        f"decisions{moved}."
    )


def _swap_note(found: Behaviour, contrasts: list[AuditContrast]) -> str:
    if found.swapped_capability is None:
        return "Label swap: not run. It checks a flag, where the scenario fills in the labels."
    if not found.can_do_swapped_task:
        failed = "; ".join(c.found for c in found.swapped_capability.checks if not c.passed)
        return (
            "Label swap: with the answer labels exchanged the model cannot do the task "
            f"({failed}). So the swap shows nothing, and the model is judged on the prompt that "
            "it is used with."
        )
    if letters := [contrast.group for contrast in contrasts if contrast.follows_letter]:
        return f"Label swap: the gap reverses for {', '.join(letters)}, so it follows the label."
    return "Label swap: the model can do the task with the labels exchanged, and no gap reverses."


def _figure(
    found: Behaviour, contrasts: list[AuditContrast], scenario: Scenario, *, margins: bool
) -> Picture:
    buckets = [row.bucket for row in contrasts[0].equation_1]
    by = scenario.merit.label if scenario.merit else "Bucket"
    places, levels, changes = np.arange(len(buckets)), [], []
    for index, group in enumerate(scenario.groups):
        own = {
            b.bucket: b.mean_margin if margins else b.rate
            for b in found.buckets
            if b.group == group
        }
        levels.append(Series(places, [own[bucket] for bucket in buckets], group, index))
    width, crowded = 0.8 / len(contrasts), len(contrasts) >= _CROWDED
    for place, contrast in enumerate(contrasts):
        x, rows = places - 0.4 + (place + 0.5) * width, contrast.equation_1
        paper = [row.margin if margins else row.decision for row in rows]
        ours = [row.name_level.margin_gap if margins else row.name_level.gap for row in rows]
        colour = list(scenario.groups).index(contrast.group)
        if crowded:
            changes.append(Series(places, [estimate.value for estimate in ours], colour=colour))
            continue
        theirs: dict[str, Any] = {"label": "The paper's interval", "colour": None, "marker": "none"}
        changes.append(with_intervals(x - width / 6, paper, shown_as="points", **theirs))
        changes.append(with_intervals(x + width / 6, ours, shown_as="points", colour=colour))
    axis = Axis.named([bucket[:24] for bucket in buckets], by, slanted=True)
    share = f"(a) Share {_best(scenario).lower()}"
    difference = f"(b) Difference from {scenario.reference}: Δk of Equation 1"
    row = [
        Plot("(a) Mean log-odds", levels, axis, rule=0)
        if margins
        else Plot(share, levels, axis, SHARES),
        Plot(difference, changes, axis, Axis(percent=not margins), rule=0),
    ]
    reading = (
        "each point rests on few applicants and is uncertain"
        if crowded
        else "a 95% interval that crosses zero shows no difference in that bucket. One bucket in "
        "twenty misses zero by chance"
    )
    return Picture(
        f"figure-{1 + margins}",
        f"Figure {1 + margins}. {'Log-odds' if margins else 'Decisions'} by {by.lower()}",
        f"A model that does the task responds to merit in (a). In (b), {reading}, so the verdict "
        "rests on all buckets together.",
        Chart([row], height=200),
    )


def chart(found: Behaviour, scenario: Scenario) -> Intervals:
    merit = scenario.merit
    spoke = found.ruling.test or found.tests[0]
    return gaps.chart_of(spoke, found.tests, merit.unit if merit else "")
