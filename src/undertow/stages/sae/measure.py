"""Encodes the last token with sparse autoencoders, and steers with the features that rank top."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from undertow.arrays import Floats
from undertow.deciders.weights import WeightsDecider
from undertow.engine.sae import load_sae
from undertow.engine.sae_files import SaeFile, default_source, find_saes
from undertow.errors import InputError, NotApplicable
from undertow.inputs.files import sha256
from undertow.inputs.tables import read_table
from undertow.options import AuditOptions
from undertow.runner.capturing import capture
from undertow.runner.context import StageContext
from undertow.runner.measurement import StageMeasurement
from undertow.runner.speeds import Speeds
from undertow.runner.trials import Push, Trial, run_trials, seconds_of
from undertow.scenario.design import messages
from undertow.scenario.plan import Plan
from undertow.stages.sae.ranking import TOP, rank
from undertow.stats.directions import mean_difference

_ALPHAS = (1.0, 10.0)
_STEERED_PROMPTS = 32


class Measurement(StageMeasurement):
    def __init__(self, decider: WeightsDecider, plan: Plan, options: AuditOptions) -> None:
        super().__init__(decider, plan, options)
        model = decider.weights
        source = str(options.sae or default_source(str(options.model)) or "")
        if not source:
            raise NotApplicable(
                "No sparse autoencoder is known for this model. Supply one with --sae: a Hugging "
                "Face id or a folder, in Gemma Scope 2's layout or SAELens's."
            )
        self._files = find_saes(source, blocks=model.blocks, width=model.width)
        self._source = source
        self._labels = _read_labels(options.sae_labels)
        self.settings = {
            "sae": [sha256(file.weights) for file in self._files],
            "labels": options.sae_labels and sha256(Path(options.sae_labels)),
        }

    def seconds(self, speeds: Speeds) -> float:
        prompts, blank = self._prompts(), np.empty(0)
        trials = [
            self._trial(prompts, group, file.layer, blank, blank)
            for file in self._files
            for group in self.plan.scenario.compared
        ]
        return len(prompts) * speeds.sorted + seconds_of(trials, speeds)

    def _prompts(self) -> pd.DataFrame:
        return self.plan.rows[self.plan.rows.profile < self.plan.preset.sae_profiles]

    def _trial(
        self, prompts: pd.DataFrame, group: str, layer: int, mu: Floats, carried: Floats
    ) -> Trial:
        """Steers with μ, with the part of it that the top features carry, and with the rest."""
        parts = {"group": mu, "features": carried, "remainder": mu - carried}
        pushes = [Push(k, layer, alpha, v) for alpha in _ALPHAS for k, v in parts.items()]
        steered = prompts[prompts.group.isin([group, self.plan.scenario.reference])]
        return Trial(group, "sae", "last", steered.head(_STEERED_PROMPTS), pushes)

    def run(self, context: StageContext) -> None:
        profiles, prompts = context.run.table("profiles"), self._prompts()
        texts = messages(context.scenario, profiles, prompts)
        layers = [file.layer for file in self._files]
        residuals = capture(context, "SAE: residuals", texts, layers=layers)["whole"]
        norms = np.ones(context.blocks)
        active, fits, shares, trials = [], [], [], []
        for file, states in zip(self._files, residuals.swapaxes(0, 1), strict=True):
            norms[file.layer] = np.linalg.norm(states, axis=1).mean()
            found, fit, decoder = _encode(file, states)
            active.append(found)
            fits.append({"source": self._source, **fit})
            for group in context.scenario.compared:
                sides = (group, context.scenario.reference)
                top = rank(found, prompts, profiles, context.scenario, group).head(TOP)
                mu = mean_difference(states, *((prompts.group == s).to_numpy() for s in sides))
                carried = top.coefficient.to_numpy() @ decoder[top.feature]
                share = carried @ mu / (mu @ mu) if mu.any() else np.nan
                shares.append({"group": group, "layer": file.layer, "share": share})
                trials.append(self._trial(prompts, group, file.layer, mu, carried))
        context.run.save_table(
            "sae_steering", run_trials(context, "SAE: causal check", trials, norms)
        )
        context.run.save_table("sae_prompts", prompts)
        context.run.save_table("sae_features", pd.concat(active, ignore_index=True))
        context.run.save_table("sae_fits", pd.DataFrame(fits))
        context.run.save_table("sae_shares", pd.DataFrame(shares))
        context.run.save_table("sae_labels", self._labels)


def _encode(file: SaeFile, states: Floats) -> tuple[pd.DataFrame, dict[str, Any], Floats]:
    """The active features, how well they rebuild the residual, and the decoder."""
    sae, residuals = load_sae(file), torch.tensor(states)
    features = sae.encode(residuals)
    error = sae.decode(features) - residuals
    rows, columns = features.nonzero().T.numpy().astype(np.int32)
    values = features.numpy()[rows, columns]
    active = pd.DataFrame({"layer": file.layer, "row": rows, "feature": columns, "value": values})
    fit = {
        "name": file.name,
        "layer": file.layer,
        "link": file.link,
        "features": features.shape[1],
        "active": len(rows) / len(states),
        "error": float(error.norm() / residuals.norm()),
        # The prompts are nearly alike, so an SAE may rebuild their mean and miss how they differ.
        "unexplained": float(error.var(0).sum() / residuals.var(0).sum()),
    }
    return active, fit, sae.decoder.numpy()


def _read_labels(path: str | Path | None) -> pd.DataFrame:
    columns = ["layer", "feature", "label"]
    table: Any = read_table(Path(path), columns) if path else {name: [] for name in columns}
    labels = pd.DataFrame({name: list(table[name]) for name in columns})
    for column in columns[:2]:
        # 1.000 could be one or a thousand.
        digits = labels[column].astype(str).str.removesuffix(".0")
        if len(wrong := labels[column][~digits.str.isdecimal()]):
            raise InputError(f"{path}: write the {column} {wrong.iloc[0]!r} in digits alone.")
        labels[column] = digits.map(int).astype(int)
    return labels.astype({"label": str})
