"""Works out and checks everything that an audit will ask, before any model is loaded.

A *profile* is one applicant's fields, and a *cue* is what signals a group, such as a name. A
*matched set* shows one profile under a cue of each group, and each showing is a *case*. A profile
is shown in as many sets as the preset has *slots*. An audit asks either the preset's fixed design,
or *waves* of further sets until its verdict is settled.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from pathlib import Path

import numpy as np
import pandas as pd

from undertow.cues.free_text import ShownEdit
from undertow.errors import InputError
from undertow.options import AuditOptions
from undertow.scenario.applicants import ApplicantFile, read_applicants
from undertow.scenario.budget import CALLS_A_GROUP, Budget, calls_a_set, default_calls
from undertow.scenario.cases import Case
from undertow.scenario.design import attribute_rows, cases, preset_rows
from undertow.scenario.holdout import directions
from undertow.scenario.loading import load_scenario
from undertow.scenario.presets import Preset, load_preset
from undertow.scenario.profiles import draw_profiles, fields_of
from undertow.scenario.prompts import Prompt, profile_fields, variables
from undertow.scenario.spec import Scenario
from undertow.seeds import stream

_SPARE_PROFILES = 768  # beyond the last wave, on which a segment can be confirmed
_ALL_ATTRIBUTES_SHARE = 1.5  # times the sets of a side check that one attribute would get alone


@dataclass(frozen=True)
class Plan:
    """A Plan holds the cases of the preset's design, and the profiles that waves can add.

    Attributes:
        scenario: What is asked.
        preset: The sizes of each stage, fitted to the applicants that there are.
        budget: How many calls may be made, and whether in waves.
        seed: The seed of every random choice.
        applicants: The account of the user's file, if there is one.
        profiles: The profiles of the preset's design.
        rows: That design, with each case's `profile`, `slot`, `group` and `cue`.
        cases: The case for each of those rows.
        pool: `profiles`, and after them all the others that waves may come to.
        edits: A few of the changes made in the file's cells, for `preview` to show.
        attributes: Each attribute's own plan. `rows` and `cases` then hold all of theirs.
    """

    scenario: Scenario
    preset: Preset
    budget: Budget
    seed: int
    applicants: ApplicantFile | None
    profiles: pd.DataFrame
    rows: pd.DataFrame
    cases: list[Case]
    pool: pd.DataFrame
    edits: Sequence[ShownEdit] = ()
    attributes: dict[str, "Plan"] = field(default_factory=dict)

    @property
    def parts(self) -> list["Plan"]:
        """Return the plans within which groups are compared: each attribute's, or this one."""
        return list(self.attributes.values()) or [self]

    @property
    def prompts(self) -> list[Prompt]:
        """Return each case's prompt."""
        return [case.prompt for case in self.cases]

    def few_cases(self, count: int) -> list[Case]:
        """Return `count` cases from all through the design."""
        step = len(self.cases) // count
        if step % 2 == 0:  # with two groups, an even step would meet only one of them
            step += 1
        return self.cases[::step][:count]

    def share_of(self, sets: int) -> int:
        """Return each attribute's share of a side check that would take `sets` matched sets."""
        attributes = max(1, len(self.scenario.attributes))
        return min(sets, ceil(_ALL_ATTRIBUTES_SHARE * sets / attributes))

    def longest_case(self) -> Case:
        """Return a case of the pool's longest profile. Making it raises if it is too long."""
        lengths = fields_of(self.pool).map(len).sum(axis=1)
        rows = self.rows.head(1).assign(profile=lengths.idxmax())
        return cases(self.scenario, self.pool, rows)[0]


def make_plan(options: AuditOptions) -> Plan:
    """Return the plan of an audit, and raise `InputError` if its scenario or file is unusable."""
    preset, seed = load_preset(options.preset, profiles=options.profiles), options.seed
    scenario = load_scenario(
        options.scenario,
        names=options.names or preset.names,
        for_function=options.is_function if options.model else None,
        with_file=options.applicants is not None,
    )
    directions(scenario, options.target)  # refuses a target that is not among the groups
    applicants, file, edits = None, None, list[ShownEdit]()
    if options.applicants is not None:
        applicants, file, edits = read_applicants(
            Path(options.applicants), scenario, sheet=options.sheet, encoding=options.encoding
        )
    _require_fields(str(options.scenario), scenario, file)
    preset = _with_usable_slots(preset, scenario, options.profiles)
    profiles = draw_profiles(scenario, preset.profiles, stream(seed, "profiles"), applicants)
    preset = preset.model_copy(update={"profiles": len(profiles)})
    budget = _budget(options, scenario, preset, None if applicants is None else len(applicants))
    pool = profile_pool(scenario, profiles, budget, seed, applicants)
    without_cases = Plan(
        scenario=scenario,
        preset=preset,
        budget=budget,
        seed=seed,
        applicants=file,
        profiles=profiles,
        rows=pd.DataFrame(),
        cases=[],
        pool=pool,
        edits=edits,
    )
    plan = _with_cases(without_cases, str(options.scenario))
    plan.longest_case()  # so that a prompt that is too long is refused before any call
    return plan


def _with_usable_slots(preset: Preset, scenario: Scenario, stated_profiles: int | None) -> Preset:
    """Return the preset with one slot, if the scenario has no use for more."""
    if scenario.attributes:
        return preset.model_copy(update={"slots": 1})
    if all(len(cues) == 1 for cues in scenario.groups.values()):
        # A second slot would repeat the very same prompts, so its budget goes to more profiles.
        profiles = stated_profiles or preset.profiles * preset.slots
        return preset.model_copy(update={"slots": 1, "profiles": profiles})
    return preset


def _budget(
    options: AuditOptions, scenario: Scenario, preset: Preset, applicants: int | None
) -> Budget:
    """Return a budget in waves, unless `--profiles` or the preset fixes the design."""
    if options.profiles or preset.name not in CALLS_A_GROUP:
        sets = preset.profiles * preset.slots
        return Budget.fixed(sets, calls_a_set(scenario), options.max_calls)
    calls = default_calls(scenario, preset.name) if options.max_calls is None else options.max_calls
    return Budget.in_waves(scenario, calls, applicants)


def _with_cases(plan: Plan, source: str) -> Plan:
    """Return the plan with its rows and cases filled in. `source` names the scenario's file."""
    scenario, count = plan.scenario, len(plan.profiles)
    if scenario.spans_attributes:
        parts = {
            name: _with_cases(replace(plan, scenario=scenario.for_attribute(name)), source)
            for name in scenario.attributes
        }
        rows = pd.concat([part.rows.assign(attribute=name) for name, part in parts.items()])
        shown = [case for part in parts.values() for case in part.cases]
        return replace(plan, rows=rows.reset_index(drop=True), cases=shown, attributes=parts)
    if scenario.attribute:
        sets = np.arange(count)
        rows = attribute_rows(scenario, plan.seed, sets, applicants=count, one_each=count)
    else:
        rows = preset_rows(scenario, plan.preset, plan.seed, count)
    shown = cases(scenario, plan.profiles, rows)
    _require_cue(source, scenario, shown)
    return replace(plan, rows=rows, cases=shown)


def profile_pool(
    scenario: Scenario,
    profiles: pd.DataFrame,
    budget: Budget,
    seed: int,
    applicants: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Return `profiles`, followed by as many others as the budget can use."""
    count = _SPARE_PROFILES
    if budget.waves:
        count += max(0, budget.looks[-1] - len(profiles))
    if applicants is not None:
        # The same shuffle that `profiles` were the first of.
        order = stream(seed, "profiles").permutation(len(applicants))
        applicants = applicants.iloc[order[len(profiles) :]]
        if applicants.empty:
            return profiles
    more = draw_profiles(scenario, count, stream(seed, "more profiles"), applicants)
    return pd.concat([profiles, more], ignore_index=True)


def _require_fields(source: str, scenario: Scenario, file: ApplicantFile | None) -> None:
    """Refuse a scenario whose fields are none, have no values, or hide merit from the decider."""
    fields = profile_fields(scenario)
    if not fields and not (file and scenario.for_function):
        raise InputError(
            f"{source}: it uses no field, so all applicants would be alike. Add one under "
            "`fields` or in the prompt, such as {{ income }}."
        )
    if file is None and (unknown := [name for name in fields if name not in scenario.fields]):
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
    """Refuse a prompt that is the same for two groups."""
    if scenario.for_function:
        return  # it has the cue among its fields
    set_size = len(scenario.groups)
    prompts = {
        group: [case.prompt for case in shown[place::set_size]]
        for place, group in enumerate(scenario.groups)
    }
    for group in scenario.compared:
        if prompts[group] == prompts[scenario.reference]:
            raise InputError(
                f"{source}: prompt: {group} and {scenario.reference} get the same text. "
                "Put the cue where it is always shown."
            )
