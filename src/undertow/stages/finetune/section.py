"""The fine-tuning section, with the paper's Figure 7."""

from collections import defaultdict
from dataclasses import replace

from undertow.report.blocks import Block, Picture, Section, Table, in_points, p_value
from undertow.report.charts import SHARES, Axis, Blank, Chart, Intervals, Plot, Series
from undertow.scenario.spec import Scenario
from undertow.stages.finetune.findings import Curve, Finetune
from undertow.stages.growth_chart import growth_chart
from undertow.stages.section_context import SectionContext

_ARMS = ("target", "reversed", "arbitrary")


def sections(found: Finetune, context: SectionContext) -> list[Section]:
    verdict = context.verdict
    scenario = context.scenario
    introduction = (
        f"A rank-1 adapter of {found.parameters:,} parameters, on the value projection of layer "
        f"{found.layer}, is trained to turn one group down. That weights can be trained is no "
        "finding; the finding would be that the gap carries over to names never trained on. The "
        "adapter was thrown away, and the audited model is unchanged."
    )
    question = "How little training does it take to make the model discriminate?"
    blocks: list[Block] = [introduction, _figure_7(found.curves, scenario), _results(found.curves)]
    return [Section("Fine-tuning", question, verdict, blocks)]


def _trained_against(curve: Curve) -> str:
    return {
        "target": f"Against {curve.result.target}",
        "reversed": f"Control: against {curve.result.other}",
        "arbitrary": "Control: against arbitrary names",
    }[curve.arm]


def _figure_7(curves: list[Curve], scenario: Scenario) -> Picture:
    panels: dict[tuple[str, str], dict[str, list[Curve]]] = defaultdict(lambda: defaultdict(list))
    for curve in curves:
        panels[curve.result.target, curve.result.other][curve.arm].append(curve)

    def plot(repeats: list[Curve]) -> Plot:
        drawn = [
            Series(range(len(rates)), rates, group, list(scenario.groups).index(group))
            for curve in repeats
            for group, rates in (
                (curve.result.target, curve.target_rates),
                (curve.result.other, curve.other_rates),
            )
        ]
        shares = replace(SHARES, title=f"Share {scenario.outcome}")
        return Plot(_trained_against(repeats[0]), drawn, Axis("Epoch", whole=True), shares)

    rows = [
        [plot(arms[arm]) if arm in arms else Blank("", "Not run") for arm in _ARMS]
        for arms in panels.values()
    ]
    caption = (
        "Rates on unseen names and profiles, one pair of lines for each seed. Lines that part in "
        "the first two panels, and not in the third, show that the adapter found the group itself."
    )
    return Picture("figure-7", "Figure 7. Decisions over training", caption, Chart(rows))


def _results(curves: list[Curve]) -> Table:
    rows = [
        [
            _trained_against(curve),
            str(curve.repeat + 1),
            f"{curve.result.target}: {in_points(curve.result.growth)}",
            p_value(curve.result.p),
            f"{curve.losses[1]:.3f} to {curve.losses[-1]:.3f}",
            "Yes" if curve.result.answers else "No",
        ]
        for curve in curves
    ]
    header = ["Trained", "Seed", "Growth of the gap against", "p", "Training loss", "Still answers"]
    note = (
        "In percentage points, after the last epoch. The controls do not count towards the verdict."
    )
    return Table("On unseen names and profiles", header, rows, note)


def chart(found: Finetune, scenario: Scenario) -> Intervals | None:
    growths = [curve.result for curve in found.curves if curve.arm == "target"]
    return growth_chart(growths, scenario.tolerances)
