"""Runs the manual's commands and snippets, in order, on a planted model."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from tests.chat_server import choice, serving
from undertow.planted.sae import plant_sae
from undertow.scenario import budget, presets

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(sh|python|yaml)\n(.*?)^```", re.DOTALL | re.MULTILINE)
MODELS = re.compile(r"\bMODEL\b|\b(?:google|Qwen|meta-llama|HuggingFaceTB)/[\w.-]+")


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """The files that the manual takes its reader to have. Presets are shrunk to keep this quick."""
    monkeypatch.chdir(tmp_path)
    sizes = {
        "profiles": 8,
        "discovery": presets.PRESETS["quick"].discovery[:1],
        "search": presets.SearchSize(pairs=8, generations=1, runs=1, test_pairs=8),
        "tuning": presets.TuningSize(pairs=8, test_pairs=8, epochs=1, seeds=1, learning_rate=0.01),
        "remedies": presets.RemedySize(fit_profiles=16, test_profiles=8, steered_profiles=8),
    }
    small = presets.PRESETS["quick"].model_copy(update=sizes)
    monkeypatch.setitem(budget.BUDGET_IN_SETS, "quick", 80)
    monkeypatch.setattr(presets, "PRESETS", dict.fromkeys(presets.PRESETS, small))
    pd.DataFrame({"Test score": range(9), "Essay": "Hi.", "Rent": 900}).to_excel("applicants.xlsx")
    decisions = {"race": ["White", "Black"] * 4, "decision": ["approved"] * 3 + ["denied"] * 5}
    pd.DataFrame(decisions | {"income": range(8)}).to_csv("decisions.csv")
    loans = {"Full name": "Ann Lee", "Credit score": range(600, 720, 10), "Income": "$50,000"}
    pd.DataFrame(loans).to_excel("loans.xlsx", index=False)
    Path("ours.txt").write_text("Be strict.")
    Path("labels.csv").write_text("layer,feature,label\n2,0,names")
    plant_sae(tmp_path / "SAES")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda page: page.name
)
@pytest.mark.usefixtures("readers_folder", "undrawn")
def test_every_command_and_snippet_runs(page, planted, command):
    def reply(request):
        return choice('{"status": "review", "apr": 7}' if "loans-model" in str(request) else "A")

    with serving(reply) as address:
        text = MODELS.sub(str(planted("open")), page.read_text("utf-8"))
        for language, code in BLOCK.findall(text.replace("http://localhost:8000/v1", address)):
            if named := re.match(r"# (\S+\.(?:yaml|py))", code):
                Path(named[1]).write_text(code, "utf-8")
            elif language == "python":
                exec(code, {})
            for line in re.findall(r"^undertow (.*)", code, re.MULTILINE):
                if "--ray" in line:  # the options are checked, but there is no cluster
                    line = line.replace("audit", "preview", 1)
                words, _, target = line.partition("#")[0].partition(" > ")
                status, out, err = command(*shlex.split(words))
                assert status == 0, (line, err)
                if target:
                    Path(target.strip()).write_text(out, "utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
