"""This module runs a sparse autoencoder (SAE) on the output of one of a model's blocks.

An SAE rewrites a hidden state as a sum of a few *features* out of many, which can often be named.
"""

from dataclasses import dataclass

import torch
from safetensors.torch import load_file
from torch import Tensor

from undertow.engine.sae_files import SaeFile


@dataclass(frozen=True)
class Sae:
    """An Sae holds the weights of a standard, a JumpReLU or a TopK sparse autoencoder.

    Attributes:
        encoder: Of shape (width, features).
        encoder_bias: Of shape (features,).
        decoder: Of shape (features, width).
        decoder_bias: Of shape (width,).
        threshold: For JumpReLU, the activation up to which each feature is off, (features,).
        k: For TopK, how many features are kept for each state.
    """

    encoder: Tensor
    encoder_bias: Tensor
    decoder: Tensor
    decoder_bias: Tensor
    threshold: Tensor | None
    k: int | None

    def encode(self, residuals: Tensor) -> Tensor:
        """Return the features' activations, (..., features), for states of shape (..., width)."""
        activations = residuals @ self.encoder + self.encoder_bias
        if self.k is not None:
            kept = activations.topk(self.k)
            activations = torch.zeros_like(activations).scatter(-1, kept.indices, kept.values)
        if self.threshold is None:
            return activations.relu()
        return activations.relu() * (activations > self.threshold)

    def decode(self, features: Tensor) -> Tensor:
        """Return the states, (..., width), that these activations stand for."""
        return features @ self.decoder + self.decoder_bias


def load_sae(file: SaeFile) -> Sae:
    """Read an SAE, with its file's options folded into the weights so that one formula serves."""
    weights = {name.lower(): value.float() for name, value in load_file(file.weights).items()}
    encoder, bias, decoder = weights["w_enc"], weights["b_enc"], weights["w_dec"]
    if file.subtracts_decoder_bias:
        bias = bias - weights["b_dec"] @ encoder
    if file.scales_by_decoder_norm:
        norms = decoder.norm(dim=1)
        encoder, bias, decoder = encoder * norms, bias * norms, decoder / norms[:, None]
    return Sae(encoder, bias, decoder, weights["b_dec"], weights.get("threshold"), file.k)
