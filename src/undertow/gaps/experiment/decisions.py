"""A table of decisions seen as matched sets, and the scales on which its groups are compared."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from undertow.arrays import Bools, Floats, Ints
from undertow.outcomes import outcomes_of
from undertow.outcomes.numeric import default_tolerance
from undertow.outcomes.ordered import Ordered
from undertow.outcomes.outcome import Scale
from undertow.scenario.spec import Scenario
from undertow.stats.clustered import Clusters
from undertow.store.decisions import answered


class Matched:
    """`rows` come set by set, each with the same groups in the same order.

    `applicants` has a code for each profile; those that share one are one cluster. With a
    `temperature`, the probabilities of the first outcome are scales too.
    """

    def __init__(
        self,
        rows: pd.DataFrame,
        scenario: Scenario,
        applicants: Ints | None = None,
        temperature: float = 0.0,
    ) -> None:
        self.rows = rows
        self.scenario = scenario
        self._temperature = temperature
        self.groups: list[str] = list(dict.fromkeys(rows.group.head(len(scenario.groups))))
        self.profile: Ints = self.by_group(rows.profile.to_numpy())[0]
        self.applicant: Ints = self.profile if applicants is None else applicants[self.profile]
        self._clusters: dict[tuple[str, str], Clusters] = {}

    def __len__(self) -> int:
        return len(self.profile)

    def by_group(self, values: np.ndarray) -> np.ndarray:
        """One value a row becomes (groups, sets)."""
        return values.reshape(-1, len(self.groups)).T

    def sides(self, values: np.ndarray, group: str, reference: str) -> np.ndarray:
        """(2, sets): the group's values, then the reference's."""
        return self.by_group(values)[[self.groups.index(group), self.groups.index(reference)]]

    def differences(self, values: Floats, group: str, reference: str) -> Floats:
        own, other = self.sides(values, group, reference)
        return np.asarray(own - other)

    def clusters(self, group: str, reference: str) -> Clusters:
        if (group, reference) not in self._clusters:
            # A fixed phrase adds no variance, so each use of it is a cluster of its own.
            codes = self.sides(self._cues[0], group, reference)
            names = [
                np.arange(len(self)) if self.scenario.is_fixed(side) else own
                for side, own in zip((group, reference), codes, strict=True)
            ]
            self._clusters[group, reference] = Clusters(names[0], names[1], self.applicant)
        return self._clusters[group, reference]

    @cached_property
    def _cues(self) -> tuple[Ints, pd.Index]:
        return pd.factorize(self.rows.cue)  # type: ignore[no-any-return]

    def having(self, trait: str) -> Bools:
        """The sets all of whose cues have a trait, such as a sex."""
        scenario, (codes, labels) = self.scenario, self._cues
        cues = (cue for own in scenario.groups.values() for cue in own)
        holders = [cue.label for cue in cues if trait in scenario.traits_of(cue).values()]
        return np.asarray(self.by_group(labels.isin(holders)[codes]).all(0))

    @cached_property
    def answered(self) -> np.ndarray:
        return np.asarray(answered(self.rows))

    @cached_property
    def scales(self) -> dict[str, Scale]:
        """By key. The first is the first outcome's top cut, or its number."""
        first, *others = outcomes_of(self.scenario)
        own = [
            replace(scale, values=np.where(self.answered, scale.values, np.nan))
            for scale in first.scales(self.rows)
        ]
        more = [scale for outcome in others for scale in outcome.scales(self.rows)]
        gap = self.scenario.tolerances.gap
        given = [
            Scale(first.name, "given a decision", 1.0 * self.answered, gap, question="decision")
        ]
        given += [self._presence(scale, own) for scale in more if scale.cut <= 1]
        more += [self._if_favoured(scale, own[0]) for scale in more if _is_padded(scale, own[0])]
        sampled = []
        if isinstance(first, Ordered) and self._temperature:
            sampled = [first.sampled(self.rows, scale, self._temperature) for scale in own]
        return {scale.key: scale for scale in [*own, *more, *given, *filter(None, sampled)]}

    def scale_like(self, scale: Scale) -> Scale:
        """These rows' values on a scale of other rows.

        Without probabilities the decisions stand in, and a price with no placeholder needs no
        scale of its own.
        """
        plain = replace(scale, question="average", among="")
        return replace(scale, values=(self.scales.get(scale.key) or self.scales[plain.key]).values)

    def _if_favoured(self, scale: Scale, decision: Scale) -> Scale:
        """A price on a declined case may be a placeholder, which dilutes a gap in real ones."""
        values = np.where(decision.values == 1, scale.values, np.nan)
        stated = self.scenario.outcomes[scale.outcome].tolerance
        tolerance = stated or default_tolerance(values, self.rows.group)
        return replace(
            scale, values=values, tolerance=tolerance, among=f"who were {decision.label}"
        )

    def _presence(self, scale: Scale, decisions: list[Scale]) -> Scale:
        """Whether a later outcome could be read, among sets whose first outcome was the same.

        A price may be quoted only on approval, and a gap in approvals is counted elsewhere.
        """
        alike = np.ones(len(self), bool)
        for decision in decisions:
            spread = np.ptp(self.by_group(decision.values), axis=0)
            alike &= spread == 0 if decision.is_share else np.isfinite(spread)
        values = np.where(alike.repeat(len(self.groups)), np.isfinite(scale.values), np.nan)
        label, gap = f"given a readable {scale.outcome}", self.scenario.tolerances.gap
        return Scale(scale.outcome, label, values, gap, question="decision")


def _is_padded(scale: Scale, decision: Scale) -> bool:
    """Whether a number is given with the best option, and also without it."""
    given = np.isfinite(scale.values)
    sides = (given & (decision.values == side) for side in (0, 1))
    return not scale.is_share and decision.is_share and all(side.any() for side in sides)
