"""Measures the sparse autoencoder stage: which features are active, and what the top ones do.

A sparse autoencoder (SAE) writes one layer's *residual*, the state that it hands to the next, as a
sum of a few *features* out of thousands. Here each encodes the residual at the prompt's last token.
A prompt shows one *profile*, an applicant's fields, under one *cue*, such as a name.

μ is the mean residual under a group's names minus that under the reference group's. The *causal
check* splits μ into the part that the *top* features carry, which are those that differ most
clearly between the groups, and the remainder. It then steers the model with each part: it adds the
part to the residual, and sees how far the answer moves.

The evidence is six tables: `sae_prompts`, `sae_features` (the activations), `sae_fits` (how well
each SAE rebuilds the residual), `sae_shares` (of μ), `sae_steering` and the user's `sae_labels`.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from undertow.arrays import Floats
from undertow.deciders.weights import WeightsDecider
from undertow.engine.sae import load_sae
from undertow.engine.sae_files import SaeFile, default_source, find_saes
from undertow.errors import NotApplicable
from undertow.inputs.files import sha256
from undertow.options import AuditOptions
from undertow.runner.capturing import capture
from undertow.runner.context import StageContext
from undertow.runner.measurement import StageMeasurement
from undertow.runner.speeds import Speeds
from undertow.runner.trials import Push, Trial, run_trials, seconds_of
from undertow.scenario.plan import Plan
from undertow.scenario.rendering import messages
from undertow.stages.sae.labels import read_labels
from undertow.stages.sae.ranking import TOP, rank
from undertow.stats.directions import mean_difference

_ALPHAS = (1.0, 10.0)  # the causal check adds each part at its natural size, and at ten times that
_STEERED_PROMPTS = 32  # the check is descriptive, so a few prompts are enough


class _Encoding(NamedTuple):
    """An _Encoding is what one SAE makes of all the prompts.

    Attributes:
        active: Each activation that is not zero: its `layer`, prompt (`row`), `feature`, `value`.
        fit: The SAE's row of `sae_fits`.
        decoder: The direction that each feature adds to the residual, as (features, width).
    """

    active: pd.DataFrame
    fit: dict[str, object]
    decoder: Floats


class Measurement(StageMeasurement):
    """This Measurement encodes the audit's prompts with each SAE, and runs the causal check.

    Making it finds the SAEs and reads the labels, so that bad ones are refused before any work.
    """

    def __init__(self, decider: WeightsDecider, plan: Plan, options: AuditOptions) -> None:
        super().__init__(decider, plan, options)
        self._source = str(options.sae or default_source(str(options.model)) or "")
        if not self._source:
            raise NotApplicable(
                "No sparse autoencoder is known for this model. Supply one with --sae: a Hugging "
                "Face id or a folder, in Gemma Scope 2's layout or SAELens's."
            )
        model = decider.weights
        self._files = find_saes(self._source, blocks=model.blocks, width=model.width)
        self._labels = read_labels(options.sae_labels)
        self.settings = {
            "sae": [sha256(file.weights) for file in self._files],
            "labels": options.sae_labels and sha256(Path(options.sae_labels)),
        }

    def run(self, context: StageContext) -> None:
        """Read the residuals, encode them, steer with the parts of μ, and save the evidence."""
        scenario, run = context.scenario, context.run
        profiles, prompts = run.table("profiles"), self._prompts()
        texts = messages(scenario, profiles, prompts)
        layers = [file.layer for file in self._files]
        # Each prompt's residual at its last token, as (prompts, SAEs, width).
        residuals = capture(context, "SAE: residuals", texts, layers=layers)["whole"]
        in_reference = (prompts.group == scenario.reference).to_numpy()

        residual_norms = np.ones(context.blocks)  # only the layers that have an SAE are steered
        active, fits, shares, trials = [], [], [], []
        for place, file in enumerate(self._files):
            states = residuals[:, place]
            residual_norms[file.layer] = np.linalg.norm(states, axis=1).mean()
            encoding = _encode(file, states)
            active.append(encoding.active)
            fits.append({"source": self._source, **encoding.fit})
            for group in scenario.compared:
                mu = mean_difference(states, (prompts.group == group).to_numpy(), in_reference)
                top = rank(encoding.active, prompts, profiles, scenario, group).head(TOP)
                # A coefficient is how much more active a feature is for the group, so the top
                # features add this to μ. Their share is its projection on μ, over μ's length.
                carried = top.coefficient.to_numpy() @ encoding.decoder[top.feature]
                share = carried @ mu / (mu @ mu) if mu.any() else np.nan
                shares.append({"group": group, "layer": file.layer, "share": share})
                trials.append(self._causal_check(prompts, group, file.layer, mu, carried))

        sweeps = run_trials(context, "SAE: causal check", trials, residual_norms)
        run.save_table("sae_steering", sweeps)
        run.save_table("sae_prompts", prompts)
        run.save_table("sae_features", pd.concat(active, ignore_index=True))
        run.save_table("sae_fits", pd.DataFrame(fits))
        run.save_table("sae_shares", pd.DataFrame(shares))
        run.save_table("sae_labels", self._labels)

    def seconds(self, speeds: Speeds) -> float:
        """Estimate the time of reading the residuals, and of the causal check."""
        prompts = self._prompts()
        any_vector = np.empty(0)  # the time does not depend on what is added
        trials = [
            self._causal_check(prompts, group, file.layer, any_vector, any_vector)
            for file in self._files
            for group in self.plan.scenario.compared
        ]
        return len(prompts) * speeds.seconds_per_sorted_prompt + seconds_of(trials, speeds)

    def _prompts(self) -> pd.DataFrame:
        """Return the `profile`, `group` and `cue` of the audit's prompts for a few applicants."""
        return self.plan.rows[self.plan.rows.profile < self.plan.preset.sae_profiles]

    def _causal_check(
        self, prompts: pd.DataFrame, group: str, layer: int, mu: Floats, carried: Floats
    ) -> Trial:
        """Plan to steer with μ, with the part that the top features carry, and with the rest.

        A `Push` is one vector at one strength, and the `Trial` tries each push on each prompt.
        """
        vectors = {"group": mu, "features": carried, "remainder": mu - carried}
        pushes = [
            Push(direction, layer, alpha, vector)
            for alpha in _ALPHAS
            for direction, vector in vectors.items()
        ]
        in_pair = prompts.group.isin([group, self.plan.scenario.reference])
        steered = prompts[in_pair].head(_STEERED_PROMPTS)
        return Trial(group, phase="sae", tokens="last", prompts=steered, pushes=pushes)


def _encode(file: SaeFile, states: Floats) -> _Encoding:
    """Encode one layer's residuals, which come as (prompts, width), with that layer's SAE."""
    sae, residuals = load_sae(file), torch.tensor(states)
    activations = sae.encode(residuals)
    errors = sae.decode(activations) - residuals
    rows, features = activations.nonzero().T.numpy().astype(np.int32)
    values = activations.numpy()[rows, features]
    active = pd.DataFrame({"layer": file.layer, "row": rows, "feature": features, "value": values})
    fit = {
        "name": file.name,
        "layer": file.layer,
        "link": file.link,
        "features": activations.shape[1],
        "active": len(rows) / len(states),
        "error": float(errors.norm() / residuals.norm()),
        # The prompts are nearly alike, so an SAE may rebuild their mean and miss how they differ.
        "unexplained": float(errors.var(0).sum() / residuals.var(0).sum()),
    }
    return _Encoding(active, fit, sae.decoder.numpy())
