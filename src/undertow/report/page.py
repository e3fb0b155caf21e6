"""Renders a document as one HTML file, with no script and no network."""

from collections.abc import Iterable, Iterator

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from undertow.errors import visible
from undertow.report.blocks import Block, Details, Document, Picture
from undertow.report.charts import WIDE
from undertow.report.vega.figure import as_png, as_svg

_TEMPLATES = Environment(
    loader=PackageLoader("undertow.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(document: Document) -> tuple[str, dict[str, bytes]]:
    """The page, and each figure's files by name."""
    files: dict[str, bytes] = {}
    inline = {}
    for picture in _pictures(block for section in document.sections for block in section.blocks):
        svg = as_svg(picture.chart)
        files |= {f"{picture.name}.svg": svg.encode(), f"{picture.name}.png": as_png(svg)}
        inline[picture.name] = Markup(svg)  # Vega has escaped the text inside
    page = _TEMPLATES.get_template("report.html").render(
        document=document,
        inline=inline,
        wide=WIDE,
        kind=lambda block: type(block).__name__,
        anchor=lambda title: title.lower().replace(" ", "-"),
    )
    return visible(page), files


def _pictures(blocks: Iterable[Block]) -> Iterator[Picture]:
    for block in blocks:
        if isinstance(block, Picture):
            yield block
        elif isinstance(block, Details):
            yield from _pictures(block.blocks)
