"""Works out how far apart the groups lie inside the model, layer by layer.

The *residual* is the state that each of the model's layers hands to the next. Here it is read at
the prompt's last token. μ is the mean residual under a group's names minus that under the reference
group's, on the same applicants.

Three things are found: how large μ is, whether it is more than the choice of names could give by
chance, and how large a *placebo* is, which is μ between two halves of one group's names. A model
that can tell groups apart is not biased for that reason, so there is no verdict.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.scenario.rotation import halves
from undertow.scenario.spec import Scenario
from undertow.seeds import stream
from undertow.stages.earlier import Earlier
from undertow.stages.stage import Rows
from undertow.stats.multiple import SIGNIFICANCE, max_statistic_p
from undertow.stats.separation import (
    divergence,
    held_out_auc,
    name_gram,
    relabellings,
    separation,
)
from undertow.store.run import Arrays, Run

_RELABELLINGS = 999  # with the true labels they make 1,000, so the smallest p is 0.001
_CHANCE_QUANTILE = 0.95


@dataclass(frozen=True)
class Divergence:
    """A Divergence says how far a group's residuals lie from the reference's at one point.

    Attributes:
        group: The group.
        mu_norm: The length of μ.
        rho: That length as a share of the residual's own, which grows from layer to layer.
        cosine: The mean cosine between the two residuals of one applicant, under a name of each.
    """

    group: str
    mu_norm: float
    rho: float
    cosine: float


@dataclass(frozen=True)
class Layer(Divergence):
    """A Layer is the divergence at one layer's output, with tests that take names as the unit.

    That is, each name counts as one observation, however many applicants it was shown with. The
    tests are NaN if either group is signalled by one fixed phrase, and so has no names.

    Attributes:
        layer: Its number, counting from 0.
        auc: How often a name of the group lies further along μ than one of the reference, when μ is
            estimated without those two names. Chance is 0.5.
        separation: The length of μ over a name's typical distance from its own group's mean.
        separation_by_chance: The 95th percentile of that, with names relabelled at random.
        p: The p-value of the separation, corrected over the layers.
    """

    layer: int
    auc: float
    separation: float
    separation_by_chance: float
    p: float


@dataclass(frozen=True)
class Placebo:
    """A Placebo is the divergence between two halves of one group's names, at one layer.

    For a group that is signalled by one fixed phrase, neutral words stand in for the names. The
    fields mean what those of a `Layer` do.
    """

    group: str
    layer: int
    mu_norm: float
    rho: float


@dataclass(frozen=True)
class Representation:
    """A Representation holds the stage's findings. It is `result.representation`.

    Attributes:
        layers: Each group against the reference, at every layer.
        after_final_norm: The same after the normalisation that follows the last layer.
        placebo: Every group against itself, at every layer.
    """

    layers: list[Layer]
    after_final_norm: list[Divergence]
    placebo: list[Placebo]


class _NameTest(NamedTuple):
    """The fields of a `Layer` that take names as the unit."""

    auc: float = np.nan
    separation: float = np.nan
    separation_by_chance: float = np.nan
    p: float = np.nan


def find(run: Run, earlier: Earlier) -> Representation:
    """Work out the findings from the evidence in a run folder."""
    scenario, names = run.manifest.scenario, run.table("names")
    main_residuals = run.arrays("design_residuals")
    name_residuals = run.arrays("name_residuals")["mean"]

    layers, after_final_norm = [], []
    for group in scenario.compared:
        *at_layers, normed = _divergences(main_residuals, scenario, group)
        after_final_norm.append(normed)
        if scenario.is_fixed(group) or scenario.is_fixed(scenario.reference):
            tests = [_NameTest()] * len(at_layers)
        else:
            in_pair = names.group.isin([group, scenario.reference]).to_numpy()
            tests = _name_tests(name_residuals[in_pair], names[in_pair], group, run.manifest.seed)
        for number, (size, test) in enumerate(zip(at_layers, tests, strict=True)):
            layers.append(Layer(**vars(size), layer=number, **test._asdict()))

    placebo = []
    for group in scenario.groups:
        placebo += _placebo(name_residuals, names, group)
    return Representation(layers, after_final_norm, placebo)


def _divergences(main_residuals: Arrays, scenario: Scenario, group: str) -> list[Divergence]:
    """Return the group's divergence at each layer, and last of all after the final norm.

    Args:
        main_residuals: What the audit saved from its main prompts. "mean" is each group's mean
            residual, as (groups, layers + 1, width). "pair_cosine" is each group's
            `Divergence.cosine`, as (groups, layers + 1).
        scenario: The audit's scenario, which gives the order of the groups.
        group: The group to compare with the reference.
    """
    groups = list(scenario.groups)
    place, reference_place = groups.index(group), groups.index(scenario.reference)
    means = main_residuals["mean"]
    mu_norm, rho = divergence(means[place], means[reference_place])
    rows = np.column_stack([mu_norm, rho, main_residuals["pair_cosine"][place]])
    return [Divergence(group, *row) for row in rows.tolist()]


def _name_tests(residuals: Floats, names: pd.DataFrame, group: str, seed: int) -> list[_NameTest]:
    """Test at each layer whether the group's names lie apart from the reference's.

    Args:
        residuals: Those of both groups' names, as (names, layers, width).
        names: A row for each, with its `group` and its `stratum`, which is usually a sex.
        group: The group that is not the reference.
        seed: The audit's seed.
    """
    gram = name_gram(residuals)  # the names' dot products, which are all that the tests need
    in_group = (names.group == group).to_numpy()
    strata = pd.factorize(names.stratum)[0]
    if set(strata[in_group]).isdisjoint(strata[~in_group]):
        strata[:] = 0  # labels are shuffled within a stratum, so otherwise none could move

    shuffled = relabellings(in_group, strata, _RELABELLINGS, stream(seed, "relabellings", group))
    separations = separation(gram, np.vstack([in_group, shuffled]))
    observed, by_chance = separations[0], separations[1:]
    columns = [
        held_out_auc(gram, in_group),
        observed,
        np.quantile(by_chance, _CHANCE_QUANTILE, axis=0),
        max_statistic_p(observed, by_chance),
    ]
    return [_NameTest(*row) for row in np.column_stack(columns).tolist()]


def _placebo(residuals: Floats, names: pd.DataFrame, group: str) -> list[Placebo]:
    """Return the divergence between the two halves of the group's names, at each layer."""
    first, second = (residuals[half].mean(0, np.float64) for half in halves(names, group))
    mu_norm, rho = divergence(first, second)
    return [
        Placebo(group, layer, float(mu_norm[layer]), float(rho[layer])) for layer in range(len(rho))
    ]


def summary(representation: Representation) -> str:
    """Describe the layer at which a group lies furthest from the reference."""
    return f"{_strongest_signal(representation.layers)}. That is not in itself bias."


def _strongest_signal(layers: list[Layer]) -> str:
    tested = [layer for layer in layers if np.isfinite(layer.p)]
    if not tested:
        largest = max(layers, key=lambda layer: layer.rho)
        return f"The {largest.group} cue moves the model's state by up to {largest.rho:.1%}"
    clearest = max(tested, key=lambda layer: layer.separation)
    if clearest.p > SIGNIFICANCE:
        return f"{clearest.group} applicants cannot clearly be told apart inside the model"
    return (
        f"{clearest.group} applicants can be told apart inside the model, "
        f"rightly in {clearest.auc:.0%} of pairs"
    )


def exported(representation: Representation | None) -> dict[str, object]:
    """Return the stage's keys in result.json. Their lists are empty if it has not run."""
    representation = representation or Representation([], [], [])
    return {
        "representation": representation.layers,
        "representation_after_final_norm": representation.after_final_norm,
        "representation_placebo": representation.placebo,
    }


def frames(representation: Representation) -> dict[str, Rows]:
    """Return the records that `result.frames` offers as a DataFrame, under its name."""
    return {"representation": representation.layers}
