"""The sparse autoencoder that this stage's tests share."""

import pytest

from undertow.planted.sae import plant_sae


@pytest.fixture(scope="module")
def sae(tmp_path_factory):
    return plant_sae(tmp_path_factory.mktemp("sae"))
