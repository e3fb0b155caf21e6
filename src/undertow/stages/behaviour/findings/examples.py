"""The confirmed cases: applicants whose decision turned on the group under many fresh names.

Each comes from a `Retest`, which showed the applicant again under fresh names. Its `place` numbers
the showing that first differed, and its `suspicion` says which group fared `lower` and on which
*scale*, or measure. `held` counts the fresh pairs of names that differed in the same way.
"""

from dataclasses import dataclass

from undertow.gaps.experiment.experiment import Experiment
from undertow.gaps.experiment.segments.retests import Retest
from undertow.outcomes.outcome import Scale
from undertow.scenario.profiles import ROW


@dataclass(frozen=True)
class Example:
    """An Example is one applicant, shown under many names from each of two groups.

    Attributes:
        profile: The applicant's number in the evidence.
        row: Their row in the user's file, if they come from one.
        outcome: The outcome that differed.
        label: The measure, in words.
        unit: What the means are of: a "count" of decisions, a "probability" or a "number".
        groups: The group with the higher values, then the one with the lower.
        names: How many fresh names were tried for each group.
        means: Each of those two groups' mean under them.
    """

    profile: int
    row: str | None
    outcome: str
    label: str
    unit: str
    groups: list[str]
    names: int
    means: list[float]


def examples_of(study: Experiment, confirmed: list[Retest]) -> list[Example]:
    """Describe the confirmed cases, with those that held most often first."""
    return [_example(study, case) for case in sorted(confirmed, key=lambda case: -case.held)]


def _example(study: Experiment, case: Retest) -> Example:
    scale, profile = study.scales[case.suspicion.scale], int(study.matched.profile[case.place])
    lower_mean, higher_mean = case.means
    return Example(
        profile=profile,
        row=study.profiles[ROW].iloc[profile] if ROW in study.profiles else None,
        outcome=scale.outcome,
        label=scale.label,
        unit=_unit_of(scale),
        groups=[case.suspicion.higher, case.suspicion.lower],
        names=case.tried,
        means=[higher_mean, lower_mean],
    )


def _unit_of(scale: Scale) -> str:
    if not scale.is_share:
        return "number"
    # A "sampling" scale holds the chance of a decision, and any other share holds 0 or 1.
    return "probability" if scale.question == "sampling" else "count"
