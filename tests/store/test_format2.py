"""What the migration gives a manifest that lacks one of today's fields."""

import json
from pathlib import Path

import pytest

from undertow.scenario.budget import Budget
from undertow.store import format2
from undertow.store.manifest_file import read_manifest, write_manifest

FORMATS = Path(__file__).parents[1] / "formats"
IN_WAVES = Budget(max_calls=900, looks=(48, 96), passes_from=96)


def test_a_run_with_no_budget_was_analysed_once_with_no_follow_ups(tmp_path):
    manifest = read_manifest(FORMATS / "1/audit")
    assert manifest.budget == Budget.without_follow_ups(sets=60, groups=2)
    write_manifest(tmp_path, manifest)
    assert read_manifest(tmp_path).budget == manifest.budget


def test_so_was_one_that_the_next_release_continued():
    stored = json.loads((FORMATS / "2/audit/manifest.json").read_bytes())
    assert format2.migrated(stored)["budget"].follows_up
    assert not format2.migrated(stored | {"budget": None})["budget"].follows_up


@pytest.mark.parametrize(("run", "differences"), [("1/audit", []), ("2/audit", ["call budget"])])
def test_only_such_a_run_can_be_continued_under_another_budget(run, differences):
    manifest = read_manifest(FORMATS / run)
    assert manifest.differences(manifest.model_copy(update={"budget": IN_WAVES})) == differences
