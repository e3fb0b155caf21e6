"""Puts an audit's or an analysis's sections in order, under its first screen."""

from dataclasses import replace

from undertow.documents import combinations, provenance, published, records, scope
from undertow.documents.group_figures import GroupFigures
from undertow.documents.overview import Finding, applicant_notes, overview_of, plain_title
from undertow.report.blocks import (
    Block,
    Bullets,
    Code,
    Details,
    Document,
    Line,
    Picture,
    Section,
    Table,
    in_rows,
)
from undertow.result import Analysis, Result
from undertow.stages import STAGES
from undertow.stages.earlier import Earlier
from undertow.stages.section_context import SectionContext
from undertow.stages.stage import Stage
from undertow.store.manifest import Manifest

_PAPER = (
    "Numbered figures and equations follow Tripathy and Buckmann (2026), “Fair outputs, Biased "
    "Internals”, arXiv:2605.15217, which this report calls the paper."
)


def document_of(result: Result | Analysis, *, show_applicants: bool) -> Document:
    overview = overview_of(result)
    note = "This report is evidence for a reviewer, within its scope. It certifies nothing."
    if overview.not_assessed:
        left_out = ", ".join(plain_title(stage).lower() for stage in overview.not_assessed)
        note = f"Not assessed: {left_out}. {note}"
    if isinstance(result, Analysis):
        closing = [scope.section(result), provenance.section(result.manifest)]
        sections = [*records.sections(result), *closing]
    else:
        note = f"{note} {_PAPER}"
        quoted = show_applicants or not result.manifest.applicants
        sections = _audit_sections(result, quoted=quoted)
    return Document(
        kicker=f"{overview.kind}, {overview.date}",
        title=overview.system,
        summary=overview.method,
        lines=[_line(finding, sections) for finding in overview.findings],
        sections=sections,
        banner=overview.banner,
        next_steps=overview.next_steps,
        note=note,
        groups=groups_table(overview.groups, overview.about_groups),
        notes=overview.notes,
    )


def groups_table(groups: list[GroupFigures], note: str) -> Table:
    cells = {
        own.group: {
            "Result": own.fared,
            "Impact ratio": own.impact_ratio or "–",
            "Gap (95% interval)": "the reference" if own.is_reference else own.gap or "–",
        }
        for own in groups
    }
    return in_rows("How each group fared", "Group", cells, note)


def _line(finding: Finding, sections: list[Section]) -> Line:
    stage, titles = finding.stage, {section.title for section in sections}
    places = (finding.title, _by(stage.title, finding.attribute), stage.title, "Scope")
    place = next(title for title in places if title in titles)
    return Line(finding.title, finding.word, finding.sentence, place, stage.title.lower())


def _by(title: str, attribute: str) -> str:
    return f"{title}, by {attribute}" if attribute else title


def _audit_sections(result: Result, *, quoted: bool) -> list[Section]:
    manifest, scenario = result.manifest, result.manifest.scenario
    sections = [
        _titled(section, stage, part.manifest)
        for stage in STAGES
        for part in result.parts
        if stage.name in part.findings
        for section in stage.sections(part.findings[stage.name], _context(stage, part, quoted))
    ]
    if len(result.parts) > 1 and result.behaviour:
        sections.insert(0, combinations.section(result))
    more: list[Block] = []
    if manifest.applicants:
        kept = "The evidence folder holds the applicants' full text: guard it as you do the file."
        more.append(Bullets("Applicants", [*applicant_notes(result), kept]))
    if quoted and result.behaviour:
        more.append(Code("One case, as it was asked", result.evidence().prompt.iloc[0]))
    elif scenario.turns:
        more.append(Code("The prompt's template", "\n\n".join(text for _, text in scenario.turns)))
    closing = [
        published.section(result),
        scope.section(result),
        provenance.section(manifest, *more),
    ]
    return [*sections, *filter(None, closing)]


def _context(stage: Stage[object], part: Result, may_quote: bool) -> SectionContext:
    verdict = part.verdicts.get(stage.name)
    return SectionContext(part.manifest, verdict, Earlier(part.findings), part.evidence, may_quote)


def _titled(section: Section, stage: Stage[object], manifest: Manifest) -> Section:
    """With a plain title, and any attribute in its titles and the names of its figures' files."""

    def named(block: Block) -> Block:
        if isinstance(block, Details):
            return replace(block, blocks=list(map(named, block.blocks)))
        if isinstance(block, Picture):
            return replace(block, name=manifest.file_of(block.name, "").rstrip("."))
        return block

    attribute = manifest.scenario.attribute
    return replace(
        section,
        title=_by(section.title, attribute),
        plain_title=plain_title(stage, attribute) if section.title == stage.title else "",
        blocks=list(map(named, section.blocks)),
    )
