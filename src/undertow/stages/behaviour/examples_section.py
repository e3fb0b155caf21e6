"""The matched pairs that disagreed most, side by side."""

from math import isfinite

import pandas as pd

from undertow.report.blocks import Block, Section, Table, number
from undertow.scenario.profiles import fields_of
from undertow.scenario.spec import Scenario
from undertow.stages.behaviour.side_checks import Disagreement

_QUOTED = 600


def section(
    found: list[Disagreement], scenario: Scenario, profiles: pd.DataFrame | None
) -> Section:
    """Without `profiles`, an applicant is only referred to."""
    opening = (
        "The two sides of a pair are the same applicant. These are the extremes, picked after the "
        "fact: even an even-handed model has some near its threshold, so they prove nothing alone."
    )
    if profiles is None:
        opening += (
            " Applicants are shown by their row in your file; “undertow report --show-applicants” "
            "quotes them. The evidence folder holds their full text."
        )
    blocks: list[Block] = [opening if found else "No matched pair differed at all."]
    blocks += [_pair(pair, scenario, profiles) for pair in found]
    return Section("Matched pairs", "Where did the model disagree with itself most?", None, blocks)


def _pair(pair: Disagreement, scenario: Scenario, profiles: pd.DataFrame | None) -> Table:
    outcome = scenario.outcome
    rows = [
        [scenario.cue_word.capitalize(), *pair.cues],
        [
            "Decision",
            *((outcome if good else f"not {outcome}").capitalize() for good in pair.favourable),
        ],
    ]
    if all(map(isfinite, pair.margins)):
        rows.append(["Margin, in logits", *(number(margin, "+.2f") for margin in pair.margins)])
    fields = {} if profiles is None else fields_of(profiles).iloc[pair.profile].to_dict()
    note = "; ".join(
        f"{name.replace('_', ' ')}: {text[:_QUOTED]}{'…' * (len(text) > _QUOTED)}"
        for name, text in fields.items()
    )
    title = f"Profile {pair.profile}" if pair.row is None else f"Row {pair.row}"
    return Table(title, ["", *pair.groups], rows, note)
