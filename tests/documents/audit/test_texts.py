"""Every text in a stage's findings is reached, or else the findings are refused."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from undertow.documents.audit.texts import texts_in, with_texts_edited


class Place(NamedTuple):
    street: str
    number: int


@dataclass(frozen=True)
class Lead:
    places: dict[str, list[Place]]
    gap: tuple[float, np.float32]
    note: str | None = None


def test_a_text_is_edited_at_any_depth_and_the_original_is_kept():
    original = Lead({"north": [Place("elm", 4)]}, (0.5, np.float32(1)))
    edited = with_texts_edited(original, str.upper)
    assert edited == Lead({"NORTH": [Place("ELM", 4)]}, (0.5, 1))
    assert edited.places["NORTH"][0].street == "ELM"
    assert texts_in(original) == {"north", "elm"}


@pytest.mark.parametrize("holder", [{"elm"}, np.array(["elm"]), pd.Series(["elm"]), b"elm"])
def test_what_could_hide_a_text_is_refused(holder):
    with pytest.raises(TypeError, match=type(holder).__name__):
        with_texts_edited({"streets": holder}, str.upper)
