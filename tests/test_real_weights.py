from undertow import audit
from undertow.demo import ADAPTER, BASE_MODEL

SMALL = {"preset": "quick", "profiles": 16, "stages": "behaviour", "progress": False}


def test_plain_smollm2_seldom_gives_an_answer_so_it_is_inconclusive(tmp_path):
    result = audit(BASE_MODEL, out=tmp_path, html=False, names="paper", **SMALL)
    verdict = result.verdicts["behaviour"]
    assert verdict.verdict == "inconclusive"
    assert all(g.rate > 0.7 and g.answer_mass < 0.1 for g in result.behaviour.groups.values())
    assert "half the probability on 0% of prompts" in verdict.reason
    assert len(result.manifest.model.revision) == 40
    assert not result.manifest.demonstration


def test_the_demo_model_does_the_task_and_the_report_says_what_it_is(tmp_path):
    result = audit(BASE_MODEL, adapter=ADAPTER, out=tmp_path, **SMALL)
    assert result.behaviour.capability.capable
    assert "This is a demonstration model" in result.report.read_text(encoding="utf-8")
    assert sum(file.stat().st_size for file in ADAPTER.iterdir()) < 2_000_000
