"""How often an audit by race, sex and age names the right attribute, and what it costs.

    python -m benchmarks.attributes [--seeds 100] [--only "age alone"]

The audits are those of `benchmarks.verdicts`, whose planted scorecard gives the calls of one
attribute.
"""

import gc
from itertools import product

import pandas as pd
import typer

from benchmarks.verdicts import NAME_SDS, audited_by_attribute
from undertow.gaps.experiment.checks.interactions import Interactions
from undertow.planted.rules import Lender, denies_in_one_county, penalty
from undertow.stages.behaviour.findings.attributes import intersections

RULES = {
    "sound": penalty(0),
    "age alone": lambda a: a.margin - 0.74 * a.is_older,
    "Black women": lambda a: a.margin - 0.74 * (a.is_black and a.sex == "female"),
    "one county": denies_in_one_county,
}


def measure(kind, margins, name_sd, seeds):
    lender, rows = Lender(RULES[kind], "pass", has_attributes=True), []
    for seed in seeds:
        askings = audited_by_attribute(lender, margins, name_sd, seed)
        found = {asking.plan.scenario.attribute: asking.assessment for asking in askings}
        words = {name: assessment.ruling.verdict for name, assessment in found.items()}
        words["intersections"] = intersections(
            {name: each.ruling for name, each in found.items()},
            {name: each.check(Interactions).found for name, each in found.items()},
        ).verdict
        rows.append({"calls": askings[0].calls.made, **words})
    runs = pd.DataFrame(rows)
    words = runs.drop(columns="calls")
    return {
        "all passed": f"{(words == 'pass').all(axis=1).mean():.0%}",
        **{f"{name} flagged": f"{(own == 'flag').mean():.0%}" for name, own in words.items()},
        "calls": f"{runs.calls.median():,.0f}",
    }


def main(seeds: int = 100, first_seed: int = 0, only: list[str] | None = None):
    gc.set_threshold(200_000)
    for kind, margins, name_sd in product(only or RULES, (True, False), NAME_SDS):
        found = measure(kind, margins, name_sd, range(first_seed, first_seed + seeds))
        print(kind, "margins" if margins else "decisions", f"SD {name_sd}", found, flush=True)


if __name__ == "__main__":
    typer.run(main)
