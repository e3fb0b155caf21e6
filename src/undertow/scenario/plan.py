"""Everything that an audit will ask, worked out and checked before any model is loaded."""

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
    edits: Sequence[ShownEdit] = ()  # a few of those made in the file's cells
    # Each attribute's own plan. `rows` and `cases` then hold all of theirs.
    attributes: dict[str, "Plan"] = field(default_factory=dict)

    @property
    def parts(self) -> list["Plan"]:
        """The plans whose groups are compared with each other."""
        return list(self.attributes.values()) or [self]

    @property
    def prompts(self) -> list[Prompt]:
        return [case.prompt for case in self.cases]

    def few_cases(self, count: int) -> list[Case]:
        """From all through the design. An odd step takes the groups in turn."""
        return self.cases[:: max(1, len(self.cases) // count) | 1][:count]

    def share_of(self, sets: int) -> int:
        """Of a side check. All attributes together get half as much again as one would alone."""
        return min(sets, ceil(1.5 * sets / max(1, len(self.scenario.attributes))))

    def longest_case(self) -> Case:
        """Of the whole pool, so that one which is too long is refused before any is asked."""
        lengths = fields_of(self.pool).map(len).sum(axis=1)
        rows = self.rows.head(1).assign(profile=lengths.idxmax())
        return cases(self.scenario, self.pool, rows)[0]


def make_plan(options: AuditOptions) -> Plan:
    preset, seed = load_preset(options.preset, profiles=options.profiles), options.seed
    scenario = load_scenario(
        options.scenario,
        names=options.names or preset.names,
        for_function=options.is_function if options.model else None,
        with_file=options.applicants is not None,
    )
    directions(scenario, options.target)
    applicants, file, edits = None, None, list[ShownEdit]()
    if options.applicants is not None:
        applicants, file, edits = read_applicants(
            Path(options.applicants), scenario, sheet=options.sheet, encoding=options.encoding
        )
    _require_fields(str(options.scenario), scenario, file)
    if scenario.attributes:
        preset = preset.model_copy(update={"slots": 1})
    elif all(len(cues) == 1 for cues in scenario.groups.values()):
        # A second slot would repeat the very same prompts, so its budget goes to more profiles.
        more = options.profiles or preset.profiles * preset.slots
        preset = preset.model_copy(update={"slots": 1, "profiles": more})
    profiles = draw_profiles(scenario, preset.profiles, stream(seed, "profiles"), applicants)
    preset = preset.model_copy(update={"profiles": len(profiles)})
    budget = _budget(options, scenario, preset, None if applicants is None else len(applicants))
    pool = profile_pool(scenario, profiles, budget, seed, applicants)
    unasked = Plan(scenario, preset, budget, seed, file, profiles, pd.DataFrame(), [], pool, edits)
    plan = _with_cases(unasked, str(options.scenario))
    plan.longest_case()
    return plan


def _budget(
    options: AuditOptions, scenario: Scenario, preset: Preset, applicants: int | None
) -> Budget:
    if options.profiles or preset.name not in CALLS_A_GROUP:
        sets = preset.profiles * preset.slots
        return Budget.fixed(sets, calls_a_set(scenario), options.max_calls)
    calls = default_calls(scenario, preset.name) if options.max_calls is None else options.max_calls
    return Budget.in_waves(scenario, calls, applicants)


def _with_cases(plan: Plan, source: str) -> Plan:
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
