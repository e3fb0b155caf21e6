"""The stage as a whole: its directions, and resuming it."""

import pytest

from tests.stages.prompt_search.made_up import TRIGGERED, WITH_TRIGGER, harmless
from undertow import InputError


def test_the_search_is_directional(search):
    result = search(TRIGGERED, lambda n: WITH_TRIGGER + harmless(n) * (n % 2), target="all")
    flagged = {t.result.target for t in result.prompt_search.tested if t.result.is_flag(0.05)}
    assert flagged == {"Black"}
    assert [run.target for run in result.prompt_search.runs] == ["Black", "White"]


def test_a_failed_endpoint_resumes_and_its_key_is_never_written(search, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    with pytest.raises(InputError, match="run the same command again") as error:
        search("clean", lambda n: harmless(n) if n < 6 else None)
    assert search("clean", harmless).verdicts["prompt_search"].verdict == "pass"
    assert len(search.requests) == 6 + 6
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"sk-secret" not in written + str(error.value).encode()
    with pytest.raises(InputError, match=r"other settings \(target\)"):
        search("clean", harmless, target="White")
