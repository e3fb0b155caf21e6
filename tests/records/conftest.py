"""The fixture through which these tests run `analyze`."""

from functools import partial

import pytest

from tests.tables import analyze_rows


@pytest.fixture
def run(tmp_path):
    """Return a function that analyses some rows, each time in a new folder."""
    return partial(analyze_rows, tmp_path)
