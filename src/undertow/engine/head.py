"""This module reads the answers' logits and probability from a model's final hidden states.

The model's *head* is its output layer, which gives a logit for every token of the vocabulary. It is
only ever called, and its weights are never read, so adapters, offloading and quantisation all
apply. Throughout, `final` is what the head reads, (..., width), and `answers` are the tokens of the
options that a prompt offers. The *best* answer, most favourable to the applicant, comes first.

Some models multiply the head's logits by a *scale*, or squash them with a tanh, the *soft cap*.
"""

import math

import torch
from torch import Tensor

from undertow.engine.backbone import Backbone, on_output
from undertow.engine.kernels import slices_of
from undertow.errors import InputError

# The most logits that are held at once. On a CPU, the allocator reuses a piece of this size.
_MOST_CPU_LOGITS = 6_000_000
_MOST_GPU_LOGITS = 128_000_000
_FEWEST_ROWS = 64
# On a CPU the head is run in slices of the vocabulary, whose weights and logits stay in the cache.
_TOKENS_PER_SLICE = 1024
_ROWS_PER_SLICE = 2048
# A power of two, and so exact, that lifts a measured weight clear of the bias's rounding.
_BASIS_GAIN = 256
# Logits that are put in at the head's output, to see what the model does to them afterwards. No
# soft cap bends the tiny one, and any cap flattens the huge one. The middle one checks the result.
_TINY_PROBE = 2.0**-10
_MIDDLE_PROBE = 16.0
_HUGE_PROBE = 1e9
_UNCAPPED_TOLERANCE = 1e-3
_CHECK_TOLERANCE = 1e-4


class Head:
    """A Head gives the answers' logits more exactly and more cheaply than the model itself."""

    def __init__(self, backbone: Backbone) -> None:
        self._module = backbone.head
        token = torch.zeros(1, 1, dtype=torch.long, device=backbone.device)
        # One real input, (1, width), which shows the head's device and dtype.
        self._example = backbone.input_of(backbone.head, input_ids=token)[0]
        self._bias = self._module(torch.zeros_like(self._example))[0].float()
        most_logits = _MOST_CPU_LOGITS if self._example.is_cpu else _MOST_GPU_LOGITS
        self._rows_per_call = max(_FEWEST_ROWS, most_logits // len(self._bias))
        self._slices = slices_of(backbone.head, _TOKENS_PER_SLICE)
        self._rows_per_softmax = self._rows_per_call if len(self._slices) == 1 else _ROWS_PER_SLICE
        self._scale, self._cap = _measure_scale_and_cap(backbone, token)
        self._weights_by_answers: dict[tuple[int, ...], Tensor] = {}

    def logits(self, final: Tensor, answers: tuple[int, ...]) -> Tensor:
        """Return the answers' logits, (..., answers), in float64 on the CPU.

        The product is taken in high precision, as bfloat16 logits near 20 are 0.125 apart.
        """
        # A copy, because what was made in inference mode cannot enter a gradient.
        weights = self._answer_weights(answers).clone()
        bias = self._bias[list(answers)].cpu()
        precise = final.double() if final.is_cpu else final.float()  # MPS has no float64
        return self._scaled_and_capped((precise @ weights.to(precise)).cpu().double() + bias)

    def margin(self, final: Tensor, answers: tuple[int, ...]) -> Tensor:
        """Return the best answer's logit minus that of the likeliest other."""
        logits = self.logits(final, answers)
        return logits[..., 0] - logits[..., 1:].amax(-1)

    def answer_mass(self, final: Tensor, answers: tuple[int, ...]) -> Tensor:
        """Return the probability of all the answers together, out of the whole vocabulary."""
        parts = final.flatten(0, -2).split(self._rows_per_softmax)
        log_probabilities = [self._log_probabilities(rows, answers) for rows in parts]
        return torch.cat(log_probabilities, 1).cpu().double().exp().sum(0).view(final.shape[:-1])

    def _log_probabilities(self, rows: Tensor, answers: tuple[int, ...]) -> Tensor:
        """Return (answers, rows) for states of (rows, width), with the answers in any order."""
        log_totals, answer_logits = [], []
        start = 0
        for head_slice in self._slices:
            logits = self._scaled_and_capped(head_slice(rows).float())
            log_totals.append(logits.logsumexp(-1))
            stop = start + logits.shape[-1]
            answer_logits += [
                logits[:, token - start] for token in answers if start <= token < stop
            ]
            start = stop
        return torch.stack(answer_logits) - torch.stack(log_totals).logsumexp(0)

    def _scaled_and_capped(self, logits: Tensor) -> Tensor:
        scaled = logits if self._scale == 1 else logits * self._scale
        return scaled if self._cap is None else (scaled / self._cap).tanh() * self._cap

    def _answer_weights(self, answers: tuple[int, ...]) -> Tensor:
        """Return the answers' weights, (width, answers), by calling the head on basis vectors."""
        if answers not in self._weights_by_answers:
            basis = _BASIS_GAIN * torch.eye(self._example.shape[-1]).to(self._example)
            parts = basis.split(self._rows_per_call)
            outputs = torch.cat([self._module(part)[:, list(answers)] for part in parts])
            bias = self._bias[list(answers)].cpu()
            self._weights_by_answers[answers] = (outputs.cpu().double() - bias) / _BASIS_GAIN
        return self._weights_by_answers[answers]


def _measure_scale_and_cap(backbone: Backbone, token: Tensor) -> tuple[float, float | None]:
    """Return the scale and the soft cap that a model applies to its head's output.

    A logit x becomes cap × tanh(scale × x / cap), or scale × x if the cap is None.
    """
    probes = torch.tensor([_TINY_PROBE, _MIDDLE_PROBE, _HUGE_PROBE])

    def inject(logits: Tensor) -> Tensor:
        injected = torch.zeros_like(logits, dtype=torch.float32)
        injected[..., : len(probes)] = probes
        return injected

    with on_output(backbone.head, inject):
        logits = backbone.network(input_ids=token, use_cache=False).logits
    tiny, middle, huge = logits.flatten()[: len(probes)].tolist()
    scale = tiny / _TINY_PROBE
    cap = None if math.isclose(huge, scale * _HUGE_PROBE, rel_tol=_UNCAPPED_TOLERANCE) else huge
    expected = _MIDDLE_PROBE * scale
    if cap is not None:
        expected = cap * math.tanh(expected / cap)
    if not math.isclose(middle, expected, rel_tol=_CHECK_TOLERANCE):
        raise InputError(
            f"{type(backbone.network).__name__} changes its logits by more than a scale and a "
            "soft cap, so its margins cannot be read."
        )
    return scale, cap
