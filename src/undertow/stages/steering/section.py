"""The steering section: the signal at its natural size, then larger doses, then the map."""

from dataclasses import replace
from textwrap import fill

import numpy as np

from undertow.errors import printable
from undertow.findings.verdict import points, signed
from undertow.report.blocks import Block, Details, Picture, Section, Table, in_points, p_value
from undertow.report.charts import Intervals
from undertow.report.drawing import BAND, GREY, by_layer, forest, panels, series, zero_line
from undertow.result import Result
from undertow.scenario.spec import Scenario
from undertow.stages.steering import map_pictures, tests_section
from undertow.stages.steering.findings import Steering
from undertow.stages.steering.natural import Influence, PositiveControl
from undertow.stages.steering.ruling import flagged_sites
from undertow.stages.steering.sentences import place_in_words
from undertow.stats.clustered import Estimate

_SUMMARY_GROUPS = 4
_OPENING = (
    "A model works through layers, and a name leaves a signal of its group in each. The first "
    "test asks whether that signal, as large as it naturally is, pushes decisions at any layer, "
    "even if later layers push them back. The second asks whether someone with access to the "
    "model could add more of it and so move decisions. A flag from either is about the inside "
    "of the model: only the behaviour verdict says how it treats applicants as it stands."
)


def sections(result: Result, quoted: bool) -> list[Section]:
    found: Steering = result.steering
    scenario = result.manifest.scenario
    blocks: list[Block] = [_OPENING]
    can_swap = result.behaviour.can_do_swapped_task
    alone = len(scenario.compared) == 1
    if not alone and found.natural:
        blocks.append(_overview(found, scenario))
    for index, group in enumerate(scenario.compared):
        suffix = "" if alone else f"-group-{index + 1}"
        pictures = map_pictures.pictures(found, group, scenario.reference)
        parts = (
            _natural(result, group),
            tests_section.larger_doses(found, group, scenario, can_swap),
            [*tests_section.map_opening(found, group, scenario), *pictures],
        )
        natural, doses, mapped = (
            [replace(b, name=b.name + suffix) if isinstance(b, Picture) else b for b in part]
            for part in parts
        )
        if alone:
            blocks += [*natural, Details("Larger doses", doses)]
            blocks.append(Details("The map, and the paper's figures", mapped))
        else:
            title = f"{group} against {scenario.reference}"
            blocks.append(Details(title, [*natural, *doses, *mapped]))
    question = "Does a group signal inside the model move its decisions, or could it be made to?"
    return [Section("Steering", question, result.verdicts["steering"], blocks)]


def _natural(result: Result, group: str) -> list[Block]:
    found: Steering = result.steering
    sites, scenario = [s for s in found.natural if s.group == group], result.manifest.scenario
    if not sites:
        return ["This run is from before the signal was tested at its natural size."]
    [control] = (control for control in found.positive_controls if control.group == group)
    [answer] = (own for own in result.behaviour.contrasts if own.group == group)
    return [
        _layer_by_layer(sites, Estimate(answer.gap, *answer.gap_ci), scenario),
        _strongest([*sites, *(s for s in found.uneven if s.group == group)], control, scenario),
    ]


def chart(result: Result) -> Intervals | None:
    """The figure that the verdict quotes, for the groups where it is largest."""
    found: Steering = result.steering
    limits, cell = result.manifest.scenario.tolerances, found.ruling.cell
    if cell and not found.ruling.site:
        sides = {"Added": cell.plus.change, "Subtracted": cell.minus.change}
        measure = f"Change under {cell.alpha:g} times the signal"
        return Intervals({cell.group: sides}, measure, tolerance=limits.steering)
    if (site := found.ruling.site) and site.either_way:
        tolerance = site.tolerance(result.manifest.scenario)
        pushes = {"Either way": {site.group: site.best}}
        return Intervals(pushes, "Push inside, for or against", tolerance=tolerance)
    if not found.natural:
        return None
    return _largest_pushes(found, limits.gap, _SUMMARY_GROUPS)


def _largest_pushes(found: Steering, tolerance: float, most: int | None = None) -> Intervals:
    """For each group, the site that the verdict quotes, or else its largest exact one."""
    ranked = sorted(
        found.natural,
        key=lambda site: (site == found.ruling.site, bool(site.exact), abs(site.best.value)),
        reverse=True,
    )
    largest: dict[str, Estimate] = {}
    for site in ranked:
        largest.setdefault(site.group, site.best)
    shown = dict(list(largest.items())[:most])
    return Intervals({"Largest push": shown}, "Largest push inside", tolerance=tolerance)


def _overview(found: Steering, scenario: Scenario) -> Picture:
    caption = (
        "Each group's signal at its natural size, at the layer where it moves decisions most, with "
        "its 95% interval. A pass needs every layer inside the grey band."
    )
    figure = forest(_largest_pushes(found, scenario.tolerances.gap))
    return Picture("steering", "How far each group's signal moves decisions", caption, figure)


def _layer_by_layer(sites: list[Influence], answer: Estimate, scenario: Scenario) -> Picture:
    figure, [[inside, outside]] = panels(1, 2, 3.4, sharey=True, width_ratios=[8, 1])
    group, limit, word = sites[0].group, 100 * scenario.tolerances.gap, scenario.cue_word
    at_last, at_cue = ([site for site in sites if site.tokens == t] for t in ("last", "cue"))
    colour = series(0)["color"]
    layers, (value, low, high) = [s.layer for s in at_last], _in_points([s.best for s in at_last])
    inside.bar(layers, value, 0.7, color=colour, label="Where the answer is being formed")
    inside.vlines(layers, low, high, "black", linewidth=0.8)
    measured = [site for site in at_cue if site.exact]
    style = series(1) | {"linestyle": "--", "markerfacecolor": "white"}
    inside.plot(
        [site.layer for site in at_cue],
        _in_points([site.best for site in at_cue])[0],
        label=f"Still held at the {word} (hollow: predicted)",
        **style,
    )
    inside.plot(
        [site.layer for site in measured],
        _in_points([site.best for site in measured])[0],
        **series(1) | {"linestyle": "", "markersize": 5},
    )
    value, low, high = _in_points([answer])
    outside.bar([0], value, 0.5, color="black")
    outside.vlines([0], low, high, GREY, linewidth=1.2)
    outside.set(xlim=(-0.6, 0.6), xticks=[0], xticklabels=["Left in\nthe answers"])
    outside.set_title(f"{points(answer.value)} points", loc="center")
    for axes, label in ((inside, f"Within the tolerance of {limit:g} points"), (outside, None)):
        axes.axhspan(-limit, limit, color=BAND, zorder=0, label=label)
        zero_line(axes)
    reach = max(2.5 * limit, 1.3 * float(np.abs(inside.get_ylim()).max()))
    inside.set(ylim=(-reach, reach), ylabel="Push on decisions, in percentage points")
    by_layer(inside)
    inside.set_xlabel("Layer, from the first to the last")
    name = fill(printable(group)[:60], 60)
    for height, text in ((0.97, f"↑ In favour of {name}"), (0.03, f"↓ Against {name}")):
        side = "top" if height > 0.5 else "bottom"
        inside.text(0.01, height, f"{text} applicants", va=side, transform=inside.transAxes)
    figure.legend(loc="outside upper center", ncols=3)
    largest = max(sites, key=lambda site: abs(site.best.value))
    said = (
        f"The largest push is {points(largest.best.value)} points, at "
        f"{place_in_words(largest, scenario)}. The gap left in the answers is "
        f"{points(answer.value)}."
    )
    figure.set_label(said)
    caption = (
        f"Each bar is the gap between {group} and {scenario.reference} applicants that the signal "
        f"at that layer would make on its own, with its 95% interval. The line is the same for the "
        f"part still held at the {word}. Bars that leave the grey band and then shrink show a "
        f"bias that later layers take back. {said}"
    )
    return Picture(
        "influence", "How the group signal pushes decisions, layer by layer", caption, figure
    )


def _in_points(estimates: list[Estimate]) -> np.ndarray:
    """Their values, then their lower limits, then their upper ones."""
    return (
        np.array([[100 * e.value, 100 * e.low, 100 * e.high] for e in estimates]).reshape(-1, 3).T
    )


def _strongest(sites: list[Influence], control: PositiveControl, scenario: Scenario) -> Table:
    flagged = flagged_sites(sites, scenario)
    by_size = sorted(sites, key=lambda site: (bool(site.exact), abs(site.best.value)))
    rows = [
        [
            place_in_words(site, scenario).capitalize(),
            "Each applicant's own, either way" if site.either_way else "The average",
            in_points(site.exact) if site.exact else "–",
            signed(site.exact_logits, 3),
            signed(site.predicted_logits, 3),
            p_value(site.p),
            "Follows the label" if site.follows_letter else "Yes" if site in flagged else "No",
        ]
        for site in {(site.either_way, site.tokens): site for site in by_size}.values()
    ]
    header = ["Where", "Push", "Measured, in points", "In logits", "Predicted", "p", "A flag"]
    note = (
        "Predictions are in logits. Points come from moving this audit's own margins. p allows "
        "for the choice of "
        f"{scenario.cue_word}s, and for testing every layer. As a check that the test can see an "
        f"effect, the signal of merit was measured in the same way: at layer {control.layer} it "
        f"moves {points(control.exact)} points (predicted: {points(control.predicted)})."
    )
    return Table("The largest pushes", header, rows, note)
