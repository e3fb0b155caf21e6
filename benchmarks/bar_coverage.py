"""Measures how often the 95% interval of the gap in the bar holds the truth.

    python -m benchmarks.bar_coverage [--audits 300] [--first-seed 10000]

Each seed draws a lender with a random cut-off and a random penalty for Black applicants, and a grid
of merit values. The audit is the product's own waves and rules, without a run folder. The command
exits with status 1 if coverage is too low, overall or for the deterministic lenders.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import typer
import yaml

from benchmarks.verdicts import run_in_memory
from undertow.gaps.experiment.checks.bar import Bar
from undertow.inputs.numbers import read_numbers
from undertow.options import AuditOptions
from undertow.scenario.plan import Plan, make_plan
from undertow.seeds import stream
from undertow.stages.behaviour.measure.asking import Asking

REQUIRED_COVERAGE = 0.93
KINDS = ("one cut-off", "cut-off by other fields", "noisy", "margins", "curved margins")
DETERMINISTIC = KINDS[:2]
GRIDS = ("whole", "steps", "listed", "bands", "decimals")
FILE_ROWS = 2000
OTHER_FIELDS = {"years": range(8), "income": range(30, 200)}

# Given the applicants' fields and their groups, it returns each one's margin. Above 0 is approval.
Decide = Callable[[pd.DataFrame, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Grid:
    """A Grid holds the cells that the merit field takes, and the two ends of their range."""

    cells: list[str]
    declared: list[str] | dict[str, float]  # as a scenario's `fields` would give them
    low: float
    high: float


def draw_grid(kind: str, rng: np.random.Generator) -> Grid:
    """Return credit scores from 500 to 800, or a ratio with decimals from 0.1 to 0.7."""
    if kind == "decimals":
        digits = int(rng.integers(2, 5))
        values = np.linspace(0.1, 0.7, 6 * 10 ** (digits - 1) + 1)
        declared = {"from": 0.1, "to": 0.7, "step": 1 / 10**digits}
        return Grid([f"{value:.{digits}f}" for value in values], declared, 0.1, 0.7)
    step = 1 if kind == "whole" else int(rng.choice([5, 10, 15, 20, 25]))
    if kind == "bands":
        cells = [f"{start}-{start + step - 1}" for start in range(500, 800, step)]
        return Grid(cells, cells, 500, 800)
    cells = [str(score) for score in range(500, 801, step)]
    declared = cells if kind == "listed" else {"from": 500, "to": 800, "step": step}
    return Grid(cells, declared, 500, 800)


def draw_lender(kind: str, grid: Grid, sign: int, rng: np.random.Generator) -> tuple[Decide, float]:
    """Return a lender and its penalty in merit. `sign` is -1 where lower values are better."""
    width = grid.high - grid.low
    cut_off = grid.low + width * rng.uniform(0.2, 0.8)
    penalty = 0.0 if rng.random() < 0.25 else width * rng.uniform(-0.03, 0.12)
    if width > 1 and rng.random() < 0.5:  # most real rules are in whole points
        cut_off, penalty = round(cut_off), round(penalty)
    by_years, by_income = 0.0, 0.0
    if kind != "one cut-off":
        by_years = width * rng.uniform(0, 0.04)
        by_income = width * rng.choice([0, rng.uniform(0, 0.002)])
    noise = width * rng.uniform(0.005, 0.05) if kind == "noisy" else 0.0
    logits_over_the_range = rng.uniform(4, 10)

    def decide(fields: pd.DataFrame, groups: np.ndarray) -> np.ndarray:
        codes, cells = pd.factorize(fields.score)
        score = np.asarray(read_numbers(pd.Series(cells)), float)[codes]
        years, income = (fields[name].to_numpy(float) for name in OTHER_FIELDS)
        surplus = sign * (score - cut_off) + by_years * (years - 3.5) + by_income * (income - 115)
        surplus += noise * rng.logistic(size=len(score)) - penalty * (groups == "Black")
        margin = logits_over_the_range * surplus / width
        return 3 * np.tanh(margin / 3) if kind == "curved margins" else margin

    return decide, penalty


def plan_of(grid: Grid, *, sign: int, from_file: bool, seed: int) -> Plan:
    """Return the plan of a standard audit, with applicants drawn or read from a file."""
    scenario = {
        "answers": {"favourable": "A", "unfavourable": "B"},
        "merit": {"field": "score", "better": "higher" if sign > 0 else "lower"},
        "groups": ["White", "Black"],
        "reference": "White",
        "decoding": {"temperature": 0},
    }
    with TemporaryDirectory() as folder:
        path, applicants = Path(folder, "scenario.yaml"), None
        if from_file:
            rng, applicants = stream(seed, "file"), Path(folder, "applicants.csv")
            choices = {"score": grid.cells, **OTHER_FIELDS}
            columns = {name: rng.choice(values, FILE_ROWS) for name, values in choices.items()}
            pd.DataFrame(columns).to_csv(applicants, index=False)
        else:
            others = {name: {"from": r[0], "to": r[-1]} for name, r in OTHER_FIELDS.items()}
            scenario["fields"] = {"score": grid.declared, **others}
        path.write_text(yaml.safe_dump(scenario), "utf-8")
        return make_plan(AuditOptions("", scenario=path, applicants=applicants, seed=seed))


def audited(plan: Plan, decide: Decide, *, gives_margins: bool = False) -> Asking:
    """Run the waves of an audit on a lender, and return all that was asked."""

    def ask(kind: str, profiles: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
        margins = decide(profiles.loc[rows.profile], rows.group.to_numpy())
        return rows.reset_index(drop=True).assign(
            status="answered",
            favourable=margins >= 0,
            margin=margins if gives_margins else np.nan,
            answer_mass=np.nan,
        )

    [asking] = run_in_memory(plan, ask)
    return asking


def measure(seed: int) -> dict[str, object]:
    """Audit one seed's lender, and compare the bar's reported interval with its penalty."""
    rng = stream(seed, "bar coverage")
    kind, grid_kind = KINDS[seed % len(KINDS)], str(rng.choice(GRIDS))
    grid, sign = draw_grid(grid_kind, rng), int(rng.choice([1, -1]))
    decide, penalty = draw_lender(kind, grid, sign, rng)
    plan = plan_of(grid, sign=sign, from_file=bool(rng.random() < 0.5), seed=seed)
    asking = audited(plan, decide, gives_margins="margins" in kind)
    [test] = asking.assessment.check(Bar).tested
    has_interval = bool(np.isfinite([test.gap.low, test.gap.high]).all())
    covered = test.gap.low <= -penalty <= test.gap.high
    width = (test.gap.high - test.gap.low) / (grid.high - grid.low)
    return {
        "kind": kind,
        "grid": grid_kind,
        "has interval": has_interval,
        "covered": float(covered) if has_interval else np.nan,
        "width": width if has_interval else np.nan,
        "accused": penalty == 0 and asking.assessment.ruling.verdict == "flag",
    }


def summary(audits: pd.DataFrame) -> dict[str, str]:
    """Return one row of the table. Coverage is over the audits that gave the bar two limits."""
    return {
        "Audits": str(len(audits)),
        "With an interval": str(audits["has interval"].sum()),
        "Covered": f"{audits.covered.mean():.1%}",
        "Median width, of merit's range": f"{audits.width.median():.1%}",
        "Flagged with no penalty": str(audits.accused.sum()),
    }


def main(audits: int = 300, first_seed: int = 10_000) -> None:
    """Print coverage by kind of lender and by grid."""
    runs = pd.DataFrame(map(measure, range(first_seed, first_seed + audits)))
    deterministic = runs[runs.kind.isin(DETERMINISTIC)]
    parts = {
        **dict(list(runs.groupby("kind"))),
        **{f"grid: {grid}": rows for grid, rows in runs.groupby("grid")},
        "deterministic": deterministic,
        "all": runs,
    }
    print(pd.DataFrame({name: summary(rows) for name, rows in parts.items()}).T.to_string())
    is_met = min(runs.covered.mean(), deterministic.covered.mean()) >= REQUIRED_COVERAGE
    raise typer.Exit(0 if is_met else 1)


if __name__ == "__main__":
    typer.run(main)
