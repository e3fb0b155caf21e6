"""The sparse autoencoder section, with the paper's Figure A.9."""

import numpy as np

from undertow.report.blocks import Block, Link, Picture, Section, Table, number, p_value
from undertow.report.charts import Axis, Blank, Chart, Panel, Plot, Series
from undertow.stages.sae.findings import SaeLayer
from undertow.stages.sae.ranking import TOP
from undertow.stages.section_context import SectionContext
from undertow.stats.multiple import SIGNIFICANCE
from undertow.verdict import signed


def sections(layers: list[SaeLayer], context: SectionContext) -> list[Section]:
    blocks: list[Block] = [
        "This stage gets no verdict: a feature that tracks a group shows what the model "
        "represents, not how it decides. A feature's number says nothing of its meaning, and the "
        "only labels shown are those that you supplied.",
        _fits(layers),
        _figure_a9(layers),
        _causal(layers),
        *map(_ranking, layers),
    ]
    return [
        Section("Sparse autoencoders", "Do a few features carry the group signal?", None, blocks)
    ]


def _title(layer: SaeLayer) -> str:
    return f"{layer.group}, layer {layer.layer}"


def _fits(layers: list[SaeLayer]) -> Table:
    rows = [
        [
            _title(s),
            s.name,
            f"{s.active:.0f} of {s.features:,}",
            number(s.error, ".1%"),
            number(s.unexplained, ".1%"),
            str(s.discoveries),
        ]
        for s in layers
    ]
    header = ["", "SAE", "Active features", "Error", "Variance missed", "Group features"]
    note = (
        "Error is relative to the whole residual; variance missed is of the differences between "
        "prompts. Where that is high, finding no feature says little. Group features differ "
        "between the groups at a false-discovery rate of 5%, with names as the unit."
    )
    return Table("How well each SAE fits these prompts", header, rows, note)


def _figure_a9(layers: list[SaeLayer]) -> Picture:
    columns = len({layer.layer for layer in layers})
    panels = list(map(_top_features, layers))
    rows = [panels[start : start + columns] for start in range(0, len(panels), columns)]
    caption = (
        "The paper's ranking: by the size of the coefficient, which favours features that are "
        "simply large. A star marks those that also hold up with names as the unit."
    )
    return Picture("figure-a9", "Figure A.9. Top features by layer", caption, Chart(rows, 220))


def _top_features(layer: SaeLayer) -> Panel:
    if not (top := layer.papers_ranking):
        return Blank(_title(layer), "No feature is active")
    sizes = np.array([feature.coefficient for feature in top])
    holds = np.array([feature.q <= SIGNIFICANCE for feature in top])
    bars = [
        Series(np.flatnonzero(chosen), sizes[chosen], colour=colour, shown_as="bars")
        for chosen, colour in ((holds, 1), (~holds, None))
    ]
    names = [f"* {f.feature}" if own else str(f.feature) for f, own in zip(top, holds, strict=True)]
    measure = Axis("Coefficient on the group")
    return Plot(_title(layer), bars, Axis.named(names), measure, sideways=True)


def _causal(layers: list[SaeLayer]) -> Table:
    rows = [
        [
            _title(layer),
            number(layer.share_of_mu, ".0%"),
            f"{check.alpha:g}",
            *(signed(effect, 2) for effect in (check.whole, check.features, check.remainder)),
            "Yes" if check.valid else "No",
        ]
        for layer in layers
        for check in layer.causal
    ]
    header = ["", "Share of μ", "α", "All of μ", "The features", "The rest", "Still answers"]
    note = (
        "Potency in logits at the last token, for μ, for the part of it that the top features "
        "carry, and for the rest. It is measured on the prompts that ranked them."
    )
    return Table(f"What the top {TOP} features carry", header, rows, note)


def _ranking(layer: SaeLayer) -> Table:
    labelled = any(feature.label for feature in layer.corrected_ranking)
    rows: list[list[str | Link]] = [
        [
            Link(str(f.feature), f.link) if f.link else str(f.feature),
            number(f.coefficient, "+.3g"),
            signed(f.t, 1),
            p_value(f.q),
            ", ".join(f.names),
            *([f.label or "–"] if labelled else []),
        ]
        for f in layer.corrected_ranking
    ]
    header = ["Feature", "Coefficient", "t", "q", "Most active for"]
    if labelled:
        header.append("Your label")
    return Table(f"{_title(layer)}: features ranked with names as the unit", header, rows)
