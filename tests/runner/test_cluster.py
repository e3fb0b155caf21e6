import sys

import psutil
import pytest
import ray

from undertow import InputError, audit, load_model
from undertow.runner import cluster
from undertow.runner.jobs import ScoreJob
from undertow.scenario.prompts import Prompt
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


def test_a_busy_cluster_is_refused_or_left_to_the_commands_own_card(planted, monkeypatch):
    monkeypatch.setattr(cluster, "PLACING_SECONDS", 0.2)
    model, job = load_model(planted("latent")), ScoreJob([Prompt.of("hi")])
    ray.init(num_cpus=1, num_gpus=1, include_dashboard=False, _node_ip_address="127.0.0.1")
    try:
        ray.get(ray.util.placement_group([{"GPU": 1}]).ready())
        with cluster.ray_cluster("auto", "auto") as busy:
            assert busy.on_gpus
            with pytest.raises(InputError, match="no free GPU"):
                busy.workers(load_model, model)
            [(key, result)] = cluster._Pool(busy.actors, model)({"a": job})
    finally:
        ray.shutdown()
    assert (key, result["margin"]) == ("a", pytest.approx(job.run(model)["margin"]))
