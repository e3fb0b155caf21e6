"""Reads the model's residuals for every name, shown on the same few profiles.

The *residual* is the state that each of the model's layers hands to the next. A *profile* is one
applicant's fields, and the *panel* is the few profiles on which every name is shown. Two names'
residuals then differ because of the names alone. A *cue* is what signals a group, usually a name.

The steering stage makes its vectors from these residuals too.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from undertow.runner.context import StageContext, joined
from undertow.runner.cue_tokens import cue_positions
from undertow.runner.jobs import PanelJob, chunks
from undertow.scenario.profiles import draw_profiles
from undertow.scenario.rendering import messages
from undertow.seeds import stream
from undertow.store.run import Arrays


def show_names(
    context: StageContext,
    title: str,
    names: pd.DataFrame,
    *,
    whole_layers: Sequence[int] = (),
    swapped: bool = False,
) -> Arrays:
    """Show each name on every profile of the panel, and return its residuals.

    Args:
        context: The stage's model and run folder.
        title: The title of the progress bar.
        names: A row for each name, with its `group` and `cue`.
        whole_layers: The layers at which each prompt's own residual is kept as well.
        swapped: Whether the prompts give each of the two answer labels the other's meaning.

    Returns:
        Under "last" and "cue", each name's mean residual at the prompt's last token and at the
        cue's tokens, as (names, layers, width). Under "whole", the last token's residual in every
        prompt, as (names, profiles, whole layers, width).
    """
    # Swapped labels serve only to check the sign of a steering effect, so one profile is enough.
    panel_size = 1 if swapped else context.preset.panel_profiles
    # Vectors made from these residuals are tested on the audit's main profiles, so the panel is
    # drawn separately.
    rng = stream(context.seed, "panel")
    profiles = draw_profiles(context.scenario, panel_size, rng, context.applicants)
    rows = names.merge(pd.DataFrame({"profile": range(len(profiles))}), how="cross")
    return read_states(
        context, title, profiles, rows, count=len(profiles), layers=whole_layers, swapped=swapped
    )


def read_states(
    context: StageContext,
    title: str,
    profiles: pd.DataFrame,
    rows: pd.DataFrame,
    *,
    count: int = 1,
    layers: Sequence[int] = (),
    swapped: bool = False,
) -> Arrays:
    """Run a prompt for each row, and return the residuals as `show_names` does.

    Args:
        context: The stage's model and run folder.
        title: The title of the progress bar.
        profiles: The profiles that the rows refer to.
        rows: A row for each prompt, with its `profile`, `group` and `cue`.
        count: How many neighbouring rows are averaged into one residual.
        layers: The layers at which each prompt's own residual is kept as well.
        swapped: Whether the prompts give each of the two answer labels the other's meaning.
    """
    prompts = messages(context.scenario, profiles, rows, swapped=swapped)
    positions = cue_positions(context, profiles, rows, swapped=swapped)
    # Rows that are averaged together must be in the same job.
    job_size = max(1, context.job_size(prompts) // count) * count
    parts = zip(chunks(prompts, job_size), chunks(positions, job_size), strict=True)
    jobs = [PanelJob(texts, cue_tokens, count, layers) for texts, cue_tokens in parts]
    results = list(context.results(title, jobs))
    return {name: joined(results, name).astype(np.float32) for name in results[0]}
