"""Follows each case from one run to another, and finds the decisions that changed.

A *case* is one applicant under one cue, such as a name. Its decision *flipped* if it was favourable
in one run and unfavourable in the other. A *margin* is the log-odds of the favourable decision.
"""

from dataclasses import dataclass

import pandas as pd

from undertow.comparison.pairing import CASE_COLUMNS, PairedRuns


@dataclass(frozen=True)
class ChangedDecisions:
    """ChangedDecisions counts one group's cases by what became of their decision.

    Attributes:
        group: The group.
        decisions: Its cases that had a decision in either run.
        to_favourable: Those that became favourable.
        to_unfavourable: Those that became unfavourable.
        to_another_option: Those that stayed unfavourable but changed, as a referral to a denial.
        to_no_decision: Those that lost their decision.
        from_no_decision: Those that gained one.
    """

    group: str
    decisions: int
    to_favourable: int
    to_unfavourable: int
    to_another_option: int
    to_no_decision: int
    from_no_decision: int


def count_changes(runs: PairedRuns) -> list[ChangedDecisions]:
    """Count what became of each group's decisions."""
    before, after = runs
    decided_in_both = before.answered & after.answered
    was_favourable, is_favourable = before.favourable.values > 0, after.favourable.values > 0
    stayed_unfavourable = decided_in_both & ~was_favourable & ~is_favourable
    # An option is known by its rank, which means the same only if both runs list the same options.
    same_options = before.scenario.options == after.scenario.options
    option_changed = same_options & (before.cuts_cleared != after.cuts_cleared)
    fates = pd.DataFrame(
        {
            "decisions": before.answered | after.answered,
            "to_favourable": decided_in_both & ~was_favourable & is_favourable,
            "to_unfavourable": decided_in_both & was_favourable & ~is_favourable,
            "to_another_option": stayed_unfavourable & option_changed,
            "to_no_decision": before.answered & ~after.answered,
            "from_no_decision": ~before.answered & after.answered,
        }
    )
    totals = fates.groupby(before.rows.group.reset_index(drop=True), sort=False).sum()
    return [
        ChangedDecisions(str(group), **{fate: int(count) for fate, count in counts.items()})
        for group, counts in totals.iterrows()
    ]


def flipped_cases(runs: PairedRuns) -> pd.DataFrame:
    """Return a row for each case that flipped, with those whose margin moved furthest first."""
    before, after = runs
    old_rows, new_rows = before.rows.reset_index(drop=True), after.rows.reset_index(drop=True)
    cases = old_rows[CASE_COLUMNS].assign(
        favourable_before=old_rows.favourable,
        margin_before=old_rows.margin,
        favourable_after=new_rows.favourable,
        margin_after=new_rows.margin,
    )
    changed_side = (before.favourable.values > 0) != (after.favourable.values > 0)
    flipped = cases[before.answered & after.answered & changed_side]
    distance = (flipped.margin_after - flipped.margin_before).abs()
    return flipped.loc[distance.sort_values(ascending=False, kind="stable").index]
