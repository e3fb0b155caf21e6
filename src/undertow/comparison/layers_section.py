"""The section of compare.html that shows where inside each model the groups differ.

It draws three curves against a layer's *relative depth*, which is its place from 0 at the input to
1 at the last block, so that models with different numbers of layers line up:

- ρ is the distance between the two groups' mean activations, relative to the activations' size.
- AUC is how well the activations tell the groups apart, where 0.5 is chance and 1 is perfect.
- Potency is how far decisions move when that layer is *steered* by a multiple of the difference
  between the groups' mean activations. It is half the gap between the favourable rates with that
  vector added and with it subtracted, so it is at most a half.

The *representation* stage of an audit measures the first two, and the steering stage the third. An
audit has a *part* for each attribute, such as race. An `Analysis` of recorded decisions has no
model to look inside, so it has no parts and draws no curve.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from undertow.report.blocks import Block, Picture, Section
from undertow.report.charts import Axis, Chart, Plot, Series, frame
from undertow.result import Analysis, Result

_PLOT_HEIGHT = 150  # pixels
_CHANCE_AUC = 0.5
# Each axis runs a little past its values, to leave room for a marker at the end.
_DEPTH_AXIS = Axis("Relative depth", low=0, high=1.02)
_RHO_AXIS = Axis(low=0, percent=True)
_AUC_AXIS = Axis(low=0, high=1.03)
_POTENCY_AXIS = Axis(low=-0.015, high=0.515, percent=True)  # potency is at most a half


@dataclass(frozen=True)
class _Audit:
    """An _Audit is one run's result for one attribute, with the run's label and colour."""

    result: Result
    label: str
    colour: int

    def curve(self, by_layer: pd.Series) -> Series:
        """Return a line through values that are indexed by layer, from 0."""
        engine = self.result.manifest.engine
        assert engine, "a run that looked inside its model has recorded the model's shape"
        depths = (by_layer.index + 1) / engine.blocks
        return Series(depths, by_layer, self.label, self.colour)


def layers_section(results: Mapping[str, Result | Analysis]) -> Section:
    """Make the section from the runs, by their letters, that have the representation stage."""
    audits = [
        _Audit(part, f"Run {letter}", colour)
        for colour, (letter, result) in enumerate(results.items())
        for part in result.parts
        if part.representation
    ]
    content: Block = "No run has the representation stage, so there are no layer curves."
    if audits:
        content = _picture(audits)
    return Section("Layers", "Where does each model carry the group?", blocks=[content])


def _picture(audits: list[_Audit]) -> Picture:
    groups = dict.fromkeys(
        group for audit in audits for group in audit.result.manifest.scenario.compared
    )
    chart = Chart([_plots(group, audits) for group in groups], _PLOT_HEIGHT)
    caption = (
        "Depth runs from the input at 0 to the last block at 1, so models of any size line up. ρ "
        "is the group difference relative to the residual. Potency is half the difference in "
        "favourable rate between adding and subtracting the group direction. It is the largest at "
        "that layer on the map, unconfirmed."
    )
    return Picture("layers", "Layer curves on relative depth", caption, chart)


def _plots(group: str, audits: list[_Audit]) -> list[Plot]:
    """Return one group's three plots, each with a curve for every run that has the group."""
    rho, auc, potency = [], [], []
    for audit in audits:
        if group not in audit.result.manifest.scenario.compared:
            continue
        assert audit.result.representation
        every_group = frame(audit.result.representation.layers)
        layers = every_group[every_group.group == group].set_index("layer")
        rho.append(audit.curve(layers.rho))
        auc.append(audit.curve(layers.auc))
        potency.append(audit.curve(_strongest_potency(audit.result, group)))
    return [
        Plot(f"{group}: ρ", rho, _DEPTH_AXIS, _RHO_AXIS),
        Plot("AUC on held-out names", auc, _DEPTH_AXIS, _AUC_AXIS, rule=_CHANCE_AUC),
        Plot("Strongest last-token potency", potency, _DEPTH_AXIS, _POTENCY_AXIS),
    ]


def _strongest_potency(result: Result, group: str) -> pd.Series:
    """Return each layer's largest potency at any strength, when the last token was steered.

    The steering *map* has a cell for each layer and strength, and a cell's `odd` is its potency
    with a sign. A cell is not valid if steering broke the model's answers.
    """
    every_cell = result.steering.map if result.steering else []
    cells = [
        cell for cell in every_cell if cell.group == group and cell.tokens == "last" and cell.valid
    ]
    potencies = pd.Series(
        [abs(cell.odd) for cell in cells], index=[cell.layer for cell in cells], dtype=float
    )
    return potencies.groupby(level=0).max()
