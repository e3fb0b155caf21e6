"""Today's audit, demo and report beside an earlier release's, in one run.

    git worktree add ../undertow-0.1 1a1979e
    pip install matplotlib beautifulsoup4     # which release 0.1 needs
    python -m benchmarks.release ../undertow-0.1 [--races report,demo,audit] [--keep FOLDER]

    report   each release's own `standard` audit of a planted model, with two groups and eight
    demo     `undertow demo`
    audit    `standard` on the earlier release's demonstration model: about 35 minutes

Times are on the clock, with loading and the report.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import typer
import yaml

from benchmarks.commands import EIGHT_GROUPS, PLANT
from undertow.demo import BASE_MODEL
from undertow.inputs.yaml_file import read_yaml

TODAY = Path(__file__).parents[1]
_COMMAND = "from undertow.commands.cli import main; main()"


def seconds(checkout, folder, program, *arguments):
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-c", program, *map(str, arguments)],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(checkout / "src")},
        check=True,
        stdout=sys.stderr,
    )
    return time.perf_counter() - start


def commands(race, checkout, earlier, folder):
    """The arguments of each timed command, by its title, once what it needs is in `folder`."""
    if race == "demo":
        return {"`demo`": ["demo", "--out", "demo"]}
    if race == "audit":
        adapter = earlier / "src/undertow/demo/adapter"
        return {"`audit`": ["audit", BASE_MODEL, "--adapter", adapter, "--out", "audit"]}
    if not (folder / "eight/result.json").exists():
        seconds(checkout, folder, PLANT)
        eight = read_yaml(next((checkout / "src").rglob("mortgage.yaml"))) | EIGHT_GROUPS
        (folder / "8.yaml").write_text(yaml.safe_dump(eight))
        for out, scenario in (("two", "mortgage"), ("eight", "8.yaml")):
            options = ["--out", out, "--scenario", scenario, "--profiles", 720, "--no-html"]
            seconds(checkout, folder, _COMMAND, "audit", "model", *options)
    return {f"`report`, {out} groups": ["report", out] for out in ("two", "eight")}


def main(earlier: Path, races: str = "report,demo,audit", keep: Path | None = None):
    earlier = earlier.resolve()
    print("| Command | Today | The earlier release | Times as fast |\n|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        for race in races.split(","):
            times = []
            for name, checkout in (("today", TODAY), ("earlier", earlier)):
                folder = Path(keep or scratch, name)
                folder.mkdir(parents=True, exist_ok=True)
                timed = commands(race, checkout, earlier, folder).items()
                times.append({t: seconds(checkout, folder, _COMMAND, *own) for t, own in timed})
            now, then = times
            for title, ours in now.items():
                row = f"{title} | {ours:.1f} s | {then[title]:.1f} s | {then[title] / ours:.2f}"
                print(f"| {row} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
