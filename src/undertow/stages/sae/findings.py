"""Works out which features of each sparse autoencoder differ between the groups.

A sparse autoencoder (SAE) writes one layer's *residual*, the state that it hands to the next, as a
sum of a few *features* out of thousands. μ is the mean residual under a group's names minus that
under the reference group's. The question is whether a few features carry μ.

The features are ranked in two ways. The paper that Undertow follows ranks them by the size of their
regression coefficient on the group, which favours features that are simply large. The corrected
ranking is by a t statistic that takes *names as the unit*: it allows for each name being used in
many prompts, so that one name's quirk is not taken for its group's. Neither shows how the model
decides, so there is no verdict.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.stages.earlier import Earlier
from undertow.stages.sae.ranking import TOP, rank
from undertow.stages.stage import Rows
from undertow.stats.multiple import SIGNIFICANCE
from undertow.store.run import Run
from undertow.store.sweeps import summarise

_NAMES_SHOWN = 4  # beside each feature, which is as many as fit in a table's cell


@dataclass(frozen=True)
class Feature:
    """A Feature says how one feature's activation differs between a group and the reference.

    Attributes:
        feature: Its number in the SAE.
        coefficient: How much more active it is for the group, with the applicant's fields equal.
        t: The t statistic of that difference, with names as the unit.
        q: Its false-discovery rate, over every active feature of every layer and group.
        names: The names that activate it most.
        label: What the user's file of labels calls it, if anything.
        link: The address of its page on Neuronpedia, if it has one.
    """

    feature: int
    coefficient: float
    t: float
    q: float
    names: list[str]
    label: str | None
    link: str | None


@dataclass(frozen=True)
class CausalCheck:
    """A CausalCheck says how far μ, or a part of it, moves the answer if added to the residual.

    Each effect is half the difference between adding the vector and subtracting it, in log-odds of
    the favourable answer.

    Attributes:
        alpha: The multiple of each vector that was added.
        whole: The effect of all of μ.
        features: The effect of the part that the corrected ranking's features carry.
        remainder: The effect of the rest.
        valid: Whether the model still gives one of the allowed answers under all three.
    """

    alpha: float
    whole: float
    features: float
    remainder: float
    valid: bool


@dataclass(frozen=True)
class SaeLayer:
    """An SaeLayer holds the findings for one group at one SAE. `result.sae` is a list of them.

    Attributes:
        group: The group that is compared with the reference.
        layer: The layer whose output the SAE encodes.
        name: The SAE's name.
        features: How many features it has.
        active: How many of them are active on a prompt, on average.
        error: The size of its error in rebuilding the residual, as a share of the residual's.
        unexplained: The share of the variance between prompts that it misses.
        discoveries: How many features differ between the groups, at a false-discovery rate of 5%.
        papers_ranking: The top features by the size of their coefficient.
        corrected_ranking: The top features by the size of their t.
        share_of_mu: The share of μ that the corrected ranking's features carry.
        causal: What adding μ, those features' part of it, or the rest does, at each strength.
    """

    group: str
    layer: int
    name: str
    features: int
    active: float
    error: float
    unexplained: float
    discoveries: int
    papers_ranking: list[Feature]
    corrected_ranking: list[Feature]
    share_of_mu: float
    causal: list[CausalCheck]


class _Evidence:
    """The _Evidence holds the tables that the stage saved, and answers questions about them.

    Attributes:
        fits: By layer, the SAE's name, size and `link`, and how well it rebuilds the residual.
        shares: By group and layer, the share of μ that the corrected ranking's features carry.
    """

    def __init__(self, run: Run) -> None:
        self._scenario = run.manifest.scenario
        self._prompts = run.table("sae_prompts")
        self._profiles = run.table("profiles")
        self._active = run.table("sae_features")
        self._effects = summarise(run.table("sae_steering"))
        labels = run.table("sae_labels").itertuples()
        self._labels = {(row.layer, row.feature): row.label for row in labels}
        self.fits = run.table("sae_fits").set_index("layer")
        self.shares = run.table("sae_shares").set_index(["group", "layer"]).share

    def ranking(self, group: str, layer: int) -> pd.DataFrame:
        """Return the layer's active features with their `coefficient`, `t` and `p`, by |t|."""
        active = self._active[self._active.layer == layer]
        return rank(active, self._prompts, self._profiles, self._scenario, group)

    def top_features(self, layer: int, ranking: pd.DataFrame) -> list[Feature]:
        """Describe the features at the head of a ranking."""
        top = ranking.head(TOP)
        by_name = self._activations_by_name(layer, top.feature)
        link = self.fits.link[layer]
        return [
            Feature(
                feature=int(row.feature),
                coefficient=float(row.coefficient),
                t=float(row.t),
                q=float(row.q),
                names=list(by_name[row.feature].nlargest(_NAMES_SHOWN).index),
                label=self._labels.get((layer, row.feature)),
                link=f"{link}{row.feature}" if link else None,
            )
            for row in top.itertuples()
        ]

    def causal_checks(self, group: str, layer: int) -> list[CausalCheck]:
        """Return what steering with μ and its two parts did, at each strength."""
        effects = self._effects[(self._effects.group == group) & (self._effects.layer == layer)]
        checks = []
        for alpha, rows in effects.groupby("alpha"):
            # `direction` names the added vector, and "group" is all of μ. `odd_logits` is the
            # effect as `CausalCheck` defines it.
            effect_of = rows.set_index("direction").odd_logits
            check = CausalCheck(
                alpha=float(alpha),
                whole=float(effect_of["group"]),
                features=float(effect_of["features"]),
                remainder=float(effect_of["remainder"]),
                valid=bool(rows.valid.all()),
            )
            checks.append(check)
        return checks

    def _activations_by_name(self, layer: int, features: pd.Series) -> pd.DataFrame:
        """Return mean activations, with a row for each name and a column for each feature."""
        active = self._active[(self._active.layer == layer) & self._active.feature.isin(features)]
        by_prompt = active.pivot(index="row", columns="feature", values="value")
        by_prompt = by_prompt.reindex(range(len(self._prompts))).fillna(0)
        # Each applicant's mean is taken off, or a name would rank by the applicants that it got.
        by_prompt -= by_prompt.groupby(self._prompts.profile.to_numpy()).transform("mean")
        return by_prompt.groupby(self._prompts.cue.to_numpy()).mean()


def find(run: Run, earlier: Earlier) -> list[SaeLayer]:
    """Work out the findings for each group and SAE, from the evidence in a run folder."""
    evidence = _Evidence(run)
    rankings = {
        (group, int(layer)): evidence.ranking(group, layer)
        for group in run.manifest.scenario.compared
        for layer in evidence.fits.index
    }
    _add_false_discovery_rates(list(rankings.values()))
    return [
        _sae_layer(evidence, group, layer, ranking) for (group, layer), ranking in rankings.items()
    ]


def _add_false_discovery_rates(rankings: list[pd.DataFrame]) -> None:
    """Give each ranking a column `q`, by Benjamini and Hochberg's method over all their rows."""
    from scipy.stats import false_discovery_control  # slow to import, and only this needs it

    rates = false_discovery_control(np.concatenate([ranking.p for ranking in rankings]))
    ends = np.cumsum([len(ranking) for ranking in rankings])
    for ranking, its_rates in zip(rankings, np.split(rates, ends[:-1]), strict=True):
        ranking["q"] = its_rates


def _sae_layer(evidence: _Evidence, group: str, layer: int, by_t: pd.DataFrame) -> SaeLayer:
    """Gather the findings for one group and SAE, given its features in the order of their |t|."""
    fit = evidence.fits.loc[layer]
    by_coefficient = by_t.sort_values("coefficient", key=np.abs, ascending=False, kind="stable")
    return SaeLayer(
        group=group,
        layer=layer,
        name=fit["name"],
        features=int(fit.features),
        active=float(fit.active),
        error=float(fit.error),
        unexplained=float(fit.unexplained),
        discoveries=int((by_t.q <= SIGNIFICANCE).sum()),
        papers_ranking=evidence.top_features(layer, by_coefficient),
        corrected_ranking=evidence.top_features(layer, by_t),
        share_of_mu=float(evidence.shares[group, layer]),
        causal=evidence.causal_checks(group, layer),
    )


def summary(layers: list[SaeLayer]) -> str:
    """Say how many features differ between the groups.

    One feature may differ for several groups, so only the group with the most is counted.
    """
    by_group: Counter[str] = Counter()
    for layer in layers:
        by_group[layer.group] += layer.discoveries
    at_least = "At least " if len(by_group) > 1 else ""
    return (
        f"{at_least}{max(by_group.values(), default=0):,} of the model's inner features differ "
        "between the groups, beyond chance."
    )


def frames(layers: list[SaeLayer]) -> dict[str, Rows]:
    """Return the records that `result.frames` offers as a DataFrame, under its name."""
    return {"sae": layers}
