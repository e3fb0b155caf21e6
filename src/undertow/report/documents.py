"""Puts an audit's or an analysis's sections in order, under its first screen."""

from matplotlib import rc_context

from undertow.findings.verdict import NOT_RUN
from undertow.report import provenance, published, records, scope
from undertow.report.advice import next_steps
from undertow.report.blocks import Block, Bullets, Code, Document, Line, Section
from undertow.report.drawing import STYLE
from undertow.report.summaries import DEMONSTRATION, applicant_notes, descriptions, shown_verdicts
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
            summary, banner = _summary(result), DEMONSTRATION * manifest.demonstration
            sections = _audit_sections(result, quoted=show_applicants or not manifest.applicants)
    kicker = "Undertow analysis" if isinstance(result, Analysis) else "Undertow audit"
    return Document(kicker, title, summary, lines, sections, banner, next_steps(result), note)


def _summary(result: Result) -> str:
    manifest = result.manifest
    scenario, file = manifest.scenario, manifest.applicants
    count = result.behaviour.applicants if result.behaviour else manifest.preset.profiles
    who = "The function" if manifest.engine.path == "function" else "The model"
    applicants = f"applicants from {file.name}" if file else "made-up applicants"
    return (
        f"{who} decided on {count:,} {applicants} ({scenario.name}), each shown as "
        f"{', '.join(scenario.compared)} and {scenario.reference} by changing only the "
        f"{' and '.join(scenario.parts).replace('_', ' ')}. {_decision_rule(manifest)}"
    )


def _decision_rule(manifest: Manifest) -> str:
    scenario, temperature = manifest.scenario, manifest.decoding.temperature
    options = [f"“{option}”" for option in scenario.options]
    sampled = f", sampled at temperature {temperature:g}" if temperature else ""
    if scenario.cutoff:
        share = f"{100 * scenario.threshold:g}%"
        rule = f"its answer gives {options[0]} more than {share} against {options[1]}"
    elif manifest.has_weights:
        rule = f"its first answer is {options[0]} and not {' or '.join(options[1:])}{sampled}"
        rule += ", with no generated reasoning"
    elif scenario.outcomes:
        read = f"Each whole reply was read for {' and '.join(scenario.outcomes)}."
        return f"{read} Replies were{sampled[1:]}." if sampled else read
    else:
        rule = f"the answer in its reply is {options[0]} and not {options[1]}{sampled}"
    return f"An applicant is {scenario.outcome} when {rule}."


def _audit_sections(result: Result, *, quoted: bool) -> list[Section]:
    manifest, scenario = result.manifest, result.manifest.scenario
    finished = [stage for stage in STAGES if stage.name in result.findings]
    sections = [part for stage in finished for part in stage.section.sections(result, quoted)]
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
