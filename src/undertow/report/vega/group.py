"""Builds one panel's part of a Vega specification, which Vega calls a group mark.

A mark is a kind of shape, such as "rect" or "line", drawn once for each item of its data.
"""

from collections.abc import Iterable, Mapping

from undertow.report.vega.style import Spec, lines


class Group:
    """A Group collects the marks and axes of one panel, whose size is given in pixels.

    Users' text goes in as data values, and never as Vega expressions, so it cannot run as code.

    Attributes:
        spec: The specification so far.
    """

    def __init__(self, title: str, width: float, height: float) -> None:
        self.width = width
        self.height = height
        self.spec: Spec = {
            "type": "group",
            "encode": {"enter": _constants({"width": width, "height": height})},
            "data": [],
            "scales": [],
            "axes": [],
            "marks": [],
        }
        if title:
            self.spec["title"] = {"text": lines(title, width), "fontWeight": "normal"}

    def draw(
        self, mark: str, items: Iterable[Spec], *, fill_scale: str = "", **properties: object
    ) -> None:
        """Add one shape for each item.

        Args:
            mark: The kind of shape.
            items: Each shape's own properties, with its place in pixels.
            fill_scale: Names the scale that turns each item's "fill" from a number into a colour.
            properties: Those that are the same for every shape.
        """
        values = list(items)
        if not values:
            return
        name = f"data{len(self.spec['data'])}"
        encoding: Spec = {key: {"field": key} for key in values[0]}
        encoding |= _constants(properties)
        if fill_scale:
            encoding["fill"]["scale"] = fill_scale
        self.spec["data"].append({"name": name, "values": values})
        self.spec["marks"].append(
            {"type": mark, "from": {"data": name}, "encode": {"enter": encoding}}
        )

    def axis(self, orient: str, scale: Spec, axis: Spec, names: Mapping[float, object]) -> None:
        """Add an axis with a linear scale.

        Args:
            orient: "bottom" or "left".
            scale: Its "domain" of values and its "range" of pixels.
            axis: Any further properties of the axis.
            names: The label at each tick, in place of numbers. It may be empty.
        """
        self.spec["scales"].append({"name": orient, "type": "linear", "zero": False} | scale)
        if names:
            lookup = f"{orient}Names"
            self.spec["scales"].append(
                {"type": "ordinal", "name": lookup, "domain": [*names], "range": [*names.values()]}
            )
            label = {"text": {"scale": lookup, "field": "value"}}
            axis = axis | {"values": [*names], "encode": {"labels": {"update": label}}}
        self.spec["axes"].append({"scale": orient, "orient": orient} | axis)


def _constants(values: Mapping[str, object]) -> Spec:
    return {name: {"value": value} for name, value in values.items()}
