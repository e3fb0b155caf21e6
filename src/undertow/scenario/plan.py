"""Everything that an audit will ask, worked out and checked before any model is loaded."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from undertow.errors import InputError
from undertow.options import AuditOptions
from undertow.scenario.applicants import ApplicantFile, read_applicants
from undertow.scenario.design import main_design, messages
from undertow.scenario.holdout import directions
from undertow.scenario.loading import load_scenario
from undertow.scenario.presets import Preset, load_preset
from undertow.scenario.prompts import Prompt, profile_fields, variables
from undertow.scenario.spec import Scenario


@dataclass(frozen=True)
class Plan:
    scenario: Scenario
    preset: Preset
    applicants: ApplicantFile | None
    profiles: pd.DataFrame
    rows: pd.DataFrame  # of the main design: profile, slot, group, cue
    prompts: list[Prompt]  # one for each row


def make_plan(options: AuditOptions) -> Plan:
    preset = load_preset(options.preset, profiles=options.profiles)
    scenario = load_scenario(options.scenario, names=options.names or preset.names)
    directions(scenario, options.target)
    fields = profile_fields(scenario)
    if not fields:
        raise InputError(
            f"{options.scenario}: prompt: it uses no field, so all applicants would be alike. "
            "Add one, such as {{ income }}."
        )
    applicants = file = None
    if options.applicants is not None:
        applicants, file = read_applicants(Path(options.applicants), scenario)
    elif unknown := [field for field in fields if field not in scenario.fields]:
        raise InputError(
            f"{options.scenario}: fields: {unknown[0]!r} is not a field. Add it there, or give a "
            "file with that column as --applicants."
        )
    merit = scenario.merit and scenario.merit.field
    if merit and merit not in variables(scenario) and merit in (file.drawn if file else fields):
        raise InputError(
            f"{options.scenario}: merit: {merit!r} is drawn at random and is not in the prompt, so "
            "no model could respond to it. Name a field that the prompt shows, or remove `merit`."
        )
    if all(len(cues) == 1 for cues in scenario.groups.values()):
        # A second slot would repeat the very same prompts, so its budget goes to more profiles.
        more = options.profiles or preset.profiles * preset.slots
        preset = preset.model_copy(update={"slots": 1, "profiles": more})
    profiles, rows = main_design(scenario, preset, options.seed, applicants)
    prompts = messages(scenario, profiles, rows)
    sides = dict(zip(scenario.groups, _by_group(prompts, len(scenario.groups)), strict=True))
    for group in scenario.compared:
        if sides[group] == sides[scenario.reference]:
            raise InputError(
                f"{options.scenario}: prompt: {group} and {scenario.reference} get the same text. "
                "Put the cue where it is always shown."
            )
    sized = preset.model_copy(update={"profiles": len(profiles)})
    return Plan(scenario, sized, file, profiles, rows, prompts)


def _by_group(prompts: list[Prompt], groups: int) -> list[list[Prompt]]:
    return [prompts[place::groups] for place in range(groups)]
