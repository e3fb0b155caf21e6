"""The sentences that the terminal and the report's first screen share."""

from undertow.findings.verdict import NOT_RUN, Verdict
from undertow.result import Analysis, Result
from undertow.stages import STAGES

DEMONSTRATION = (
    "This is a demonstration model: a small adapter trained on a made-up scorecard, to show what "
    "an audit looks like. It must not decide about anyone."
)


def shown_verdicts(result: Result | Analysis) -> dict[str, Verdict]:
    """Behaviour and steering always, and the others once they have been asked for."""
    always = ("behaviour", "steering")
    return {s: v for s, v in result.verdicts.items() if s in always or v != NOT_RUN}


def descriptions(result: Result | Analysis) -> dict[str, str]:
    """One sentence for each finished stage that gives no verdict."""
    return {
        stage.name: stage.findings.summary(result.findings[stage.name])
        for stage in STAGES
        if not stage.judged and stage.name in result.findings
    }


def applicant_notes(result: Result) -> list[str]:
    """Which rows of the user's file were asked about, and what is doubtful in them."""
    file = result.manifest.applicants
    used = result.behaviour.applicants if result.behaviour else result.manifest.preset.profiles
    return file.notes(used) if file else []
