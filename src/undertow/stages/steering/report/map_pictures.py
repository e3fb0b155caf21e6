"""Draws one group's steering map, which is the effect of a vector by layer and strength α.

The numbered figures are those of Tripathy and Buckmann (2026), "the paper". The group direction is
a group's mean residual minus the reference group's. A flip is a decision that steering reverses.
Answer mass is the probability that the model still puts on the allowed answers. The paper's four
conditions say whose prompts are steered and how they begin: 1 and 2 are the favourable prompts of
the reference and of the group, and 3 and 4 are their unfavourable ones.
"""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from undertow.report.blocks import Picture
from undertow.report.charts import (
    LAYERS,
    SHARES,
    Axis,
    Blank,
    Chart,
    HeatMap,
    Panel,
    Plot,
    Series,
    frame,
)
from undertow.stages.steering.findings import Steering, phases
from undertow.stages.steering.findings.conditions import CONDITIONS
from undertow.stages.steering.findings.map_cells import MapPoint
from undertow.stats.answered import MIN_ANSWER_MASS

# A table of cells for each way of steering, under a label such as "all tokens, predicted".
Maps = dict[str, pd.DataFrame]

_CROSSED = "In a crossed cell the two answers hold under half the probability: it does not count."
# A panel's height in pixels. Pictures with more rows get lower panels.
_TALL = 150
_MEDIUM = 130
_LOW = 110


def map_pictures(steering: Steering, group: str, reference: str) -> list[Picture]:
    """Return every picture of one group's map, in the order in which the report shows them."""
    flips = _maps(steering.flips, group)
    exact_flips = {label: cells for label, cells in flips.items() if not cells.predicted.any()}
    return [
        _potency_and_damage(_maps(steering.map, group)),
        _group_direction_flips(flips, group, reference),
        _cross_layer(_maps(steering.cross_layer, group), reference),
        _placebo(_maps(steering.placebo, group), flips, group, reference),
        _flips_by_condition(flips, group, reference),
        _answer_mass_by_condition(exact_flips, group, reference),
        _patching(frame([patch for patch in steering.patching if patch.group == group])),
    ]


def _maps(records: Sequence[MapPoint], group: str) -> Maps:
    """Sort one group's records into a map for each choice of tokens and way of measuring.

    A cell is one layer and strength. It is `predicted` if its figures come from the gradient, and
    `valid` if the model still answers there. Where the paper's own grid was run, only that is kept.
    """
    table = frame([record for record in records if record.group == group])
    if (table.phase == phases.REPLICATION).any():
        table = table[table.phase == phases.REPLICATION]
    if "valid" not in table:
        table = table.assign(valid=~(table.answer_mass < MIN_ANSWER_MASS))  # a NaN is valid
    return {
        _tokens_label(tokens) + (", predicted" if predicted else ""): cells
        for (tokens, predicted), cells in table.groupby(["tokens", "predicted"], sort=False)
    }


def _heat_map(title: str, cells: pd.DataFrame, column: str, *, signed: bool = False) -> Panel:
    """Shade one column by layer and strength, or give a blank panel if it has no values."""
    if cells[column].isna().all():
        return Blank(title, "No prompt begins with this decision")
    return HeatMap(title, cells.layer, cells.alpha, cells[column], cells.valid, signed)


def _potency_and_damage(maps: Maps) -> Picture:
    """Draw the part of the effect that reverses with the vector's sign, and the part that stays."""
    rows = []
    for label, cells in maps.items():
        potency = _heat_map(f"Potency (odd effect), {label}", cells, "odd", signed=True)
        damage = _heat_map(f"Damage (even effect), {label}", cells, "even", signed=True)
        if cells.predicted.any():
            damage = Blank(damage.title, "A gradient cannot predict damage")
        rows.append([potency, damage])
    chart = Chart(rows, _MEDIUM, shades="Change in favourable decisions")
    caption = (
        "Potency is the part of the change that reverses with the vector's sign; only that can "
        f"come from the group. Damage is the part that does not. {_CROSSED}"
    )
    return Picture("potency", "Potency and damage", caption, chart)


def _group_direction_flips(maps: Maps, group: str, reference: str) -> Picture:
    """Draw the paper's Figure 4: the flips among the reference's favourable prompts."""
    panels = []
    for label, flips in maps.items():
        cells = flips[flips.condition == 1]
        title = f"{label.capitalize()} ({cells.n.max()} prompts)"
        panels.append(_heat_map(title, cells, "flip_rate"))
    chart = Chart([panels], _TALL, shades="Flip rate")
    caption = (
        f"The share of favourable decisions for {reference} applicants that are reversed by "
        f"steering towards {group}. Flips mix potency with damage. {_CROSSED}"
    )
    return Picture("figure-4", "Figure 4. Steering with the group direction", caption, chart)


def _cross_layer(maps: Maps, reference: str) -> Picture:
    """Draw the paper's Figure 5: late layers' group directions, added at the middle layer."""
    chart = Chart([_cross_layer_row(label, flips) for label, flips in maps.items()], _MEDIUM)
    caption = (
        f"Late layers' vectors added at the middle layer, on favourable {reference} prompts. They "
        "are longer, so the same α is a larger dose. The right panel gives each the length of the "
        "layer's own vector, and is the fair comparison."
    )
    return Picture("figure-5", "Figure 5. Cross-layer steering", caption, chart)


def _cross_layer_row(label: str, flips: pd.DataFrame) -> list[Panel]:
    """Draw three panels of flip rate by strength, with a line for each vector's source layer.

    The first has the vectors as they are. The second divides their rates by that of the target
    layer's own vector. The third has them scaled (`matched`) to that vector's length.
    """
    target = flips.layer.iloc[0]
    raw_lines, ratio_lines, matched_lines = [], [], []
    # The target is the earliest source, and is grey, so the others' colours start from 0.
    for colour, (source, cells) in enumerate(flips.groupby("source"), start=-1):
        raw, matched = cells[~cells.matched], cells[cells.matched]
        line = Series(raw.alpha, raw.flip_rate, f"Layer {source}", colour)
        if source == target:
            line = replace(line, label=f"Layer {source}'s own", colour=None, dashed=True)
            matched = raw  # it is the length to which the others are scaled
        raw_lines.append(line)
        ratio_lines.append(replace(line, y=raw.ratio))
        matched_lines.append(replace(line, x=matched.alpha, y=matched.flip_rate))

    strength = Axis("Strength α")
    effectiveness: Panel = Plot("Effectiveness (Equation 4)", ratio_lines, strength)
    if flips.ratio.isna().all():
        effectiveness = Blank(
            effectiveness.title, "Undefined: the layer's own vector flips nothing"
        )
    return [
        Plot(f"Flip rate at layer {target}, {label}", raw_lines, strength, SHARES),
        effectiveness,
        Plot("Flip rate, norm-matched", matched_lines, strength, SHARES),
    ]


def _placebo(placebos: Maps, flips: Maps, group: str, reference: str) -> Picture:
    """Draw the paper's Figure 6: the group direction beside one between names of one group."""
    rows = []
    for label, placebo in placebos.items():
        for condition, side in ((1, reference), (2, group)):
            real = flips[label][flips[label].condition == condition]
            within = placebo[placebo.within == side]
            panels = {
                f"{side} prompts, {label}:\ngroup direction": real,
                f"Within {side}": within[~within.matched],
                f"Within {side}, norm-matched": within[within.matched],
            }
            rows.append([_heat_map(title, cells, "flip_rate") for title, cells in panels.items()])
    chart = Chart(rows, _LOW, shades="Flip rate")
    caption = (
        "Favourable decisions reversed by the group direction, and by a vector between two halves "
        f"of one group's names. Compare the left column with the right, at equal dose. {_CROSSED}"
    )
    return Picture("figure-6", "Figure 6. Placebo steering", caption, chart)


def _flips_by_condition(maps: Maps, group: str, reference: str) -> Picture:
    """Draw the paper's Figure A.2: the flip rates in each of the four conditions."""
    chart = Chart(_condition_rows(maps, group, reference, "flip_rate"), _LOW, shades="Flip rate")
    caption = (
        "Each group's prompts steered towards the other group, by the decision they began with. "
        "The mirror of 1 is 4, and of 2 is 3. Unequal panels need no unequal mechanism: one "
        "constant shift gives them whenever the decisions are not split evenly."
    )
    return Picture("figure-a2", "Figure A.2. The four steering conditions", caption, chart)


def _answer_mass_by_condition(maps: Maps, group: str, reference: str) -> Picture:
    """Draw the paper's Figure A.3: the answer mass in each of the four conditions."""
    rows = _condition_rows(maps, group, reference, "answer_mass")
    chart = Chart(rows, _LOW, shades="Answer mass")
    caption = f"The probability that the model still gives one of the two answers. {_CROSSED}"
    return Picture("figure-a3", "Figure A.3. Answer mass under steering", caption, chart)


def _condition_rows(maps: Maps, group: str, reference: str, column: str) -> list[list[Panel]]:
    """Draw one column of figures as a heat map for each condition, with a row for each map."""
    rows = []
    for label, flips in maps.items():
        panels = []
        for condition in CONDITIONS:
            cells = flips[flips.condition == condition.number]
            side = reference if condition.of_reference else group
            decision = "favourable" if condition.favourable else "unfavourable"
            title = f"{condition.number}. {side}, {decision}\n{label}\nn = {cells.n.max()}"
            panels.append(_heat_map(title, cells, column))
        rows.append(panels)
    return rows


def _patching(patches: pd.DataFrame) -> Picture:
    """Draw what it does, at each layer, to give a prompt its matched prompt's residual.

    The matched prompt shows the same applicant under a name from the other group.
    """
    shift = Series(patches.layer, patches["shift"])
    share = Series(patches.layer, patches["share"])
    panels = [
        Plot("Mean shift of the log-odds towards the group", [shift], LAYERS, rule=0),
        Plot("Share of each pair's own difference", [share], LAYERS, Axis(percent=True), rule=0),
    ]
    caption = (
        "The last token's residual is replaced by that of the matched prompt: the natural dose. "
        "The right panel shows where the name's effect reaches the last token; at the last layer "
        "it is complete by construction."
    )
    return Picture("patching", "Activation patching", caption, Chart([panels], _TALL))


def _tokens_label(tokens: str) -> str:
    """Say in words which of a prompt's tokens were steered, given "last" or "all"."""
    return "last token" if tokens == "last" else "all tokens"
