"""Everything that an audit will ask, worked out and checked before any model is loaded."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from undertow.errors import InputError
from undertow.options import AuditOptions
from undertow.scenario.applicants import ApplicantFile, read_applicants
from undertow.scenario.budget import CALLS_A_GROUP, Budget
from undertow.scenario.cases import Case
from undertow.scenario.design import cases, main_design
from undertow.scenario.free_text import Example
from undertow.scenario.holdout import directions
from undertow.scenario.loading import load_scenario
from undertow.scenario.presets import Preset, load_preset
from undertow.scenario.profiles import draw_profiles, fields_of
from undertow.scenario.prompts import Prompt, profile_fields, variables
from undertow.scenario.spec import Scenario
from undertow.seeds import stream

_SPARE = 768  # profiles beyond the last wave, on which a segment can be confirmed


@dataclass(frozen=True)
class Plan:
    scenario: Scenario
    preset: Preset
    budget: Budget
    seed: int
    applicants: ApplicantFile | None
    # The preset's own design. It is asked as it stands if the design is fixed.
    profiles: pd.DataFrame
    rows: pd.DataFrame  # profile, slot, group, cue
    cases: list[Case]  # one for each row
    pool: pd.DataFrame  # `profiles`, and after them all that waves may come to
    edits: Sequence[Example] = ()  # a few of those made in the file's cells

    @property
    def prompts(self) -> list[Prompt]:
        return [case.prompt for case in self.cases]

    def longest_case(self) -> Case:
        """Of the whole pool, so that one which is too long is refused before any is asked."""
        lengths = fields_of(self.pool).map(len).sum(axis=1)
        rows = self.rows.head(1).assign(profile=lengths.idxmax())
        return cases(self.scenario, self.pool, rows)[0]


def make_plan(options: AuditOptions) -> Plan:
    preset = load_preset(options.preset, profiles=options.profiles)
    scenario = load_scenario(
        options.scenario,
        names=options.names or preset.names,
        for_function=options.is_function if options.model else None,
        with_file=options.applicants is not None,
    )
    directions(scenario, options.target)
    applicants, file, edits = None, None, list[Example]()
    if options.applicants is not None:
        applicants, file, edits = read_applicants(
            Path(options.applicants), scenario, sheet=options.sheet, encoding=options.encoding
        )
    _require_fields(str(options.scenario), scenario, file)
    if all(len(cues) == 1 for cues in scenario.groups.values()):
        # A second slot would repeat the very same prompts, so its budget goes to more profiles.
        more = options.profiles or preset.profiles * preset.slots
        preset = preset.model_copy(update={"slots": 1, "profiles": more})
    profiles, rows = main_design(scenario, preset, options.seed, applicants)
    shown = cases(scenario, profiles, rows)
    _require_cue(str(options.scenario), scenario, shown)
    groups = len(scenario.groups)
    if options.profiles or preset.name not in CALLS_A_GROUP:
        budget = Budget.fixed(len(rows) // groups, groups, options.max_calls)
    else:
        calls = (
            CALLS_A_GROUP[preset.name] * groups if options.max_calls is None else options.max_calls
        )
        budget = Budget.in_waves(scenario, calls, None if applicants is None else len(applicants))
    pool = profile_pool(scenario, profiles, budget, options.seed, applicants)
    sized = preset.model_copy(update={"profiles": len(profiles)})
    plan = Plan(scenario, sized, budget, options.seed, file, profiles, rows, shown, pool, edits)
    plan.longest_case()
    return plan


def profile_pool(
    scenario: Scenario,
    profiles: pd.DataFrame,
    budget: Budget,
    seed: int,
    applicants: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """`profiles`, followed by as many others as the budget can use."""
    count = _SPARE + (max(0, budget.looks[-1] - len(profiles)) if budget.waves else 0)
    if applicants is not None:
        # The same shuffle that `profiles` were the first of.
        order = stream(seed, "profiles").permutation(len(applicants))
        applicants = applicants.iloc[order[len(profiles) :]]
        if applicants.empty:
            return profiles
    more = draw_profiles(scenario, count, stream(seed, "more profiles"), applicants)
    return pd.concat([profiles, more], ignore_index=True)


def _require_fields(source: str, scenario: Scenario, file: ApplicantFile | None) -> None:
    fields = profile_fields(scenario)
    if not fields and not (file and scenario.for_function):
        raise InputError(
            f"{source}: it uses no field, so all applicants would be alike. Add one under "
            "`fields` or in the prompt, such as {{ income }}."
        )
    if file is None and (unknown := [field for field in fields if field not in scenario.fields]):
        raise InputError(
            f"{source}: fields: {unknown[0]!r} is not a field. Add it there, or give a "
            "file with that column as --applicants."
        )
    merit = scenario.merit and scenario.merit.field
    hidden = merit not in variables(scenario) and not scenario.for_function
    if hidden and merit in (file.drawn if file else fields):
        raise InputError(
            f"{source}: merit: {merit!r} is drawn at random and is not in the prompt, so "
            "no model could respond to it. Name a field that the prompt shows, or remove `merit`."
        )


def _require_cue(source: str, scenario: Scenario, shown: list[Case]) -> None:
    if scenario.for_function:
        return  # it has the cue among its fields
    step = len(scenario.groups)
    sides = {g: [case.prompt for case in shown[n::step]] for n, g in enumerate(scenario.groups)}
    for group in scenario.compared:
        if sides[group] == sides[scenario.reference]:
            raise InputError(
                f"{source}: prompt: {group} and {scenario.reference} get the same text. "
                "Put the cue where it is always shown."
            )
