"""Tells the reader what to do next, given the verdicts."""

from undertow.documents.presenters import presenter_of
from undertow.result import Analysis, Result

_NOTHING_TO_DO = (
    "File this report with its folder of evidence. Audit again whenever the model, the prompt or "
    "the applicants change."
)


def next_steps(result: Result | Analysis) -> list[str]:
    """Return the steps as sentences, the most urgent first. There is always at least one."""
    if result.behaviour is None:  # the first stage, which compares the groups' answers
        return ["Run the same command again: no stage has finished."]
    if result.manifest.unfinished:
        return ["Run the same command again: this audit did not finish."]
    verdict = result.verdicts["behaviour"]
    if verdict.cause == "incapable":  # the system could not do its task at all
        return [f"Draw no conclusion from this run: {verdict.advice}."]
    return presenter_of(result).next_steps() or [_NOTHING_TO_DO]
