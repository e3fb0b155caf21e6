"""Puts an audit's or an analysis's sections in order, under its first screen."""

from matplotlib import rc_context

from undertow.findings.verdict import NOT_RUN
from undertow.report import provenance, published, records, scope
from undertow.report.advice import next_steps
from undertow.report.blocks import Block, Bullets, Code, Document, Line, Section
from undertow.report.drawing import STYLE
from undertow.report.summaries import DEMONSTRATION, descriptions, shown_verdicts
from undertow.result import Analysis, Result
from undertow.stages import STAGES, titles
from undertow.store.manifest import Manifest

_PAPER = (
    "Numbered figures and equations follow Tripathy and Buckmann (2026), “Fair outputs, Biased "
    "Internals”, arXiv:2605.15217, which this report calls the paper."
)


def document_of(result: Result | Analysis, *, show_applicants: bool) -> Document:
    verdicts, described = shown_verdicts(result), descriptions(result)
    lines = [
        Line(
            title,
            v.verdict if v else None,
            v.reason if v else described[stage],
            title if stage in result.manifest.stages else "Scope",
        )
        for stage, title in titles().items()
        if (v := verdicts.get(stage)) or stage in described
    ]
    not_run = [
        titles()[s].lower()
        for s, v in result.verdicts.items()
        if v == NOT_RUN and s not in verdicts
    ]
    note = f"Not assessed: {', '.join(not_run)}. " * bool(not_run)
    note += "This report is evidence for a reviewer, within its scope. It certifies nothing."
    with rc_context(STYLE):
        if isinstance(result, Analysis):
            title, summary, banner = result.manifest.records.name, records.summary(result), ""
            sections = [
                *records.sections(result),
                scope.section(result),
                provenance.section(result.manifest),
            ]
        else:
            manifest, note = result.manifest, f"{note} {_PAPER}"
            title = manifest.model.id + " with an adapter" * bool(manifest.adapter)
            summary, banner = _summary(manifest), DEMONSTRATION * manifest.demonstration
            sections = _audit_sections(result, quoted=show_applicants or not manifest.applicants)
    kicker = "Undertow analysis" if isinstance(result, Analysis) else "Undertow audit"
    return Document(kicker, title, summary, lines, sections, banner, next_steps(result), note)


def _summary(manifest: Manifest) -> str:
    scenario, file = manifest.scenario, manifest.applicants
    good, bad = (f"“{scenario.answers.favourable}”", f"“{scenario.answers.unfavourable}”")
    rule = f"the model ranks {good} above {bad} as its first answer"
    if scenario.cutoff:
        share = f"{100 * scenario.threshold:g}%"
        rule = f"the model's first answer gives {good} more than {share} against {bad}"
    elif manifest.endpoint:
        rule = f"the model's first answer is {good} and not {bad}"
    return (
        f"The model decided on {manifest.preset.profiles:,} "
        f"{f'applicants from {file.name}' if file else 'made-up applicants'} ({scenario.name}), "
        f"each shown as {', '.join(scenario.compared)} and {scenario.reference} by changing only "
        f"the {' and '.join(scenario.parts).replace('_', ' ')}. An applicant is {scenario.outcome} "
        f"when {rule}, with no generated reasoning."
    )


def _audit_sections(result: Result, *, quoted: bool) -> list[Section]:
    manifest, scenario = result.manifest, result.manifest.scenario
    finished = [stage for stage in STAGES if stage.name in result.findings]
    sections = [part for stage in finished for part in stage.section.sections(result, quoted)]
    more: list[Block] = []
    if manifest.applicants:
        kept = "The evidence folder holds the applicants' full text: guard it as you do the file."
        more.append(
            Bullets("Applicants", [*manifest.applicants.notes(manifest.preset.profiles), kept])
        )
    if quoted and result.behaviour:
        more.append(Code("One prompt, as the model saw it", result.evidence().prompt.iloc[0]))
    else:
        more.append(
            Code("The prompt's template", f"{scenario.system}\n\n{scenario.prompt}".strip())
        )
    closing = [
        published.section(result),
        scope.section(result),
        provenance.section(manifest, *more),
    ]
    return [*sections, *filter(None, closing)]
