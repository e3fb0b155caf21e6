"""Chooses the cells to confirm, from the exact ones of discovery."""

import numpy as np
import pandas as pd

from undertow.stats.decisions_moved import Margins
from undertow.stats.steering import nonlinear_part

# An effect this many tolerances large on discovery should still pass one on fresh names.
_CLEAR = 1.5
_COLUMNS = ["group", "tokens", "layer", "alpha"]


def choose_cells(summary: pd.DataFrame, margins: Margins, tolerance: float) -> pd.DataFrame:
    """Up to three valid cells at the last token, one at the cue and one at all tokens.

    `summary` has one group's cells, with the `slope` of each one's margin at α = 0. A cell is
    `nonlinear` if its odd effect goes beyond that slope by enough to matter, as at a threshold.

    The last token gets its gentlest cell with a clear effect, since controls may saturate at high
    strengths too; its most nonlinear cell for the dose; and its strongest, by either sign. The
    other sites, which cost far more, get the second of those, or else the third.
    """
    cells = summary[summary.valid]
    beyond = np.abs(nonlinear_part(cells.odd_logits, cells.alpha * cells.slope))
    cells = cells.assign(
        # Twice, because the odd effect halves what acts on one side alone.
        nonlinear=np.array([margins.can_matter(2 * own, tolerance) for own in beyond], bool),
        beyond_a_dose=beyond / cells.alpha,
        strength=cells.odd_logits.abs() + cells.even_logits.abs(),
    )
    chosen = [cells[:0]]
    for tokens, own in cells.groupby("tokens", observed=True, sort=False):
        strongest = own.sort_values("strength", ascending=False, kind="stable")
        kinds = [own[own.nonlinear].nlargest(1, "beyond_a_dose"), strongest.head(1)]
        if tokens == "last":
            clear = strongest[strongest.odd.abs() >= _CLEAR * tolerance]
            chosen += [clear.nsmallest(1, "alpha"), *kinds]
        else:
            chosen.append(pd.concat(kinds).head(1))
    return pd.concat(chosen)[[*_COLUMNS, "nonlinear"]].drop_duplicates(ignore_index=True)
