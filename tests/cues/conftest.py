import pandas as pd
import pytest

from tests.cues.letters import ASKS, FIRST, LAST


@pytest.fixture
def files(tmp_path):
    def write(scenario, **columns):
        count = max(len(own) for own in columns.values() if not isinstance(own, str))
        table = pd.DataFrame({"score": range(count)} | columns)
        table.to_csv(tmp_path / "a.csv", index=False)
        (tmp_path / "s.yaml").write_text(ASKS + scenario, "utf-8")
        return {"scenario": tmp_path / "s.yaml", "applicants": tmp_path / "a.csv"}

    return write


@pytest.fixture
def signed():
    names = [f"{FIRST[n % 8]} {LAST[n % 7]}" for n in range(900)]
    return {"full_name": names, "letter": [f"I seek a zeppelin.\nRegards,\n{n}" for n in names]}
