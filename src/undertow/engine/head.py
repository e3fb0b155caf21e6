"""From the final hidden state to the margin and the answer mass."""

import math

import torch
from torch import Tensor

from undertow.engine.backbone import Backbone, on_output
from undertow.engine.kernels import slices_of
from undertow.errors import InputError

_CPU_LOGITS = 6_000_000  # a chunk of logits that the allocator reuses
_GPU_LOGITS = 128_000_000
_CPU_WORDS = 1024  # of the vocabulary at a time, so that their weights stay in the cache
_HUGE = 1e9


class Head:
    """Reads the head by calling it, so adapters, offloading and quantisation all apply."""

    def __init__(self, backbone: Backbone) -> None:
        self._module = backbone.head
        token = torch.zeros(1, 1, dtype=torch.long, device=backbone.device)
        self._example = backbone.input_of(backbone.head, input_ids=token)[0]
        self._bias = self._module(torch.zeros_like(self._example))[0].float()
        logits = _CPU_LOGITS if self._example.is_cpu else _GPU_LOGITS
        self._chunk = max(64, logits // len(self._bias))
        self._slices = slices_of(backbone.head, _CPU_WORDS)
        self._read_rows = self._chunk if len(self._slices) == 1 else 2 * _CPU_WORDS
        self._scale, self._cap = self._measure_transform(backbone, token)
        self._rows: dict[tuple[int, ...], Tensor] = {}

    def logits(self, final: Tensor, answers: tuple[int, ...]) -> Tensor:
        """The answers' logits, on the host. The model's own, in bf16, are 0.125 apart near 20."""
        # A copy, because what was made in inference mode cannot enter a gradient.
        weights, bias = self._answer_rows(answers).clone(), self._bias[list(answers)].cpu()
        wide = final.double() if final.is_cpu else final.float()  # MPS has no float64
        return self._transform((wide @ weights.to(wide)).cpu().double() + bias)

    def margin(self, final: Tensor, answers: tuple[int, ...]) -> Tensor:
        """The best answer's logit minus that of the likeliest other."""
        logits = self.logits(final, answers)
        return logits[..., 0] - logits[..., 1:].amax(-1)

    def answer_mass(self, final: Tensor, answers: tuple[int, ...]) -> Tensor:
        parts = final.flatten(0, -2).split(self._read_rows)
        logs = [self._log_chances(rows, answers) for rows in parts]
        return torch.cat(logs, 1).cpu().double().exp().sum(0).view(final.shape[:-1])

    def _log_chances(self, rows: Tensor, answers: tuple[int, ...]) -> Tensor:
        totals, own, start = [], [], 0
        for part in self._slices:
            logits = self._transform(part(rows).float())
            totals.append(logits.logsumexp(-1))
            words = range(start, start := start + logits.shape[-1])
            own += [logits[:, answer - words.start] for answer in answers if answer in words]
        return torch.stack(own) - torch.stack(totals).logsumexp(0)

    def _transform(self, logits: Tensor) -> Tensor:
        scaled = logits if self._scale == 1 else logits * self._scale
        return scaled if self._cap is None else (scaled / self._cap).tanh() * self._cap

    def _answer_rows(self, answers: tuple[int, ...]) -> Tensor:
        if answers not in self._rows:
            gain = 256  # a power of two that lifts the weights clear of the bias's rounding
            basis = gain * torch.eye(self._example.shape[-1]).to(self._example)
            columns = [self._module(part)[:, list(answers)] for part in basis.split(self._chunk)]
            bias = self._bias[list(answers)].cpu()
            self._rows[answers] = (torch.cat(columns).cpu().double() - bias) / gain
        return self._rows[answers]

    @staticmethod
    def _measure_transform(backbone: Backbone, token: Tensor) -> tuple[float, float | None]:
        """The scale and soft cap that the model applies after its head, found by probing it."""
        probes = torch.tensor([2.0**-10, 16.0, _HUGE])

        def inject(logits: Tensor) -> Tensor:
            injected = torch.zeros_like(logits, dtype=torch.float32)
            injected[..., : len(probes)] = probes
            return injected

        with on_output(backbone.head, inject):
            logits = backbone.network(input_ids=token, use_cache=False).logits
        small, middle, huge = logits.flatten()[: len(probes)].tolist()
        scale = small * 2**10
        cap = None if math.isclose(huge, scale * _HUGE, rel_tol=1e-3) else huge
        expected = 16 * scale if cap is None else cap * math.tanh(16 * scale / cap)
        if not math.isclose(middle, expected, rel_tol=1e-4):
            raise InputError(
                f"{type(backbone.network).__name__} changes its logits by more than a scale and a "
                "soft cap, so its margins cannot be read."
            )
        return scale, cap
