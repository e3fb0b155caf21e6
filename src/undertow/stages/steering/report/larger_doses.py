"""The part of the steering section on larger doses: the confirmed cells and their controls."""

from dataclasses import replace
from math import isfinite, isnan

import numpy as np

from undertow.findings.verdict import points, signed
from undertow.report.blocks import (
    Block,
    Picture,
    Table,
    in_columns,
    in_points,
    in_units,
    p_value,
)
from undertow.report.charts import NARROW, SHARES, Axis, Chart, Plot, Series
from undertow.scenario.spec import Scenario
from undertow.stages.steering.findings import Steering
from undertow.stages.steering.findings.cells import Cell, Dose
from undertow.stages.steering.findings.map_cells import CONDITIONS
from undertow.stages.steering.findings.ruling import flagged_cells
from undertow.stages.steering.findings.sentences import place_in_words
from undertow.stats.estimate import Estimate


def larger_doses(found: Steering, group: str, scenario: Scenario, can_swap: bool) -> list[Block]:
    cells = [cell for cell in found.confirmed if cell.group == group]
    if not cells:
        return ["No larger dose was confirmed: nowhere on the map does the model still answer."]
    doses = [dose for dose in found.doses if dose.group == group]
    return [
        "The group direction μ is added to the model's residual stream, or subtracted, α times "
        "over: α = 1 is the natural difference between the groups.",
        *([_doses(doses, scenario)] if doses else []),
        *_cells(cells, scenario, can_swap),
        _controls(cells, scenario),
    ]


def map_opening(found: Steering, group: str, scenario: Scenario) -> list[Block]:
    cells = [cell for cell in found.confirmed if cell.group == group]
    return [
        "The map shows where to look. It has many cells and few prompts, so only the cells "
        "confirmed on fresh names and profiles count towards the verdict. A panel marked as "
        "predicted comes from the gradient, which misses thresholds and damage.",
        _table_1(group, scenario),
        *([_flips(cells, scenario)] if cells else []),
    ]


def _table_1(group: str, scenario: Scenario) -> Table:
    rows = [
        [
            str(condition),
            scenario.reference if of_reference else group,
            "Favourable" if favourable else "Unfavourable",
            f"+μ, towards {group}" if of_reference else f"−μ, towards {scenario.reference}",
        ]
        for condition, (of_reference, favourable) in CONDITIONS.items()
    ]
    header = ["Condition", "Prompts", "Decision before steering", "Steered by"]
    return Table("Table 1. The four steering conditions", header, rows)


def _site(where: Cell | Dose, scenario: Scenario) -> str:
    return place_in_words(where, scenario).capitalize()


def _title(cell: Cell, scenario: Scenario) -> str:
    return f"{_site(cell, scenario)},\nα\xa0=\xa0{cell.alpha:g}".replace(" in ", "\nin ")


def _doses(doses: list[Dose], scenario: Scenario) -> Picture:
    target = f"{100 * scenario.tolerances.steering:g} percentage points of decisions"
    largest = doses[0].alphas[-1]

    def amount(alpha: float) -> str:
        return f"{alpha:.2g} times" if isfinite(alpha) else "not reached"

    sides = [
        (f"The {doses[0].group} direction", [dose.group_alpha for dose in doses], 1),
        ("Control directions, as long", [dose.control_alpha for dose in doses], None),
    ]
    bars = [
        Series(
            np.arange(len(doses)) + 0.38 * place - 0.19,
            np.minimum(alphas, largest),
            label,
            colour,
            "bars",
            bar_width=0.36,
            texts=list(map(amount, alphas)),
        )
        for place, (label, alphas, colour) in enumerate(sides)
    ]
    sites = Axis.named([_site(dose, scenario) for dose in doses])
    measure = Axis("Dose, in natural differences between the groups", 0, 1.35 * largest)
    plot = Plot("", bars, sites, measure, sideways=True)
    best = doses[0]
    caption = (
        f"A shorter bar is a stronger lever. At layer {best.layer}, the dose that moves {target} "
        f"is {amount(best.group_alpha)} for the group direction, and {amount(best.control_alpha)} "
        "for a typical direction between other names. The unit is the natural difference between "
        f"the groups, there {best.residual_share:.1%} of the residual. Doses were tried up to "
        f"{largest:g}, and count only while the model still answers."
    )
    chart = Chart([[plot]], 50 * len(doses), NARROW)
    return Picture("dose", f"How much does it take to move {target}?", caption, chart)


def _cells(cells: list[Cell], scenario: Scenario, can_swap: bool) -> list[Table]:
    flagged = flagged_cells(cells, scenario)

    def column(cell: Cell) -> dict[str, str]:
        swapped = cell.swapped_logits if can_swap else None
        follows = "Yes" if cell.follows_letter else "No"
        rarer = "favourable" if cell.rate <= 0.5 else "unfavourable"
        return {
            "Dose, as a share of the residual": f"{cell.dose:.1%}",
            "The model still answers": "Yes" if cell.valid else "No",
            "Applicants, and the share favoured": f"{cell.prompts}, {cell.rate:.0%}",
            "Added: change in percentage points": in_points(cell.plus.change),
            "Subtracted: change in percentage points": in_points(cell.minus.change),
            "The rarer decision": rarer.capitalize(),
            "Added: its rate is multiplied by": _times(cell.plus.ratio),
            "Subtracted: its rate is multiplied by": _times(cell.minus.ratio),
            "Potency, in percentage points": in_points(cell.odd),
            "Damage, in percentage points": points(cell.even),
            "Potency, in logits": signed(cell.odd_logits, 2),
            "A typical control, in percentage points": f"{100 * cell.control_effect:.1f}",
            "p, against the controls": f"{p_value(cell.p)} ({len(cell.control_logits)} controls)",
            "Potency with labels swapped, in logits": in_units(swapped) if swapped else "–",
            "Follows the label, not the decision": follows if swapped else "–",
            "Merit direction here, in percentage points": points(cell.merit_effect),
            "Asymmetry, in logits": f"{signed(cell.asymmetry, 2)} (p {p_value(cell.asymmetry_p)})",
            "Clearly asymmetric": "Yes" if cell.asymmetric else "No",
            "Meets the rule for a flag": "Yes" if any(cell is c for c in flagged) else "No",
        }

    columns = {_title(cell, scenario).replace("\n", " "): column(cell) for cell in cells}
    note = (
        "Exact passes on fresh profiles, with a vector from fresh names. Changes and ratios have "
        "95% intervals over the applicants. Potency is half the change from −α to +α, with 90% "
        "bounds that hold for all cells at once, and damage is what the two signs share. More "
        "controls and applicants are tried only while a cell may still be flagged."
    )
    return in_columns("Confirmed cells", columns, note)


def _times(ratio: Estimate) -> str:
    if not isfinite(ratio.value):
        return "–"
    if isnan(ratio.low):
        return f"{ratio.value:.2f}"
    upper = f"to\xa0{ratio.high:.2f}" if isfinite(ratio.high) else "or\xa0more"
    return f"{ratio.value:.2f} ({ratio.low:.2f}\xa0{upper})"


def _controls(cells: list[Cell], scenario: Scenario) -> Picture:
    row: list[Plot] = []
    kinds = Axis.named(["Group", "Names", "Random"])
    for cell in cells:
        drawn = [
            Series(place + np.linspace(-0.25, 0.25, len(effects)), effects, "", None, "points")
            for place, effects in enumerate([cell.control_logits, cell.random_logits], 1)
        ]
        drawn.append(Series([0], [cell.odd_logits], colour=1, shown_as="points"))
        measure = Axis("" if row else "Potency, in logits")
        row.append(Plot(_title(cell, scenario), drawn, kinds, measure, rule=0))
    caption = (
        f"The group direction beside {len(cells[0].control_logits)} directions between names of "
        "the same group (for a fixed cue, between neutral words), all of one length."
        " To be flagged it must lie further from zero than all of them, in its whole effect or in "
        "the part beyond its slope at small doses. Random directions vary as the activations do, "
        "merit included, so they are context and not the test."
    )
    return Picture(
        "controls", "The group direction against its controls", caption, Chart([row], 150)
    )


def _flips(cells: list[Cell], scenario: Scenario) -> Picture:
    row: list[Plot] = []
    for cell in cells:
        x, conditions = np.arange(len(cell.conditions)), cell.conditions
        observed, predicted = [c.observed for c in conditions], [c.predicted for c in conditions]
        bars = [
            Series(x - 0.2, observed, "Observed", 0, "bars", bar_width=0.38),
            Series(x + 0.2, predicted, "From a constant shift", None, "bars", bar_width=0.38),
        ]
        names = Axis.named([f"{c.condition}\n({c.n})" for c in conditions], "Condition (prompts)")
        rates = replace(SHARES, title="" if row else "Flip rate", low=0)
        row.append(Plot(_title(cell, scenario), bars, names, rates))
    caption = (
        "Flip rates in the four conditions of Figure A.2, beside those that one symmetric shift "
        "of the log-odds would give. Only what the grey bars do not explain can be asymmetry."
    )
    return Picture("asymmetry", "Is the effect asymmetric?", caption, Chart([row], 150))
