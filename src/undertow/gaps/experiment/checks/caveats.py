"""What a reader of any verdict must know about how the audit was run."""

from undertow.gaps.assessment import Check
from undertow.gaps.experiment.experiment import Experiment
from undertow.gaps.ruling import Ruling

# Repeated applicants are mentioned once fewer than this share of those shown are distinct.
_LEAST_SHARE_DISTINCT = 0.95


class Caveats(Check[Experiment]):
    """Caveats remarks on repeated applicants, and on decoding settings that were not applied.

    Such a setting may be a temperature that the audited model's server does not accept.
    """

    def remarks(self, ruling: Ruling) -> list[str]:
        remarks = list(self.study.manifest.decoding.notes)
        distinct, shown = self.study.distinct_applicants, self.study.applicants_shown
        if distinct < _LEAST_SHARE_DISTINCT * shown:
            remarks.append(f"Only {distinct:,} of the {shown:,} applicants are distinct.")
        return remarks
