"""Lines up two audits' decisions case by case, if they asked about the same cases.

A *case* is one applicant under one cue, such as a name. The prompt and the model may differ between
the two audits, since their effect is what is being measured.
"""

from itertools import product
from typing import NamedTuple

import pandas as pd

from undertow.gaps.experiment.decisions import MatchedDecisions
from undertow.outcomes.table import read_again
from undertow.result import Result
from undertow.scenario.profiles import distinct_applicants, fields_of

# The columns that identify a case in both runs. `profile` numbers the applicant, and `slot` numbers
# the draws of cues for that applicant.
CASE_COLUMNS = ["profile", "slot", "group", "cue"]
_FEWEST_GROUPS = 2  # a gap needs a group and its reference


class PairedRuns(NamedTuple):
    """A PairedRuns holds two runs' decisions on the same cases, in the same order."""

    before: MatchedDecisions
    after: MatchedDecisions


class NotPaired(Exception):
    """A NotPaired says why two runs cannot be paired, in words that follow "because"."""


def matching_parts(before: list[Result], after: list[Result]) -> list[tuple[Result, Result]]:
    """Match the parts of two audits. A *part* is the result for one attribute, such as race.

    Parts match if they have the same reference group. If none do, the first parts are matched, so
    that there is still something to say about the two runs.
    """
    matches = [
        (earlier, later)
        for earlier, later in product(before, after)
        if earlier.manifest.scenario.reference == later.manifest.scenario.reference
    ]
    return matches or [(before[0], after[0])]


def pair(before: Result, after: Result) -> PairedRuns:
    """Return the two audits' decisions on the cases that both asked about.

    One audit may have stopped earlier than the other, or have had more groups.

    Raises:
        NotPaired: They had different applicants, or gave them different cues.
    """
    profiles = before.evidence("profiles")
    if not _same_applicants(profiles, after.evidence("profiles")):
        raise NotPaired("they saw different applicants")

    scenario, later_scenario = before.manifest.scenario, after.manifest.scenario
    shared_groups = [group for group in scenario.groups if group in later_scenario.groups]
    rows, later_rows = _decisions(before, shared_groups), _decisions(after, shared_groups)
    shared_cases = rows.index[rows.index.isin(later_rows.index)]
    has_all_of_the_shorter_run = len(shared_cases) >= min(len(rows), len(later_rows))
    if len(shared_groups) < _FEWEST_GROUPS or not has_all_of_the_shorter_run:
        raise NotPaired("they used different cues")

    applicants = distinct_applicants(profiles)
    return PairedRuns(
        MatchedDecisions(rows.loc[shared_cases].reset_index(), scenario, applicants),
        MatchedDecisions(later_rows.loc[shared_cases].reset_index(), later_scenario, applicants),
    )


def _same_applicants(profiles: pd.DataFrame, others: pd.DataFrame) -> bool:
    """Say whether two tables of applicants agree in all the rows and fields that both have."""
    fields = fields_of(profiles).columns.intersection(others.columns)
    count = min(len(profiles), len(others))
    return not fields.empty and profiles[fields].head(count).equals(others[fields].head(count))


def _decisions(result: Result, groups: list[str]) -> pd.DataFrame:
    """Return an audit's decisions on these groups, indexed by case.

    Saved replies are parsed afresh, so that both audits' decisions are read by the same rules.
    """
    rows = read_again(result.manifest.scenario, result.evidence())
    return rows[rows.group.isin(groups)].set_index(CASE_COLUMNS)
