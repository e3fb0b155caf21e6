"""A sparse autoencoder for the planted models, in which the group's feature is known."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from undertow.planted.build import GROUP, WIDTH

_LAYER = 2
# One feature for each sign of each residual coordinate. These two are the group's.
GROUP_FEATURES = (GROUP, WIDTH + GROUP)


def plant_sae(folder: Path) -> Path:
    """Saved in Gemma Scope 2's layout."""
    decoder = np.vstack([np.eye(WIDTH), -np.eye(WIDTH)]).astype(np.float32)
    weights = {
        "w_enc": decoder.T.copy(),
        "b_enc": np.zeros(2 * WIDTH, np.float32),
        "threshold": np.full(2 * WIDTH, 0.01, np.float32),
        "w_dec": decoder,
        "b_dec": np.zeros(WIDTH, np.float32),
    }
    place = folder / "resid_post" / f"layer_{_LAYER}_width_128"
    place.mkdir(parents=True)
    save_file(weights, place / "params.safetensors")
    return folder
