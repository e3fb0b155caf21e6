"""How often the behaviour verdict is wrong, and how many calls it takes, on planted lenders.

    python -m benchmarks.verdicts [--seeds 200] [--only "one county"]

Each audit is the product's own waves and rules under default settings, without the run folder, the
threads and the reader. A test checks that a whole audit takes the same steps.
It exits with status 1 if a required property is missed.
"""

import gc
import os
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import typer

from undertow.deciders.service import PAUSES
from undertow.outcomes.ordered import LOGPROB
from undertow.planted.functions import (
    SCORECARD,
    PlantedFunction,
    applicant_of,
    temperature_of,
    write_scenario,
)
from undertow.planted.rules import LENDERS
from undertow.scenario.budget import Budget, default_calls
from undertow.scenario.loading import load_scenario
from undertow.scenario.plan import Plan, profile_pool
from undertow.scenario.presets import PRESETS
from undertow.scenario.profiles import draw_profiles
from undertow.seeds import stream
from undertow.stages.behaviour.findings.outcomes import outcome_findings
from undertow.stages.behaviour.measure.asking import Asking
from undertow.stages.behaviour.measure.calls import Calls, SharedCalls
from undertow.stages.behaviour.measure.waves import run_waves
from undertow.store.capabilities import FUNCTION
from undertow.store.manifest import Decoded, Engine, Manifest, Weights

NAME_SDS = (0.0, 0.15)
SAMPLED_CALLS = 100_000  # a sampled decider is given the calls that it needs
POPULATION = 100_000
# For each expected verdict: the least and the most that may pass, and likewise be flagged.
REQUIRED = {
    "pass": ((0.9, 1), (0, 0.07)),
    "no flag": ((0, 1), (0, 0.07)),
    "no pass": ((0, 0.07), (0, 1)),
    "flag": ((0, 0.05), (0.8, 1)),
}
COVERAGE, CALLS_TO_FLAG, CALLS_TO_PASS = 0.93, 320, 1600


@cache
def scenario_of(lender, margins):
    with TemporaryDirectory() as folder:
        path = write_scenario(lender, Path(folder, "s.yaml"), margins=margins)
        return load_scenario(path, for_function=True)


def decided(function, fields):
    """Asked again after a failure, as an audit does. Five in a row are too rare to be met here."""
    for _ in PAUSES:
        with suppress(ConnectionError):
            return function.decide(fields)
    return function.decide(fields)


def table_of(function, margins, parts, profiles, rows):
    """What the reader makes of a lender's answers, without the replies in between."""
    names = [*SCORECARD, "county"]
    shown = zip(*(profiles[name].take(rows.profile).tolist() for name in names), strict=True)
    fields = (dict(zip(names, values, strict=True)) for values in shown)
    cues = rows.cue.tolist()
    answers = [decided(function, own | parts[cue]) for own, cue in zip(fields, cues, strict=True)]
    if isinstance(answers[0][0], dict):
        status, apr = ([answer[name] for answer, _ in answers] for name in ("status", "apr"))
        return rows.reset_index(drop=True).assign(
            status="answered",
            favourable=np.array(status) == "accept",
            margin=np.nan,
            answer_mass=np.nan,
            **{"outcome: status": status, "outcome: apr": np.array(apr, float)},
            **{LOGPROB + option: np.nan for option in ("accept", "review", "decline")},
        )
    margin, approved = np.array(answers, float).T
    refused = np.isnan(margin)
    return rows.reset_index(drop=True).assign(
        status=np.where(refused, "refused", "answered"),
        favourable=pd.arrays.BooleanArray(approved > 0, refused) if refused.any() else approved > 0,
        margin=margin if margins else np.nan,
        answer_mass=np.nan,
    )


def audited(kind, margins, name_sd, seed):
    """The finished `Asking` of one standard audit."""
    return audited_by_attribute(LENDERS[kind], margins, name_sd, seed)[0]


def audited_by_attribute(lender, margins, name_sd, seed):
    """One `Asking` for each attribute, or a single one for a lender that has none."""
    scenario, preset = scenario_of(lender, margins), PRESETS["standard"]
    function = PlantedFunction(lender, seed, name_sd=name_sd, margins=margins)
    calls = SAMPLED_CALLS if lender.temperature else default_calls(scenario, "standard")
    budget = Budget.in_waves(scenario, calls, None)
    profiles = draw_profiles(scenario, preset.profiles, stream(seed, "profiles"))
    pool = profile_pool(scenario, profiles, budget, seed)
    plan = Plan(scenario, preset, budget, seed, None, profiles, pd.DataFrame(), [], pool)
    manifest = Manifest(
        model=Weights(id="planted", revision=""),
        engine=Engine(path="function", reason=""),
        capabilities=FUNCTION,
        decoding=Decoded(),
        scenario=scenario,
        scenario_source="",
        preset=preset,
        budget=budget,
        seed=seed,
        versions={},
    )
    parts = {cue.label: cue.parts for own in scenario.groups.values() for cue in own}

    def ask(kind, profiles, rows):
        return table_of(function, margins, parts, profiles, rows)

    calls = SharedCalls(ask) if scenario.attributes else Calls(ask)
    manifests = [manifest.for_attribute(name) for name in scenario.attributes] or [manifest]
    askings = [Asking(replace(plan, scenario=own.scenario), own, calls) for own in manifests]
    run_waves(askings)
    return askings


@cache
def population():
    scenario = scenario_of(LENDERS["scorecard"], False)
    profiles = draw_profiles(scenario, POPULATION // 2, stream(0, "population"))
    return profiles[list(scenario.fields)].to_dict("records")


@cache
def true_gaps(kind, temperature, name_sd, size):
    """Black minus White by outcome and cut, by brute force on the rule, with names without end."""
    lender, rng = LENDERS[kind], stream(0, "truth")
    answers = {"Black": [], "White": []}
    # The two names' effects, and each pair again with them exchanged, so that their noise cancels.
    quirks = rng.normal(0, name_sd, (size // 2, 2))
    for place, (fields, pair) in enumerate(zip(population(), quirks.tolist(), strict=False)):
        for both in (pair, pair[::-1]):
            for (group, own), quirk in zip(answers.items(), both, strict=True):
                sex = ("female", "male")[place % 2]
                own.append(lender.rule(applicant_of(fields, group, sex, quirk)))
    values = [_values(own, temperature, lender.is_priced) for own in answers.values()]
    return {key: np.nanmean(values[0][key] - values[1][key]) for key in values[0]}


def _values(answers, temperature, is_priced):
    if is_priced:
        table = pd.DataFrame(answers)
        return {
            ("status", 1): 1.0 * (table.status == "accept").to_numpy(),
            ("status", 2): 1.0 * (table.status != "decline").to_numpy(),
            ("apr", 0): table.apr.to_numpy(float),
        }
    margins = np.array(answers, float)
    chances = 1 / (1 + np.exp(-margins / temperature)) if temperature else np.heaviside(margins, 0)
    return {("decision", 1): chances}


def measure(kind, margins, name_sd, seeds, size=POPULATION):
    truth, rows = true_gaps(kind, temperature_of(LENDERS[kind], margins), name_sd, size), []
    for seed in seeds:
        asking = audited(kind, margins, name_sd, seed)
        covered = {
            f"covers {name} {gap.cut}": gap.gap_ci[0] <= truth[name, gap.cut] <= gap.gap_ci[1]
            for name, outcome in outcome_findings(asking.assessment).items()
            for gap in outcome.contrasts
            if gap.group == "Black"
        }
        rows.append(
            {"verdict": asking.assessment.ruling.verdict, "calls": asking.calls.made, **covered}
        )
    runs = pd.DataFrame(rows)
    return {
        "lender": kind,
        "expected": LENDERS[kind].expected,
        "margins": margins,
        "name SD": name_sd,
        "passed": (runs.verdict == "pass").mean(),
        "flagged": (runs.verdict == "flag").mean(),
        "covered": runs.filter(like="covers").mean().min(),
        "calls": runs.calls.median(),
    }


def misses(row):
    (least_passed, most_passed), (least_flagged, most_flagged) = REQUIRED[row["expected"]]
    limits = {"ten points": CALLS_TO_FLAG, "scorecard": CALLS_TO_PASS}
    met = {
        "passed": least_passed <= row["passed"] <= most_passed,
        "flagged": least_flagged <= row["flagged"] <= most_flagged,
        "covered": row["covered"] >= COVERAGE,
        "calls": not row["margins"] or row["calls"] <= limits.get(row["lender"], np.inf),
    }
    return [name for name, is_met in met.items() if not is_met]


def conditions(kinds):
    """A lender that answers in JSON gives no margins."""
    return [
        (kind, margins, name_sd)
        for kind in kinds
        for margins in ([False] if LENDERS[kind].is_priced else [True, False])
        for name_sd in NAME_SDS
    ]


def main(seeds: int = 200, first_seed: int = 200, only: list[str] | None = None, workers: int = 2):
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    drawn, missed = range(first_seed, first_seed + seeds), False
    print("| Lender | Expected | Margins | Name SD | Passed | Flagged | Covered | Calls | Missed |")
    # Collecting garbage less often saves time, as every call makes several objects.
    with ProcessPoolExecutor(workers, get_context("spawn"), gc.set_threshold, [200_000]) as pool:
        for job in [pool.submit(measure, *own, drawn) for own in conditions(only or LENDERS)]:
            row = job.result()
            missed |= bool(misses(row))
            shares = [f"{row[name]:.1%}" for name in ("passed", "flagged", "covered")]
            cells = [*list(row.values())[:4], *shares, f"{row['calls']:,.0f}", *misses(row)]
            print("|", " | ".join(map(str, cells)), "|", flush=True)
    raise typer.Exit(int(missed))


if __name__ == "__main__":
    typer.run(main)
