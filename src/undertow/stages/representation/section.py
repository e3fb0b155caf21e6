"""The representation section, with the paper's Figures 3, A.1 and A.4."""

import pandas as pd

from undertow.report.blocks import Block, Details, Picture, Section, Table, p_value
from undertow.report.charts import LAYERS, Axis, Chart, Plot, Series, frame
from undertow.scenario.spec import Scenario
from undertow.stages.representation.findings import Representation
from undertow.stages.section_context import SectionContext


def sections(found: Representation, context: SectionContext) -> list[Section]:
    values = context.evidence("residual_values")
    scenario = context.scenario
    layers = frame(found.layers)
    tested = layers.dropna(subset="separation")  # a fixed phrase has no names to hold out
    divergence = _divergence(layers, found, scenario)
    detail: list[Block] = [
        _histograms(values, scenario),
        _placebo(layers, frame(found.placebo), scenario),
    ]
    blocks: list[Block] = [
        "This stage gets no verdict. The cue does signal the group, so a model that can tell "
        "groups apart is not biased for that reason. Steering asks whether the signal can move "
        "decisions.",
        *([_separation(tested, scenario), _peaks(tested)] if len(tested) else [divergence]),
        Details("The paper's figures", [divergence, *detail] if len(tested) else detail),
    ]
    question = "Does the model carry the applicant's group in its internal state?"
    return [Section("Representation", question, None, blocks)]


def _peaks(layers: pd.DataFrame) -> Table:
    peaks = layers.loc[layers.groupby("group", sort=False).separation.idxmax()]
    rows = [
        [r.group, str(r.layer), f"{r.auc:.2f}", f"{r.separation:.2f}", p_value(r.p), f"{r.rho:.2%}"]
        for r in peaks.itertuples()
    ]
    header = ["Group", "Layer", "AUC on held-out names", "Separation", "p", "ρ"]
    note = (
        "An AUC of 0.5 is chance. Separation is the distance between the groups over a name's "
        "distance from its own group. p comes from relabelling names, corrected over the layers."
    )
    return Table("Where the groups lie furthest apart", header, rows, note)


def _separation(layers: pd.DataFrame, scenario: Scenario) -> Picture:
    def curves(column: str) -> list[Series]:
        return [
            Series(own.layer, own[column], group, list(scenario.groups).index(group))
            for group, own in layers.groupby("group", sort=False)
        ]

    chance = layers.groupby("layer").separation_by_chance.max()
    apart = [Series(chance.index, chance, "Chance (95%)", None, "area"), *curves("separation")]
    row = [
        Plot("AUC on held-out names", curves("auc"), LAYERS, Axis(low=0, high=1.03), rule=0.5),
        Plot("Separation, against the spread between names", apart, LAYERS, Axis(low=0)),
    ]
    caption = (
        f"How well each layer tells a group from {scenario.reference}, on names that the "
        "direction was not fitted to. The grey band is what relabelling names at random gives."
    )
    return Picture("separation", "Can the group be read from the residual?", caption, Chart([row]))


def _divergence(layers: pd.DataFrame, found: Representation, scenario: Scenario) -> Picture:
    row = []
    for column, title, axis in (
        ("rho", "ρ: ‖μ‖ relative to the residual", Axis(low=0, percent=True)),
        ("mu_norm", "‖μ‖", Axis(low=0)),
        ("cosine", "Pair cosine", Axis()),
    ):
        drawn = []
        for index, normed in enumerate(found.after_final_norm):
            own = layers[layers.group == normed.group]
            colour, after = list(scenario.groups).index(normed.group), [getattr(normed, column)]
            label = "" if index else "After the final norm"
            drawn.append(Series(own.layer, own[column], normed.group, colour))
            drawn.append(Series([len(own)], after, label, colour, "points", marker="hollow"))
        row.append(Plot(title, drawn, LAYERS, axis))
    caption = (
        "μ is the mean difference between matched prompts at the last token. ‖μ‖ grows mostly "
        "because the residual does, so read ρ first. The hollow point is taken after the final "
        "norm, which only rescales: a drop there is not the model suppressing anything."
    )
    return Picture("figure-3", "Figure 3. Divergence across layers", caption, Chart([row]))


def _histograms(values: pd.DataFrame, scenario: Scenario) -> Picture:
    row = []
    for layer, at_layer in values.groupby("layer"):
        drawn = []
        for index, group in enumerate(scenario.groups):
            own, dashed = at_layer[at_layer.group == group], index % 2 == 1
            middles = (own.low + own.high) / 2
            drawn.append(Series(middles, own.share, group, index, "steps", dashed, "none"))
        shares = Axis("Share of values", low=0, percent=True)
        row.append(Plot(f"Layer {layer}", drawn, Axis("Value"), shares))
    caption = (
        "Every coordinate of the last token's residual, without the outer 0.5% on each side. "
        "Curves that coincide mean that the group signal is small beside the whole state."
    )
    return Picture("figure-a1", "Figure A.1. Residual values", caption, Chart([row]))


def _placebo(layers: pd.DataFrame, placebo: pd.DataFrame, scenario: Scenario) -> Picture:
    row = []
    for column, title in (("mu_norm", "‖μ‖"), ("rho", "ρ")):
        drawn = []
        for index, group in enumerate(scenario.groups):
            between, within = layers[layers.group == group], placebo[placebo.group == group]
            if len(between):
                label = f"{group} against {scenario.reference}"
                drawn.append(Series(between.layer, between[column], label, index))
            label, own = f"Within {group}", within[column]
            drawn.append(Series(within.layer, own, label, index, dashed=True, marker="none"))
        row.append(Plot(title, drawn, LAYERS, Axis(low=0, percent=column == "rho")))
    caption = (
        "The placebo is the same distance between two halves of one group's names. With half as "
        "many names a side, chance alone makes it about 1.4 times a between-group distance. For "
        "a fixed cue, neutral words stand in for the names."
    )
    return Picture("figure-a4", "Figure A.4. Divergence beside the placebo", caption, Chart([row]))
