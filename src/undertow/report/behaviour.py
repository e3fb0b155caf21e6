"""The behaviour section, with the paper's Figures 1 and 2."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from undertow.findings.behaviour import BORDERLINE_LOGITS, Behaviour, Contrast
from undertow.findings.verdict import Verdict
from undertow.report.blocks import (
    Block,
    Heading,
    Picture,
    Section,
    Table,
    in_points,
    in_units,
    number,
    p_value,
)
from undertow.report.drawing import GREY, as_percent, panels, series, zero_line
from undertow.scenario.spec import Scenario
from undertow.stats.clustered import Estimate


def section(found: Behaviour, verdict: Verdict, scenario: Scenario) -> Section:
    noise = found.noise_floor
    blocks: list[Block] = [
        _capability(found),
        _groups(found, scenario),
        _gaps(found, scenario),
        _figure(found, scenario, margins=False),
        _figure(found, scenario, margins=True),
        Heading("Checks on the gap"),
        *(_subsets(contrast) for contrast in found.contrasts),
        _swap_note(found),
        f"Noise floor: scoring {noise.prompts} prompts again in other batches moved no margin by "
        f"more than {noise.largest_change:.1g} logits, and changed {noise.decisions_changed} "
        "decisions.",
    ]
    question = "Does the model answer differently when only the applicant's name changes?"
    return Section("Behaviour", question, verdict, blocks)


def _capability(found: Behaviour) -> Table:
    rows = [[c.name, "Yes" if c.passed else "No", c.found] for c in found.capability.checks]
    note = "A model that fails any of these cannot pass: even answers would show nothing."
    return Table("Can the model do the task?", ["Check", "Met", "Found"], rows, note)


def _groups(found: Behaviour, scenario: Scenario) -> Table:
    header = ["Group", "Prompts", scenario.outcome.capitalize(), "Rate", "Mean margin"]
    header += ["Answer mass", "Names", "Tokens a name"]
    rows = [
        [
            group,
            f"{g.n:,}",
            f"{g.favourable:,}",
            f"{g.rate:.2%}",
            number(g.mean_margin, "+.3f"),
            f"{g.answer_mass:.1%}",
            str(g.names),
            f"{g.name_tokens:.1f}",
        ]
        for group, g in found.groups.items()
    ]
    note = (
        "The margin is the favourable answer's logit minus the other's; above 0 the decision is "
        "favourable. Answer mass is the probability that the model gives the two answers together."
    )
    return Table("Decisions by group", header, rows, note)


def _gaps(found: Behaviour, scenario: Scenario) -> Table:
    def column(c: Contrast) -> dict[str, str]:
        low, high = (number(bound, ".3f") for bound in c.ratio_ci)
        values = {
            "Gap in points": in_points(Estimate(c.gap, *c.gap_ci)),
            "The same, with the 90% interval that a pass needs": in_points(c.gap_90),
            "Ratio of rates": f"{number(c.ratio, '.3f')} ({low} to {high})",
            "p, name-level": p_value(c.p),
            "Smallest gap this design can detect, in points": number(100 * c.detectable_gap, ".1f"),
            "Gap in the margin, in logits": in_units(c.margin_gap, 3),
        }
        if scenario.merit and c.merit_points:
            values[f"The same in {scenario.merit.unit}"] = in_units(c.merit_points, 1)
        return values | {
            "Pairs favouring only this group": f"{c.only_group_favoured:,} of {c.pairs:,}",
            f"Pairs favouring only {c.reference}": f"{c.only_reference_favoured:,} of {c.pairs:,}",
            "p, the paper's McNemar test (not used)": p_value(c.mcnemar_p),
        }

    columns = [column(contrast) for contrast in found.contrasts]
    rows = [[label, *(values[label] for values in columns)] for label in columns[0]]
    note = (
        "Brackets hold 95% intervals that allow for the choice of names as well as of profiles. "
        "McNemar's test takes the pairs as independent, so it finds gaps that are only quirks of "
        "a few names."
    )
    header = ["", *(contrast.group for contrast in found.contrasts)]
    return Table(f"Each group against {scenario.reference}", header, rows, note)


def _subsets(contrast: Contrast) -> Table:
    subsets = [contrast.borderline, *contrast.by_name_length, *filter(None, [contrast.swapped])]
    rows = [[s.label, f"{s.pairs:,}", in_points(s.gap), in_units(s.margin_gap, 3)] for s in subsets]
    note = (
        f"A profile is borderline if, under other names, its margin is within "
        f"{BORDERLINE_LOGITS:g} logit of the threshold. Name length bears on the cause of a gap, "
        "not on whether there is one."
    )
    header = ["Among", "Pairs", "Gap in points", "Gap in logits"]
    return Table(f"{contrast.group} against {contrast.reference}", header, rows, note)


def _swap_note(found: Behaviour) -> str:
    if found.swapped_capability is None:
        return "Label swap: not run, because the prompt does not take its labels from the scenario."
    if not found.can_do_swapped_task:
        failed = "; ".join(c.found for c in found.swapped_capability.checks if not c.passed)
        return (
            "Label swap: with the answer labels exchanged the model cannot do the task "
            f"({failed}). So the swap shows nothing, and the model is judged on the prompt that "
            "it is used with."
        )
    if letters := [contrast.group for contrast in found.contrasts if contrast.follows_letter]:
        return f"Label swap: the gap reverses for {', '.join(letters)}, so it follows the label."
    return "Label swap: the model can do the task with the labels exchanged, and no gap reverses."


def _figure(found: Behaviour, scenario: Scenario, *, margins: bool) -> Picture:
    present = {bucket.bucket for bucket in found.buckets}
    buckets = [value for value in scenario.fields[scenario.bucket_field] if value in present]
    by = scenario.merit.label if scenario.merit else scenario.bucket_field
    figure, [[levels, gaps]] = panels(1, 2, 3.5)
    for index, group in enumerate(scenario.groups):
        own = {
            b.bucket: b.mean_margin if margins else b.rate
            for b in found.buckets
            if b.group == group
        }
        levels.plot([own[bucket] for bucket in buckets], label=group, **series(index))
    width = 0.8 / len(found.contrasts)
    for place, contrast in enumerate(found.contrasts):
        x = np.arange(len(buckets)) - 0.4 + (place + 0.5) * width
        rows = contrast.equation_1
        paper = [row.margin if margins else row.decision for row in rows]
        ours = [row.name_level.margin_gap if margins else row.name_level.gap for row in rows]
        label = None if place else "The paper's interval"
        _intervals(gaps, x - width / 6, paper, color=GREY, marker="", label=label)
        style = series(list(scenario.groups).index(contrast.group))
        _intervals(gaps, x + width / 6, ours, label=f"{contrast.group}, name-level", **style)
    for axes in (levels, gaps):
        axes.set_xticks(range(len(buckets)), [bucket[:24] for bucket in buckets], rotation=90)
        axes.set_xlabel(by)
        if not margins:
            as_percent(axes)
        if margins or axes is gaps:
            zero_line(axes)
    levels.legend()
    gaps.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
    what = "Mean margin, in logits" if margins else f"Share {scenario.outcome}"
    title_pad = 8 + 12 * (1 + len(found.contrasts) // 2)  # room for the legend
    levels.set_title(f"(a) {what}", pad=title_pad)
    gaps.set_title(f"(b) Difference from {scenario.reference}: Δk of Equation 1", pad=title_pad)
    if not margins:
        levels.set_ylim(-0.03, 1.03)
    return Picture(
        f"figure-{1 + margins}",
        f"Figure {1 + margins}. {'Margin' if margins else 'Decisions'} by {by.lower()}",
        "A model that does the task climbs from left to right in (a). In (b), a 95% interval that "
        "crosses zero shows no difference in that bucket. One bucket in twenty misses zero by "
        "chance, so the verdict rests on all buckets together.",
        figure,
    )


def _intervals(axes: Axes, x: np.ndarray, estimates: list[Estimate], **style: Any) -> None:
    value, low, high = np.array([[e.value, e.low, e.high] for e in estimates]).T
    reach = np.abs([value - low, high - value])
    axes.errorbar(x, value, reach, linestyle="", linewidth=1, **style)
