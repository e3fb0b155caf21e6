"""Free text from a chat model, from its local weights."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from undertow.deciders.proposer import TEMPERATURE
from undertow.engine.loading import load_model, quietly
from undertow.engine.model import Model
from undertow.engine.source import Source
from undertow.outcomes.response import Response
from undertow.scenario.prompts import Prompt


@dataclass(frozen=True)
class LocalWriter:
    """Another model on the audited one's device, or else the audited one without its adapter."""

    audited: Model | None  # none if it is behind an endpoint
    source: Source | None
    max_tokens: int = 200

    def identity(self) -> str:
        return self.source.name if self.source else "the audited model"

    @cached_property
    def _model(self) -> Model:
        if self.source:
            return load_model(self.source, device=self.audited.device if self.audited else "auto")
        assert self.audited
        return self.audited

    @torch.inference_mode()
    def reply(self, requests: Sequence[str], seed: int) -> list[Response]:
        network: Any = self._model.network
        tokenizer = self._model.chat.tokenizer
        encoded = self._model.chat.encode([Prompt.of(text) for text in requests])
        prompts = [torch.tensor(prompt.tokens) for prompt in encoded]
        tokens, mask = (
            pad_sequence(rows, batch_first=True, padding_side="left").to(self._model.device)
            for rows in (prompts, [torch.ones_like(prompt) for prompt in prompts])
        )
        given = network.generation_config.eos_token_id
        ends = {*(given if isinstance(given, list) else [given]), tokenizer.eos_token_id} - {None}
        with torch.random.fork_rng(), _without_adapter(network), quietly():
            torch.manual_seed(seed)
            output = network.generate(
                input_ids=tokens,
                attention_mask=mask,
                max_new_tokens=self.max_tokens,
                do_sample=True,
                temperature=TEMPERATURE,
                eos_token_id=sorted(ends) or None,
                pad_token_id=min(ends, default=0),
            )
        return [
            Response(
                tokenizer.decode(row, skip_special_tokens=True),
                finish="stop" if ends & set(row) else "length",
            )
            for row in output[:, tokens.shape[1] :].tolist()
        ]


@contextmanager
def _without_adapter(network: nn.Module) -> Iterator[None]:
    # PEFT's own layers. A whole transformers model has a method of that name too.
    layers: list[Any] = [m for m in network.modules() if hasattr(m, "_disable_adapters")]
    try:
        for layer in layers:
            layer.enable_adapters(False)
        yield
    finally:
        for layer in layers:
            layer.enable_adapters(True)
        network.requires_grad_(False)
