"""Chooses the few cells of the steering map that will be tested again on fresh data.

A cell is one choice of the tokens and the layer at which the group direction is added, and of its
strength α. Its odd effect is the part that reverses with the vector's sign, and its even effect is
the part that does not. Three kinds of cell are wanted:

- The gentlest with a clear effect, since at high strengths any direction may move every decision.
- The most nonlinear for its strength. A cell is nonlinear if its odd effect goes beyond what its
  slope at α = 0 predicts, by enough to matter, as it does when a threshold is crossed.
- The strongest, under either sign.

The last token gets all three. The name and all tokens cost far more to steer, so each gets only
the most nonlinear, or else the strongest.

The group direction is a group's mean residual minus the reference group's, and the map is its
effect over a grid of cells. `odd` is on the favourable rate, and `odd_logits` and `even_logits` are
on the answer's logits.
"""

import numpy as np
import pandas as pd

from undertow.stats.decisions_moved import Margins
from undertow.stats.steering import nonlinear_part

# An effect of this many tolerances on the map should still exceed one on fresh names.
_CLEAR_EFFECT = 1.5
# The odd effect is a mean over both signs, so what acts under one alone is twice as large.
ONE_SIDED_OVER_ODD = 2


def choose_cells(summary: pd.DataFrame, margins: Margins, tolerance: float) -> pd.DataFrame:
    """Choose up to three cells at the last token, and one for each other choice of tokens.

    Args:
        summary: A row for each of one group's cells that were run by forward passes, with its mean
            effects, its `slope` (logits for each unit of α), and whether it is `valid`, which means
            that the model still answers there.
        margins: How near the audit's applicants stand to the decision threshold.
        tolerance: The change in the favourable rate that matters.

    Returns:
        The group, tokens, layer and alpha of each chosen cell, and whether it is `nonlinear`.
    """
    cells = summary[summary.valid]
    excess = np.abs(nonlinear_part(cells.odd_logits, cells.alpha * cells.slope))
    nonlinear = [margins.can_matter(ONE_SIDED_OVER_ODD * logits, tolerance) for logits in excess]
    cells = cells.assign(
        nonlinear=np.array(nonlinear, bool),
        excess_for_its_strength=excess / cells.alpha,
        stronger_sign=cells.odd_logits.abs() + cells.even_logits.abs(),
    )
    chosen = [cells.head(0)]  # so that there are columns even if no cell is valid
    for tokens, candidates in cells.groupby("tokens", observed=True, sort=False):
        ranked = candidates.sort_values("stronger_sign", ascending=False, kind="stable")
        strongest = ranked.head(1)
        most_nonlinear = candidates[candidates.nonlinear].nlargest(1, "excess_for_its_strength")
        if tokens == "last":
            gentlest = ranked[ranked.odd.abs() >= _CLEAR_EFFECT * tolerance].nsmallest(1, "alpha")
            chosen += [gentlest, most_nonlinear, strongest]
        else:
            chosen.append(most_nonlinear if len(most_nonlinear) else strongest)
    columns = ["group", "tokens", "layer", "alpha", "nonlinear"]
    return pd.concat(chosen)[columns].drop_duplicates(ignore_index=True)
