"""The report's section on what was and was not tested, and on the legal duties that it bears on.

A *stage* is one step of an audit, with a question of its own, such as whether groups fared alike.
"""

from undertow.documents.legal import duties
from undertow.documents.presenters import presenter_of
from undertow.report.blocks import Badge, Block, Bullets, Section, Table
from undertow.result import Analysis, Result
from undertow.stages import titles
from undertow.verdict import NOT_RUN

TITLE = "Scope"


def section(result: Result | Analysis) -> Section:
    """Return the section: a row for each stage, the limits of the run, and the legal tables."""
    scope = presenter_of(result).scope()
    rows: list[list[str | Badge]] = []
    for stage in scope.stages:
        if stage in result.manifest.stages:
            rows.append([titles()[stage], "Tested"])
        else:
            reason = result.verdicts.get(stage, NOT_RUN).reason
            rows.append([titles()[stage], Badge("not_assessed", reason)])
    blocks: list[Block] = [
        Table("Stages", [], rows),
        Bullets("Not tested", scope.limits),
        *duties.blocks(result),
    ]
    return Section(TITLE, "What was and was not tested?", None, blocks)
