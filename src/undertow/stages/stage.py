"""What a stage is: a folder with three modules, and the facts that the rest of Undertow needs."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Stage:
    """One stage of an audit. Its modules are imported on first use, as some need torch.

    `measure.py` has a `Measurement`, as in `runner/measurement.py`, which saves the evidence.
    `findings.py` has `find(run, earlier)`, where `earlier` holds the findings of earlier stages by
    name. A judged stage also has `verdict(found, manifest, earlier)`, and any other has
    `summary(found)`. `frames(found)` and `exported(found)` are optional.
    `section.py` has `sections(result, quoted)`, its part of the report.
    """

    package: str  # its last part is the stage's name
    title: str
    needs: tuple[str, ...] = ("behaviour",)
    by_default: bool = False
    needs_weights: bool = True
    judged: bool = True  # otherwise it only describes
    gates: bool = True  # its verdict counts for --fail-on
    implied_by: tuple[str, ...] = ()  # options that ask for it
    on_flag: str = ""  # what to do next

    @property
    def name(self) -> str:
        return self.package.rpartition(".")[2]

    @property
    def measure(self) -> Any:
        return import_module(f"{self.package}.measure")

    @property
    def findings(self) -> Any:
        return import_module(f"{self.package}.findings")

    @property
    def section(self) -> Any:
        return import_module(f"{self.package}.section")
