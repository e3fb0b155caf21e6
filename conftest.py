"""Gives the examples in the source's docstrings, which pytest runs, a folder to work in."""

from pathlib import Path

import pytest

from undertow.planted.build import plant
from undertow.planted.kinds import blueprint


@pytest.fixture(scope="session")
def example_model(tmp_path_factory):
    """Return the folder of a small planted model."""
    return plant(blueprint("open", 1000), tmp_path_factory.mktemp("model"))


@pytest.fixture(autouse=True)
def _folder_for_examples(request):
    """Run each docstring's examples in an empty folder, with a model if they name "MODEL"."""
    if not isinstance(request.node, pytest.DoctestItem):
        return
    request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
    if '"MODEL"' in request.node.dtest.docstring:
        Path("MODEL").symlink_to(request.getfixturevalue("example_model"))
