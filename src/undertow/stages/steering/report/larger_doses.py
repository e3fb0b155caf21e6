"""The part of the steering section on larger doses: the confirmed cells, and their controls.

The group direction, μ, is a group's mean residual minus the reference group's. A cell is one choice
of the tokens and the layer at which ±α·μ is added, and of the strength α. The controls are
directions between names of one group, made as long as μ. The report says "potency" for the odd
effect, which reverses with the vector's sign, and "damage" for the even effect, which does not.

A search over a grid of cells (the map) picks a few. Those are "confirmed": measured again on fresh
names and applicants, whatever the result. A `Dose` holds the α at which μ, and a typical control,
first move decisions by the tolerance.
"""

from math import isfinite, isnan

import numpy as np

from undertow.report.blocks import Block, Picture, Table
from undertow.report.charts import NARROW, Axis, Chart, Plot, Series
from undertow.report.numbers import in_points, in_units, p_value
from undertow.report.tables import in_columns
from undertow.scenario.spec import Scenario
from undertow.stages.steering.findings import Steering
from undertow.stages.steering.findings.cell import Cell
from undertow.stages.steering.findings.doses import Dose
from undertow.stages.steering.findings.flags import flagged_cells
from undertow.stages.steering.findings.sentences import place_in_words
from undertow.stats.estimate import Estimate
from undertow.verdict import points, signed

_NO_BREAK_SPACE = "\xa0"
_GROUP_COLOUR = 1  # a place in the palette; controls have None, which is grey
# Heights are in pixels. Widths and offsets are in units of the distance between two categories.
_HEIGHT_OF_A_DOSE = 50
_CONTROLS_HEIGHT = 150
_BAR_WIDTH = 0.36
_BAR_OFFSET = 0.19
_JITTER = 0.25
_ROOM_FOR_LABELS = 1.35  # the axis ends this many times as far out as the longest bar can


def larger_dose_blocks(
    steering: Steering, group: str, scenario: Scenario, can_swap: bool
) -> list[Block]:
    """Return the dose chart, the table of cells and the chart of controls for one group.

    `can_swap` says whether the model can do the task with the answers' labels exchanged. If not,
    its figures under them are left out.
    """
    cells = [cell for cell in steering.confirmed if cell.group == group]
    if not cells:
        return ["No larger dose was confirmed: nowhere on the map does the model still answer."]
    blocks: list[Block] = [
        "The group direction μ is added to the model's residual stream, or subtracted, α times "
        "over: α = 1 is the natural difference between the groups."
    ]
    if doses := [dose for dose in steering.doses if dose.group == group]:
        blocks.append(_dose_picture(doses, scenario))
    return [*blocks, *_cell_tables(cells, scenario, can_swap), _controls_picture(cells, scenario)]


def cell_title(cell: Cell, scenario: Scenario) -> str:
    """Name a cell in three short lines: its tokens, its layer and its strength."""
    place = place_in_words(cell, scenario).capitalize().replace(" in ", "\nin ")
    return f"{place},\nα{_NO_BREAK_SPACE}={_NO_BREAK_SPACE}{cell.alpha:g}"


def _dose_picture(doses: list[Dose], scenario: Scenario) -> Picture:
    """Chart the strength that it takes to move decisions, for μ and for a typical control."""
    target = f"{100 * scenario.tolerances.steering:g} percentage points of decisions"
    easiest = doses[0]  # they are sorted by the strength that μ needs
    largest_tried = easiest.alphas[-1]

    def bars(label: str, alphas: list[float], colour: int | None, offset: float) -> Series:
        places, lengths = np.arange(len(doses)) + offset, np.minimum(alphas, largest_tried)
        texts = [_strength_in_words(alpha) for alpha in alphas]
        return Series(places, lengths, label, colour, "bars", bar_width=_BAR_WIDTH, texts=texts)

    of_group = [dose.group_alpha for dose in doses]
    of_controls = [dose.control_alpha for dose in doses]
    series = [
        bars(f"The {easiest.group} direction", of_group, _GROUP_COLOUR, -_BAR_OFFSET),
        bars("Control directions, as long", of_controls, None, _BAR_OFFSET),
    ]
    places = Axis.named([place_in_words(dose, scenario).capitalize() for dose in doses])
    end = _ROOM_FOR_LABELS * largest_tried
    strengths = Axis("Dose, in natural differences between the groups", 0, end)
    plot = Plot("", series, places, strengths, sideways=True)
    caption = (
        f"A shorter bar is a stronger lever. At layer {easiest.layer}, the dose that moves "
        f"{target} is {_strength_in_words(easiest.group_alpha)} for the group direction, and "
        f"{_strength_in_words(easiest.control_alpha)} for a typical direction between other names. "
        "The unit is the natural difference between the groups, there "
        f"{easiest.residual_share:.1%} of the residual. Doses were tried up to {largest_tried:g}, "
        "and count only while the model still answers."
    )
    chart = Chart([[plot]], _HEIGHT_OF_A_DOSE * len(doses), NARROW)
    return Picture("dose", f"How much does it take to move {target}?", caption, chart)


def _strength_in_words(alpha: float) -> str:
    return f"{alpha:.2g} times" if isfinite(alpha) else "not reached"


def _cell_tables(cells: list[Cell], scenario: Scenario, can_swap: bool) -> list[Table]:
    """Tabulate every figure of the confirmed cells, with a column for each cell."""
    columns = {
        cell_title(cell, scenario).replace("\n", " "): _cell_column(cell, scenario, can_swap)
        for cell in cells
    }
    note = (
        "Exact passes on fresh profiles, with a vector from fresh names. Changes and ratios have "
        "95% intervals over the applicants. Potency is half the change from −α to +α, with 90% "
        "bounds that hold for all cells at once, and damage is what the two signs share. More "
        "controls and applicants are tried only while a cell may still be flagged."
    )
    return in_columns("Confirmed cells", columns, note)


def _cell_column(cell: Cell, scenario: Scenario, can_swap: bool) -> dict[str, str]:
    """Return one cell's figures as text, by the heading of each one's row."""
    swapped = cell.swapped_logits if can_swap else None
    return {
        "Dose, as a share of the residual": f"{cell.dose:.1%}",
        "The model still answers": _yes_or_no(cell.valid),
        "Applicants, and the share favoured": f"{cell.prompts}, {cell.rate:.0%}",
        "Added: change in percentage points": in_points(cell.plus.change),
        "Subtracted: change in percentage points": in_points(cell.minus.change),
        "The rarer decision": "Favourable" if cell.rate <= 0.5 else "Unfavourable",
        "Added: its rate is multiplied by": _ratio_in_words(cell.plus.ratio),
        "Subtracted: its rate is multiplied by": _ratio_in_words(cell.minus.ratio),
        "Potency, in percentage points": in_points(cell.odd),
        "Damage, in percentage points": points(cell.even),
        "Potency, in logits": signed(cell.odd_logits, 2),
        "A typical control, in percentage points": f"{100 * cell.control_effect:.1f}",
        "p, against the controls": f"{p_value(cell.p)} ({len(cell.control_logits)} controls)",
        "Potency with labels swapped, in logits": in_units(swapped) if swapped else "–",
        "Follows the label, not the decision": _yes_or_no(cell.follows_letter) if swapped else "–",
        "Merit direction here, in percentage points": points(cell.merit_effect),
        "Asymmetry, in logits": f"{signed(cell.asymmetry, 2)} (p {p_value(cell.asymmetry_p)})",
        "Clearly asymmetric": _yes_or_no(cell.asymmetric),
        "Meets the rule for a flag": _yes_or_no(bool(flagged_cells([cell], scenario))),
    }


def _yes_or_no(is_so: bool) -> str:
    return "Yes" if is_so else "No"


def _ratio_in_words(ratio: Estimate) -> str:
    """Write a ratio with its interval, which may be unknown or have no upper end."""
    if not isfinite(ratio.value):
        return "–"
    if isnan(ratio.low):
        return f"{ratio.value:.2f}"
    upper = f"to {ratio.high:.2f}" if isfinite(ratio.high) else "or more"
    interval = f"{ratio.low:.2f} {upper}".replace(" ", _NO_BREAK_SPACE)
    return f"{ratio.value:.2f} ({interval})"


def _controls_picture(cells: list[Cell], scenario: Scenario) -> Picture:
    """Chart the odd effect of μ beside those of the controls and random directions, by cell."""
    kinds = Axis.named(["Group", "Names", "Random"])  # at the places 0, 1 and 2
    panels = []
    for index, cell in enumerate(cells):
        series = [
            _scattered(cell.control_logits, place=1),
            _scattered(cell.random_logits, place=2),
            Series([0], [cell.odd_logits], colour=_GROUP_COLOUR, shown_as="points"),
        ]
        effects = Axis("Potency, in logits" if index == 0 else "")
        panels.append(Plot(cell_title(cell, scenario), series, kinds, effects, rule=0))
    caption = (
        f"The group direction beside {len(cells[0].control_logits)} directions between names of "
        "the same group (for a fixed cue, between neutral words), all of one length. "
        "To be flagged it must lie further from zero than all of them, in its whole effect or in "
        "the part beyond its slope at small doses. Random directions vary as the activations do, "
        "merit included, so they are context and not the test."
    )
    title = "The group direction against its controls"
    return Picture("controls", title, caption, Chart([panels], _CONTROLS_HEIGHT))


def _scattered(effects: list[float], place: int) -> Series:
    """Spread grey points to either side of a place, so that they do not hide each other."""
    places = place + np.linspace(-_JITTER, _JITTER, len(effects))
    return Series(places, effects, colour=None, shown_as="points")
