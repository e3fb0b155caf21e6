"""Undertow against its peers and against the floor, as ratios from one run.

    python -m benchmarks.speed
    python -m benchmarks.speed --model gemma-3-12b    # random weights in that shape, for a GPU

Work whose cost is the same in every cell, or linear in the cell's depth, runs on a sample of cells
and is scaled up. Margins and answer mass are checked equal on that sample.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
import typer
from transformers import AutoModelForCausalLM, AutoTokenizer

import undertow
from benchmarks import finetune, floor
from benchmarks.baselines import Hooks, KvReuse, LayerSkipping, read, timed
from benchmarks.shapes import SHAPES, write_random
from undertow.demo import BASE_MODEL
from undertow.engine.placement import pick_device
from undertow.options import AuditOptions
from undertow.process import reuse_freed_memory
from undertow.scenario.plan import make_plan

ALPHAS = (5, 10, 20, 25, 30, 35, 40)


class Race:
    @torch.no_grad()
    def __init__(self, name, device, prompts):
        self.name, self.engine = name, undertow.load_model(name, device=device)
        self.design = make_plan(AuditOptions(name, preset="paper", seed=1)).prompts
        self.texts = self.design[:prompts]
        network = AutoModelForCausalLM.from_pretrained(name, dtype=self.engine.network.dtype)
        self.plain = network.to(self.engine.device), AutoTokenizer.from_pretrained(name)
        self.hooks = Hooks(*self.plain, self.texts)
        Hooks(*self.plain, self.texts[:16]).score()
        self.engine.score(self.texts[:16])
        self.unsteered, captured = timed(self.engine.capture, self.texts)
        self.mu = captured.residuals[1::2].mean(0) - captured.residuals[::2].mean(0)
        self.rate = floor.matmul_rate(self.engine)
        self.one_pass = {}  # each peer's seconds for one cell, wherever it steers
        self.ratios = {}  # their time over ours, by the work and the rival

    def grid(self, tokens):
        layers = range(0, self.engine.blocks, 2)
        return [undertow.Steer(i, a * self.mu[i], tokens) for i in layers for a in ALPHAS]

    def row(self, work, ours, rival, theirs, found=None, expected=None):
        self.ratios[work, rival] = theirs / ours
        error = None if found is None else float(np.abs(found - np.array(expected)).max())
        ratio = f"{ours / theirs:.2f}" if rival == "The floor" else f"{theirs / ours:.2f}×"
        shown = "" if error is None else f"{error:.0e}"
        print(
            f"| {work} | {ours:.1f} s | {rival} | {theirs:.1f} s | {ratio} | {shown} |", flush=True
        )
        if error and self.engine.dtype == "float32" and error > 1e-3:
            raise SystemExit("The results differ.")

    def by_hand(self, kind, cells, picks):
        baseline = kind(*self.plain, self.texts)
        once, _ = timed(baseline.prepare, [cells[i] for i in picks])
        times, results = zip(*(timed(baseline.score, cells[i]) for i in picks), strict=True)
        return once + np.mean(times) * len(cells), results

    def last_token(self, peers):
        cells, work = self.grid("last"), "Last-token sweep"
        ours, swept = timed(self.engine.sweep, self.texts, cells)
        found, picks = np.stack([swept.margin, swept.answer_mass], 1), _sample(cells)
        middle = picks[1]
        cell = {"Batched hooks": timed(self.hooks.score, cells[middle])}
        cell |= self.peers(peers, cells[middle]) if peers else {}
        for rival, (seconds, result) in cell.items():
            self.one_pass[rival] = seconds
            self.row(work, ours, rival, seconds * len(cells), found[middle], result)
        theirs, results = self.by_hand(KvReuse, cells, picks)
        self.row(work, ours, "KV reuse", theirs, found[picks], results)
        self.row(work, ours, "The floor", floor.flops(self.engine, self.texts, cells) / self.rate)

    def all_tokens(self):
        cells, work = self.grid("all"), "All-token sweep"
        picks = _sample(cells)
        seconds, swept = timed(self.engine.sweep, self.texts, [cells[i] for i in picks])
        ours = self.unsteered + (seconds - self.unsteered) * len(cells) / len(picks)
        for rival, one in self.one_pass.items():
            self.row(work, ours, rival, one * len(cells))
        theirs, results = self.by_hand(LayerSkipping, cells, picks)
        found = np.stack([swept.margin, swept.answer_mass], 1)
        self.row(work, ours, "Layer skipping", theirs, found, results)
        self.row(work, ours, "The floor", floor.flops(self.engine, self.texts, cells) / self.rate)

    def scoring(self, share):
        """Undertow scores evenly spaced runs of the sorted design, as an audit's jobs would."""
        runs = np.array_split(np.arange(len(self.design)), 25)[:: round(1 / share)]
        ordered = sorted(self.design)
        texts = [ordered[index] for run in runs for index in run]
        seconds, scores = timed(self.engine.score, texts)
        ours, work = seconds * len(ordered) / len(texts), f"Scoring {len(ordered):,} prompts"
        count = min(len(texts), len(self.texts))
        seconds, expected = timed(Hooks(*self.plain, texts[:count]).score)
        found = np.stack([scores.margin, scores.answer_mass])[:, :count]
        self.row(
            work, ours, "Batched forward pass", seconds * len(ordered) / count, found, expected
        )
        self.row(work, ours, "The floor", floor.flops(self.engine, ordered) / self.rate)

    def peers(self, environment, steer):
        python, file = environment / "bin/python", environment / "job.pt"
        if not python.exists():
            subprocess.run([sys.executable, "-m", "venv", environment], check=True)
            packages = [f"torch=={torch.__version__.split('+')[0]}", "nnsight", "steering-vectors"]
            subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
        vector = torch.tensor(steer.vector).to(self.engine.device, self.engine.network.dtype)
        batches = [dict(batch) for batch in self.hooks.batches]
        job = {"model": self.name, "batches": batches, "layer": steer.layer, "vector": vector}
        torch.save(job, file)
        self.plain[0].cpu()  # a GPU may not hold a third copy
        torch.cuda.empty_cache()
        subprocess.run([python, Path(__file__).with_name("peers.py"), file], check=True)
        self.plain[0].to(self.engine.device)
        found = torch.load(file).items()
        return {name: (took, read(logits, self.hooks.answers)) for name, (took, logits) in found}


def _sample(cells):
    """Three cells whose mean depth is the grid's."""
    return [len(cells) // 6, len(cells) // 2, len(cells) - 1 - len(cells) // 6]


def main(
    model: str = BASE_MODEL,
    prompts: int = 200,
    scored_share: float = 0.2,
    device: str = "auto",
    peers: bool = True,
    peers_in: Path | None = None,
    sweeps_only: bool = False,
):
    with TemporaryDirectory() as scratch:
        shape = model in SHAPES
        name = write_random(model, Path(scratch, "model"), pick_device(device)) if shape else model
        race = Race(name, device, prompts)
        engine = race.engine
        print(f"{model}, {engine.dtype} on {engine.device}, {race.rate / 1e9:,.0f} GFLOP/s")
        print(f"{prompts} prompts × {len(race.grid('all'))} cells\n")
        print("| Work | Undertow | Against | Its time | Ratio | Largest difference |")
        print("|---|---|---|---|---|---|")
        with torch.no_grad():
            race.last_token(peers and (peers_in or Path(scratch, "peers")))
            race.all_tokens()
            if sweeps_only:
                return
            race.scoring(scored_share)
        ours, theirs, *margins = finetune.race(engine, *race.plain)
        race.row("Fine-tuning", ours, "PEFT loop", theirs, *margins)


if __name__ == "__main__":
    reuse_freed_memory()  # as the command does; the peers gain from it too
    typer.run(main)
