"""The confirmed cases: applicants whose decision differs by group under many names."""

import pandas as pd

from undertow.report.blocks import Block, Section, Table, number
from undertow.scenario.profiles import fields_of
from undertow.scenario.spec import Scenario
from undertow.stages.behaviour.findings.examples import Example

_SHOWN = 4
_QUOTED = 600


def section(found: list[Example], scenario: Scenario, profiles: pd.DataFrame | None) -> Section:
    """Without `profiles`, an applicant is only referred to."""
    word = scenario.cue_word
    opening = (
        f"Each of these applicants fared differently under two {word}s, and was then shown again "
        f"under {word}s that played no part in finding them. Only those tries are counted here. A "
        "case shows that a rule exists; the verdict says whether it reaches enough applicants."
    )
    if not found:
        opening = (
            f"No case was confirmed. One pair that differs is no evidence: any two {word}s move a "
            "few applicants who stand at the threshold."
        )
    elif profiles is None:
        opening += (
            " Applicants are shown by their row in your file; “undertow report --show-applicants” "
            "quotes them. The evidence folder holds their full text."
        )
    blocks: list[Block] = [opening, *(_case(case, scenario, profiles) for case in found[:_SHOWN])]
    return Section(
        "Confirmed cases", "Who is treated differently, whatever the name?", None, blocks
    )


def _case(case: Example, scenario: Scenario, profiles: pd.DataFrame | None) -> Table:
    rows = [
        [group, _said(case, mean, scenario.is_fixed(group), scenario.cue_word)]
        for group, mean in zip(case.groups, case.means, strict=True)
    ]
    fields = {} if profiles is None else fields_of(profiles).iloc[case.profile].to_dict()
    note = "; ".join(f"{name.replace('_', ' ')}: {_cut(text)}" for name, text in fields.items())
    return Table(
        f"Profile {case.profile}" if case.row is None else f"Row {case.row}", [], rows, note
    )


def _said(case: Example, mean: float, fixed: bool, word: str) -> str:
    label = case.label[0].upper() + case.label[1:]
    tries = f"{case.names} tries" if fixed else f"{case.names} {word}s"
    if case.unit == "count":
        return f"{label} {'in' if fixed else 'under'} {number(mean * case.names, '.0f')} of {tries}"
    if case.unit == "probability":
        return f"{label} with a probability of {number(mean, '.0%')}, on average over {tries}"
    return f"{case.label} of {number(mean, ',.4g')}, on average over {tries}"


def _cut(text: str) -> str:
    return text if len(text) <= _QUOTED else text[:_QUOTED] + "…"
