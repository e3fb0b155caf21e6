"""The steering section: the signal at its natural size, then larger doses, then the map."""

from dataclasses import replace

from undertow.report.blocks import Badge, Block, Details, Picture, Section, Table, in_points
from undertow.report.charts import POINTS, Intervals
from undertow.result import Result
from undertow.stages.steering.findings import Steering
from undertow.stages.steering.findings.natural import Influence
from undertow.stages.steering.findings.ruling import SteeringRuling, rule
from undertow.stages.steering.report import larger_doses, map_pictures, natural_size
from undertow.stats.estimate import Estimate

_SUMMARY_GROUPS = 4
_CROWDED = 3  # from this many compared groups, only those that did not pass are detailed
_OPENING = (
    "A model works through layers, and a name leaves a signal of its group in each. The first "
    "test asks whether that signal, as large as it naturally is, pushes decisions at any layer, "
    "even if later layers push them back. The second asks whether someone with access to the "
    "model could add more of it and so move decisions. A flag from either is about the inside "
    "of the model: only “Equal treatment” says how it treats applicants as it stands."
)
_RESULTS = {
    "natural size": "It pushes decisions as it is",
    "larger dose": "More of it could be used to move decisions",
}


def sections(result: Result, quoted: bool) -> list[Section]:
    groups = result.manifest.scenario.compared
    blocks: list[Block] = [_OPENING]
    if len(groups) == 1:
        natural, doses, mapped = _parts(result, groups[0], with_map=True)
        blocks += [*natural, Details("Larger doses", doses)]
        blocks.append(Details("The map, and the paper's figures", mapped))
    else:
        blocks += _each_group(result)
    question = "Does a group signal inside the model move its decisions, or could it be made to?"
    return [Section("Steering", question, result.verdicts["steering"], blocks)]


def _each_group(result: Result) -> list[Block]:
    """The paper's figures are drawn for one group of many: the one that the verdict names."""
    found: Steering = result.steering
    scenario = result.manifest.scenario
    rulings = {group: _ruling_of(group, result) for group in scenario.compared}
    shows_all = len(rulings) < _CROWDED or result.manifest.preset.replication is not None
    blocks: list[Block] = [_overview(rulings, result)]
    for index, (group, ruling) in enumerate(rulings.items(), 1):
        is_named = group == (found.ruling.group or scenario.compared[0])
        if shows_all or is_named or not _nothing_found(ruling):
            parts = _parts(result, group, with_map=shows_all or is_named)
            own = [
                replace(block, name=f"{block.name}-group-{index}")
                if isinstance(block, Picture)
                else block
                for part in parts
                for block in part
            ]
            blocks.append(Details(f"{group} against {scenario.reference}", own))
    return blocks


def _parts(result: Result, group: str, *, with_map: bool) -> list[list[Block]]:
    found: Steering = result.steering
    scenario, can_swap = result.manifest.scenario, result.behaviour.can_do_swapped_task
    [answer] = (own for own in result.behaviour.contrasts if own.group == group)
    mapped: list[Block] = []
    if with_map:
        mapped += larger_doses.map_opening(found, group, scenario)
        mapped += map_pictures.pictures(found, group, scenario.reference)
    return [
        natural_size.blocks(found, group, answer.estimate, scenario),
        larger_doses.larger_doses(found, group, scenario, can_swap),
        mapped,
    ]


def _ruling_of(group: str, result: Result) -> SteeringRuling:
    """By the rules of the verdict, on this group's evidence alone."""
    found: Steering = result.steering
    return rule(
        [site for site in (*found.natural, *found.uneven) if site.group == group],
        [control for control in found.positive_controls if control.group == group],
        [cell for cell in found.confirmed if cell.group == group],
        result.behaviour,
        result.manifest,
    )


def _nothing_found(ruling: SteeringRuling) -> bool:
    """A pass, or what is withheld for a cause that is no group's own."""
    return ruling.verdict == "pass" or not ruling.group


def _overview(rulings: dict[str, SteeringRuling], result: Result) -> Table:
    largest, scenario = _largest(result.steering), result.manifest.scenario
    rows: list[list[str | Badge]] = []
    for group, ruling in rulings.items():
        site = ruling.site or largest.get(group)
        pushed = in_points(site.best) if site else "–"
        rows.append([group, Badge(ruling.verdict, _RESULTS.get(ruling.cause, "")), pushed])
    header = ["Group", "Result", f"Largest push at its natural size, in {POINTS}"]
    note = (
        f"Each group against {scenario.reference}. A push below zero works against the group. "
        "Brackets hold 95% intervals. result.json has every figure for every group."
    )
    return Table("Each group's signal", header, rows, note)


def chart(result: Result) -> Intervals | None:
    """The figure that the verdict quotes, for the groups where it is largest."""
    found: Steering = result.steering
    scenario, site, cell = result.manifest.scenario, found.ruling.site, found.ruling.cell
    if cell and not site:
        changes = {"Signal added": cell.plus.change, "Signal taken away": cell.minus.change}
        measure = f"Change in the share {scenario.outcome}"
        return Intervals({cell.group: changes}, measure, tolerance=scenario.tolerances.steering)
    if site and site.either_way:
        pushes = {"Push": {site.group: site.best}}
        return Intervals(pushes, "Push inside, for or against", tolerance=site.tolerance(scenario))
    rows: dict[str, Estimate] = {
        f"{group}, inside the model": own.best
        for group, own in list(_largest(found).items())[:_SUMMARY_GROUPS]
    }
    if not rows:
        return None
    measure = f"Push on the share {scenario.outcome}"
    sides = ("← Against the group", "In its favour →")
    return Intervals({"Push": rows}, measure, POINTS, scenario.tolerances.gap, sides)


def _largest(found: Steering) -> dict[str, Influence]:
    """For each group, largest first: the site that the verdict quotes, or its largest exact one."""
    ranked = sorted(
        found.natural,
        key=lambda site: (site == found.ruling.site, bool(site.exact), abs(site.best.value)),
        reverse=True,
    )
    largest: dict[str, Influence] = {}
    for site in ranked:
        largest.setdefault(site.group, site)
    return largest
