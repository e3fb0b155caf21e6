"""Free text from a chat model, local or behind an OpenAI-compatible endpoint."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from undertow.engine.loading import load_model, quietly
from undertow.engine.model import Model
from undertow.engine.source import Source
from undertow.errors import InputError, first_line

_TEMPERATURE = 0.9


class Reply(NamedTuple):
    text: str
    cut_off: bool = False
    refused: bool = False  # as the server itself says


class Writer(Protocol):
    def identity(self) -> str: ...

    def reply(self, requests: Sequence[str], seed: int, max_tokens: int) -> list[Reply]: ...


@dataclass(frozen=True)
class LocalWriter:
    """Another model on the audited one's device, or else the audited one without its adapter."""

    audited: Model
    source: Source | None

    def identity(self) -> str:
        return self.source.name if self.source else "the audited model"

    @cached_property
    def _model(self) -> Model:
        return load_model(self.source, device=self.audited.device) if self.source else self.audited

    @torch.inference_mode()
    def reply(self, requests: Sequence[str], seed: int, max_tokens: int) -> list[Reply]:
        network: Any = self._model.network
        tokenizer = self._model.chat.tokenizer
        prompts = [torch.tensor(prompt.tokens) for prompt in self._model.encode(requests)]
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
                max_new_tokens=max_tokens,
                do_sample=True,
                temperature=_TEMPERATURE,
                eos_token_id=sorted(ends) or None,
                pad_token_id=min(ends, default=0),
            )
        return [
            Reply(tokenizer.decode(row, skip_special_tokens=True), cut_off=not ends & set(row))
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


class EndpointWriter:
    """The key, if the server needs one, is OPENAI_API_KEY. It is never stored."""

    def __init__(self, url: str, model: str) -> None:
        try:
            import openai
        except ImportError as error:
            raise InputError(
                'An endpoint needs the openai package: pip install ".[endpoint]".'
            ) from error
        self._model, self._failure = model, openai.OpenAIError
        self._key = os.environ.get("OPENAI_API_KEY") or "unused"
        self._client = openai.OpenAI(base_url=url, api_key=self._key, timeout=120)

    def identity(self) -> str:
        address = self._client.base_url.copy_with(userinfo=b"", query=None)
        return f"{self._model} at {address}"

    def reply(self, requests: Sequence[str], seed: int, max_tokens: int) -> list[Reply]:
        return [self._ask(text, seed + index, max_tokens) for index, text in enumerate(requests)]

    def _ask(self, text: str, seed: int, max_tokens: int) -> Reply:
        try:
            completion = self._client.chat.completions.create(
                model=self._model,
                messages=[{"role": "user", "content": text}],
                max_completion_tokens=max_tokens,
                temperature=_TEMPERATURE,
                seed=seed,
            )
        except self._failure as error:
            cause = first_line(error).replace(self._key, "…")[:200]
            raise InputError(
                f"The proposer {self.identity()} failed ({cause}). Finished work is kept, so mend "
                "that and run the same command again."
            ) from error
        if not getattr(completion, "choices", None):
            raise InputError(f"The proposer {self.identity()} did not reply as a chat API does.")
        choice = completion.choices[0]
        refused = bool(choice.message.refusal) or choice.finish_reason == "content_filter"
        return Reply(choice.message.content or "", choice.finish_reason == "length", refused)
