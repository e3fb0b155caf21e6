"""Marking the words in which two texts differ."""

import numpy as np

from undertow.stages.reasoning.differences import differences

SEED = 1000


def test_differences_keep_each_text_and_leave_the_same_words_unmarked():
    rng = np.random.default_rng(SEED)
    for _ in range(50):
        texts = ["".join(rng.choice(["a ", "b\n", "<c>", "d, "], rng.integers(9))) for _ in "12"]
        sides = differences(*texts)
        assert ["".join(text for text, _ in side) for side in sides] == texts
        kept = ["".join(text for text, marked in side if not marked).split() for side in sides]
        assert "".join(kept[0]) == "".join(kept[1])
