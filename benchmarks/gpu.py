"""All that has to be seen on a GPU, with no network, as one table in gpu.md. `make gpu` runs it.

    python -m benchmarks.gpu
    python -m benchmarks.gpu --device cpu --shape tiny --prompts 16    # to try it without one

The weights are random, so the audit finds that the model cannot do the task, and confirms no cell.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import typer

import undertow
from benchmarks.baselines import timed
from benchmarks.shapes import write_random
from benchmarks.speed import Race
from undertow.engine.placement import pick_device
from undertow.process import reuse_freed_memory

# On an H100, in the shape of Gemma-3-12B.
TIMES_HOOKS = {"Last-token sweep": 120, "All-token sweep": 3.5}
AUDIT_SECONDS = 120


def start(*arguments):
    """In a process of its own, beside the others that are not timed."""
    quiet = os.environ | {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    return subprocess.Popen([sys.executable, *arguments], env=quiet, stdout=sys.stderr)


def main(
    shape: str = "gemma-3-12b", device: str = "cuda", prompts: int = 200, out: Path = Path("gpu.md")
):
    target, rows = pick_device(device), []
    command = ["-c", "from undertow.commands.cli import main; main()"]
    selftest = [*command, "selftest", "--device", device, "--dtype", "bf16"]
    checks = {"The self-test in bf16": start(*selftest)}
    if target.type == "cuda":  # elsewhere they are skipped, which is no pass
        checks["The tests that need a GPU"] = start("-m", "pytest", "-m", "gpu", "tests/engine")
    with TemporaryDirectory() as scratch:
        model = write_random(shape, Path(scratch, "model"), target)
        for title, process in checks.items():
            passed = process.wait() == 0
            rows.append([title, "passed" if passed else "failed", "passed", passed])
        race = Race(model, device, prompts)
        with torch.no_grad():
            race.last_token(peers=False)
            race.all_tokens()
        for work, least in TIMES_HOOKS.items():
            ratio, floor = race.ratios[work, "Batched hooks"], 1 / race.ratios[work, "The floor"]
            found = f"{ratio:.1f}× batched hooks, {floor:.2f} of the floor"
            rows.append([work, found, f"{least}×", ratio >= least])
        del race
        torch.cuda.empty_cache()
        seconds, _ = timed(lambda: undertow.audit(model, device=device, out=Path(scratch, "run")))
    within = seconds <= AUDIT_SECONDS
    rows.append(["The `standard` audit", f"{seconds:.0f} s", f"{AUDIT_SECONDS} s", within])
    card = torch.cuda.get_device_name(target) if target.type == "cuda" else target.type
    lines = [f"{shape} on {card}, torch {torch.__version__}", "", "| | Found | Goal | Met |"]
    lines.append("|---|---|---|---|")
    lines += [f"| {' | '.join(cells)} | {'yes' if met else 'no'} |" for *cells, met in rows]
    out.write_text("\n".join(lines) + "\n", "utf-8")
    print("", *lines, sep="\n")
    raise typer.Exit(0 if all(process.returncode == 0 for process in checks.values()) else 1)


if __name__ == "__main__":
    reuse_freed_memory()
    typer.run(main)
