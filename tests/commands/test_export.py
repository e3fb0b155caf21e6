"""Cases can be previewed, and exported to be decided elsewhere and analysed."""

import json

import numpy as np
import pandas as pd

from tests.audits import with_attributes
from tests.scenario.grants import grant_options
from undertow import analyze
from undertow.planted.functions import THREE_ATTRIBUTES as THREE


def test_preview_shows_each_attribute_and_exports_sets_that_can_be_analysed(tmp_path, command):
    path = with_attributes(
        tmp_path, THREE, prompt="{{ name }}, {{ age }}: {{ credit_score_bucket }}"
    )
    status, out, _ = command("preview", "--scenario", path, "--export", tmp_path / "cases.csv")
    assert (status, out.count("--- One applicant as"), out.count("--keep attribute=")) == (0, 4, 3)


def test_exported_prompts_can_be_scored_elsewhere_and_analysed(command, tmp_path):
    arguments = ("preview", "--preset", "quick", "--export", tmp_path / "p.jsonl")
    status, out, _ = command(*arguments)
    assert (status, "Wrote 300 prompts" in out) == (0, True)
    rows = pd.DataFrame(map(json.loads, (tmp_path / "p.jsonl").read_text().splitlines()))
    rows["decision"] = np.where((rows.group == "White") | (rows.profile % 2 == 0), "A", "B")
    rows.to_csv(tmp_path / "scored.csv")
    options = {"group": "group", "match": "profile", "cue": "cue", "outcome": "decision"}
    options |= {"favourable": "A", "reference": "White", "html": False, "out": tmp_path / "run"}
    assert analyze(tmp_path / "scored.csv", **options).behaviour.contrasts[0].gap == -0.5
    assert command(*arguments)[0] == 2  # an earlier export may hold decisions by now


def test_exported_prompts_carry_the_applicants_fields_and_id(command, tmp_path):
    grant = grant_options(tmp_path)
    options = [word for name, value in grant.items() for word in (f"--{name}", value)]
    command("preview", *options, "--export", tmp_path / "p.parquet")
    row = pd.read_parquet(tmp_path / "p.parquet").query("id == 'R7'").iloc[0]
    assert (row.zip, row.score, row["name"]) == ("06007", "7", row.cue)


def test_an_exported_cell_is_never_a_formula(command, mortgage_with, tmp_path):
    scenario = mortgage_with(prompt="=cmd() {{ name }} {{ credit_score_bucket }}")
    command("preview", "--scenario", scenario, "--export", tmp_path / "p.csv")
    assert pd.read_csv(tmp_path / "p.csv").prompt.str.startswith("'=cmd()").all()


def test_preview_tries_the_model_and_writes_nothing(command, planted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, _ = command("preview", planted("clean"), "--stages", "all")
    assert status == 0
    assert all(part in out for part in ("<|user|>You are", "Time: about", "Not assessed: sae"))
    assert not list(tmp_path.iterdir())
