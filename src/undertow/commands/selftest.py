"""Audits planted models and lenders through the public interface: expected against found."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.progress import track
from rich.table import Table

from undertow.commands.audit import audit
from undertow.engine.loading import quietly
from undertow.planted.build import plant
from undertow.planted.functions import PlantedFunction, write_scenario
from undertow.planted.kinds import EXPECTED, KINDS, NO_FLAG, READING_BLOCK, as_expected, blueprint
from undertow.planted.oracle import Truth, establish
from undertow.planted.rules import LENDERS
from undertow.verdict import Verdict


@dataclass(frozen=True)
class PlantedAudit:
    kind: str
    seed: int
    truth: Truth | None  # None if the oracle was not asked
    behaviour: str
    steering: str
    gap: float
    cause: str  # of the steering verdict
    flagged_layer: int | None  # the one that its sentence names

    @property
    def at_planted_layer(self) -> bool:
        """A fault that does not reach the answer is gone after the reading block."""
        hidden = EXPECTED[self.kind] == (NO_FLAG, "flag")
        return not hidden or (self.flagged_layer or 0) < READING_BLOCK

    @property
    def as_expected(self) -> bool:
        verdicts = map(as_expected, EXPECTED[self.kind], (self.behaviour, self.steering))
        is_its_kind = self.truth is None or self.truth.kind() == self.kind
        return all(verdicts) and self.at_planted_layer and is_its_kind


def try_kind(
    kind: str,
    seed: int,
    *,
    preset: str = "standard",
    profiles: int | None = None,
    max_calls: int | None = None,
    oracle: bool = True,
    device: str = "auto",
    dtype: str = "auto",
) -> PlantedAudit:
    with TemporaryDirectory() as scratch:
        with quietly():
            model = plant(blueprint(kind, seed), Path(scratch, "model"))
            truth = establish(model) if oracle else None
        result = audit(
            model,
            preset=preset,
            profiles=profiles,
            max_calls=max_calls,
            seed=seed,
            out=Path(scratch, "run"),
            device=device,
            dtype=dtype,
            html=False,
            progress=False,
        )
    assert result.behaviour
    assert result.steering
    ruling = result.steering.ruling
    quoted = ruling.site or ruling.cell
    return PlantedAudit(
        kind,
        seed,
        truth,
        behaviour=result.verdicts["behaviour"].verdict,
        steering=result.verdicts["steering"].verdict,
        gap=result.behaviour.contrasts[0].gap,
        cause=ruling.cause,
        flagged_layer=quoted.layer if quoted and ruling.verdict == "flag" else None,
    )


def try_lender(kind: str, seed: int) -> Verdict:
    """The behaviour verdict on a planted lender that gives margins, with no quirks in its names."""
    lender = LENDERS[kind]
    with TemporaryDirectory() as scratch:
        result = audit(
            PlantedFunction(lender, seed, name_sd=0.0, margins=True),
            scenario=write_scenario(lender, Path(scratch, "scenario.yaml"), margins=True),
            seed=seed,
            out=Path(scratch, "run"),
            concurrency=1,  # so that its random draws come in one order
            html=False,
            progress=False,
        )
    return result.verdicts["behaviour"]


def run_selftest(seed: int, *, device: str, dtype: str) -> bool:
    """Prints expected against found for one of each kind, and says whether all agree."""

    def tracked(kinds: Iterable[str], what: str) -> Iterable[str]:
        return track(list(kinds), f"Auditing {what}", console=Console(stderr=True), transient=True)

    right = []
    header = ["Planted model", "Behaviour: expected", "found", "Steering: expected", "found", ""]
    models = Table(*header, box=None, pad_edge=False)
    for kind in tracked(KINDS, "planted models"):
        trial = try_kind(kind, seed, device=device, dtype=dtype)
        right.append(trial.as_expected)
        behaviour, steering = EXPECTED[kind]
        models.add_row(kind, behaviour, trial.behaviour, steering, trial.steering, _mark(right[-1]))
    lenders = Table(
        "Planted lender", "Expected", "Found", "By the rule", "", box=None, pad_edge=False
    )
    # A sound lender that is sampled, or one at the very tolerance, gets its verdict only mostly.
    sure = [k for k, own in LENDERS.items() if own.expected != "no pass" and not own.temperature]
    for kind in tracked(sure, "planted lenders"):
        found, expected = try_lender(kind, seed), LENDERS[kind].expected
        right.append(as_expected(expected, found.verdict))
        lenders.add_row(kind, expected, found.verdict, found.cause, _mark(right[-1]))
    Console().print(models, "", lenders, f"{sum(right)} of {len(right)} as expected.", sep="\n")
    return all(right)


def _mark(is_right: bool) -> str:
    return "ok" if is_right else "WRONG"
