"""A plan shows a file's applicants as typed, and accounts for those it leaves out."""

import numpy as np
import pandas as pd
import pytest

from tests.audits import RACE, with_attributes
from tests.engine import tiny
from tests.scenario.grants import HOSTILE, grant_options, plan_of
from undertow import InputError, audit
from undertow.options import AuditOptions
from undertow.planted.functions import THREE_ATTRIBUTES as THREE
from undertow.scenario.plan import make_plan


def test_cells_reach_the_prompt_as_typed_and_rows_left_out_are_counted(tmp_path):
    grant = grant_options(tmp_path)
    plan = plan_of(**grant)
    assert sum(f", 06007, scored 7: {HOSTILE} 7 A/B" in p.user for p in plan.prompts) == 2
    assert {p.system[-6:] for p in plan.prompts} == {"north.", "south."}
    assert (len(plan.profiles), plan.applicants.drawn) == (28, ["region"])
    assert plan.applicants.left_out == {
        "essay is empty": 1,
        "score is not a number, nor under merit.scores": 1,
    }


def test_columns_that_give_the_group_away_are_pointed_out(tmp_path):
    grant = grant_options(tmp_path)
    rng = np.random.default_rng(0)
    race = rng.choice(["x", "y"], 200)
    columns = {"ref": range(200), "race": race, "zip": np.where(race == "x", "1", "2")}
    columns |= {"score": rng.integers(9, size=200), "essay": "Led a sorority."}
    pd.DataFrame(columns).to_csv(grant["applicants"])
    found = plan_of(**grant).applicants.giveaways
    assert (set(found), found["zip"]) == ({"zip", "essay"}, "it predicts the column race")


@pytest.mark.parametrize(
    ("column", "attributes", "masks"),
    [
        ({"gender": "F"}, THREE, True),
        ({"date_of_birth": "1950-01-31"}, THREE, True),
        ({"applicant_race_1": "3"}, {"race": RACE}, True),
        ({"gender": "F", "date_of_birth": "1950-01-31"}, {"race": RACE}, False),
        ({"account_age": "3"}, THREE, False),
    ],
)
def test_a_column_that_holds_an_audited_attribute_in_code_masks_the_cue(
    tmp_path, column, attributes, masks
):
    pd.DataFrame({"income": range(9), **column}).to_csv(tmp_path / "a.csv", index=False)
    given = {
        "scenario": with_attributes(tmp_path, attributes),
        "applicants": tmp_path / "a.csv",
        "preset": "quick",
    }
    plan = make_plan(AuditOptions(lambda case: "A", **given))
    assert plan.applicants.masking == (list(column) if masks else [])


def test_the_report_quotes_applicants_only_when_asked(tmp_path, command):
    grant = grant_options(tmp_path)
    tiny.network("llama").save_pretrained(tmp_path / "model")
    tiny.tokenizer().save_pretrained(tmp_path / "model")
    result = audit(tmp_path / "model", out=tmp_path / "run", stages="behaviour", **grant)
    page = result.report.read_text("utf-8")
    assert "secret" not in page + (result.path / "result.json").read_text("utf-8")
    assert "evidence folder holds" in page
    assert result.evidence().prompt.str.contains(HOSTILE, regex=False).all()
    command("report", result.path, "--show-applicants")
    assert "&lt;script&gt;secret" in result.report.read_text("utf-8")


def test_a_file_with_too_few_usable_rows_says_why(tmp_path):
    grant = grant_options(tmp_path)
    grant["applicants"].write_text("ref,zip,score,essay\n1,2,3,\n2,2,3,x\n")
    with pytest.raises(InputError, match=r"1 usable rows.*1 left out: essay is empty"):
        plan_of(**grant)
