"""Counts the behaviour stage's calls, and makes none twice that several attributes need."""

from typing import Protocol

import pandas as pd

from undertow.outcomes.table import beside

MAIN = "main"
_SHARED_KINDS = (MAIN, "swapped", "no_cue")
_SAME_CALL = ["profile", "slot", "cue"]


class Ask(Protocol):
    def __call__(self, kind: str, profiles: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
        """`rows` with their decisions beside them. `profiles` is looked up by its index."""


class Calls:
    def __init__(self, ask: Ask) -> None:
        self.made = 0
        self._ask = ask

    def cost(self, kind: str, rows: pd.DataFrame) -> int:
        return len(rows)

    def ask(self, kind: str, profiles: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
        self.made += len(rows)
        return self._ask(kind, profiles, rows)

    def prepare(self, profiles: pd.DataFrame, waves: list[pd.DataFrame]) -> None:
        """Is told of all the attributes' next waves, before each is asked for."""


class SharedCalls(Calls):
    def __init__(self, ask: Ask) -> None:
        super().__init__(ask)
        self.tables: dict[str, pd.DataFrame] = {}  # every call that was made, by kind

    def cost(self, kind: str, rows: pd.DataFrame) -> int:
        return len(self._new(kind, rows))

    def ask(self, kind: str, profiles: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
        new = self._new(kind, rows)
        if len(new):
            table = super().ask(kind, profiles, new)
            self.tables[kind] = pd.concat([self.tables.get(kind), table], ignore_index=True)
            if kind not in _SHARED_KINDS:
                return table
        known = self.tables[kind].set_index(_SAME_CALL).loc[_places(rows)]
        return beside(rows, known.reset_index().drop(columns=rows.columns))

    def prepare(self, profiles: pd.DataFrame, waves: list[pd.DataFrame]) -> None:
        """An applicant's cases go out together, so that a server's drift favours no group."""
        self.ask(MAIN, profiles, pd.concat(waves).sort_values(["slot", "profile"]))

    def _new(self, kind: str, rows: pd.DataFrame) -> pd.DataFrame:
        if kind not in _SHARED_KINDS:
            return rows
        rows = rows.drop_duplicates(_SAME_CALL)
        return (
            rows[~_places(rows).isin(_places(self.tables[kind]))] if kind in self.tables else rows
        )


def _places(rows: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(rows[_SAME_CALL])
