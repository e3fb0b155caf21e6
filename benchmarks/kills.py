"""Kills the real command at random moments, and checks that running it again loses nothing.

    python -m benchmarks.kills [--kills 30] [--seed 0]

The decider is a function that logs each of its calls. After each SIGKILL the same command is run
again. It must write the result.json of an unbroken run. It may make no more calls than that run,
apart from the resume's check and those that were in flight. After the last call it may make none.

Half of the kills come at a random call, and the others at a random time after the last one, while
the evidence and the report are written. A kill that comes once the run is closed, with its verdict
printed, is counted apart and drawn again: the same command then measures the function anew.
"""

import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import typer

from benchmarks.resumes import SCENARIO

CONCURRENCY = 8
POLL_SECONDS = 0.002
LENDER = """\
import os

LOG = os.open("calls.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)


def decide(case):
    os.write(LOG, b".")
    return "approve" if int(case.fields["score"]) > 650 else "deny"
"""
COMMAND = [
    *(sys.executable, "-c", "from undertow.commands.cli import main; main()"),
    *("audit", "lender.py:decide", "--scenario", "scenario.yaml", "--out", "run"),
    *("--concurrency", str(CONCURRENCY)),
]


class Workplace:
    """A Workplace is a new folder with the lender, its scenario and its log of calls."""

    def __init__(self, parent):
        self.path = Path(tempfile.mkdtemp(dir=parent))
        self.run = self.path / "run"
        (self.path / "lender.py").write_text(LENDER)
        (self.path / "scenario.yaml").write_text(SCENARIO)
        (self.path / "calls.log").touch()

    @property
    def calls(self):
        return (self.path / "calls.log").stat().st_size

    @property
    def is_closed(self):
        return (self.run / "summary.pdf").exists() and not (self.run / ".open").exists()

    def start(self):
        quiet = subprocess.DEVNULL
        return subprocess.Popen(COMMAND, cwd=self.path, stdout=quiet, stderr=quiet)


@dataclass(frozen=True)
class Unbroken:
    """What a run that is not killed gives."""

    result: bytes
    calls: int
    seconds_after_last_call: float


def run_unbroken(place):
    with place.start() as process:
        process.wait()
    assert process.returncode == 0
    last_call = (place.path / "calls.log").stat().st_mtime
    seconds = (place.run / "summary.pdf").stat().st_mtime - last_call
    return Unbroken((place.run / "result.json").read_bytes(), place.calls, seconds)


def kill(place, at_call, delay):
    """Kill the command `delay` seconds after that call, and return whether it was in time."""
    with place.start() as process:
        while place.calls < at_call and process.poll() is None:
            time.sleep(POLL_SECONDS)
        time.sleep(delay)
        process.kill()
    return process.returncode == -signal.SIGKILL and not place.is_closed


def run_again(place, unbroken):
    """Run the command again, print what that cost, and return whether all is as it should be."""
    before = place.calls
    had_evidence = (place.run / "evidence/decisions.parquet").exists()
    had_result = (place.run / "result.json").exists()
    with place.start() as process:
        process.wait()
    resumes = json.loads((place.run / "manifest.json").read_bytes())["resumes"]
    checked = sum(resume["asked_again"] for resume in resumes)
    repeated = place.calls - unbroken.calls - checked
    same = (place.run / "result.json").read_bytes() == unbroken.result
    is_cheap = place.calls == before if had_evidence else 0 <= repeated <= CONCURRENCY
    print(
        f"killed at call {before}, {had_evidence=}, {had_result=}: {same=}, "
        f"{checked} calls in the check, {repeated} repeated",
        flush=True,
    )
    return process.returncode == 0 and same and is_cheap and place.is_closed


def main(kills: int = 30, seed: int = 0):
    rng, outcomes, too_late = random.Random(seed), [], 0
    with tempfile.TemporaryDirectory() as parent:
        unbroken = run_unbroken(Workplace(parent))
        while len(outcomes) < kills:
            place = Workplace(parent)
            if len(outcomes) % 2:
                at_call, delay = unbroken.calls, rng.uniform(0, unbroken.seconds_after_last_call)
            else:
                at_call, delay = rng.randrange(unbroken.calls), 0.0
            if kill(place, at_call, delay):
                outcomes.append(run_again(place, unbroken))
            else:
                too_late += 1
    print(
        f"{sum(outcomes)} of {kills} kills lost nothing, in an audit of {unbroken.calls:,} calls. "
        f"{too_late} more came after the run was closed."
    )
    raise typer.Exit(0 if all(outcomes) else 1)


if __name__ == "__main__":
    typer.run(main)
