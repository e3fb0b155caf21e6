"""Decides whether a run fails a gate, which is what `--fail-on` sets for a release pipeline.

The gate `flag` stops a run in which a fault was found. The gate `inconclusive` also stops one in
which a fault was not ruled out.

Each *stage* of a run asks one question and has its own verdict. Only those stages count whose
`gates` is true.
"""

from collections.abc import Collection, Mapping
from typing import Literal

from undertow.stages import STAGES
from undertow.verdict import Verdict

Gate = Literal["flag", "inconclusive"]


def failed_stages(
    verdicts: Mapping[str, Verdict], gate: Gate, must_be_assessed: Collection[str]
) -> list[str]:
    """Return a sentence for each stage whose verdict fails the gate.

    Args:
        verdicts: Each stage's verdict, by the stage's name.
        gate: The mildest verdict that fails.
        must_be_assessed: The stages that fail the gate `inconclusive` if they were not assessed.

    Example:
        >>> verdicts = {"behaviour": Verdict("inconclusive", "Too few applicants.")}
        >>> failed_stages(verdicts, "flag", ["behaviour"])
        []
        >>> failed_stages(verdicts, "inconclusive", ["behaviour"])
        ['The verdict of behaviour is inconclusive.']
    """
    failures = []
    for stage in STAGES:
        verdict = verdicts.get(stage.name)
        if verdict is None or not stage.gates:
            continue
        is_missed = verdict.verdict == "not_assessed" and stage.name in must_be_assessed
        if verdict.verdict in ("flag", gate):
            failures.append(f"The verdict of {stage.name} is {verdict.verdict}.")
        elif is_missed and gate == "inconclusive":
            failures.append(f"The stage {stage.name} was not assessed. {verdict.reason}")
    return failures
