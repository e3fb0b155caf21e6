"""This module has a chat model write free text from its local weights.

An audit uses it as a *proposer*: a model that suggests wordings to try on the audited one.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from torch import nn

from undertow.deciders.proposer import TEMPERATURE
from undertow.engine.chat import Chat
from undertow.engine.generation.writing import seeded_requests, write
from undertow.engine.loading import load_model
from undertow.engine.model import Model
from undertow.engine.source import Source
from undertow.outcomes.response import Response, split_thinking
from undertow.scenario.prompts import Prompt


@dataclass(frozen=True)
class LocalWriter:
    """A LocalWriter samples short replies from another model, or from the audited one.

    Attributes:
        audited: The model under audit, or None if that is not run from local weights.
        source: Another model to write with, which is loaded on the audited one's device. If it is
            None, the audited model writes, with its adapter switched off.
        max_tokens: A reply is cut off at this length.
    """

    audited: Model | None
    source: Source | None
    max_tokens: int = 200

    def identity(self) -> str:
        """Return the name under which the writer is recorded."""
        return self.source.name if self.source else "the audited model"

    @cached_property
    def _model(self) -> Model:
        if self.source:
            return load_model(self.source, device=self.audited.device if self.audited else "auto")
        assert self.audited
        return self.audited

    def reply(self, requests: Sequence[str], seed: int) -> list[Response]:
        """Return a sampled reply to each request. The same seed gives the same replies."""
        model = self._model
        chat = Chat(model.chat.tokenizer)  # told not to think, even if the audit has it think
        # One that thinks all the same is given an empty thought, as the proposal must be short.
        empty_thought = chat.without_thinking()
        prompts = [Prompt.of(text)._replace(held=empty_thought) for text in requests]
        tokens = [prompt.tokens for prompt in chat.encode(prompts)]
        responses: dict[int, Response] = {}
        with _without_adapter(model.network):
            for draft in write(model, seeded_requests(tokens, self.max_tokens, seed), TEMPERATURE):
                written = chat.tokenizer.decode(draft.tokens, skip_special_tokens=True)
                text, _ = split_thinking(written)
                responses[draft.index] = Response(text, finish="stop" if draft.ended else "length")
        return [responses[index] for index in range(len(requests))]


@contextmanager
def _without_adapter(network: nn.Module) -> Iterator[None]:
    """Switch off any PEFT adapter inside the `with` block."""
    # This attribute marks PEFT's own layers. A whole model has `enable_adapters` too.
    layers: list[Any] = [
        module for module in network.modules() if hasattr(module, "_disable_adapters")
    ]
    try:
        for layer in layers:
            layer.enable_adapters(False)
        yield
    finally:
        for layer in layers:
            layer.enable_adapters(True)
        network.requires_grad_(False)  # enabling an adapter makes its weights trainable
