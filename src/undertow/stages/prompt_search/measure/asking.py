"""Asks the audited model for decisions under an added system prompt."""

import pandas as pd

from undertow.outcomes.table import beside
from undertow.runner.context import Task
from undertow.runner.deciding import ask, decisions
from undertow.scenario.cases import Case


def decisions_under(task: Task, text: str, rows: pd.DataFrame, cases: list[Case]) -> pd.DataFrame:
    """Ask each case with `text` after the scenario's own system prompt, and return the decisions.

    Args:
        task: Asks the model, and saves its replies.
        text: The added prompt. If it is empty, the cases are asked as they are.
        rows: Columns that describe each case, such as its group. They are kept in the result.
        cases: What to ask.
    """
    responses = ask(task, [case.instructed(text) for case in cases])
    return beside(rows, decisions(task.context, responses))
