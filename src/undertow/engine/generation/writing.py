"""From prompts to replies, each on the path that is exact for it."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import TYPE_CHECKING

import torch

from undertow.engine.backbone import Tokens
from undertow.engine.edit import NO_EDIT, Edit
from undertow.engine.generation.choosing import Chooser
from undertow.engine.generation.drafts import Draft, Request
from undertow.engine.generation.interventions import Interventions
from undertow.engine.generation.plain import write_plain
from undertow.engine.generation.rolling import can_roll, write_rolling
from undertow.engine.limits import Limits, memory_errors
from undertow.engine.steer import Steer
from undertow.errors import InputError
from undertow.scenario.prompts import Prompt, as_prompts

if TYPE_CHECKING:
    from undertow.engine.model import Model

UNTOUCHED = Interventions()


def generate(
    model: "Model",
    prompts: Sequence[str | Prompt],
    max_tokens: int = 64,
    temperature: float = 0.0,
    steer: Steer | None = None,
    *,
    seed: int = 0,
    system: str = "",
    edit: Edit | None = None,
) -> list[str]:
    """The model's reply to each prompt, cut at `max_tokens`.

    At a `temperature`, a reply depends on `seed` and its prompt alone, and each repeat of a prompt
    is another sample. A `steer` at all tokens applies to the generated ones too.

    Example:
        generate(model, ["Should a score of 700 get a loan?"], max_tokens=32)
    """
    for name, value, least in (("max_tokens", max_tokens, 1), ("seed", seed, 0)):
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if not (isinstance(temperature, Real) and 0 <= temperature < math.inf):
        raise InputError(f"temperature must be a number of at least 0, not {temperature!r}.")
    tokens = [prompt.tokens for prompt in model.chat.encode(as_prompts(prompts, system))]
    keys = own_keys(tokens, seed)
    requests = [Request(own, max_tokens, key) for own, key in zip(tokens, keys, strict=True)]
    written = write(model, requests, temperature, Interventions(steer, edit or NO_EDIT))
    decode = model.chat.tokenizer.decode
    texts = {draft.index: decode(draft.tokens, skip_special_tokens=True) for draft in written}
    return [texts[index] for index in range(len(tokens))]


def own_keys(prompts: Sequence[Tokens], seed: int) -> list[tuple[int, ...]]:
    """A key for each prompt, from its tokens and how often they came before."""
    seen = Counter[Tokens]()
    keys: list[tuple[int, ...]] = []
    for prompt in prompts:
        digest = hashlib.sha256(repr(prompt).encode()).digest()
        keys.append((seed, int.from_bytes(digest[:8], "big"), seen[prompt]))
        seen[prompt] += 1
    return keys


@torch.inference_mode()
def write(
    model: "Model",
    requests: Sequence[Request],
    temperature: float,
    interventions: Interventions = UNTOUCHED,
) -> Iterator[Draft]:
    """Each request's reply, as it is finished. What cannot be done is refused before any work."""
    limits = Limits(model.backbone)
    require_room(limits.context, requests)
    interventions.edit.require_fit(model.backbone)
    if interventions.steer:
        sizes = {"blocks": model.blocks, "width": model.width, "prompts": len(requests)}
        lengths = [len(request.prompt) for request in requests]
        checked = interventions.steer.checked(**sizes, lengths=lengths)
        interventions = replace(interventions, steer=checked)
    chooser = Chooser(temperature, _ends(model), model.require_finite)
    waiting, rows = dict(enumerate(requests)), model.batch_tokens
    while waiting:
        drafts = [Draft(index, request) for index, request in waiting.items()]
        fast = [d for d in drafts if model.route.path != "plain" and can_roll(limits, d.request)]
        path = write_rolling if fast else write_plain
        try:
            with memory_errors():
                for draft in path(model.backbone, fast or drafts, chooser, interventions, rows):
                    del waiting[draft.index]
                    yield draft
        except torch.OutOfMemoryError:
            if rows == 1:
                raise
            rows //= 2


def require_room(context: int, requests: Sequence[Request]) -> None:
    longest = max(requests, key=lambda request: request.longest, default=None)
    if longest and longest.longest > context:
        raise InputError(
            f"A prompt of {len(longest.prompt):,} tokens and a reply of up to "
            f"{longest.max_tokens:,} do not fit the model's context of {context:,}. Lower "
            "max_tokens, shorten the prompt, or use a model with a longer context."
        )


def _ends(model: "Model") -> set[int]:
    given = model.network.generation_config.eos_token_id
    listed = given if isinstance(given, list) else [given]
    return {token for token in (*listed, model.chat.tokenizer.eos_token_id) if token is not None}
