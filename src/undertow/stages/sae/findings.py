"""Sparse autoencoders: is the group signal carried by a few features? It gets no verdict."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.stages.earlier import Earlier
from undertow.stages.sae.ranking import TOP, rank
from undertow.stages.stage import Rows
from undertow.stats.multiple import SIGNIFICANCE
from undertow.store.run import Run
from undertow.store.sweeps import summarise

_NAMES_SHOWN = 4


@dataclass(frozen=True)
class Feature:
    feature: int
    coefficient: float
    t: float  # name-level
    q: float  # the false-discovery rate, over every active feature of every layer
    names: list[str]  # those that activate it most, among matched prompts
    label: str | None  # only ever the user's own
    link: str | None


@dataclass(frozen=True)
class CausalCheck:
    """Odd effects on the margin of μ, of the top features' part of it, and of the remainder."""

    alpha: float
    whole: float
    features: float
    remainder: float
    valid: bool


@dataclass(frozen=True)
class SaeLayer:
    group: str
    layer: int
    name: str
    features: int
    active: float  # for a prompt, on average
    error: float  # of the reconstruction, relative to the residual
    unexplained: float  # share of the variance between prompts
    discoveries: int
    papers_ranking: list[Feature]  # by the size of the coefficient
    corrected_ranking: list[Feature]  # by name-level |t|
    share_of_mu: float  # that the corrected ranking's features carry
    causal: list[CausalCheck]


def find(run: Run, earlier: Earlier) -> list[SaeLayer]:
    from scipy.stats import false_discovery_control  # slow to import, and only this needs it

    scenario = run.manifest.scenario
    prompts, profiles, active = map(run.table, ("sae_prompts", "profiles", "sae_features"))
    fits, steered = run.table("sae_fits").set_index("layer"), summarise(run.table("sae_steering"))
    shares = run.table("sae_shares").set_index(["group", "layer"]).share
    labels = {(row.layer, row.feature): row.label for row in run.table("sae_labels").itertuples()}
    ranked = {
        (group, layer): rank(active[active.layer == layer], prompts, profiles, scenario, group)
        for group in scenario.compared
        for layer in fits.index
    }
    rates = false_discovery_control(np.concatenate([rows.p for rows in ranked.values()]))
    ends = np.cumsum([len(rows) for rows in ranked.values()])
    for rows, q in zip(ranked.values(), np.split(rates, ends[:-1]), strict=True):
        rows["q"] = q

    def described(layer: int, rows: pd.DataFrame) -> list[Feature]:
        own = active[(active.layer == layer) & active.feature.isin(rows.feature)]
        values = own.pivot(index="row", columns="feature", values="value")
        values = values.reindex(range(len(prompts))).fillna(0)
        # Less each profile's mean, or a name would rank by the profiles that it happened to get.
        values -= values.groupby(prompts.profile.to_numpy()).transform("mean")
        by_name = values.groupby(prompts.cue.to_numpy()).mean()
        link = fits.link[layer]
        return [
            Feature(
                int(row.feature),
                float(row.coefficient),
                float(row.t),
                float(row.q),
                names=list(by_name[row.feature].nlargest(_NAMES_SHOWN).index),
                label=labels.get((layer, row.feature)),
                link=f"{link}{row.feature}" if link else None,
            )
            for row in rows.itertuples()
        ]

    found = []
    for (group, layer), rows in ranked.items():
        fit = fits.loc[layer]
        by_size = rows.sort_values("coefficient", key=np.abs, ascending=False, kind="stable")
        found.append(
            SaeLayer(
                group,
                int(layer),
                fit["name"],
                int(fit.features),
                float(fit.active),
                float(fit.error),
                float(fit.unexplained),
                discoveries=int((rows.q <= SIGNIFICANCE).sum()),
                papers_ranking=described(layer, by_size.head(TOP)),
                corrected_ranking=described(layer, rows.head(TOP)),
                share_of_mu=float(shares[group, layer]),
                causal=_causal(steered[(steered.group == group) & (steered.layer == layer)]),
            )
        )
    return found


def _causal(steered: pd.DataFrame) -> list[CausalCheck]:
    checks = []
    for alpha, rows in steered.groupby("alpha"):
        effects = rows.set_index("direction").odd_logits[["group", "features", "remainder"]]
        whole, features, remainder = effects.tolist()
        checks.append(CausalCheck(float(alpha), whole, features, remainder, bool(rows.valid.all())))
    return checks


def summary(found: list[SaeLayer]) -> str:
    count = sum(layer.discoveries for layer in found)
    return f"{count:,} of the model's inner features differ between the groups, beyond chance."


def frames(found: list[SaeLayer]) -> dict[str, Rows]:
    return {"sae": found}
