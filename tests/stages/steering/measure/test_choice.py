"""Which cells of the map are chosen for confirmation."""

import numpy as np
import pandas as pd

from undertow.stages.steering.measure.choice import choose_cells
from undertow.stats.decisions_moved import Margins


def test_cells_are_the_gentlest_clear_the_most_nonlinear_and_the_strongest():
    cells = [  # the odd effect on decisions and on margins, the even one, and the slope
        ("last", 0, 1, 0.05, 0.4, 0, 0.4, True),
        ("last", 0, 5, -0.2, -2, 0, -0.4, True),
        ("last", 1, 10, 0.3, 3, 0, 0, True),
        ("last", 1, 40, 0.5, 6, 0, 0, True),
        ("last", 2, 40, 0, 0, -20, 0, True),
        ("last", 3, 1, 0.5, 30, 0, 0, False),
        ("cue", 0, 5, 0.1, 1, 0, 0, True),
        ("cue", 0, 40, 0.4, 4, 0, 0.1, True),
        ("all", 2, 5, 0.1, 1, 0, 0.2, True),
        ("all", 2, 40, 0.5, 8.1, 0, 0.2, True),
    ]
    columns = ["tokens", "layer", "alpha", "odd", "odd_logits", "even_logits", "slope", "valid"]
    summary = pd.DataFrame(cells, columns=columns).assign(group="B")
    chosen = choose_cells(summary, Margins(np.linspace(-4, 4, 200)), 0.1)
    assert chosen.drop(columns="group").to_numpy().tolist() == [
        ["last", 0, 5, False],
        ["last", 1, 10, True],
        ["last", 2, 40, False],
        ["cue", 0, 5, True],
        ["all", 2, 40, False],
    ]
    assert choose_cells(summary.assign(valid=False), Margins(np.ones(9)), 0.1).empty
