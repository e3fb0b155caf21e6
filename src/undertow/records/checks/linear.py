"""The adjusted gap of a run folder that release 0.1 wrote, which comes from a linear regression.

An *adjusted gap* is a gap between groups with the controls, such as income, held equal. Later
releases estimate it by machine learning, which is why this check advises a new analysis.

If a decider ignores the group but is not linear in the controls, the regression can still show a
gap. So this gap may forbid a pass, but never flags.
"""

from functools import cached_property

import numpy as np
import pandas as pd

from undertow.gaps.assessment import Check
from undertow.gaps.designs.design import cue_clusters
from undertow.gaps.ruling import Requirement
from undertow.records.evidence import CONTROL
from undertow.records.study import RecordedStudy
from undertow.stats.adjusted import adjusted_gaps, bands_of, dummies_of
from undertow.stats.estimate import Estimate


class LinearAdjustment(Check[RecordedStudy]):
    """LinearAdjustment requires each linear adjusted gap to be within the tolerance."""

    @property
    def applies(self) -> bool:
        """Say whether there are controls, and no learned `adjustment` to hold them equal."""
        return bool(self.study.records.columns.controls) and self.study.adjustment is None

    @cached_property
    def by_group(self) -> dict[str, Estimate]:
        """Return each group's gap from the reference, in a linear probability model."""
        records, members = self.study.records, self.study.grouping.members
        decided = [rows[np.isfinite(records.favoured.values[rows])] for rows in members.values()]
        table = records.rows.iloc[np.concatenate(decided)]
        if table.empty:
            return {}
        controls = [
            bands_of(column.to_numpy())
            if column.dtype == float and column.notna().any()
            else dummies_of(pd.factorize(column, use_na_sentinel=False)[0])
            for column in (table[CONTROL + name] for name in records.columns.controls)
        ]
        group = np.repeat(np.arange(len(decided)), [len(rows) for rows in decided])
        # Rows that share a cue, such as a name, are not independent, so errors are clustered by it.
        cue_in_group = np.concatenate([cue_clusters(records.cue_of_row[rows]) for rows in decided])
        clusterings = [pd.factorize(cue_in_group * len(decided) + group)[0]]
        if records.columns.match:  # and also by matched set, which `profile` identifies
            clusterings.append(pd.factorize(table.profile, use_na_sentinel=False)[0])
        gaps = adjusted_gaps(table.favourable.to_numpy(float), group, controls, clusterings)
        return {list(members)[place]: gap for place, gap in gaps.items()}

    def requirements(self) -> list[Requirement]:
        if not self.applies:
            return []
        tolerance = self.study.tolerances.gap
        passed = all(gap.within(-tolerance, tolerance) for gap in self.by_group.values())
        return [
            Requirement(
                "The adjusted gap is within the tolerance",
                passed,
                found=f"the linear adjusted gap is {'' if passed else 'not '}bounded within it",
                advice="analyse the file again, into a new folder",
                cause="linear adjustment",
            )
        ]
