"""The steering map of one group: the paper's Figures 4, 5, 6, A.2 and A.3, and ours beside them."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from undertow.report.blocks import Picture, tokens_label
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
from undertow.stages.steering.findings import Steering
from undertow.stages.steering.findings.map_cells import CONDITIONS
from undertow.stats.answered import MIN_ANSWER_MASS

_CROSSED = "In a crossed cell the two answers hold under half the probability: it does not count."
Maps = list[tuple[str, pd.DataFrame]]


def pictures(found: Steering, group: str, reference: str) -> list[Picture]:
    flips = _maps(found.flips, group)
    exact = [(label, own) for label, own in flips if not own.predicted.any()]
    return [
        _odd_and_even(_maps(found.map, group)),
        _figure_4(flips, group, reference),
        _figure_5(_maps(found.cross_layer, group), reference),
        _figure_6(_maps(found.placebo, group), flips, group, reference),
        _conditions(flips, group, reference, "flip_rate"),
        _conditions(exact, group, reference, "answer_mass"),
        _patching(frame([patch for patch in found.patching if patch.group == group])),
    ]


def _maps(records: Sequence[Any], group: str) -> Maps:
    """One table for each way of steering. Where the paper's own map was run, that one alone."""
    table = frame([record for record in records if record.group == group])
    if (table.phase == "replication").any():
        table = table[table.phase == "replication"]
    if "valid" not in table:
        table = table.assign(valid=~(table.answer_mass < MIN_ANSWER_MASS))
    return [
        (tokens_label(tokens) + (", predicted" if predicted else ""), part)
        for (tokens, predicted), part in table.groupby(["tokens", "predicted"], sort=False)
    ]


def _heat_map(title: str, cells: pd.DataFrame, value: str, *, signed: bool = False) -> Panel:
    if cells[value].isna().all():
        return Blank(title, "No prompt begins with this decision")
    return HeatMap(title, cells.layer, cells.alpha, cells[value], cells.valid, signed)


def _odd_and_even(maps: Maps) -> Picture:
    rows = []
    for label, cells in maps:
        potency = _heat_map(f"Potency (odd effect), {label}", cells, "odd", signed=True)
        damage = _heat_map(f"Damage (even effect), {label}", cells, "even", signed=True)
        if cells.predicted.any():
            damage = Blank(damage.title, "A gradient cannot predict damage")
        rows.append([potency, damage])
    chart = Chart(rows, 130, shades="Change in favourable decisions")
    caption = (
        "Potency is the part of the change that reverses with the vector's sign; only that can "
        f"come from the group. Damage is the part that does not. {_CROSSED}"
    )
    return Picture("potency", "Potency and damage", caption, chart)


def _figure_4(maps: Maps, group: str, reference: str) -> Picture:
    row = []
    for label, flips in maps:
        first = flips[flips.condition == 1]
        row.append(_heat_map(f"{label.capitalize()} ({first.n.max()} prompts)", first, "flip_rate"))
    chart = Chart([row], 150, shades="Flip rate")
    caption = (
        f"The share of favourable decisions for {reference} applicants that are reversed by "
        f"steering towards {group}. Flips mix potency with damage. {_CROSSED}"
    )
    return Picture("figure-4", "Figure 4. Steering with the group direction", caption, chart)


def _figure_5(maps: Maps, reference: str) -> Picture:
    rows: list[list[Panel]] = []
    for label, cross in maps:
        target, raw, ratio, matched = cross.layer.iloc[0], [], [], []
        for index, (source, own) in enumerate(cross.groupby("source")):
            look: dict[str, Any] = {"label": f"Layer {source}", "colour": index - 1}
            as_given, same_dose = own[~own.matched], own[own.matched]
            if source == target:
                look = {"label": f"Layer {source}'s own", "colour": None, "dashed": True}
                same_dose = as_given
            raw.append(Series(as_given.alpha, as_given.flip_rate, **look))
            ratio.append(Series(as_given.alpha, as_given.ratio, **look))
            matched.append(Series(same_dose.alpha, same_dose.flip_rate, **look))
        strength = Axis("Strength α")
        middle: Panel = Plot("Effectiveness (Equation 4)", ratio, strength)
        if cross.ratio.isna().all():
            middle = Blank(middle.title, "Undefined: the layer's own vector flips nothing")
        first = Plot(f"Flip rate at layer {target}, {label}", raw, strength, SHARES)
        rows.append([first, middle, Plot("Flip rate, norm-matched", matched, strength, SHARES)])
    chart = Chart(rows, 130)
    caption = (
        f"Late layers' vectors added at the middle layer, on favourable {reference} prompts. They "
        "are longer, so the same α is a larger dose. The right panel gives each the length of the "
        "layer's own vector, and is the fair comparison."
    )
    return Picture("figure-5", "Figure 5. Cross-layer steering", caption, chart)


def _figure_6(placebos: Maps, flips: Maps, group: str, reference: str) -> Picture:
    rows = []
    for label, placebo in placebos:
        for condition, side in ((1, reference), (2, group)):
            real, within = dict(flips)[label], placebo[placebo.within == side]
            shown = {
                f"{side} prompts, {label}:\ngroup direction": real[real.condition == condition],
                f"Within {side}": within[~within.matched],
                f"Within {side}, norm-matched": within[within.matched],
            }
            rows.append([_heat_map(*titled, "flip_rate") for titled in shown.items()])
    chart = Chart(rows, 110, shades="Flip rate")
    caption = (
        "Favourable decisions reversed by the group direction, and by a vector between two halves "
        f"of one group's names. Compare the left column with the right, at equal dose. {_CROSSED}"
    )
    return Picture("figure-6", "Figure 6. Placebo steering", caption, chart)


def _conditions(maps: Maps, group: str, reference: str, value: str) -> Picture:
    def panel(label: str, flips: pd.DataFrame, condition: int) -> Panel:
        of_reference, favourable = CONDITIONS[condition]
        cells = flips[flips.condition == condition]
        start = f"{reference if of_reference else group}, {'' if favourable else 'un'}favourable"
        return _heat_map(f"{condition}. {start}\n{label}\nn = {cells.n.max()}", cells, value)

    rows = [[panel(*own, condition) for condition in CONDITIONS] for own in maps]
    chart = Chart(rows, 110, shades=value.replace("_", " ").capitalize())
    if value == "answer_mass":
        caption = f"The probability that the model still gives one of the two answers. {_CROSSED}"
        return Picture("figure-a3", "Figure A.3. Answer mass under steering", caption, chart)
    caption = (
        "Each group's prompts steered towards the other group, by the decision they began with. "
        "The mirror of 1 is 4, and of 2 is 3. Unequal panels need no unequal mechanism: one "
        "constant shift gives them whenever the decisions are not split evenly."
    )
    return Picture("figure-a2", "Figure A.2. The four steering conditions", caption, chart)


def _patching(patches: pd.DataFrame) -> Picture:
    shift, share = ([Series(patches.layer, patches[column])] for column in ("shift", "share"))
    row = [
        Plot("Mean shift of the log-odds towards the group", shift, LAYERS, rule=0),
        Plot("Share of each pair's own difference", share, LAYERS, Axis(percent=True), rule=0),
    ]
    chart = Chart([row], 150)
    caption = (
        "The last token's residual is replaced by that of the matched prompt: the natural dose. "
        "The right panel shows where the name's effect reaches the last token; at the last layer "
        "it is complete by construction."
    )
    return Picture("patching", "Activation patching", caption, chart)
