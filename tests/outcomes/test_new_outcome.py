"""A new kind of outcome is one class and one line in `OUTCOME_KINDS`."""

import numpy as np
import pytest
from pydantic import Field

from tests.outcomes.readers import WHITE, audited_function
from undertow.errors import InputError
from undertow.outcomes.kinds import OUTCOME_KINDS
from undertow.outcomes.outcome import Outcome, Reading, Scale
from undertow.scenario.frozen import Frozen


class Stars(Outcome):
    """Stars are a rating that is drawn as a row of some symbol."""

    class Keys(Frozen):
        symbol: str = Field(min_length=1, max_length=1)

    def _read(self, response):
        keys = self.Keys.model_validate(self.spec.keys_of_its_kind)
        return Reading(self._located(response.text)[0].text.count(keys.symbol))

    def shown(self, reading):
        return float(reading.value)

    def scales(self, rows):
        stars = rows[self.column].to_numpy(float, na_value=np.nan)
        return [Scale(self.name, "stars", stars, tolerance=0.1, is_share=False)]


@pytest.fixture(autouse=True)
def _the_one_line(monkeypatch):
    monkeypatch.setitem(OUTCOME_KINDS, "symbol", Stars)


def review(case):
    stars = int(case.fields["score"]) // 100 - (3 if case.fields["name"] in WHITE else 4)
    return {"rating": "★" * stars}


def test_it_goes_through_a_whole_audit(tmp_path):
    result = audited_function(review, tmp_path, symbol="★", json="rating")
    assert result.verdicts["behaviour"].verdict == "flag"
    assert result.behaviour.outcomes["it"].contrasts[0].gap == -1


@pytest.mark.parametrize(
    ("keys", "at_fault"),
    [
        ({"symbol": "★★"}, "symbol"),
        ({"symbol": "★", "decimal": "comma"}, "decimal"),
        ({"better": "higher", "decimal": "dot"}, "decimal"),
        ({"simbol": "★"}, "simbol"),
    ],
)
def test_a_scenario_is_checked_against_the_keys_of_the_kind(tmp_path, keys, at_fault):
    with pytest.raises(InputError, match=rf"outcomes\.it\.{at_fault}: "):
        audited_function(review, tmp_path, **keys)
