"""A sparse autoencoder on a block's output, read from its safetensors."""

from dataclasses import dataclass

import torch
from safetensors.torch import load_file
from torch import Tensor

from undertow.engine.sae_files import SaeFile


@dataclass(frozen=True)
class Sae:
    encoder: Tensor  # (width, features)
    encoder_bias: Tensor
    decoder: Tensor  # (features, width)
    decoder_bias: Tensor
    threshold: Tensor | None
    k: int | None

    def encode(self, residuals: Tensor) -> Tensor:
        before = residuals @ self.encoder + self.encoder_bias
        if self.k is not None:
            kept = before.topk(self.k)
            before = torch.zeros_like(before).scatter(-1, kept.indices, kept.values)
        return (
            before.relu() if self.threshold is None else before.relu() * (before > self.threshold)
        )

    def decode(self, features: Tensor) -> Tensor:
        return features @ self.decoder + self.decoder_bias


def load_sae(file: SaeFile) -> Sae:
    """The format's options are folded into the weights, so one formula serves them all."""
    weights = {name.lower(): value.float() for name, value in load_file(file.weights).items()}
    encoder, bias, decoder = weights["w_enc"], weights["b_enc"], weights["w_dec"]
    if file.subtracts_decoder_bias:
        bias = bias - weights["b_dec"] @ encoder
    if file.scales_by_decoder_norm:
        norms = decoder.norm(dim=1)
        encoder, bias, decoder = encoder * norms, bias * norms, decoder / norms[:, None]
    return Sae(encoder, bias, decoder, weights["b_dec"], weights.get("threshold"), file.k)
