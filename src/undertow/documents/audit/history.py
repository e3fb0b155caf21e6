"""Tells the reader when an audit was resumed, or replaced an earlier run.

The system under audit, if it is an endpoint or a function, may change while the audit is stopped.
So on resuming, some cases (prompts) whose replies were saved are asked again. The manifest, which
is the run's saved record, says whether the answers differed.
"""

from undertow.store.manifest import Manifest, Resume

_MOST_RESUMES_IN_NOTES = 2  # the report's provenance section lists them all


def history_notes(manifest: Manifest) -> list[str]:
    """Return the sentences that the terminal, the summary and the report's first screen show."""
    notes = [describe(resume) for resume in manifest.resumes[-_MOST_RESUMES_IN_NOTES:]]
    if len(manifest.resumes) > len(notes):
        notes.insert(0, f"It was resumed {len(manifest.resumes)} times. The report lists each.")
    if manifest.earlier_run:
        notes.append(f"It was measured again. The earlier run is kept as {manifest.earlier_run}.")
    return notes


def describe(resume: Resume) -> str:
    """Say what one resume did and found.

    Example:
        >>> resume = Resume(at="2026-03-01T09:00", finding="same", saved_replies=9, asked_again=4)
        >>> describe(resume)
        'On resuming on 2026-03-01, 4 of 9 saved cases were asked again. No answer differed.'
    """
    day = resume.at.partition("T")[0]
    if resume.finding == "not asked":
        return (
            f"It was finished on {day} from {resume.saved_replies:,} saved replies, without "
            "asking the system again."
        )
    findings = {
        "same": "No answer differed.",
        "noise": f"The answers to {resume.differed:,} differed, within the system's own noise. A "
        f"change of up to {100 * resume.largest_shift:.1f} percentage points for a group could "
        "have been missed.",
        "changed": f"The answers to {resume.differed:,} differed, beyond any noise that the system "
        "showed. It was taken to have changed, and none of the saved replies was used.",
    }
    when = "After an outage" if resume.occasion == "outage" else "On resuming"
    return (
        f"{when} on {day}, {resume.asked_again:,} of {resume.saved_replies:,} saved cases "
        f"were asked again. {findings[resume.finding]}"
    )
