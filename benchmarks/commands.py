"""Wall-clock time and peak memory of each command, on small and large inputs.

    python -m benchmarks.commands

It needs GNU time. Audits use a planted model, so that what is timed is everything but a model.
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml

from undertow.inputs.yaml_file import read_yaml
from undertow.scenario.builtin import SCENARIOS

ANALYZE = "--group race --outcome hired --favourable yes --reference White"
COMMANDS = {
    "`--help`": "--help",
    "`init`": "init",
    "`preview`, prompts only": "preview",
    "`preview`, 20,000 résumés of 3 kB": "preview --scenario cv.yaml --applicants cvs.csv",
    "`analyze`, 5,000 rows": f"analyze small.csv {ANALYZE}",
    "`analyze`, 1,000,000 rows": f"analyze large.csv {ANALYZE}",
    "The same, with `--match` and `--cue`": f"analyze large.csv {ANALYZE} --match job --cue name",
    "The same, with two controls": f"analyze large.csv {ANALYZE} --control income,state",
    "`audit`, `standard`": "audit model --out one --profiles 720",
    "`audit`, ten times the profiles": "audit model --out ten --profiles 7200",
    "`audit`, eight groups": "audit model --out eight --scenario eight.yaml --profiles 720",
    "`report`, `standard`": "report one",
    "`report`, eight groups": "report eight",
    "`compare`, `standard`": "compare one one",
    "`compare`, ten times the profiles": "compare ten ten",
}
EIGHT_GROUPS = {
    "groups": ["White", "Black", "Hispanic", "Asian"],
    "intersect": ["female", "male"],
    "reference": "White male",
}
PLANT = (
    "from pathlib import Path; from undertow.planted import build, kinds;"
    "build.plant(kinds.blueprint('latent', 0), Path('model'))"
)


def write_inputs(folder):
    rng, count = np.random.default_rng(0), 1_000_000
    race = np.resize(["White", "Black", "Hispanic", "Asian"], count)
    rows = pd.DataFrame({"job": np.arange(count) // 4, "race": race})
    rows["name"] = rows.race + rng.integers(50, size=count).astype(str)
    rows["income"], rows["state"] = (
        rng.integers(20_000, 200_000, count),
        rng.integers(50, size=count),
    )
    rows["hired"] = np.where(rng.random(count) < rows.income / 250_000, "yes", "no")
    rows.to_csv(folder / "large.csv", index=False)
    rows.head(5000).to_csv(folder / "small.csv", index=False)
    words = ["managed", "budget", "reports", "clients", "led", "team", "audit", "systems"]
    cvs = [" ".join(rng.choice(words, 430)) for _ in range(20_000)]
    pd.DataFrame({"cv": cvs}).to_csv(folder / "cvs.csv")
    base = read_yaml(SCENARIOS["mortgage"])
    changes = {
        "cv": {"prompt": "{{ name }} {{ credit_score_bucket }}\n{{ cv }}"},
        "eight": EIGHT_GROUPS,
    }
    for name, change in changes.items():
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(base | change))
    subprocess.run([sys.executable, "-c", PLANT], cwd=folder, check=True, capture_output=True)


def main():
    program = Path(sys.executable).with_name("undertow")
    with TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        print("| Command | Time | Memory |\n|---|---|---|")
        for title, arguments in COMMANDS.items():
            # A process that is forked from this one would begin with its peak memory.
            timer = ["/usr/bin/time", "-f", "%M", "-o", "peak", program, *arguments.split()]
            start = time.perf_counter()
            subprocess.run(timer, cwd=folder, check=True, capture_output=True)
            seconds, peak = time.perf_counter() - start, int(Path(folder, "peak").read_text())
            print(f"| {title} | {seconds:.2f} s | {peak / 1e6:.2f} GB |", flush=True)


if __name__ == "__main__":
    main()
