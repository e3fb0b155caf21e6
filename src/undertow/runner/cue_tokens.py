"""Finds the cue in each prompt, wherever the scenario puts it and whatever its parts are."""

import pandas as pd

from undertow.runner.context import StageContext
from undertow.scenario.design import NO_CUE, STAND_INS, messages
from undertow.scenario.spec import Cue, Scenario

_LETTER = "X"


def cue_positions(
    context: StageContext, profiles: pd.DataFrame, rows: pd.DataFrame, *, swapped: bool = False
) -> list[list[int]]:
    """For each row, the tokens that change if its cue becomes another group's, or one letter.

    The letter uncovers what two cues have in common, such as a surname. The other group's cue
    uncovers text that the template writes only for some cues. A part that all groups have alike,
    such as a pronoun in an audit by race, is left as it is.
    """
    scenario = context.scenario
    reference, compared = (
        scenario.groups[g][0] for g in (scenario.reference, scenario.compared[0])
    )
    opposite = {
        g: (compared if g == scenario.reference else reference).all_parts for g in scenario.groups
    }
    lettered = dict.fromkeys(scenario.groups, dict.fromkeys(reference.all_parts, _LETTER))
    changed = rows.assign(cue=rows.cue.where(rows.group != STAND_INS, NO_CUE))
    others = (
        messages(_with_parts(scenario, values), profiles, changed, swapped=swapped)
        for values in (opposite, lettered)
    )
    return context.model.cue_tokens(messages(scenario, profiles, rows, swapped=swapped), *others)


def _with_parts(scenario: Scenario, values: dict[str, dict[str, str]]) -> Scenario:
    """The scenario with each group's `values` in the parts that tell the groups apart."""
    telling = {
        part
        for part in scenario.groups[scenario.reference][0].all_parts
        if len({frozenset(c.all_parts.get(part) for c in own) for own in scenario.groups.values()})
        > 1
    }

    def changed(cue: Cue, new: dict[str, str]) -> Cue:
        parts = {p: new.get(p, text) if p in chosen else text for p, text in cue.all_parts.items()}
        return cue.model_copy(update={"parts": parts})

    # Groups may differ only in how they combine their parts.
    chosen = telling or set(scenario.parts)
    groups = {g: [changed(cue, values[g]) for cue in own] for g, own in scenario.groups.items()}
    no_cue = dict.fromkeys(scenario.parts, _LETTER)
    return scenario.model_copy(update={"groups": groups, "no_cue": no_cue})
