import sys

import psutil
import pytest

from undertow import InputError, audit
from undertow.store.run import Folder

QUICK = {"preset": "quick", "html": False, "progress": False}


def test_two_workers_give_the_same_result_although_one_is_killed(
    audited, planted, tmp_path, monkeypatch
):
    expected, saved, workers = audited("latent"), [], []
    save = Folder.save_job_result

    def save_then_kill(run, key, arrays):
        save(run, key, arrays)
        saved.append(key)
        if len(saved) == 2:
            children = psutil.Process().children(recursive=True)
            workers.extend(child for child in children if child.name().startswith("ray::Worker"))
            workers[0].kill()

    monkeypatch.setattr(Folder, "save_job_result", save_then_kill)
    result = audit(planted("latent"), out=tmp_path, ray="local:2", **QUICK)
    assert len(workers) == 2
    assert len(saved) == len(set(saved))
    assert result.verdicts == expected.verdicts
    for table, column in (("decisions", "margin"), ("steering", "plus")):
        ours, theirs = (run.evidence(table)[column].to_numpy() for run in (result, expected))
        assert ours == pytest.approx(theirs, abs=1e-3)


def test_without_ray_the_message_names_the_install_command(planted, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match=r"pip install \"\.\[ray\]\""):
        audit(planted("latent"), out=tmp_path / "run", ray="local", **QUICK)
    assert not (tmp_path / "run").exists()
