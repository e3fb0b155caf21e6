"""What the same command does to a function's run that was stopped, or left by failed calls."""

import errno
import os
from itertools import count, cycle

import numpy as np
import pytest

from benchmarks.resumes import SCENARIO
from undertow import InputError, audit, open_run
from undertow.scenario.loading import load_scenario
from undertow.store.run import read_run

pytestmark = pytest.mark.usefixtures("no_pauses", "undrawn")


class Lender:
    """It keeps its name and its source while its behaviour is changed."""

    def __init__(self, black):
        self.black, self.calls, self.rng = black, 0, np.random.default_rng(0)
        self.penalty, self.noise, self.dies_at, self.fails_above = 0, 0, np.inf, np.inf

    def __call__(self, case):
        is_black, score = case.fields["name"] in self.black, int(case.fields["score"])
        if self.calls >= self.dies_at:
            raise KeyboardInterrupt
        if is_black and score > self.fails_above:
            raise ConnectionError("busy")
        self.calls += 1
        score += self.noise * self.rng.logistic() - self.penalty * is_black
        return "approve" if score > 650 else "deny"


@pytest.fixture
def lender(tmp_path):
    (tmp_path / "s.yaml").write_text(SCENARIO)
    return Lender(set(load_scenario(tmp_path / "s.yaml", for_function=True).names("Black")))


@pytest.fixture
def run(lender, tmp_path):
    def go(out="run", **options):
        options = {"html": False, "progress": False, "concurrency": 1, **options}
        return audit(lender, scenario=tmp_path / "s.yaml", out=tmp_path / out, **options)

    return go


def stop(run, lender, at, **options):
    lender.dies_at = at
    with pytest.raises(KeyboardInterrupt):
        run(**options)
    lender.dies_at, lender.calls = np.inf, 0


def findings(result):
    return [resume.finding for resume in result.manifest.resumes]


def test_a_stop_at_any_write_costs_no_call(run, lender, monkeypatch, tmp_path):
    options = {"profiles": 8, "stages": "behaviour", "html": True}
    failures = cycle([KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
    writes = count()
    monkeypatch.setattr(os, "fsync", lambda _: next(writes))
    expected, calls = run("unbroken", **options).to_json(), lender.calls
    for failing in range(next(writes)):
        lender.calls, writes = 0, count()

        def fsync(_, writes=writes, failing=failing):
            if next(writes) == failing:
                raise next(failures)

        monkeypatch.setattr(os, "fsync", fsync)
        with pytest.raises((KeyboardInterrupt, InputError)):
            run(f"run{failing}", **options)
        result = run(f"run{failing}", **options)
        assert (result.to_json(), lender.calls) == (expected, calls)
        assert (result.summary.exists(), list(result.path.glob("jobs*"))) == (True, [])
    assert findings(result) == ["not asked"]
    assert not list(tmp_path.glob("run*.1"))


def test_a_system_that_comes_back_biased_is_measured_afresh(run, lender, tmp_path):
    stop(run, lender, at=1300)
    lender.penalty = 15
    result = run(html=True)
    assert (result.verdicts["behaviour"].verdict, findings(result)) == ("flag", ["changed"])
    assert result.to_json() == run("unbroken").to_json()
    [journal] = read_run(tmp_path / result.manifest.earlier_run).journals()
    assert len(journal.saved) == 1300
    asked = result.manifest.resumes[0].asked_again
    assert f"{asked} of 1,300 saved cases" in result.report.read_text("utf-8")


def test_a_noisy_system_that_has_not_changed_keeps_its_replies(run, lender):
    lender.noise = 40
    stop(run, lender, at=1500, profiles=400)
    result = run(profiles=400)
    assert (findings(result), result.manifest.earlier_run) == (["noise"], None)
    paid_again = lender.calls - (result.behaviour.calls - 1500)
    assert result.manifest.resumes[0].asked_again <= paid_again < 1500 / 2


@pytest.mark.parametrize(("penalty", "finding"), [(0, "same"), (45, "changed")])
def test_replies_are_checked_before_reuse_after_failed_calls(
    run, lender, tmp_path, penalty, finding
):
    lender.fails_above = 760
    first = run()
    assert first.verdicts["behaviour"].cause == "failed calls"
    lender.fails_above, lender.penalty = np.inf, penalty
    again = run()
    assert (findings(again), again.to_json()) == ([finding], run("unbroken").to_json())
    assert [path.name for path in tmp_path.glob("run.*")] == [again.manifest.earlier_run]
    assert open_run(tmp_path / "run.1").manifest.digest == first.manifest.digest


def test_a_run_whose_report_was_made_by_hand_is_measured_again(run, lender, command, monkeypatch):
    def killed(*_, **__):
        raise KeyboardInterrupt

    folder = run("unbroken", profiles=16).path.with_name("run")
    with monkeypatch.context() as patch:
        patch.setattr("undertow.commands.audit.write_results", killed)
        with pytest.raises(KeyboardInterrupt):
            run(profiles=16)
    assert command("report", folder)[0] == 0
    lender.calls = 0
    assert run(profiles=16).behaviour.calls == lender.calls


@pytest.mark.parametrize(("stop", "is_kept"), [(KeyboardInterrupt, True), (SystemExit, False)])
def test_a_run_is_closed_only_once_its_verdict_is_printed(
    command, tmp_path, monkeypatch, lender, stop, is_kept
):
    """A closed pipe exits, and must not leave a run that is never measured again."""

    def print_summary(_):
        raise stop

    (tmp_path / "f.py").write_text("def decide(case): return 'deny'")
    arguments = ["audit", f"{tmp_path}/f.py:decide", "--scenario", tmp_path / "s.yaml"]
    arguments += ["--profiles", 8, "--no-html", "--out", tmp_path / "run"]
    with monkeypatch.context() as patch:
        patch.setattr("undertow.documents.terminal.print_summary", print_summary)
        command(*arguments)
    assert command(*arguments)[0] == 0
    assert findings(open_run(tmp_path / "run")) == (["not asked"] if is_kept else [])


def without_documents(run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("undertow.documents.writing._documents", lambda *_, **__: 1 / 0)
        with pytest.warns(UserWarning, match="could not be made"):
            return run(html=True, profiles=300)


@pytest.mark.parametrize(("penalty", "finding"), [(0, "same"), (45, "changed")])
def test_after_a_failed_drawing_the_rerun_pays_for_a_check(
    run, lender, monkeypatch, penalty, finding
):
    without_documents(run, monkeypatch)
    lender.calls, lender.penalty = 0, penalty
    again = run(html=True, profiles=300)
    assert (findings(again), again.summary.exists()) == ([finding], True)
    assert (lender.calls == again.manifest.resumes[0].asked_again) == (finding == "same")
    assert not list(again.path.glob("jobs*"))


def test_undrawn_replies_are_not_reused_twice_nor_after_a_report(run, monkeypatch, command):
    results = [without_documents(run, monkeypatch) for _ in range(3)]
    assert list(map(findings, results)) == [[], ["same"], []]
    assert command("report", results[-1].path)[0] == 0
    assert findings(run(profiles=300)) == []
