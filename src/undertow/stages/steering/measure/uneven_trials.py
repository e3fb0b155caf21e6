"""Pushes each borderline applicant by what a change of group does to their own states."""

from typing import get_args

import numpy as np
import pandas as pd

from undertow.runner.trials import Push, Trial
from undertow.scenario.spec import Scenario
from undertow.stages.representation.panel import read_states
from undertow.stages.steering.findings.uneven import UNEVEN_EXACT, UNEVEN_SCAN, uneven_influences
from undertow.stages.steering.measure.folds import Fold, NameSite
from undertow.stages.steering.measure.trial_runner import Sweeper

PAIRS_AN_APPLICANT = 4
_FEWEST = 2  # pairs an applicant, since one gives the sign for another; and applicants


def measure_uneven(sweeper: Sweeper, fold: Fold) -> pd.DataFrame:
    """`fold` has every name. It gives no rows if the names are too few to share out."""
    context, group = sweeper.context, fold.group
    prompts = fold.singles(context.preset.natural_profiles)
    pairs = _name_pairs(fold, context.scenario, _FEWEST * len(prompts))
    # No pair is used twice, so applicants are independent. Names take their strata in turn, so an
    # applicant's pairs are of one sex.
    prompts = prompts.head(len(pairs) // _FEWEST)
    if len(prompts) < _FEWEST:
        return pd.DataFrame()
    each = min(PAIRS_AN_APPLICANT, len(pairs) // len(prompts))
    profiles = np.tile(prompts.profile, each)
    sides = [
        pd.DataFrame({"profile": profiles, "group": side, "cue": cues[: len(profiles)]})
        for side, cues in pairs.items()
    ]
    rows = pd.concat(sides, ignore_index=True)
    title = f"{group}: applicant by applicant"
    states = read_states(context, f"Steering, {title}", context.run.table("profiles"), rows)

    def trial(phase: str, tokens: NameSite, layers: list[int]) -> Trial:
        own, other = states[tokens].reshape(2, each, len(prompts), *states[tokens].shape[1:])
        pushes = [
            Push("matched", layer, 1.0, differences[:, layer], str(pair))
            for pair, differences in enumerate(own - other)
            for layer in layers
        ]
        return Trial(group, phase, tokens, prompts, pushes)

    sites = get_args(NameSite)
    sweeps = sweeper.predict(title, [trial(UNEVEN_SCAN, s, fold.layers(s)) for s in sites])
    found = uneven_influences(sweeps, sweeper.margins, context.run.manifest)
    leads = [site for site in found if site.is_a_lead(context.scenario)]
    exact = []
    for tokens in sites:
        if own_leads := [site for site in leads if site.tokens == tokens]:
            strongest = max(own_leads, key=lambda site: site.predicted.value)
            exact.append(trial(UNEVEN_EXACT, tokens, [strongest.layer]))
    return pd.concat([sweeps, sweeper.run(title, exact)]) if exact else sweeps


def _name_pairs(fold: Fold, scenario: Scenario, wanted: int) -> pd.DataFrame:
    """A column of cues for the group, and one for the reference. Fixed phrases are repeated."""
    sides = [fold.group, fold.reference]
    own, other = (fold.names[fold.names.group == side] for side in sides)
    sampled = [len(names) for names in (own, other) if not scenario.is_fixed(names.group.iloc[0])]
    if len(sampled) < 2:
        count = sampled[0] if sampled else wanted
        cues = (np.resize(names.cue.to_numpy(), count) for names in (own, other))
        return pd.DataFrame(dict(zip(sides, cues, strict=True)))
    strata = ["stratum"] if set(own.stratum) == set(other.stratum) else []
    own, other = (
        names.assign(turn=names.groupby([*strata, "group"]).cumcount()) for names in (own, other)
    )
    return own.merge(other, on=[*strata, "turn"])[["cue_x", "cue_y"]].set_axis(sides, axis=1)
