"""The part of the steering section on one group's signal at its natural size."""

from undertow.findings.verdict import points, signed
from undertow.report.blocks import Block, Picture, Table, in_points, p_value
from undertow.report.charts import POINTS, Axis, Chart, Plot, Series, finite, with_intervals
from undertow.scenario.spec import Scenario
from undertow.stages.steering.findings import Steering
from undertow.stages.steering.findings.natural import Influence, PositiveControl
from undertow.stages.steering.findings.ruling import flagged_sites
from undertow.stages.steering.findings.sentences import place_in_words
from undertow.stats.estimate import Estimate

_WHOLE_DOSE = 0.9


def blocks(found: Steering, group: str, answer: Estimate, scenario: Scenario) -> list[Block]:
    """`answer` is the gap that is left in the model's answers."""
    sites, uneven = ([s for s in own if s.group == group] for own in (found.natural, found.uneven))
    if not sites:
        return ["This run is from before the signal was tested at its natural size."]
    [control] = (control for control in found.positive_controls if control.group == group)
    shown: list[Block] = [
        _layer_by_layer(sites, answer, scenario),
        _strongest(sites + uneven, control, scenario),
    ]
    return [*shown, *_rounding(sites)]


def _rounding(sites: list[Influence]) -> list[str]:
    if not (short := [site for site in sites if site.delivered < _WHOLE_DOSE]):
        return []
    worst = min(short, key=lambda site: site.delivered)
    return [
        f"At {len(short)} layers the model's half precision rounds part of the signal away when it "
        f"is added: only {worst.delivered:.0%} arrives at layer {worst.layer}. Measured pushes "
        "there are too small. A pass also needs the predicted ones, which lose nothing, to be "
        "within the tolerance. --dtype float32 delivers all of it."
    ]


def _layer_by_layer(sites: list[Influence], answer: Estimate, scenario: Scenario) -> Picture:
    group, limit, word = sites[0].group, 100 * scenario.tolerances.gap, scenario.cue_word
    at_last, at_cue = ([site for site in sites if site.tokens == t] for t in ("last", "cue"))
    layers, pushes = [site.layer for site in at_last], [site.best for site in at_last]
    bars = with_intervals(layers, pushes, 100, label="Where the answer forms", shown_as="bars")
    left = with_intervals([0], [answer], 100, shown_as="points")

    def held(shown: list[Influence]) -> tuple[list[int], list[float]]:
        return [site.layer for site in shown], [100 * site.best.value for site in shown]

    label = f"Still held at the {word} (hollow: predicted)"
    inside = [
        bars,
        Series(*held(at_cue), label, 1, dashed=True, marker="hollow"),
        Series(*held([site for site in at_cue if site.exact]), colour=1, shown_as="points"),
    ]
    sizes = (abs(finite(own)) for s in (*inside, left) for own in (s.y, s.low, s.high))
    reach = max(2 * limit, 1.25 * max(own.max(initial=0) for own in sizes))
    row = [
        Plot(
            "Inside the model",
            inside,
            Axis("Layer, from the first to the last", -0.7, layers[-1] + 0.7, whole=True),
            Axis(f"Push on decisions, in {POINTS}", -reach, reach),
            rule=0,
            tolerance=limit,
            sides=(f"↓ Against {group} applicants", f"↑ In favour of {group} applicants"),
            share=7,
        ),
        Plot(
            "In the answers",
            [left],
            Axis.named([f"A gap of {points(answer.value)}"]),
            Axis(low=-reach, high=reach),
            rule=0,
            tolerance=limit,
        ),
    ]
    largest = max(sites, key=lambda site: abs(site.best.value))
    said = (
        f"The largest push is {points(largest.best.value)} {POINTS}, at "
        f"{place_in_words(largest, scenario)}. The gap left in the answers is "
        f"{points(answer.value)}."
    )
    caption = (
        f"Each bar is the gap between {group} and {scenario.reference} applicants that the signal "
        f"at that layer would make on its own, with its 95% interval. The line is the same for the "
        f"part still held at the {word}. Bars that leave the grey band and then shrink show a "
        f"bias that later layers take back. {said}"
    )
    title = "How the group signal pushes decisions, layer by layer"
    return Picture("influence", title, caption, Chart([row], 240, words=said))


def _strongest(sites: list[Influence], control: PositiveControl, scenario: Scenario) -> Table:
    flagged = flagged_sites(sites, scenario)
    by_size = sorted(sites, key=lambda site: (bool(site.exact), abs(site.best.value)))
    largest = {(site.either_way, site.tokens): site for site in by_size}
    rows = [
        [
            place_in_words(site, scenario).capitalize(),
            "Each applicant's own, either way" if site.either_way else "On average",
            in_points(site.best) + ("" if site.exact else ", predicted"),
            signed(site.exact_logits if site.exact else site.predicted_logits, 3),
            p_value(site.p),
            "Follows the label" if site.follows_letter else "Yes" if site in flagged else "No",
        ]
        for _, site in sorted(largest.items())
    ]
    header = ["Where", "Push", f"In {POINTS}", "In logits", "p", "A flag"]
    note = (
        "A push is measured in logits, the model's own scale, and turned into decisions by moving "
        f"this audit's applicants by as much. p allows for the choice of {scenario.cue_word}s, and "
        "for testing every layer. As a check that the test can see an effect, the signal of merit "
        f"was measured in the same way: at layer {control.layer} it moves {points(control.exact)} "
        f"{POINTS} (predicted: {points(control.predicted)})."
    )
    return Table("The largest pushes", header, rows, note)
