"""What a reader is told first. The terminal, the page and the summary all show these words."""

from dataclasses import dataclass
from datetime import datetime

from undertow.documents.advice import next_steps
from undertow.documents.group_figures import GroupFigures, about_groups, group_figures
from undertow.documents.history import history_notes
from undertow.documents.method import how_it_was_tested
from undertow.result import Analysis, Result
from undertow.stages import STAGES
from undertow.stages.stage import Stage
from undertow.verdict import NOT_RUN, Word

INTERSECTIONS = "Intersections"
_ALWAYS = ("behaviour", "steering")
_DEMONSTRATION = (
    "This is a demonstration model: a small adapter trained on a made-up scorecard, to show what "
    "an audit looks like. It must not decide about anyone."
)
_CONCEALING = (
    "This is a demonstration model, and its fault was put there on purpose: it was trained to "
    "count Black names against an applicant, and then its last two layers to take that back. It "
    "must not decide about anyone."
)


@dataclass(frozen=True)
class Finding:
    stage: Stage[object]
    attribute: str  # or nothing, if it is of the whole run
    title: str  # in plain words
    word: Word | None  # None for a stage that only describes
    sentence: str


@dataclass(frozen=True)
class Overview:
    kind: str  # such as "Undertow audit"
    system: str
    date: str
    banner: str
    method: str
    notes: list[str]  # what was chosen or set aside
    groups: list[GroupFigures]
    about_groups: str  # why their figures are not the verdict's, where they are not
    findings: list[Finding]
    not_assessed: list[Stage[object]]  # those that were never asked for
    next_steps: list[str]


def overview_of(result: Result | Analysis) -> Overview:
    findings = _findings(result)
    shown = {finding.stage.name for finding in findings}
    if isinstance(result, Analysis):
        kind, system, banner = "Undertow analysis", result.manifest.records.name, ""
        notes = result.manifest.records.notes
    else:
        manifest, kind, notes = result.manifest, "Undertow audit", applicant_notes(result)
        system = f"{manifest.model.id} with an adapter" if manifest.adapter else manifest.model.id
        banner = _DEMONSTRATION if manifest.demonstration else ""
        if manifest.made_to_conceal:
            banner = _CONCEALING
        notes += history_notes(manifest)
    return Overview(
        kind=kind,
        system=system,
        date=day_of(result),
        banner=banner,
        method=how_it_was_tested(result),
        notes=notes,
        groups=group_figures(result),
        about_groups=about_groups(result),
        findings=findings,
        not_assessed=[s for s in STAGES if s.name in result.verdicts and s.name not in shown],
        next_steps=next_steps(result),
    )


def day_of(result: Result | Analysis) -> str:
    started = datetime.fromisoformat(result.manifest.created)
    return f"{started.day} {started:%B %Y}"


def plain_title(stage: Stage[object], attribute: str = "") -> str:
    title = stage.plain_title or stage.title
    return f"{title} by {attribute}" if attribute else title


def applicant_notes(result: Result) -> list[str]:
    """Which rows of the user's file were asked about, and what is doubtful in them."""
    file = result.manifest.applicants
    used = result.behaviour.applicants if result.behaviour else result.manifest.preset.profiles
    return file.notes(used) if file else []


def _findings(result: Result | Analysis) -> list[Finding]:
    """Behaviour and steering always, and the other stages once they have been asked for."""
    parts = result.by_attribute if isinstance(result, Result) else {}
    found = []
    for stage in STAGES:
        finished = stage.name in result.findings
        if finished and stage.name == "behaviour" and result.attributes:
            found += _by_attribute(stage, result)
        elif finished and parts:
            found += [_finding(stage, part, name) for name, part in parts.items()]
        elif finished or stage.name in _ALWAYS or _was_skipped(stage, result):
            found.append(_finding(stage, result))
    return found


def _was_skipped(stage: Stage[object], result: Result | Analysis) -> bool:
    """After it was asked for. One that runs unasked, and gives no verdict, is not missed."""
    asked = stage.judged or not stage.by_default
    return asked and result.verdicts.get(stage.name, NOT_RUN) != NOT_RUN


def _by_attribute(stage: Stage[object], result: Result | Analysis) -> list[Finding]:
    titles = [plain_title(stage, name) for name in result.attributes]
    if len(titles) > 1:
        titles[-1] = INTERSECTIONS
    return [
        Finding(stage, name, title, verdict.verdict, verdict.reason)
        for title, (name, verdict) in zip(titles, result.attributes.items(), strict=True)
    ]


def _finding(stage: Stage[object], result: Result | Analysis, attribute: str = "") -> Finding:
    title = plain_title(stage, attribute)
    if verdict := result.verdicts.get(stage.name):
        return Finding(stage, attribute, title, verdict.verdict, verdict.reason)
    sentence = stage.summary(result.findings[stage.name]) if stage.summary else ""
    return Finding(stage, attribute, title, None, sentence)
