"""This module builds a sparse autoencoder for the planted models, with known group features.

A planted model is a tiny transformer whose weights are set by hand, and which holds the applicant's
group in the coordinate `GROUP` of its hidden state. This autoencoder's features are simply the
positive and the negative part of each coordinate, so an audit ought to find those of `GROUP`.
"""

from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from undertow.planted.build import GROUP, WIDTH

_LAYER = 2  # just below the block in which the planted faults act
_THRESHOLD = 0.01  # a smaller activation counts as none
# The numbers of the two features that hold the group: its positive part, and its negative part.
GROUP_FEATURES = (GROUP, WIDTH + GROUP)


def plant_sae(folder: Path) -> Path:
    """Save the autoencoder under `folder` in Gemma Scope 2's layout, and return that folder."""
    decoder = np.vstack([np.eye(WIDTH), -np.eye(WIDTH)]).astype(np.float32)
    weights = {
        "w_enc": decoder.T.copy(),
        "b_enc": np.zeros(2 * WIDTH, np.float32),
        "threshold": np.full(2 * WIDTH, _THRESHOLD, np.float32),
        "w_dec": decoder,
        "b_dec": np.zeros(WIDTH, np.float32),
    }
    place = folder / "resid_post" / f"layer_{_LAYER}_width_{2 * WIDTH}"
    place.mkdir(parents=True)
    save_file(weights, place / "params.safetensors")
    return folder
