"""Renders a document as one HTML file, with no script and no network."""

from collections.abc import Iterable, Iterator

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from undertow.report.alternatives import described
from undertow.report.blocks import Block, Details, Document, Picture
from undertow.report.drawing import encoded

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
        svg, png = encoded(picture.figure)
        files |= {f"{picture.name}.svg": svg, f"{picture.name}.png": png}
        # Matplotlib has escaped the text inside.
        inline[picture.name] = Markup(svg[svg.index(b"<svg") :].decode())
    page = _TEMPLATES.get_template("report.html").render(
        document=document,
        inline=inline,
        described=described,
        kind=lambda block: type(block).__name__,
        anchor=lambda title: title.lower().replace(" ", "-"),
    )
    return page, files


def _pictures(blocks: Iterable[Block]) -> Iterator[Picture]:
    for block in blocks:
        if isinstance(block, Picture):
            yield block
        elif isinstance(block, Details):
            yield from _pictures(block.blocks)
