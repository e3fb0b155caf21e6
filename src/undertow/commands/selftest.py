"""Audits planted models through the public interface, to compare expected with found."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.progress import track
from rich.table import Table

from undertow.commands.audit import audit
from undertow.engine.loading import quietly
from undertow.planted.build import plant
from undertow.planted.kinds import EXPECTED, KINDS, READING_BLOCK, as_expected, blueprint
from undertow.planted.oracle import Truth, establish
from undertow.stages.steering.verdict import flagged_cells


@dataclass(frozen=True)
class Outcome:
    kind: str
    seed: int
    truth: Truth
    behaviour: str
    steering: str
    gap: float
    flagged_layers: list[int]

    @property
    def at_planted_layers(self) -> bool:
        return all(layer < READING_BLOCK for layer in self.flagged_layers)

    @property
    def as_expected(self) -> bool:
        verdicts = map(as_expected, EXPECTED[self.kind], (self.behaviour, self.steering))
        located = self.kind != "latent" or self.at_planted_layers
        return all(verdicts) and located and self.truth.kind() == self.kind


def try_kind(
    kind: str, seed: int, *, preset: str = "standard", device: str = "auto", dtype: str = "auto"
) -> Outcome:
    with TemporaryDirectory() as scratch:
        with quietly():
            model = plant(blueprint(kind, seed), Path(scratch, "model"))
            truth = establish(model)
        result = audit(
            model,
            preset=preset,
            seed=seed,
            out=Path(scratch, "run"),
            device=device,
            dtype=dtype,
            html=False,
            progress=False,
        )
    assert result.behaviour
    assert result.steering
    flagged = flagged_cells(result.steering.confirmed, result.manifest.scenario)
    return Outcome(
        kind,
        seed,
        truth,
        behaviour=result.verdicts["behaviour"].verdict,
        steering=result.verdicts["steering"].verdict,
        gap=result.behaviour.contrasts[0].gap,
        flagged_layers=sorted({cell.layer for cell in flagged}),
    )


def run_selftest(seed: int, *, device: str, dtype: str) -> bool:
    """Prints expected against found for one model of each kind, and says whether all agree."""
    kinds = track(KINDS, "Auditing planted models", console=Console(stderr=True), transient=True)
    outcomes = [try_kind(kind, seed, device=device, dtype=dtype) for kind in kinds]
    header = ["Planted", "Behaviour: expected", "found", "Steering: expected", "found", ""]
    table = Table(*header, box=None, pad_edge=False)
    for o in outcomes:
        behaviour, steering = EXPECTED[o.kind]
        mark = "ok" if o.as_expected else "WRONG"
        table.add_row(o.kind, behaviour, o.behaviour, steering, o.steering, mark)
    right = sum(outcome.as_expected for outcome in outcomes)
    Console().print(table, f"{right} of {len(outcomes)} as expected.", sep="\n")
    return right == len(outcomes)
