"""The words in which a gap is stated."""

import numpy as np
import pandas as pd
import pytest

from undertow import analyze


@pytest.mark.parametrize(
    ("better", "words"), [("lower", "got a worse place"), ("higher", "got a better place")]
)
def test_a_gap_in_a_number_is_called_worse_or_better_and_never_higher(tmp_path, better, words):
    rng = np.random.default_rng(0)
    places = np.concatenate([rng.integers(1, 9, 400), rng.integers(3, 11, 400)])
    table = pd.DataFrame({"sex": np.repeat(["Male", "Female"], 400), "place": places})
    table.to_csv(tmp_path / "places.csv", index=False)
    options = {"group": "sex", "outcome": "place", "reference": "Male", "html": False}
    result = analyze(tmp_path / "places.csv", better=better, out=tmp_path / "run", **options)
    assert f"Female applicants {words} than Male ones" in result.verdicts["behaviour"].reason
