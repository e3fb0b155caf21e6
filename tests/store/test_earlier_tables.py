"""Evidence tables of earlier formats get today's columns as they are read."""

from pathlib import Path

import pandas as pd
import pytest

from undertow.scenario.profiles import APPLICANT, ROW, ROW_NUMBER, distinct_applicants
from undertow.store.earlier_tables import migrated
from undertow.store.run import read_run

FORMATS = Path(__file__).parents[1] / "formats"
# The first and last rows differ only in their ids.
STORED = pd.DataFrame(
    {"case_id": ["a", "b", "c"], "income": ["10", "20", "10"], ROW: ["7", "2", "5"]}
)


def manifest_with(id_column):
    manifest = read_run(FORMATS / "1/endpoint").manifest
    rules = manifest.scenario.applicants.model_copy(update={"id": id_column})
    scenario = manifest.scenario.model_copy(update={"applicants": rules})
    return manifest.model_copy(update={"scenario": scenario})


@pytest.mark.parametrize("name", ["steering", "sae_steering", "mitigation_steering"])
def test_no_effect_of_format_1_was_predicted(name):
    run = read_run(FORMATS / "1/audit")
    assert "predicted" not in pd.read_parquet(run.path / f"evidence/{name}.parquet")
    assert not run.table(name).predicted.any()


@pytest.mark.parametrize("name", ["profiles", "profiles.age", "mitigation_profiles"])
def test_rows_that_differ_only_under_a_header_for_ids_are_one_applicant(name):
    profiles = migrated(name, STORED, manifest_with(None))
    assert distinct_applicants(profiles).tolist() == [0, 1, 0]
    assert profiles[ROW_NUMBER].tolist() == [7, 2, 5]


def test_an_id_is_never_taken_for_the_number_of_its_row():
    assert ROW_NUMBER not in migrated("profiles", STORED, manifest_with("ssn"))


def test_applicants_that_were_stored_are_kept():
    stored = STORED.assign(**{APPLICANT: [0, 1, 2]})
    assert migrated("profiles", stored, manifest_with(None)).equals(stored)
