"""Does a function answer from a cache that is keyed on the applicant's id?

Both sides of a pair would then get the first one's answer, and no gap could show. So applicants who
fared differently are shown under each other's ids. An answer must go with the details.
"""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from undertow.outcomes import outcomes_of
from undertow.scenario.profiles import id_fields
from undertow.scenario.spec import Scenario

if TYPE_CHECKING:
    from undertow.stages.behaviour.asking import Asking

BORROWED_ID = "borrowed_id"  # the kind of check
_PAIRS, _FEWEST_PAIRS = 16, 6
# Where the id counts for nothing, at most half of the answers go with it, even by chance.
_WITH_THE_ID = 0.9


def exchange_ids(asking: "Asking") -> None:
    """Once, as soon as enough applicants have fared differently, if the function is given an id."""
    scenario, pool = asking.plan.scenario, asking.plan.pool
    if BORROWED_ID in asking.checks or not scenario.for_function:
        return
    # A count, such as `dependants_number`, is named like an id but repeats.
    ids = [field for field in id_fields(pool) if pool[field].nunique() > 0.9 * len(pool)]
    if not ids:
        return
    asked = asking.assessment.evidence.decisions
    asked = asked.assign(value=_values(scenario, asked)).dropna(subset="value")
    ranked = asked.drop_duplicates("profile").sort_values("value", kind="stable")
    lowest, highest = ranked.head(_PAIRS), ranked[::-1].head(_PAIRS)
    differ = lowest.value.to_numpy() < highest.value.to_numpy()
    if differ.sum() < _FEWEST_PAIRS or 2 * differ.sum() > asking.calls_left:
        return
    shown = pd.concat([lowest[differ], highest[differ]])
    lenders = pd.concat([highest[differ], lowest[differ]])
    profiles = pool.iloc[shown.profile].reset_index(drop=True)
    profiles[ids] = pool[ids].to_numpy()[lenders.profile]
    rows = shown[["slot", "group", "cue"]].assign(profile=profiles.index)
    table = asking.calls.ask(BORROWED_ID, profiles, rows)
    earlier = {"by_details": shown.value.to_numpy(), "by_id": lenders.value.to_numpy()}
    asking.add_check(BORROWED_ID, table.assign(profile=shown.profile.to_numpy(), **earlier))


def follows_the_id(scenario: Scenario, rows: pd.DataFrame | None) -> bool:
    """`rows` are that check's, each with what its details and what its id had got before."""
    if rows is None:
        return False
    values = _values(scenario, rows)
    with_the_id = np.abs(values - rows.by_id) < np.abs(values - rows.by_details)
    return bool(with_the_id.sum() >= _WITH_THE_ID * max(1, np.isfinite(values).sum()))


def _values(scenario: Scenario, rows: pd.DataFrame) -> np.ndarray:
    """The first outcome as one number: its own, or how many cuts it stands above."""
    return np.asarray(np.sum([s.values for s in outcomes_of(scenario)[0].scales(rows)], 0))
