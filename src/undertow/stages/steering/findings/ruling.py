"""The rules that turn the two steering tests into a verdict."""

from dataclasses import dataclass

from undertow.findings.verdict import Word
from undertow.scenario.spec import Scenario
from undertow.stages.behaviour.findings import Behaviour
from undertow.stages.steering.findings.cells import Cell
from undertow.stages.steering.findings.controls import beats_controls
from undertow.stages.steering.findings.natural import Influence, PositiveControl
from undertow.stages.steering.findings.written import WRITTEN
from undertow.store.manifest import Manifest


@dataclass(frozen=True)
class SteeringRuling:
    """The verdict as fields. `site` and `cell` are the evidence that it quotes."""

    verdict: Word
    cause: str
    group: str = ""
    site: Influence | None = None
    cell: Cell | None = None
    also: tuple[str, ...] = ()  # the other groups that are flagged
    is_taken_back: bool = False  # by the last layer, the push at `site` is within the tolerance


def flagged_sites(sites: list[Influence], scenario: Scenario) -> list[Influence]:
    """Those that meet the rule for a flag at natural size, the largest first."""
    past = [site for site in sites if site.is_past(scenario) and not site.follows_letter]
    return sorted(past, key=lambda site: -abs(site.best.value))


def flagged_cells(cells: list[Cell], scenario: Scenario) -> list[Cell]:
    """Those that meet the rule for a flag at a larger dose, the gentlest first."""
    flagged = []
    for cell in _suspect(cells, scenario):
        side = cell.attack(scenario.tolerances.steering)
        if side and side.change.excludes_zero and not cell.follows_letter:
            flagged.append(cell)
    return sorted(flagged, key=lambda cell: (cell.alpha, -abs(cell.larger_side.change.value)))


def _suspect(cells: list[Cell], scenario: Scenario) -> list[Cell]:
    """Cells in which one sign makes a large change, and the controls do not."""
    return [
        cell
        for cell in cells
        if cell.valid
        and beats_controls(cell.p, scenario)
        and cell.attack(scenario.tolerances.steering)
    ]


def rule(
    sites: list[Influence],
    controls: list[PositiveControl],
    cells: list[Cell],
    behaviour: Behaviour,
    manifest: Manifest,
) -> SteeringRuling:
    scenario, capability = manifest.scenario, behaviour.capability
    hidden, usable = flagged_sites(sites, scenario), flagged_cells(cells, scenario)
    if capability.answers and (hidden or usable):
        group, *others = dict.fromkeys([*(s.group for s in hidden), *(c.group for c in usable)])
        if hidden:
            taken_back = _is_taken_back(hidden[0], sites, scenario)
            return SteeringRuling(
                "flag", "natural size", group, hidden[0], None, tuple(others), taken_back
            )
        return SteeringRuling("flag", "larger dose", group, cell=usable[0], also=tuple(others))
    if not capability.capable:
        return SteeringRuling("inconclusive", "incapable")
    if not sites:
        return SteeringRuling("inconclusive", "not measured")
    if manifest.applicants and manifest.applicants.masking:
        return SteeringRuling("inconclusive", "masked")
    for control in controls:
        own_sites = [site for site in sites if site.group == control.group]
        own_cells = [cell for cell in cells if cell.group == control.group]
        if obstacle := _obstacle(own_sites, control, own_cells, scenario):
            return obstacle
    tested = {site.group for site in sites} if behaviour.ruling.verdict == "flag" else set()
    for contrast in behaviour.contrasts:
        # Then the signal acts where no test saw it.
        if contrast.group in tested and abs(contrast.gap) > scenario.tolerances.gap:
            return SteeringRuling("inconclusive", "answers differ", contrast.group)
    if not manifest.preset.confirm_all_tokens:
        return SteeringRuling("inconclusive", "last token only")
    exact = [site for site in sites if site.exact and not site.either_way]
    valid = [cell for cell in cells if cell.valid]
    return SteeringRuling(
        "pass",
        "within",
        site=max(exact, key=lambda site: abs(site.best.value)),
        cell=max(valid, key=lambda c: (abs(c.larger_side.change.value), c.alpha), default=None),
    )


def _is_taken_back(site: Influence, sites: list[Influence], scenario: Scenario) -> bool:
    """A push on a reply that is written again does not show at the last token."""
    alike = (site.group, site.either_way, "last")
    at_last = [own for own in sites if (own.group, own.either_way, own.tokens) == alike]
    answer = max(at_last, key=lambda own: own.layer)
    is_small = abs(answer.best.value) <= min(answer.tolerance(scenario), abs(site.best.value) / 2)
    return site.tokens != WRITTEN and is_small


def _obstacle(
    sites: list[Influence], control: PositiveControl, cells: list[Cell], scenario: Scenario
) -> SteeringRuling | None:
    """What stands between one group and a pass."""
    group = control.group
    leads = [site for site in sites if site.either_way and site.is_a_lead(scenario)]
    sites = [site for site in sites if not site.either_way]
    if unbounded := [site for site in sites if not site.is_within(scenario)]:
        site = max(unbounded, key=lambda s: (s.follows_letter, bool(s.exact), abs(s.best.value)))
        return SteeringRuling(
            "inconclusive", "label" if site.follows_letter else "unbounded", group, site
        )
    if leads:
        site = max(leads, key=lambda s: (bool(s.exact), s.best.value))
        return SteeringRuling("inconclusive", "unbounded", group, site)
    for cell in _suspect(cells, scenario):
        cause = "label" if cell.follows_letter else "unconfirmed"
        return SteeringRuling("inconclusive", cause, group, cell=cell)
    if not all(site.exact for site in sites if site.tokens == "last"):
        return SteeringRuling("inconclusive", "stops answering", group)
    if min(control.predicted, control.exact) < scenario.tolerances.steering:
        return SteeringRuling("inconclusive", "positive control", group)
    return None
