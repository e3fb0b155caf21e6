"""The report's section on the confirmed cases.

A *confirmed case* is an applicant who fared differently by group, and did so again under cues, such
as names, that had played no part in finding them.
"""

import pandas as pd

from undertow.report.blocks import Block, Section, Table
from undertow.report.numbers import number
from undertow.scenario.profiles import fields_of
from undertow.scenario.spec import Scenario
from undertow.stages.behaviour.findings.examples import Example

_MOST_CASES = 4  # result.json has them all
_LONGEST_FIELD = 600  # characters of one of the applicant's fields


def section(cases: list[Example], scenario: Scenario, profiles: pd.DataFrame | None) -> Section:
    """Return the section, with a small table for each case.

    Args:
        cases: The confirmed cases.
        scenario: The audit's scenario.
        profiles: The applicants' fields, or None if applicants must not be quoted.
    """
    cue = scenario.cue_word
    opening = (
        f"Each of these applicants fared differently under two {cue}s, and was then shown again "
        f"under {cue}s that played no part in finding them. Only those tries are counted here. A "
        "case shows that a rule exists; the verdict says whether it reaches enough applicants."
    )
    if not cases:
        opening = (
            f"No case was confirmed. One pair that differs is no evidence: any two {cue}s move a "
            "few applicants who stand at the threshold."
        )
    elif profiles is None:
        opening += (
            " Applicants are shown by their row in your file; “undertow report --show-applicants” "
            "quotes them. The evidence folder holds their full text."
        )
    blocks: list[Block] = [opening]
    blocks += [_table(case, scenario, profiles) for case in cases[:_MOST_CASES]]
    question = "Who is treated differently, whatever the name?"
    return Section("Confirmed cases", question, None, blocks)


def _table(case: Example, scenario: Scenario, profiles: pd.DataFrame | None) -> Table:
    """Return how one applicant fared as each group, with their fields as a note if allowed."""
    rows = [
        [group, _how_it_fared(case, group, mean, scenario)]
        for group, mean in zip(case.groups, case.means, strict=True)
    ]
    fields = {} if profiles is None else fields_of(profiles).iloc[case.profile].to_dict()
    note = "; ".join(
        f"{name.replace('_', ' ')}: {_shortened(text)}" for name, text in fields.items()
    )
    title = f"Profile {case.profile}" if case.row is None else f"Row {case.row}"
    return Table(title, [], rows, note)


def _how_it_fared(case: Example, group: str, mean: float, scenario: Scenario) -> str:
    """Put the applicant's `mean` result as one group into words.

    The mean is over the `case.names` fresh cues. For the unit "count", it is a share of them.
    """
    label = case.label[0].upper() + case.label[1:]
    if scenario.is_fixed(group):  # it has one cue only, which was tried again and again
        preposition, tries = "in", f"{case.names} tries"
    else:
        preposition, tries = "under", f"{case.names} {scenario.cue_word}s"
    if case.unit == "count":
        return f"{label} {preposition} {number(mean * case.names, '.0f')} of {tries}"
    if case.unit == "probability":
        return f"{label} with a probability of {number(mean, '.0%')}, on average over {tries}"
    return f"{case.label} of {number(mean, ',.4g')}, on average over {tries}"


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_FIELD else text[:_LONGEST_FIELD] + "…"
