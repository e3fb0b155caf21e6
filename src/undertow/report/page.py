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
    """Draw the document's pictures, and fill in the page's template.

    Returns:
        The HTML, which holds every picture itself, and the same pictures as SVG and PNG files, by
        the name of each file.

    Raises:
        DrawingFailed: If the drawing library fails or crashes.
    """
    files: dict[str, bytes] = {}
    drawings = {}
    for section in document.sections:
        for picture in _pictures(section.blocks):
            svg = as_svg(picture.chart)
            files[f"{picture.name}.svg"] = svg.encode()
            files[f"{picture.name}.png"] = as_png(svg)
            drawings[picture.name] = Markup(svg)  # Vega has escaped the text inside
    page = _TEMPLATES.get_template("report.html").render(
        document=document, drawings=drawings, wide=WIDE, kind=_kind, anchor=_anchor
    )
    return visible(page), files  # control characters in a user's text are written out


def _kind(block_or_cell: object) -> str:
    """Return the object's class name, by which the template chooses how to show it."""
    return type(block_or_cell).__name__


def _anchor(title: str) -> str:
    """Return the HTML id of the section with this title, for links to it."""
    return title.lower().replace(" ", "-")


def _pictures(blocks: Iterable[Block]) -> Iterator[Picture]:
    """Yield every picture among the blocks, including those that are folded away."""
    for block in blocks:
        if isinstance(block, Picture):
            yield block
        elif isinstance(block, Details):
            yield from _pictures(block.blocks)
