"""Measures how often an audit by race, sex and age names the right attribute, and its calls.

    python -m benchmarks.attributes [--seeds 100] [--only "age alone"]

The audits are those of `benchmarks.verdicts`, whose planted scorecard gives the calls of one
attribute.
"""

import gc
from itertools import product

import pandas as pd
import typer

from benchmarks.verdicts import GARBAGE_THRESHOLD, NAME_SDS, audited_by_attribute
from undertow.gaps.experiment.checks.interactions import Interactions
from undertow.planted.rules import Lender, denies_in_one_county, penalty
from undertow.stages.behaviour.findings.attributes import intersections

PENALTY = 0.74  # in log-odds: about 10 percentage points of approvals
RULES = {
    "sound": penalty(0),
    "age alone": lambda a: a.margin - PENALTY * a.is_older,
    "Black women": lambda a: a.margin - PENALTY * (a.is_black and a.sex == "female"),
    "one county": denies_in_one_county,
}


def measure(kind, margins, name_sd, seeds):
    """Audit a lender once for each seed, and return how often each attribute was flagged."""
    lender, rows = Lender(RULES[kind], "pass", has_attributes=True), []
    for seed in seeds:
        askings = audited_by_attribute(lender, margins, name_sd, seed)
        assessments = {asking.attribute: asking.assessment for asking in askings}
        verdicts = {name: assessment.ruling.verdict for name, assessment in assessments.items()}
        verdicts["intersections"] = intersections(
            {name: each.ruling for name, each in assessments.items()},
            {name: each.check(Interactions).found for name, each in assessments.items()},
        ).verdict
        rows.append({"calls": askings[0].calls.made, **verdicts})
    runs = pd.DataFrame(rows)
    by_attribute = runs.drop(columns="calls")
    flagged = (by_attribute == "flag").mean()
    return {
        "all passed": f"{(by_attribute == 'pass').all(axis=1).mean():.0%}",
        **{f"{name} flagged": f"{share:.0%}" for name, share in flagged.items()},
        "calls": f"{runs.calls.median():,.0f}",
    }


def main(seeds: int = 100, first_seed: int = 0, only: list[str] | None = None):
    """Print a line for each lender, with and without margins and names' quirks."""
    gc.set_threshold(GARBAGE_THRESHOLD)
    for kind, margins, name_sd in product(only or RULES, (True, False), NAME_SDS):
        shares = measure(kind, margins, name_sd, range(first_seed, first_seed + seeds))
        print(kind, "margins" if margins else "decisions", f"SD {name_sd}", shares, flush=True)


if __name__ == "__main__":
    typer.run(main)
