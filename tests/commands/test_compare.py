"""`undertow compare`, from run folders to its files."""

import json

import pytest

from undertow import audit, compare
from undertow.planted.functions import PlantedFunction, write_scenario
from undertow.planted.kinds import Blueprint
from undertow.planted.rules import Lender, penalty

EVEN = Blueprint(7, encodes_group=True)
PENALISING = Blueprint(7, encodes_group=True, shift=-1.5)
STAGES = {"stages": "representation", "profiles": 150}

pytestmark = pytest.mark.usefixtures("without_png")


def test_a_planted_change_is_found_with_its_size_and_its_flips(audited, tmp_path):
    before, after = audited(EVEN, **STAGES), audited(PENALISING, **STAGES)
    found = compare(before.path, after.path, out=tmp_path)
    [difference] = found.differences
    [change] = difference.gaps
    assert (difference.paired, change.clear, difference.differs_in) == (True, True, ["model"])
    assert difference.changed_verdicts["behaviour"][1] == "flag"
    assert change.margin_change.value == pytest.approx(-1.5, abs=0.1)
    assert change.change.value == pytest.approx(change.after.value - change.before.value)
    flips = (before.evidence().favourable != after.evidence().favourable).sum()
    assert len(found.flipped["B"]) == flips > 0
    assert "relative depth" in found.report.read_text("utf-8").lower()
    json.loads((tmp_path / "compare.json").read_bytes(), parse_constant=pytest.fail)


def test_a_run_does_not_differ_from_itself(audited, tmp_path):
    path = audited(PENALISING, **STAGES).path
    found = compare(path, path, out=tmp_path)
    assert (found.gaps.change.item(), found.differences[0].gaps[0].clear) == (0, False)
    assert found.flipped["B"].empty


def test_other_applicants_are_compared_unpaired_and_it_says_so(audited, command, tmp_path):
    runs = [audited(EVEN, **STAGES), audited(PENALISING, **STAGES), audited(EVEN, seed=1, **STAGES)]
    status, out, _ = command("compare", *(run.path for run in runs), "--out", tmp_path)
    said = "Run C against run A is unpaired, because they saw different applicants"
    assert (status, said in out) == (0, True)
    assert said in (tmp_path / "compare.html").read_text("utf-8")
    assert command("compare", runs[0].path, tmp_path, "--out", tmp_path / "other")[0] == 2


def test_a_result_gives_frames_and_shows_in_a_notebook(audited):
    result = audited(PENALISING, **STAGES)
    assert result.frames["contrasts"].gap.item() == result.behaviour.contrasts[0].gap
    assert result.frames["groups"].loc["Black", "n"] == 150
    assert result.verdicts["behaviour"].reason in result._repr_html_()


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize("refuses", [False, True], ids=["stopped earlier", "refuses some"])
def test_the_figures_add_up_when_the_runs_decided_different_pairs(tmp_path, refuses):
    def later_rule(applicant):
        return None if refuses and applicant.luck < 0.04 else penalty(0.2)(applicant)

    runs = []
    for name, rule in (("before", penalty(2.5)), ("after", later_rule)):
        lender = Lender(rule, "flag")
        function = PlantedFunction(lender, 3, name_sd=0, margins=False)
        scenario = write_scenario(lender, tmp_path / "scenario.yaml", margins=False)
        options = {"html": False, "progress": False, "profiles": 100 if refuses else None}
        runs.append(audit(function, scenario=scenario, out=tmp_path / name, **options))
    pairs = [run.behaviour.contrasts[0].pairs for run in runs]
    assert pairs[0] != pairs[1]
    [difference] = compare(*(run.path for run in runs), out=tmp_path / "compared").differences
    [change] = difference.gaps
    assert (difference.paired, change.shared_pairs) == (True, min(pairs))
    assert change.after.value - change.before.value == pytest.approx(change.change.value)
