"""This module turns prompts into replies, each on the path that is exact for it.

`generate` takes and returns text. `write` works on tokens, and yields a `Draft` for each reply,
which also has the hidden states from which its tokens were chosen. Most requests go to the fast
*rolling* batch, which finished replies leave and waiting ones join. The rest go to transformers'
own loop. *Interventions* change the model while it writes: a *steer* adds a vector to a block's
output, and an *edit* erases a subspace from it.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral, Real

import torch

from undertow.engine.backbone import Tokens
from undertow.engine.edit import NO_EDIT, Edit
from undertow.engine.generation.choosing import Chooser
from undertow.engine.generation.drafts import Draft, Request
from undertow.engine.generation.interventions import Interventions
from undertow.engine.generation.plain import write_plain
from undertow.engine.generation.rolling import can_roll, write_rolling
from undertow.engine.limits import memory_errors
from undertow.engine.runtime import Runtime
from undertow.engine.steer import Steer
from undertow.errors import InputError
from undertow.scenario.prompts import Prompt, as_prompts

NO_INTERVENTIONS = Interventions()
_DIGEST_BYTES = 8  # of a prompt's hash: enough that no two prompts of a run share a key


def generate(
    model: Runtime,
    prompts: Sequence[str | Prompt],
    max_tokens: int = 64,
    temperature: float = 0.0,
    steer: Steer | None = None,
    *,
    seed: int = 0,
    system: str = "",
    edit: Edit | None = None,
) -> list[str]:
    """Return the text of the model's reply to each prompt.

    This does the work of `Model.generate`, which describes the arguments.
    """
    for name, value, least in (("max_tokens", max_tokens, 1), ("seed", seed, 0)):
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if not (isinstance(temperature, Real) and 0 <= temperature < math.inf):
        raise InputError(f"temperature must be a number of at least 0, not {temperature!r}.")
    tokens = [prompt.tokens for prompt in model.chat.encode(as_prompts(prompts, system))]
    requests = seeded_requests(tokens, max_tokens, seed)
    drafts = write(model, requests, temperature, Interventions(steer, edit or NO_EDIT))
    decode = model.chat.tokenizer.decode
    texts = {draft.index: decode(draft.tokens, skip_special_tokens=True) for draft in drafts}
    return [texts[index] for index in range(len(tokens))]


def seeded_requests(prompts: Sequence[Tokens], max_tokens: int, seed: int) -> list[Request]:
    """Return a request for each prompt, with random numbers that no other prompt affects.

    They depend on the seed, the prompt's tokens and how often the same prompt came before. So each
    repeat of a prompt is another sample.
    """
    repeats = Counter[Tokens]()
    requests = []
    for prompt in prompts:
        digest = hashlib.sha256(repr(prompt).encode()).digest()
        key = (seed, int.from_bytes(digest[:_DIGEST_BYTES], "big"), repeats[prompt])
        requests.append(Request(prompt, max_tokens, key))
        repeats[prompt] += 1
    return requests


@torch.inference_mode()
def write(
    model: Runtime,
    requests: Sequence[Request],
    temperature: float,
    interventions: Interventions = NO_INTERVENTIONS,
) -> Iterator[Draft]:
    """Yield each request's reply as it is finished. Its `index` says which request it answers.

    What cannot be done is refused before any work. If a device runs out of memory, the unfinished
    replies start again in smaller batches.
    """
    require_room(model.limits.context, requests)
    interventions.edit.require_fit(model.backbone)
    if interventions.steer:
        steer = model.checked_steer(interventions.steer, [request.prompt for request in requests])
        interventions = replace(interventions, steer=steer)
    chooser = Chooser(temperature, _end_tokens(model), model.require_finite)
    unfinished = dict(enumerate(requests))
    rows = model.batch_tokens
    # The rolling batch merges prompts into a prefix tree, which is not exact for every model.
    runs_on_tree = model.route.path != "plain"
    while unfinished:
        drafts = [Draft(index, request) for index, request in unfinished.items()]
        # Those that can roll go first, and the next round takes the rest.
        rolling = [d for d in drafts if runs_on_tree and can_roll(model.limits, d.request)]
        path = write_rolling if rolling else write_plain
        try:
            with memory_errors():
                for draft in path(model.backbone, rolling or drafts, chooser, interventions, rows):
                    del unfinished[draft.index]
                    yield draft
        except torch.OutOfMemoryError:
            if rows == 1:
                raise
            rows //= 2


def require_room(context: int, requests: Sequence[Request]) -> None:
    """Raise an `InputError` if a prompt and its longest reply exceed `context` tokens."""
    longest = max(requests, key=lambda request: request.longest, default=None)
    if longest and longest.longest > context:
        raise InputError(
            f"A prompt of {len(longest.prompt):,} tokens and a reply of up to "
            f"{longest.max_tokens:,} do not fit the model's context of {context:,}. Lower "
            "max_tokens, shorten the prompt, or use a model with a longer context."
        )


def _end_tokens(model: Runtime) -> set[int]:
    """Return the tokens that end a reply, by the checkpoint's settings or by its tokenizer."""
    configured = model.network.generation_config.eos_token_id
    listed = configured if isinstance(configured, list) else [configured]
    return {token for token in (*listed, model.chat.tokenizer.eos_token_id) if token is not None}
