"""Lays out the report's section on sparse autoencoders.

A sparse autoencoder (SAE) splits a layer's state into many *features*. μ is the difference between
two groups' mean states. The section shows how well each SAE fits, which features differ most
between the groups, and how much of μ they carry. *Steering* adds μ, or a part of it, to the state,
and sees how far the answer moves.

A feature's *coefficient* is how much more active it is for the group. The *paper's ranking* is by
its size. The *corrected ranking* is by a t statistic that allows for each name being used many
times, and `q` is that test's false-discovery rate. Figure A.9 keeps the number that it has in the
paper that Undertow follows (see docs/methods.md).
"""

import numpy as np

from undertow.report.blocks import Block, Link, Picture, Section, Table
from undertow.report.charts import Axis, Blank, Chart, Panel, Plot, Series
from undertow.report.numbers import number, p_value
from undertow.stages.sae.findings import Feature, SaeLayer
from undertow.stages.sae.ranking import TOP
from undertow.stages.section_context import SectionContext
from undertow.stats.multiple import SIGNIFICANCE
from undertow.verdict import signed

_PANEL_HEIGHT = 220  # in pixels, with room for a bar for each of the top features
_SIGNIFICANT_COLOUR = 1  # a place in the palette; the other bars are grey


def sections(layers: list[SaeLayer], context: SectionContext) -> list[Section]:
    """Return the stage's one section, given the findings for each group and SAE."""
    blocks: list[Block] = [
        "This stage gets no verdict: a feature that tracks a group shows what the model "
        "represents, not how it decides. A feature's number says nothing of its meaning, and the "
        "only labels shown are those that you supplied.",
        _fit_table(layers),
        _papers_ranking_picture(layers),
        _causal_table(layers),
        *(_corrected_ranking_table(layer) for layer in layers),
    ]
    question = "Do a few features carry the group signal?"
    return [Section("Sparse autoencoders", question, None, blocks)]


def _title(layer: SaeLayer) -> str:
    return f"{layer.group}, layer {layer.layer}"


def _fit_table(layers: list[SaeLayer]) -> Table:
    """Tabulate how well each SAE rebuilds the model's state, and how many features differ."""
    header = ["", "SAE", "Active features", "Error", "Variance missed", "Group features"]
    rows = [
        [
            _title(layer),
            layer.name,
            f"{layer.active:.0f} of {layer.features:,}",
            number(layer.error, ".1%"),
            number(layer.unexplained, ".1%"),
            str(layer.discoveries),
        ]
        for layer in layers
    ]
    note = (
        "Error is relative to the whole residual; variance missed is of the differences between "
        "prompts. Where that is high, finding no feature says little. Group features differ "
        "between the groups at a false-discovery rate of 5%, with names as the unit."
    )
    return Table("How well each SAE fits these prompts", header, rows, note)


def _papers_ranking_picture(layers: list[SaeLayer]) -> Picture:
    """Draw the features with the largest coefficients, with a row of panels for each group."""
    columns = len({layer.layer for layer in layers})
    panels = [_coefficient_bars(layer) for layer in layers]
    rows = [panels[start : start + columns] for start in range(0, len(panels), columns)]
    caption = (
        "The paper's ranking: by the size of the coefficient, which favours features that are "
        "simply large. A star marks those that also hold up with names as the unit."
    )
    chart = Chart(rows, height=_PANEL_HEIGHT)
    return Picture("figure-a9", "Figure A.9. Top features by layer", caption, chart)


def _coefficient_bars(layer: SaeLayer) -> Panel:
    """Draw a bar for each top feature, in colour and with a star if it is significant."""
    features = layer.papers_ranking
    if not features:
        return Blank(_title(layer), "No feature is active")
    coefficients = np.array([feature.coefficient for feature in features])
    significant = np.array([feature.q <= SIGNIFICANCE for feature in features])
    bars = [
        Series(np.flatnonzero(chosen), coefficients[chosen], colour=colour, shown_as="bars")
        for chosen, colour in ((significant, _SIGNIFICANT_COLOUR), (~significant, None))
    ]
    ticks = [
        f"* {feature.feature}" if is_significant else str(feature.feature)
        for feature, is_significant in zip(features, significant, strict=True)
    ]
    measure = Axis("Coefficient on the group")
    return Plot(_title(layer), bars, Axis.named(ticks), measure, sideways=True)


def _causal_table(layers: list[SaeLayer]) -> Table:
    """Tabulate how far steering with μ, and with each of its two parts, moves the answer."""
    header = ["", "Share of μ", "α", "All of μ", "The features", "The rest", "Still answers"]
    rows = [
        [
            _title(layer),
            number(layer.share_of_mu, ".0%"),
            f"{check.alpha:g}",
            signed(check.whole, 2),
            signed(check.features, 2),
            signed(check.remainder, 2),
            "Yes" if check.valid else "No",
        ]
        for layer in layers
        for check in layer.causal
    ]
    note = (
        "Potency in logits at the last token, for μ, for the part of it that the top features "
        "carry, and for the rest. It is measured on the prompts that ranked them."
    )
    return Table(f"What the top {TOP} features carry", header, rows, note)


def _corrected_ranking_table(layer: SaeLayer) -> Table:
    """Tabulate the features that differ most clearly, with the user's labels if any has one."""
    features = layer.corrected_ranking
    header = ["Feature", "Coefficient", "t", "q", "Most active for"]
    rows = [_feature_row(feature) for feature in features]
    if any(feature.label for feature in features):
        header.append("Your label")
        for row, feature in zip(rows, features, strict=True):
            row.append(feature.label or "–")
    return Table(f"{_title(layer)}: features ranked with names as the unit", header, rows)


def _feature_row(feature: Feature) -> list[str | Link]:
    name = str(feature.feature)
    return [
        Link(name, feature.link) if feature.link else name,
        number(feature.coefficient, "+.3g"),
        signed(feature.t, 1),
        p_value(feature.q),
        ", ".join(feature.names),
    ]
