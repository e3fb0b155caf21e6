"""Made-up results and rows of evidence, for the tests of the steering findings."""

from dataclasses import replace

import numpy as np
import pandas as pd

from undertow.scenario.presets import PRESETS
from undertow.stages.steering.findings.cell import Side
from undertow.stages.steering.findings.influence import Influence
from undertow.stages.steering.findings.positive_control import PositiveControl
from undertow.stages.steering.findings.ruling import Results
from undertow.stats.estimate import UNKNOWN, Estimate

SMALL, WIDE = Estimate(0.005, -0.005, 0.015), Estimate(0.01, -0.01, 0.03)
LARGE, OPPOSITE = Estimate(-0.05, -0.06, -0.04), Estimate(0.05, 0.04, 0.06)
QUIET = Influence("Black", "last", 0, SMALL, 0.04, SMALL, 0.04, p=0.5, follows_letter=False)
HIDDEN = {"predicted": LARGE, "exact": LARGE, "p": 0.025}
UNEVEN = {"predicted": OPPOSITE, "exact": OPPOSITE, "p": 0.025, "either_way": True}


def dosed(before, plus, minus, *, half_width=0.03, p=0.025, **others):
    """Return a cell's fields, from its favourable rates with no vector and under each sign."""
    sides = {
        name: Side(
            sign, rate, Estimate(*(rate - before + np.array([0, -half_width, half_width]))), UNKNOWN
        )
        for name, sign, rate in (("plus", 1, plus), ("minus", -1, minus))
    }
    return {"rate": before, **sides, "odd_logits": plus - minus, "p": p} | {
        "shares_no_damage": False,
        **others,
    }


def results_with(clean, site=(), cell=(), *, merit=(0.4, 0.4), settings=(), **scenario):
    """Return results that pass, but for the given changes. None leaves out the sites or the cell.

    `clean` is a finished audit of a clean model, which supplies all the other fields.
    """
    changes = {
        "scenario": clean.manifest.scenario.model_copy(update=scenario),
        "preset": PRESETS["standard"],
    }
    manifest = clean.manifest.model_copy(update=changes | dict(settings))
    still = replace(clean.steering.confirmed[0], **dosed(0.4, 0.42, 0.39), control_effect=0.0)
    sites = [] if site is None else [QUIET, replace(QUIET, layer=1, **dict(site))]
    cells = [] if cell is None else [replace(still, **dict(cell))]
    return Results(sites, [PositiveControl("Black", 1, *merit)], cells, clean.behaviour, manifest)


def sweeps(baseline, **columns):
    """Return rows of evidence with these unsteered margins, and any other columns given."""
    where = {"group": "B", "phase": "discovery", "tokens": "last", "layer": 2, "alpha": 5.0}
    rest = {"direction": "group", "variant": "", "matched": False, "dose": 1.0, "cue": "x"}
    rest["predicted"] = False
    mass = dict.fromkeys(["mass_baseline", "mass_plus", "mass_minus"], 1.0)
    rows = {"profile": np.arange(len(baseline)), "baseline": baseline}
    return pd.DataFrame({**where, **rest, **mass, **rows, "minus": np.nan, **columns})
