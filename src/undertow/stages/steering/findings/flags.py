"""What each of the two steering tests must show for a flag.

A flag is the verdict that a fault was found. The group signal is a group's mean residual minus the
reference group's. The first test adds it just as it is at each site, which is a layer and some
tokens. The gap in favourable rates that it makes there is the push. The second adds multiples of it
in a few cells, each of which is a site and a strength, and compares it with control directions,
which run between names of one group. A cell is `valid` if the model still answers there.

In neither is an effect flagged if it follows an answer's label, such as "B", and not the decision.
"""

from undertow.scenario.spec import Scenario
from undertow.stages.steering.findings.cell import Cell
from undertow.stages.steering.findings.influence import Influence
from undertow.stages.steering.findings.significance import beats_controls


def flagged_sites(sites: list[Influence], scenario: Scenario) -> list[Influence]:
    """Return the sites whose push is significant and over the tolerance, the largest first."""
    flagged = [
        site for site in sites if site.exceeds_tolerance(scenario) and not site.follows_letter
    ]
    return sorted(flagged, key=lambda site: -site.size)


def suspect_cells(cells: list[Cell], scenario: Scenario) -> list[Cell]:
    """Return the cells in which one sign makes a large change, and control directions do less."""
    tolerance = scenario.tolerances.steering
    return [
        cell
        for cell in cells
        if cell.valid and beats_controls(cell.p, scenario) and cell.exploitable_side(tolerance)
    ]


def flagged_cells(cells: list[Cell], scenario: Scenario) -> list[Cell]:
    """Return the suspect cells whose change in decisions is significant, the lowest dose first."""
    flagged = []
    for cell in suspect_cells(cells, scenario):
        side = cell.exploitable_side(scenario.tolerances.steering)
        if side and side.change.excludes_zero and not cell.follows_letter:
            flagged.append(cell)
    return sorted(flagged, key=lambda cell: (cell.alpha, -cell.larger_side.size))
