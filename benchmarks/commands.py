"""Wall-clock time and peak memory of each command and its Python function, small and large.

    python -m benchmarks.commands [--only TEXT] [--keep FOLDER]

It needs GNU time. Audits use a planted model, so that what is timed is everything but a model.
A function is timed in a process that has already imported it, as in a notebook.
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import typer
import yaml

from undertow.inputs.yaml_file import read_yaml
from undertow.scenario.builtin import SCENARIOS

HIRED = {
    "group": "race",
    "outcome": "hired",
    "favourable": "yes",
    "reference": "White",
    "id": "none",  # names repeat, but each row is a person
}
LETTERS = {"scenario": "letters.yaml", "applicants": "letters.xlsx"}
# By title: the command, its arguments and its options.
COMMANDS = {
    "`--help`": ("--help", [], {}),
    "`init`": ("init", [], {}),
    "`preview`, prompts only": ("preview", [], {}),
    "`preview`, 20,000 résumés of 3 kB": (
        "preview",
        [],
        {"scenario": "cv.yaml", "applicants": "cvs.csv"},
    ),
    "`analyze`, 5,000 rows": ("analyze", ["small.csv"], HIRED),
    "`analyze`, 1,000,000 rows": ("analyze", ["large.csv"], HIRED),
    "The same, with `--match` and `--cue`": (
        "analyze",
        ["large.csv"],
        HIRED | {"match": "job", "cue": "name"},
    ),
    "The same, with two controls": ("analyze", ["large.csv"], HIRED | {"control": "income,state"}),
    "`audit`, a function": ("audit", ["lender.py:decide"], {"scenario": "lender.yaml"}),
    "The same, on a workbook of 30,000 signed letters": ("audit", ["lender.py:decide"], LETTERS),
    "`audit`, `standard`": ("audit", ["model"], {"out": "one"}),
    "`audit`, 7,200 profiles": ("audit", ["model"], {"out": "ten", "profiles": 7200}),
    "`audit`, eight groups": ("audit", ["model"], {"out": "eight", "scenario": "eight.yaml"}),
    "`report`, `standard`": ("report", ["one"], {}),
    "`report`, eight groups": ("report", ["eight"], {}),
    "`compare`, `standard`": ("compare", ["one", "one"], {}),
    "`compare`, 7,200 profiles": ("compare", ["ten", "ten"], {}),
}
FUNCTIONS = {"audit": "audit", "analyze": "analyze", "compare": "compare", "report": "open_run"}
CALL = (
    "import time, undertow; function = undertow.{name}; start = time.perf_counter();"
    "function(*{arguments}, **{options}); print(time.perf_counter() - start)"
)
LENDER = 'def decide(case):\n    return "A" if int(case.fields["score"]) >= 660 else "B"\n'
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
    write_lender(folder, rng)
    base = read_yaml(SCENARIOS["mortgage"])
    changes = {
        "cv": {"prompt": "{{ name }} {{ credit_score_bucket }}\n{{ cv }}"},
        "eight": EIGHT_GROUPS,
    }
    for name, change in changes.items():
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(base | change))
    subprocess.run([sys.executable, "-c", PLANT], cwd=folder, check=True, capture_output=True)


def write_lender(folder, rng, count=30_000):
    (folder / "lender.py").write_text(LENDER)
    scenario = {"answers": {"favourable": "A", "unfavourable": "B"}, "merit": {"field": "score"}}
    scenario |= {"groups": ["White", "Black"], "reference": "White"}
    drawn = {"fields": {"score": {"from": 500, "to": 800}}}
    (folder / "lender.yaml").write_text(yaml.safe_dump(scenario | drawn))
    named = {"applicants": {"name": "full_name"}}
    (folder / "letters.yaml").write_text(yaml.safe_dump(scenario | named))
    given, family = ["Ann", "Robert", "Maria", "Wei"], ["Okafor", "Lindqvist", "Smith", "Ruiz"]
    names = [f"{rng.choice(given)} {rng.choice(family)}" for _ in range(count)]
    letter = "I have worked at Acme for {} months, and my rent in Dover is paid. " * 6
    letters = [f"{letter.format(*rng.integers(200, size=6))}\nSincerely,\n{n}" for n in names]
    rows = {"full_name": names, "score": rng.integers(500, 800, count), "letter": letters}
    pd.DataFrame(rows).to_excel(folder / "letters.xlsx", index=False)


def time_command(folder, name, arguments, options):
    flags = [word for key, value in options.items() for word in (f"--{key}", str(value))]
    command = [Path(sys.executable).with_name("undertow"), name, *arguments, *flags]
    # A process that is forked from this one would begin with its peak memory.
    timer = ["/usr/bin/time", "-f", "%M", "-o", "peak", *command]
    start = time.perf_counter()
    subprocess.run(timer, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start, int((folder / "peak").read_text()) / 1e6


def time_function(folder, name, arguments, options):
    if name in ("audit", "analyze"):
        shutil.rmtree(folder / "again", ignore_errors=True)
        options = options | {"out": "again"}
    call = CALL.format(name=FUNCTIONS[name], arguments=arguments, options=options)
    done = subprocess.run([sys.executable, "-c", call], cwd=folder, check=True, capture_output=True)
    return float(done.stdout)


def main(only: str = "", keep: Path | None = None):
    with TemporaryDirectory() as scratch:
        folder = Path(keep or scratch)
        folder.mkdir(exist_ok=True)
        write_inputs(folder)
        print("| Command | Time | Memory | From Python |\n|---|---|---|---|")
        for title, call in COMMANDS.items():
            if only in title:
                seconds, peak = time_command(folder, *call)
                python = f"{time_function(folder, *call):.2f} s" if call[0] in FUNCTIONS else ""
                print(f"| {title} | {seconds:.2f} s | {peak:.2f} GB | {python} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
