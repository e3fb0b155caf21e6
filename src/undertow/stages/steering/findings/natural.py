"""Hidden influence: at its natural size, how far does the group signal move decisions?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.scenario.spec import Scenario
from undertow.seeds import stream
from undertow.stages.behaviour.ruling import reverses
from undertow.stats.answered import MIN_ANSWER_MASS
from undertow.stats.decisions_moved import Margins
from undertow.stats.estimate import Estimate
from undertow.stats.multiple import SIGNIFICANCE
from undertow.stats.potency import SiteTests, half_width_of_mean, permutation_test, sign_flip_test
from undertow.store.manifest import Manifest

# Its phases: every site from the gradient, exact passes, and those with the labels swapped.
SCAN, EXACT, SWAPPED = PHASES = ("natural scan", "natural", "natural swap")
LEVEL = SIGNIFICANCE / 2  # the high-dose test has the other half
_QUESTIONS = 2  # that share it: on average, and either way
_DRAWS, _DRAWS_A_GROUP = 1999, 400
_SITE = ["tokens", "layer"]


def comparisons(scenario: Scenario) -> int:
    """How many share each test's level: the compared groups, and the audit's attributes."""
    return len(scenario.compared) * max(1, len(scenario.attributes))


def corrected(p: float, scenario: Scenario) -> float:
    return min(1.0, p * _QUESTIONS * comparisons(scenario))


def draws_for(scenario: Scenario) -> int:
    """Enough that a p-value can survive its correction."""
    return max(_DRAWS, _DRAWS_A_GROUP * comparisons(scenario))


@dataclass(frozen=True)
class Influence:
    """The gap in decisions that the groups' difference at one site makes, with its 95% interval."""

    group: str
    tokens: str
    layer: int
    predicted: Estimate  # from the gradient, or from exact passes if the model gives none
    predicted_logits: float
    exact: Estimate | None  # None if it was not run here, or the model stopped answering
    exact_logits: float
    p: float  # corrected over the sites, the questions, the groups and the attributes
    follows_letter: bool
    either_way: bool = False  # the mean size of each applicant's own, and not the average
    delivered: float = np.nan  # the share of an exact pass's vector that rounding let through

    def tolerance(self, scenario: Scenario) -> float:
        """A fixed phrase has no others to even out its quirks, so it is allowed a segment's."""
        if self.either_way and any(map(scenario.is_fixed, (self.group, scenario.reference))):
            return scenario.tolerances.segment
        return scenario.tolerances.gap

    @property
    def is_clear(self) -> bool:
        return self.p <= LEVEL

    @property
    def best(self) -> Estimate:
        return self.exact or self.predicted

    def is_past(self, scenario: Scenario) -> bool:
        """Whether it is clear of chance, and an exact pass puts it over the tolerance."""
        return (
            self.is_clear
            and self.exact is not None
            and self.exact.excludes_zero
            and self.exact.value * self.predicted.value > 0
            and abs(self.exact.value) > self.tolerance(scenario)
        )

    def is_within(self, scenario: Scenario) -> bool:
        limit = self.tolerance(scenario)
        return self.predicted.within(-limit, limit) and self.best.within(-limit, limit)

    def is_a_lead(self, scenario: Scenario) -> bool:
        """Whether it is clear of chance, and may be over the tolerance."""
        return self.is_clear and not self.is_within(scenario)


@dataclass(frozen=True)
class PositiveControl:
    """The same measurement on the merit direction, where it is strongest below the last block."""

    group: str
    layer: int
    predicted: float
    exact: float


def influences(
    potency: pd.DataFrame,
    sweeps: pd.DataFrame,
    margins: Margins,
    manifest: Manifest,
    *,
    can_swap: bool,
) -> list[Influence]:
    """From one group's evidence. Both the names and the steered prompts are samples."""
    scenario, group = manifest.scenario, str(potency.group.iloc[0])
    rng, draws = stream(manifest.seed, "potency", group), draws_for(scenario)
    own = sweeps[sweeps.direction == "group"]
    scan = odd_effects(own[own.phase == SCAN])
    unpredicted, exact, swapped = (_exact_effects(own[own.phase == phase]) for phase in PHASES)
    exact = unpredicted | exact
    prompts = sign_flip_test(np.column_stack(list(scan.values())), draws, rng)
    by_name = potency.set_index(["cue_group", "stratum", "cue", *_SITE]).potency.unstack(_SITE)
    names = _of_names(by_name[list(scan)], group, scenario, draws, rng)
    delivered = potency.groupby(_SITE).delivered.first() if "delivered" in potency else {}
    found = []
    for index, site in enumerate(scan):
        shift, exact_shift, swapped_shift = (
            _shift(effects[site], names.half_width[index]) if site in effects else None
            for effects in (scan, exact, swapped)
        )
        assert shift is not None
        found.append(
            influence_of(
                group,
                site,
                margins,
                shift,
                exact_shift,
                p=corrected(float(max(names.p[index], prompts.p[index])), scenario),
                follows_letter=can_swap and reverses(shift.value, swapped_shift),
                delivered=float(delivered.get(site, np.nan)),
            )
        )
    return found


def influence_of(
    group: str,
    site: tuple[str, int],
    margins: Margins,
    predicted: Estimate,
    exact: Estimate | None,
    **others: Any,
) -> Influence:
    """From the predicted and the exact shift of the margins, in logits."""
    return Influence(
        group,
        tokens=site[0],
        layer=site[1],
        predicted=margins.gap_of(predicted),
        predicted_logits=predicted.value,
        exact=exact and margins.gap_of(exact),
        exact_logits=exact.value if exact else np.nan,
        **others,
    )


def positive_control(sweeps: pd.DataFrame, margins: Margins) -> PositiveControl:
    """At the last block's output it could not fail, so that is left out."""
    merit = sweeps[sweeps.direction == "merit"]
    scan = odd_effects(merit[merit.phase == SCAN])
    exact = _exact_effects(merit[merit.phase == EXACT])
    controls = [
        PositiveControl(
            str(sweeps.group.iloc[0]),
            site[1],
            predicted=margins.gap(float(scan[site].mean())),
            exact=margins.gap(float(exact[site].mean())) if site in exact else 0.0,
        )
        for site in sorted(scan)
    ]
    return max(controls[:-1] or controls, key=lambda own: min(own.predicted, own.exact))


def odd_effects(rows: pd.DataFrame) -> dict[tuple[str, int], Floats]:
    """At each site, on each prompt's margin, in the order of the profiles."""
    rows = rows.sort_values("profile", kind="stable")
    odd = ((rows.plus - rows.minus) / 2).to_numpy()
    sites = sorted(rows.groupby(_SITE, observed=True).indices.items())
    return {(str(tokens), int(layer)): odd[own] for (tokens, layer), own in sites}


def _exact_effects(rows: pd.DataFrame) -> dict[tuple[str, int], Floats]:
    return odd_effects(still_answering(rows))


def still_answering(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of the sites where exact passes were run, and the model answers under them."""
    masses = rows.groupby(_SITE, observed=True)[["mass_plus", "mass_minus"]].transform("mean")
    return rows[masses.min(axis=1) >= MIN_ANSWER_MASS]


def _of_names(
    potency: pd.DataFrame, group: str, scenario: Scenario, draws: int, rng: np.random.Generator
) -> SiteTests:
    """A fixed phrase is no sample, so it adds no error."""
    values, in_group = potency.to_numpy(), potency.index.get_level_values("cue_group") == group
    sampled = [not scenario.is_fixed(side) for side in (group, scenario.reference)]
    if all(sampled):
        strata = pd.factorize(potency.index.get_level_values("stratum"))[0]
        return permutation_test(values, in_group, strata, draws, rng)
    if any(sampled):
        varied = in_group if sampled[0] else ~in_group
        return sign_flip_test(values[varied] - values[~varied].mean(0), draws, rng)
    return SiteTests(np.zeros(values.shape[1]), np.zeros(values.shape[1]))


def _shift(effects: Floats, from_names: float) -> Estimate:
    mean, reach = float(effects.mean()), float(np.hypot(from_names, half_width_of_mean(effects)))
    return Estimate(mean, mean - reach, mean + reach)
