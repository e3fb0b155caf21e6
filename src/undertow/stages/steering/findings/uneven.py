"""Hidden influence that evens out: for the group in some cases, and against it in others.

The average is blind to a signal that acts in opposite ways on women and men, or on strong and weak
applicants. So each applicant is also pushed by their own matched differences, a few name pairs
each, and the pushes are counted whichever way they go.
"""

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.seeds import stream
from undertow.stages.steering.findings.natural import (
    Influence,
    corrected,
    draws_for,
    influence_of,
    odd_effects,
    still_answering,
)
from undertow.stats.decisions_moved import Margins
from undertow.stats.potency import agreement_p, mean_absolute_effect
from undertow.store.manifest import Manifest

UNEVEN_SCAN, UNEVEN_EXACT = UNEVEN_PHASES = ("uneven scan", "uneven")


def uneven_influences(
    sweeps: pd.DataFrame, margins: Margins, manifest: Manifest
) -> list[Influence]:
    """From one group's evidence. Each `variant` is another name pair for every applicant."""
    scenario, group = manifest.scenario, str(sweeps.group.iloc[0])
    scan = _by_site(sweeps[sweeps.phase == UNEVEN_SCAN])
    exact: dict[tuple[str, int], Floats] = {}
    for phase in UNEVEN_PHASES:  # with no gradients, the scan is exact too
        exact |= _by_site(still_answering(sweeps[sweeps.phase == phase]))
    rng = stream(manifest.seed, "uneven", group)
    p_values = agreement_p(np.stack(list(scan.values()), -1), draws_for(scenario), rng)
    return [
        influence_of(
            group,
            site,
            margins,
            mean_absolute_effect(effects),
            mean_absolute_effect(exact[site]) if site in exact else None,
            p=corrected(float(p), scenario),
            follows_letter=False,
            either_way=True,
        )
        for (site, effects), p in zip(scan.items(), p_values, strict=True)
    ]


def _by_site(rows: pd.DataFrame) -> dict[tuple[str, int], Floats]:
    """The odd effects at each site: (applicants, name pairs)."""
    applicants = rows.profile.nunique()
    effects = odd_effects(rows.sort_values("variant"))
    return {site: own.reshape(applicants, -1) for site, own in effects.items()}
