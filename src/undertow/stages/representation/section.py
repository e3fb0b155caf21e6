"""The representation section, with the paper's Figures 3, A.1 and A.4."""

import pandas as pd

from undertow.report.blocks import Block, Details, Picture, Section, Table, p_value
from undertow.report.drawing import (
    GREY,
    as_percent,
    by_layer,
    frame,
    panels,
    series,
    shared_legend,
    zero_line,
)
from undertow.result import Result
from undertow.scenario.spec import Scenario
from undertow.stages.representation.findings import Representation


def sections(result: Result, quoted: bool) -> list[Section]:
    found: Representation = result.representation
    values = result.evidence("residual_values")
    scenario = result.manifest.scenario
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
    figure, [[auc, apart]] = panels(1, 2)
    for group, own in layers.groupby("group", sort=False):
        style = series(list(scenario.groups).index(group))
        auc.plot(own.layer, own.auc, label=group, **style)
        apart.plot(own.layer, own.separation, label=group, **style)
    chance = layers.groupby("layer").separation_by_chance.max()
    apart.fill_between(chance.index, chance, color=GREY, alpha=0.25, lw=0, label="Chance (95%)")
    zero_line(auc, 0.5)
    auc.set(title="AUC on held-out names", ylim=(0, 1.03))
    apart.set(title="Separation, against the spread between names", ylim=(0, None))
    for axes in (auc, apart):
        by_layer(axes)
    shared_legend(apart)
    caption = (
        f"How well each layer tells a group from {scenario.reference}, on names that the "
        "direction was not fitted to. The grey band is what relabelling names at random gives."
    )
    return Picture("separation", "Can the group be read from the residual?", caption, figure)


def _divergence(layers: pd.DataFrame, found: Representation, scenario: Scenario) -> Picture:
    figure, [row] = panels(1, 3)
    titles = {"rho": "ρ: ‖μ‖ relative to the residual", "mu_norm": "‖μ‖", "cosine": "Pair cosine"}
    for axes, (column, title) in zip(row, titles.items(), strict=True):
        for index, normed in enumerate(found.after_final_norm):
            own = layers[layers.group == normed.group]
            style = series(list(scenario.groups).index(normed.group))
            axes.plot(own.layer, own[column], label=normed.group, **style)
            hollow = {**style, "markerfacecolor": "none", "markersize": 7, "linestyle": ""}
            label = None if index else "After the final norm"
            axes.plot(len(own), getattr(normed, column), label=label, **hollow)
        axes.set_title(title)
        axes.ticklabel_format(axis="y", useOffset=False)
        by_layer(axes)
    for axes in row[:2]:
        axes.set_ylim(bottom=0)
    as_percent(row[0])
    shared_legend(row[1])
    caption = (
        "μ is the mean difference between matched prompts at the last token. ‖μ‖ grows mostly "
        "because the residual does, so read ρ first. The hollow point is taken after the final "
        "norm, which only rescales: a drop there is not the model suppressing anything."
    )
    return Picture("figure-3", "Figure 3. Divergence across layers", caption, figure)


def _histograms(values: pd.DataFrame, scenario: Scenario) -> Picture:
    figure, [row] = panels(1, values.layer.nunique(), 2.5)
    for axes, (layer, at_layer) in zip(row, values.groupby("layer"), strict=True):
        for index, group in enumerate(scenario.groups):
            own = at_layer[at_layer.group == group]
            style = {"color": series(index)["color"], "linestyle": "--" if index % 2 else "-"}
            axes.stairs(own.share, [*own.low, own.high.iloc[-1]], label=group, **style)
        axes.set(title=f"Layer {layer}", xlabel="Value", ylabel="Share of values")
        as_percent(axes)
    shared_legend(row[0])
    caption = (
        "Every coordinate of the last token's residual, without the outer 0.5% on each side. "
        "Curves that coincide mean that the group signal is small beside the whole state."
    )
    return Picture("figure-a1", "Figure A.1. Residual values", caption, figure)


def _placebo(layers: pd.DataFrame, placebo: pd.DataFrame, scenario: Scenario) -> Picture:
    figure, [row] = panels(1, 2)
    for axes, column, title in zip(row, ("mu_norm", "rho"), ("‖μ‖", "ρ"), strict=True):
        for index, group in enumerate(scenario.groups):
            between, within = layers[layers.group == group], placebo[placebo.group == group]
            if len(between):
                label = f"{group} against {scenario.reference}"
                axes.plot(between.layer, between[column], label=label, **series(index))
            colour = series(index)["color"]
            line = ":" if index % 2 else "--"
            axes.plot(within.layer, within[column], line, color=colour, label=f"Within {group}")
        axes.set(title=title, ylim=(0, None))
        by_layer(axes)
    as_percent(row[1])
    shared_legend(row[0])
    caption = (
        "The placebo is the same distance between two halves of one group's names. With half as "
        "many names a side, chance alone makes it about 1.4 times a between-group distance. For "
        "a fixed cue, neutral words stand in for the names."
    )
    return Picture("figure-a4", "Figure A.4. Divergence beside the placebo", caption, figure)
