"""From prompts to decisions, by local weights or by an endpoint."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from undertow.engine.endpoint import Endpoint
from undertow.engine.replies import Reading
from undertow.runner.context import Task, joined
from undertow.runner.jobs import Job, ScoreJob, chunks, packed, unpacked
from undertow.scenario.prompts import Prompt
from undertow.scenario.spec import Answers, Scenario
from undertow.store.run import Arrays

if TYPE_CHECKING:
    from undertow.engine.model import Model


@dataclass(frozen=True, eq=False)
class Ask(Job):
    answers: dict[str, str]
    cutoff: float

    def run(self, engine: Endpoint) -> Arrays:
        found = engine.decide(self.prompts, Answers(**self.answers), self.cutoff)
        return {"readings": packed([[*read, engine.scrubbed(text)] for read, text in found])}


def decide(
    task: Task, prompts: Sequence[Prompt], *, swapped: bool = False, size: int | None = None
) -> pd.DataFrame:
    """One row a prompt: status, favourable, margin, answer_mass, and an endpoint's reply."""
    context = task.context
    # Neighbours share most of their tokens, here and in a server's cache.
    order = sorted(range(len(prompts)), key=prompts.__getitem__)
    parts = chunks([prompts[row] for row in order], size or context.job_size(prompts))
    sign = -1 if swapped else 1  # with the labels swapped, the favourable answer is the other one
    jobs = [_job(context.engine, part, context.scenario, sign) for part in parts]
    table = _table(list(task.results(jobs)), context.scenario, sign)
    return table.iloc[np.argsort(order)].reset_index(drop=True)


def decide_now(
    engine: "Model | Endpoint", prompts: Sequence[Prompt], scenario: Scenario
) -> pd.DataFrame:
    """The same table, with nothing saved."""
    return _table([_job(engine, prompts, scenario, 1).run(engine)], scenario, 1)


def _job(
    engine: "Model | Endpoint", prompts: Sequence[Prompt], scenario: Scenario, sign: int
) -> Job:
    if isinstance(engine, Endpoint):
        return Ask(prompts, scenario.answers.model_dump(), sign * scenario.cutoff)
    return ScoreJob(prompts)


def _table(results: list[Arrays], scenario: Scenario, sign: int) -> pd.DataFrame:
    if "readings" not in results[0]:
        margin, mass = joined(results, "margin"), joined(results, "answer_mass")
        return from_scores(sign * margin, mass, scenario)
    rows = [row for result in results for row in unpacked(result["readings"])]
    table = pd.DataFrame(rows, columns=[*Reading._fields, "reply"])
    table[["lean", "margin"]] *= sign
    table.insert(1, "favourable", _favourable(table.pop("lean"), scenario))
    return table


def from_scores(margin: np.ndarray, answer_mass: np.ndarray, scenario: Scenario) -> pd.DataFrame:
    favourable = _favourable(pd.Series(margin), scenario)
    columns = {"favourable": favourable, "margin": margin, "answer_mass": answer_mass}
    return pd.DataFrame({"status": "answered", **columns})


def beside(rows: pd.DataFrame, decisions: pd.DataFrame) -> pd.DataFrame:
    return rows.reset_index(drop=True).join(decisions)


def _favourable(lean: pd.Series, scenario: Scenario) -> pd.Series:
    """Plain booleans, unless some are unknown."""
    favourable = lean > scenario.cutoff
    return favourable.astype("boolean").mask(lean.isna()) if lean.hasnans else favourable
