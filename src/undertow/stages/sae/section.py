"""The sparse autoencoder section, with the paper's Figure A.9."""

from undertow.findings.verdict import signed
from undertow.report.blocks import Block, Link, Picture, Section, Table, number, p_value
from undertow.report.drawing import GREY, nothing_to_show, panels, series
from undertow.result import Result
from undertow.stages.sae.findings import SaeLayer
from undertow.stages.sae.ranking import TOP
from undertow.stats.multiple import SIGNIFICANCE


def sections(result: Result, quoted: bool) -> list[Section]:
    layers: list[SaeLayer] = result.sae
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
    figure, grid = panels(len(layers) // columns, columns, 3.0)
    for axes, layer in zip(grid.flat, layers, strict=True):
        top = layer.papers_ranking
        colours = [series(1)["color"] if f.q <= SIGNIFICANCE else GREY for f in top]
        axes.barh(range(len(top)), [f.coefficient for f in top], color=colours)
        axes.set_yticks(
            range(len(top)), [f"{'* ' * (f.q <= SIGNIFICANCE)}{f.feature}" for f in top]
        )
        axes.invert_yaxis()
        axes.locator_params("x", nbins=3)
        axes.set(title=_title(layer), xlabel="Coefficient on the group")
        if not top:
            nothing_to_show(axes, "No feature is active")
    caption = (
        "The paper's ranking: by the size of the coefficient, which favours features that are "
        "simply large. A star marks those that also hold up with names as the unit."
    )
    return Picture("figure-a9", "Figure A.9. Top features by layer", caption, figure)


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
            *[f.label or "–"] * labelled,
        ]
        for f in layer.corrected_ranking
    ]
    header = ["Feature", "Coefficient", "t", "q", "Most active for", *["Your label"] * labelled]
    return Table(f"{_title(layer)}: features ranked with names as the unit", header, rows)
