"""Shows every name on the same few profiles, so that names can be compared directly."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from undertow.runner.context import StageContext, joined
from undertow.runner.cue_tokens import cue_positions
from undertow.runner.jobs import PanelJob, chunks
from undertow.scenario.design import messages
from undertow.scenario.profiles import draw_profiles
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
    """Each name's mean residual at the "last" token and at the "cue": (names, blocks, width).

    "whole" has the last token of every prompt at `whole_layers`: (names, profiles, layers, width).
    """
    # Drawn apart from the main design, whose prompts these vectors will steer.
    # With the labels swapped only a sign is wanted, for which one profile is enough.
    rng, count = stream(context.seed, "panel"), 1 if swapped else context.preset.panel_profiles
    profiles = draw_profiles(context.scenario, count, rng, context.applicants)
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
    """What `PanelJob` gives for the prompts of `rows`, as a mean over each run of `count`."""
    prompts = messages(context.scenario, profiles, rows, swapped=swapped)
    places = cue_positions(context, profiles, rows, swapped=swapped)
    size = max(1, context.job_size(prompts) // count) * count
    jobs = [
        PanelJob(texts, own, count, layers)
        for texts, own in zip(chunks(prompts, size), chunks(places, size), strict=True)
    ]
    results = list(context.results(title, jobs))
    return {name: joined(results, name).astype(np.float32) for name in results[0]}
