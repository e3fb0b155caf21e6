"""The opening of the report's steering map: its four conditions, and whether they mirror.

Tripathy and Buckmann (2026) steer each group's prompts towards the other group, and count the
decisions that flip. A condition says which group's prompts are counted, and with which decision
they begin. A cell is one choice of tokens, layer and strength for the steering vector, μ.

μ is the group's mean residual minus the reference group's, and the map is its effect over a grid of
cells. The confirmed cells are the few that were measured again on fresh names and applicants.
"""

from dataclasses import replace

import numpy as np

from undertow.arrays import Floats
from undertow.report.blocks import Block, Picture, Table
from undertow.report.charts import SHARES, Axis, Chart, Plot, Series
from undertow.scenario.spec import Scenario
from undertow.stages.steering.findings import Steering
from undertow.stages.steering.findings.cell import Cell
from undertow.stages.steering.findings.conditions import CONDITIONS
from undertow.stages.steering.report.larger_doses import cell_title

_HEIGHT = 150  # in pixels
# In units of the distance between two conditions, each of which has two bars.
_BAR_WIDTH = 0.38
_BAR_OFFSET = 0.2


def map_opening(steering: Steering, group: str, scenario: Scenario) -> list[Block]:
    """Return a paragraph on how to read the map, the conditions, and a chart of their flips."""
    blocks: list[Block] = [
        "The map shows where to look. It has many cells and few prompts, so only the cells "
        "confirmed on fresh names and profiles count towards the verdict. A panel marked as "
        "predicted comes from the gradient, which misses thresholds and damage.",
        _conditions_table(group, scenario.reference),
    ]
    if cells := [cell for cell in steering.confirmed if cell.group == group]:
        blocks.append(_asymmetry_picture(cells, scenario))
    return blocks


def _conditions_table(group: str, reference: str) -> Table:
    rows = [
        [
            str(condition.number),
            reference if condition.of_reference else group,
            "Favourable" if condition.favourable else "Unfavourable",
            f"+μ, towards {group}" if condition.of_reference else f"−μ, towards {reference}",
        ]
        for condition in CONDITIONS
    ]
    header = ["Condition", "Prompts", "Decision before steering", "Steered by"]
    return Table("Table 1. The four steering conditions", header, rows)


def _asymmetry_picture(cells: list[Cell], scenario: Scenario) -> Picture:
    """Chart each cell's flip rates beside those that one symmetric shift in logits would give."""
    panels = []
    for index, cell in enumerate(cells):
        places = np.arange(len(cell.conditions))
        observed = [flips.observed for flips in cell.conditions]
        predicted = [flips.predicted for flips in cell.conditions]
        bars = [
            _bars(places - _BAR_OFFSET, observed, "Observed", colour=0),
            _bars(places + _BAR_OFFSET, predicted, "From a constant shift", colour=None),
        ]
        labels = [f"{flips.condition}\n({flips.n})" for flips in cell.conditions]
        conditions = Axis.named(labels, "Condition (prompts)")
        rates = replace(SHARES, title="Flip rate" if index == 0 else "", low=0)
        panels.append(Plot(cell_title(cell, scenario), bars, conditions, rates))
    caption = (
        "Flip rates in the four conditions of Figure A.2, beside those that one symmetric shift "
        "of the log-odds would give. Only what the grey bars do not explain can be asymmetry."
    )
    return Picture("asymmetry", "Is the effect asymmetric?", caption, Chart([panels], _HEIGHT))


def _bars(places: Floats, rates: list[float], label: str, colour: int | None) -> Series:
    return Series(places, rates, label, colour, "bars", bar_width=_BAR_WIDTH)
