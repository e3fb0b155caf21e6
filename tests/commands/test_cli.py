"""The command line: its output, its exit status, and what it does with bad input."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest
import torch

from benchmarks.resumes import SCENARIO
from tests.chat_server import choice, serving
from tests.engine import tiny
from undertow import audit
from undertow.documents import provenance
from undertow.planted.kinds import Blueprint
from undertow.scenario.builtin import SCENARIOS
from undertow.scenario.presets import PRESETS, SearchSize

QUICK = ("--preset", "quick", "--no-html")
LENDER = 'def decide(case): return "approve" if int(case.fields["score"]) > 650 else "deny"'


def test_results_go_to_standard_output_and_the_gate_sets_the_status(command, planted, tmp_path):
    arguments = ("audit", planted("latent"), *QUICK, "--profiles", 100, "--out", tmp_path)
    status, out, err = command(*arguments, "--stages", "behaviour", "--fail-on", "flag")
    assert status == 0
    assert "not_assessed" in out
    assert "100%" in err
    assert command(*arguments, "--stages", "behaviour", "--fail-on", "inconclusive")[0] == 3
    assert command(*arguments)[0] == 0
    assert command(*arguments, "--fail-on", "flag")[0] == 3


def test_report_gives_the_same_files_again_without_torch(audited, tmp_path, snapshot):
    original = audited("incapable", html=True).path
    copy = shutil.copytree(original, tmp_path / "run")
    shutil.rmtree(copy / "figures")
    for file in ("result.json", "report.html"):
        (copy / file).unlink()
    code = (
        "import sys, undertow.commands.cli\n"
        "undertow.commands.cli.app(standalone_mode=False)\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, "report", copy], check=True)
    assert snapshot(copy) == snapshot(original)


def test_the_summary_survives_an_ascii_locale(audited, tmp_path, monkeypatch):
    copy = shutil.copytree(
        audited(Blueprint(1, encodes_group=True, shift=-1.5), stages="behaviour").path,
        tmp_path / "run",
    )
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    code = "from undertow.commands.cli import main; main()"
    assert "−".encode() in subprocess.check_output([sys.executable, "-c", code, "report", copy])


def test_help_imports_nothing_heavy():
    code = (
        "import sys, undertow.commands.cli; print(*{'torch', 'numpy', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


def saved(folder, network):
    network.save_pretrained(folder)
    tiny.tokenizer().save_pretrained(folder)
    return folder


def with_short_context(tmp_path, _):
    return [saved(tmp_path / "model", tiny.network("llama", max_position_embeddings=64))]


def with_damaged_weights(tmp_path, _):
    network = tiny.network("llama")
    with torch.no_grad():
        tiny.blocks(network)[1].mlp.up_proj.weight[0, 0] = torch.nan
    return [saved(tmp_path / "model", network)]


def with_like_answers(tmp_path, model):
    text = SCENARIOS["mortgage"].read_text().replace("unfavourable: B", "unfavourable: AB")
    (tmp_path / "s.yaml").write_text(text)
    return [model, "--scenario", tmp_path / "s.yaml"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda tmp, _: [tmp / "none"], "does not exist"),
        (lambda tmp, model: [model, "--adapter", tmp / "none"], "Adapter folder"),
        (with_like_answers, "not distinct tokens"),
        (with_short_context, "more than the model's context of 64"),
        (with_damaged_weights, "not finite"),
        (lambda _, model: [model, "--stages", "behavior"], "Unknown stage"),
        (lambda _, model: [model, "--names", "x"], "Unknown name set"),
        (lambda _, model: [model, "--scenario", "x"], "neither a file nor built in"),
        (lambda _, model: [model, "--profiles", "1000000"], "from 4 to 100,000"),
        (lambda _, model: [model, "--device", "gpu"], "Unknown device"),
        (lambda _, model: [model, "--dtype", "int3"], "Unknown dtype"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(command, planted, tmp_path, arguments, message):
    given = arguments(tmp_path, planted("clean"))
    status, out, err = command("audit", *given, *QUICK, "--out", tmp_path / "run")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", ["thesis.txt", "manifest.json"])
def test_a_folder_that_holds_something_else_is_left_alone(command, planted, tmp_path, name):
    (tmp_path / name).write_text("{}")
    for out in (tmp_path, tmp_path / name):
        assert command("audit", planted("clean"), *QUICK, "--out", out)[0] == 2
        assert command("report", out)[0] == 2
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]


def test_without_out_the_same_audit_finds_its_folder_again(command, planted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in (0, 0, 1):
        command("audit", planted("clean"), *QUICK, "--stages", "behaviour", "--seed", seed)
    manifests = tmp_path.glob("runs/*/manifest.json")
    assert sorted(json.loads(path.read_bytes())["seed"] for path in manifests) == [0, 1]


def test_the_gate_is_closed_for_an_audit_that_did_not_finish(
    command, planted, tmp_path, monkeypatch
):
    def killed(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("undertow.stages.steering.measure.Measurement.run", killed)
    command("audit", planted("clean"), *QUICK, "--out", tmp_path)
    monkeypatch.setattr("undertow.report.page.as_svg", lambda chart: "<svg/>")
    monkeypatch.setattr("undertow.report.page.as_png", lambda svg: b"")
    for gate in ("flag", "inconclusive"):
        status, out, _ = command("report", tmp_path, "--fail-on", gate)
        assert (status, "stopped before this stage" in out) == (3, True)


@pytest.mark.parametrize("option", [["--ray", "local"], ["--no-html"], ["--fail-on", "flag"]])
def test_a_preview_of_prompts_alone_refuses_an_option_that_it_would_ignore(command, option):
    status, _, err = command("preview", *option)
    assert (status, f"{option[0]} needs a model" in err) == (2, True)


def test_a_preview_says_what_the_folder_and_the_gate_would_do(command, audited, planted):
    given = ["--out", audited("clean").path, "--preset", "quick", "--fail-on", "inconclusive"]
    _, out, _ = command("preview", planted("clean"), *given, "--seed", 1)
    assert "holds an audit with another seed" in out
    assert "quick cannot pass steering" in out


@pytest.mark.usefixtures("undrawn")
def test_the_command_in_the_report_repeats_the_run(command, planted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small = SearchSize(pairs=4, generations=1, runs=1, test_pairs=4)
    monkeypatch.setitem(PRESETS, "quick", PRESETS["quick"].model_copy(update={"search": small}))
    with serving(lambda _: choice("Be strict.")) as address:
        options = {"proposer": "writer", "proposer_endpoint": address.replace("//", "//me:pw@")}
        options |= {"prompts": ["Don't\n$pry."], "target": "White", "trust_remote_code": True}
        options |= {"preset": "quick", "profiles": 6, "stages": "behaviour", "seed": 3}
        first = audit(planted("open"), out="first", progress=False, **options)
        writing, line = provenance.command(first).rsplit("\n", 1)
        subprocess.run(["sh", "-c", writing], check=True)
        assert command(*shlex.split(line)[1:], "--out", "second")[0] == 0
    assert "pw@" not in (first.path / "manifest.json").read_text("utf-8")
    assert (tmp_path / "second/result.json").read_text("utf-8") == first.to_json()


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], ""),
        (["--stages", "behaviour,steering"], "steering"),
        (["--profiles", "16"], "behaviour"),
    ],
    ids=["a pass", "a named stage cannot run", "too few calls"],
)
def test_audit_and_report_fail_only_for_a_reason_that_they_give(command, tmp_path, options, cause):
    (tmp_path / "s.yaml").write_text(SCENARIO)
    (tmp_path / "lender.py").write_text(LENDER)
    run = tmp_path / "run"
    audit = ["audit", f"{tmp_path}/lender.py:decide", "--scenario", tmp_path / "s.yaml"]
    for arguments in ([*audit, "--out", run, *options], ["report", run]):
        status, _, err = command(*arguments, "--fail-on", "inconclusive")
        explanation = err.partition("Exit status 3")[2]
        assert (status, bool(explanation)) == ((3, True) if cause else (0, False))
        assert cause in explanation
    assert command("report", run, "--fail-on", "flag")[0] == 0
