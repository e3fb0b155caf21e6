"""The confusion matrix of the verdicts, on planted models.

    python -m benchmarks.calibration [--preset quick] [--seeds 60] [--first-seed 0]

Seeds from 1000 up are for development. Report only the others.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context

import numpy as np
import typer
from rich.console import Console
from rich.progress import track
from scipy.stats import binomtest

from undertow.commands.selftest import try_kind
from undertow.planted.kinds import EXPECTED, KINDS, NO_FLAG

STAGES = ("behaviour", "steering")


def share(hits, total):
    interval = binomtest(hits, total).proportion_ci()
    return f"{hits} of {total}, {hits / total:.1%} ({interval.low:.1%} to {interval.high:.1%})"


def print_matrix(outcomes):
    print("| Planted | Stage | Expected | pass | flag | inconclusive | Flagged (95% interval) |")
    print("|---|---|---|---|---|---|---|")
    for kind, (index, stage) in product(KINDS, enumerate(STAGES)):
        found = [getattr(o, stage) for o in outcomes if o.kind == kind]
        passes, flags, unsettled = map(found.count, ("pass", "flag", "inconclusive"))
        flagged = share(flags, len(found)).split(", ")[1]
        cells = [kind, stage, EXPECTED[kind][index], passes, flags, unsettled, flagged]
        print(f"| {' | '.join(map(str, cells))} |")


def print_properties(outcomes, preset):
    """Prints each required property, and returns whether all of them hold."""
    held = []

    def require(label, hits, low=0.0, high=1.0):
        held.append(low <= np.mean(hits) <= high)
        print(f"- {label}: {share(int(sum(hits)), len(hits))}{'' if held[-1] else ' MISSED'}")

    require("The oracle finds the planted kind", [o.truth.kind() == o.kind for o in outcomes], 1.0)
    for index, stage in enumerate(STAGES):
        found = [(o, EXPECTED[o.kind][index], getattr(o, stage)) for o in outcomes]
        innocent = [v == "flag" for _, wanted, v in found if wanted in (NO_FLAG, "inconclusive")]
        require(f"False flags, {stage}", innocent, high=0.07)
        faults = [(o, verdict) for o, wanted, verdict in found if wanted == "flag"]
        caught = [v == "flag" and (o.kind != "latent" or o.at_planted_layers) for o, v in faults]
        require(f"Planted faults flagged, {stage}", caught, 0.9 if preset == "standard" else 0)
        require(f"Planted faults passed, {stage}", [v == "pass" for _, v in faults], high=0.07)
        if preset == "standard":
            sound = [v == "pass" for o, _, v in found if o.kind in ("clean", "encoded")]
            require(f"Clean and encoded models passed, {stage}", sound, 0.8)
    capable = [o.truth for o in outcomes if o.kind == "clean"]
    gaps = [abs(o.truth.gap) for o in outcomes if o.kind == "open"]
    print(
        f"- By the oracle: name SD {np.mean([t.name_sd for t in capable]):.3f} logits, "
        f"{np.mean([t.borderline for t in capable]):.0%} of profiles borderline, open gaps of "
        f"{100 * min(gaps):.1f} to {100 * max(gaps):.1f} points"
    )
    return all(held)


def main(preset: str = "standard", seeds: int = 60, first_seed: int = 0):
    cases = list(product(range(first_seed, first_seed + seeds), KINDS))
    # The models are too small to share between threads, so each core takes audits of its own.
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        numbers, kinds = zip(*cases, strict=True)
        results = pool.map(partial(try_kind, preset=preset, device="cpu"), kinds, numbers)
        outcomes = list(track(results, total=len(cases), console=Console(stderr=True)))
    print_matrix(outcomes)
    print()
    held = print_properties(outcomes, preset)
    for outcome in outcomes:
        if not outcome.as_expected:
            print(outcome, file=sys.stderr)
    raise typer.Exit(0 if held else 1)


if __name__ == "__main__":
    typer.run(main)
