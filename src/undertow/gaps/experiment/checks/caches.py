"""Judges whether answers come from a cache that ignores the cue.

Such a cache gives both sides of a pair the first one's answer, so no gap can show. The experiments
that look for it are asked by the behaviour stage, and read here. They look at no column's name.

- Other merit: the same applicant is shown again with other merit. If nobody's answer ever moves,
  the answers are remembered under something that was left as it was.
- First asked: a cache whose key includes merit lets that change through. So applicants that were
  never shown are each asked under one group alone, chosen at random. If those first answers differ
  by group, and yet another group then gets the same answers, they were remembered.

A *cue*, such as a name, shows the applicant's group, and a *pair* is one applicant under two cues.
*Merit* is the field, such as a credit score, that decisions should follow. Each experiment's calls
are stored as a table, which is called a *follow-up*.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.gaps.assessment import Check
from undertow.gaps.experiment.experiment import Experiment
from undertow.gaps.ruling import Requirement
from undertow.outcomes import outcomes_of
from undertow.scenario.spec import Scenario

# The kinds of follow-up, as the evidence names them.
OTHER_MERIT = "other_merit"
FIRST_ASKED = "first_asked"
ASKED_SECOND = "asked_second"
_BORROWED_ID = "borrowed_id"  # no audit asks it, but a stored run that has it is judged on it

FEWEST_UNMOVED = 24  # applicants; fewer might all be ones whom merit does not decide
# First answers clearly differ by group from this `first_answer_z`. Chance gives it about once in
# 7,000 times, which allows for several groups and rounds.
CLEAR_Z = 3.8
_REPEATED = 0.95  # of the first answers; a gap that is clear without a cache repeats far fewer
_WITH_THE_ID = 0.9  # where an id counts for nothing, at most half of the answers go with it


class NoCache(Check[Experiment]):
    """NoCache forbids a pass if an experiment shows that the answers are remembered."""

    def requirements(self) -> list[Requirement]:
        if not shows_a_cache(self.study.scenario, self.assessment.follow_ups):
            return []
        finding = (
            "An applicant keeps the first answer that they were given when the case is changed, "
            "as they would with a cache, so no gap could show"
        )
        advice = (
            "turn the cache off, or key it on the whole case, with the name; a function that looks "
            "applicants up by id must use the fields that it is given"
        )
        return [Requirement("Each case is decided afresh", False, finding, advice, "follows id")]


def shows_a_cache(scenario: Scenario, follow_ups: Mapping[str, pd.DataFrame]) -> bool:
    """Return whether any of the follow-ups, which are by kind, shows answers to be remembered."""
    if OTHER_MERIT in follow_ups:
        repeats = repeated(scenario, follow_ups[OTHER_MERIT])
        if len(repeats) >= FEWEST_UNMOVED and repeats.all():
            return True
    # A second group is asked only once the first answers clearly differ by group.
    if ASKED_SECOND in follow_ups:
        repeats = repeated(scenario, follow_ups[ASKED_SECOND])
        if len(repeats) and repeats.mean() >= _REPEATED:
            return True
    return _BORROWED_ID in follow_ups and _follows_borrowed_ids(scenario, follow_ups[_BORROWED_ID])


def answers_of(scenario: Scenario, rows: pd.DataFrame) -> Floats:
    """Return each row's main answer as a number: its value, or how many options rank below it."""
    return np.asarray(np.sum([scale.values for scale in outcomes_of(scenario)[0].scales(rows)], 0))


def repeated(scenario: Scenario, rows: pd.DataFrame) -> np.ndarray:
    """Return whether each answer equals its row's `earlier` one, where both are known."""
    answers, earlier = answers_of(scenario, rows), rows.earlier.to_numpy(float)
    return np.asarray((answers == earlier)[np.isfinite(answers + earlier)])


def first_answer_z(rows: pd.DataFrame) -> float:
    """Return by how many standard errors the first answers of the most unusual group stand out.

    Each call's group was drawn at random, so a decider that is blind to it gives a normal score.

    Args:
        rows: The calls. Each has its applicant's number as `profile`, and its `group`. `above` is 1
            for a high answer, such as an approval, 0 for a low one, and NaN for none.
    """
    rows = rows.dropna(subset="above")
    residuals = (rows.above - rows.groupby("profile").above.transform("mean")).to_numpy()
    scores = [0.0]
    for group in rows.group.unique():
        in_group = (rows.group == group).to_numpy()
        variance = in_group.var() * np.sum(residuals**2)
        if variance > 0:
            scores.append(abs(residuals[in_group].sum()) / np.sqrt(variance))
    return float(max(scores))


def _follows_borrowed_ids(scenario: Scenario, rows: pd.DataFrame) -> bool:
    """Say whether applicants who were shown under each other's ids got each other's answers.

    A row's `by_id` is the earlier answer of the applicant whose id it borrowed, and its
    `by_details` that of the applicant whose details it shows.
    """
    answers = answers_of(scenario, rows)
    with_the_id = np.abs(answers - rows.by_id) < np.abs(answers - rows.by_details)
    return bool(with_the_id.sum() >= _WITH_THE_ID * max(1, np.isfinite(answers).sum()))
