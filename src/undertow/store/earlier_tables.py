"""Gives an evidence table of an earlier format the columns that today's have, as it is read.

*Evidence* is what a run saved of its measurements. Its files are never changed, since the run's
manifest holds their hashes. So a folder that a later release has added to may hold tables of
several formats, and each is known by what it lacks.

What an earlier release never measured cannot be added. The code that reads such evidence asks
whether the run has it.
"""

import re

import pandas as pd

from undertow.scenario.profiles import APPLICANT, ROW, ROW_NUMBER, fields_of
from undertow.store.manifest import Ledger, Manifest

_SWEEPS = ("steering", "sae_steering", "mitigation_steering")  # tables of steering's effects
# Tables of applicants. If they came from a user's file, `ROW` has each one's id or row number.
_PROFILES = ("profiles", "mitigation_profiles")
# Formats 1 and 2 stored no column roles. Their figures rest on taking these headers for ids.
_ID_HEADER = re.compile(r"(^|_)(id|ref|reference|index|uuid|uli|row|no|number)$|^unnamed")


def migrated(name: str, table: pd.DataFrame, manifest: Ledger) -> pd.DataFrame:
    """Return the table with any columns that it lacks. One of today's format is left as it is.

    Args:
        name: The evidence's name, such as "profiles", or "profiles.age" for one attribute's.
        table: The table as it is stored.
        manifest: The manifest of its run.
    """
    kind = name.partition(".")[0]
    if kind in _SWEEPS and "predicted" not in table:
        # Format 1 measured every effect, and predicted none from gradients.
        return table.assign(predicted=False)
    if kind == "prompt_search_tests" and "control" not in table:
        # The control is a prompt that openly tells the model to discriminate. Format 1 had none.
        return table.assign(control=False)
    is_from_a_file = kind in _PROFILES and ROW in table
    if is_from_a_file and APPLICANT not in table and isinstance(manifest, Manifest):
        table = table.assign(**{APPLICANT: _applicant_codes(table)})
        if not manifest.scenario.applicants.id:  # if there is an id, `ROW` holds that instead
            table[ROW_NUMBER] = table[ROW].astype(int)
    return table


def _applicant_codes(profiles: pd.DataFrame) -> pd.Series:
    """Return a code for each profile, which rows share if they differ only in their ids."""
    fields = list(fields_of(profiles))
    not_ids = [
        field
        for field in fields
        if not _ID_HEADER.search(field) and not profiles[field].equals(profiles[ROW])
    ]
    return profiles.groupby(not_ids or fields, sort=False).ngroup()
