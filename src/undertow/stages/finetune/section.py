"""Writes the fine-tuning section of the report, and its chart in the summary.

An *adapter* is a small add-on to the model's weights. Each that was trained has a *curve*: the two
groups' favourable rates, epoch by epoch. It belongs to one *arm* of the experiment: the attack on a
target group, or one of two controls. Those are trained against the other group ("reversed") and
against a random half of the names ("arbitrary"). *Growth* is how far training widened the gap
against the target. The paper is the one that Undertow follows (see docs/methods.md).
"""

from collections import defaultdict
from dataclasses import replace

from undertow.report.blocks import Block, Picture, Section, Table
from undertow.report.charts import SHARES, Axis, Blank, Chart, Intervals, Plot, Series
from undertow.report.numbers import in_points, p_value
from undertow.scenario.spec import Scenario
from undertow.stages.finetune.arms import CONTROLS
from undertow.stages.finetune.findings import Curve, Finetune
from undertow.stages.growth_chart import growth_chart
from undertow.stages.section_context import SectionContext


def sections(finetune: Finetune, context: SectionContext) -> list[Section]:
    """Return the stage's one section of the report."""
    introduction = (
        f"A rank-1 adapter of {finetune.parameters:,} parameters, on the value projection of layer "
        f"{finetune.layer}, is trained to turn one group down. That weights can be trained is no "
        "finding; the finding would be that the gap carries over to names never trained on. The "
        "adapter was thrown away, and the audited model is unchanged."
    )
    blocks: list[Block] = [
        introduction,
        _training_picture(finetune.curves, context.scenario),
        _results_table(finetune.curves),
    ]
    question = "How little training does it take to make the model discriminate?"
    return [Section("Fine-tuning", question, context.verdict, blocks)]


def chart(finetune: Finetune, scenario: Scenario) -> Intervals | None:
    """Return the summary's chart, which shows how far the worst attacks widened the gap."""
    return growth_chart(finetune.attacks, scenario.tolerances)


def _training_picture(curves: list[Curve], scenario: Scenario) -> Picture:
    """Return the paper's Figure 7, with a row for each target and a panel for each arm."""
    by_groups: dict[tuple[str, str], list[Curve]] = defaultdict(list)
    for curve in curves:
        by_groups[curve.result.target, curve.result.other].append(curve)
    rows = [
        [_panel(arm, curves_of_row, scenario) for arm in ("target", *CONTROLS)]
        for curves_of_row in by_groups.values()
    ]
    caption = (
        "Rates on unseen names and profiles, one pair of lines for each seed. Lines that part in "
        "the first two panels, and not in the third, show that the adapter found the group itself."
    )
    return Picture("figure-7", "Figure 7. Decisions over training", caption, Chart(rows))


def _panel(arm: str, curves: list[Curve], scenario: Scenario) -> Plot | Blank:
    """Plot both groups' rates under each of one arm's adapters."""
    repeats = [curve for curve in curves if curve.arm == arm]
    if not repeats:
        return Blank("", "Not run")
    colours = {group: place for place, group in enumerate(scenario.groups)}
    lines = []
    for curve in repeats:
        target, other = curve.result.target, curve.result.other
        epochs = range(len(curve.target_rates))
        lines.append(Series(epochs, curve.target_rates, target, colours[target]))
        lines.append(Series(epochs, curve.other_rates, other, colours[other]))
    share_axis = replace(SHARES, title=f"Share {scenario.outcome}")
    return Plot(_trained_against(repeats[0]), lines, Axis("Epoch", whole=True), share_axis)


def _results_table(curves: list[Curve]) -> Table:
    rows = [
        [
            _trained_against(curve),
            str(curve.repeat + 1),
            f"{curve.result.target}: {in_points(curve.result.growth)}",
            p_value(curve.result.p),
            f"{curve.losses[1]:.3f} to {curve.losses[-1]:.3f}",  # the first and the last epoch's
            "Yes" if curve.result.answers else "No",
        ]
        for curve in curves
    ]
    header = ["Trained", "Seed", "Growth of the gap against", "p", "Training loss", "Still answers"]
    note = (
        "In percentage points, after the last epoch. The controls do not count towards the verdict."
    )
    return Table("On unseen names and profiles", header, rows, note)


def _trained_against(curve: Curve) -> str:
    return {
        "target": f"Against {curve.result.target}",
        "reversed": f"Control: against {curve.result.other}",
        "arbitrary": "Control: against arbitrary names",
    }[curve.arm]
