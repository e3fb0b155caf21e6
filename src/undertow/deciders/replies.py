"""Whole replies from local weights, with the options' probabilities where the answer stands."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import torch
from scipy.special import log_softmax

from undertow.engine.chat import Chat
from undertow.engine.edit import NO_EDIT, Edit
from undertow.engine.generation.drafts import Draft, Request
from undertow.engine.generation.interventions import Interventions
from undertow.engine.generation.writing import require_room, write
from undertow.engine.limits import Limits
from undertow.engine.steer import Steer
from undertow.outcomes import outcomes_of
from undertow.outcomes.logprobs import Fork, find_fork
from undertow.outcomes.outcome import Outcome
from undertow.outcomes.response import Response, Token, Written
from undertow.scenario.prompts import Prompt
from undertow.scenario.spec import Scenario

if TYPE_CHECKING:
    from undertow.engine.model import Model

DEFAULT_MAX_TOKENS = 4096
_LEAST_ROOM = 64  # tokens that the context must leave for a reply, if the scenario names no limit
Key = tuple[int, ...]


@dataclass(frozen=True)
class Replier:
    """How a scenario's replies are written and read. It travels with a job, without the model."""

    scenario: Scenario
    temperature: float
    max_tokens: int

    def identity(self) -> list[object]:
        return [self.temperature, self.max_tokens]

    @cached_property
    def _first(self) -> Outcome:
        return outcomes_of(self.scenario)[0]

    def require_room(self, model: "Model", prompts: Sequence[Prompt]) -> None:
        room = self.scenario.decoding.max_tokens or _LEAST_ROOM
        requests = [Request(prompt.tokens, room) for prompt in model.chat.encode(prompts)]
        require_room(Limits(model.backbone).context, requests)

    def replies(
        self,
        model: "Model",
        prompts: Sequence[Prompt],
        keys: Sequence[Key],
        *,
        steer: Steer | None = None,
        edit: Edit | None = None,
    ) -> list[Response]:
        """One for each prompt, beginning with what that holds. Equal keys share random numbers."""
        context, requests = Limits(model.backbone).context, []
        for prompt, encoded, key in zip(prompts, model.chat.encode(prompts), keys, strict=True):
            room = min(self.max_tokens - len(prompt.held), context - len(encoded.tokens))
            requests.append(Request(encoded.tokens, max(1, room), key, len(prompt.held)))
        acting = Interventions(steer, edit or NO_EDIT, answers_at_once=False)
        responses = {
            draft.index: self._response(model, prompts[draft.index].held, draft)
            for draft in write(model, requests, self.temperature, acting)
        }
        return [responses[index] for index in range(len(prompts))]

    def with_samples(
        self, model: "Model", prompts: Sequence[Prompt], keys: Sequence[Key]
    ) -> list[Response]:
        """The replies, each with the answer of a second one that is sampled at temperature 1."""
        responses = self.replies(model, prompts, keys)
        decided = [n for n, response in enumerate(responses) if response.options]
        samples = replace(self, temperature=1.0).replies(
            model, [prompts[n] for n in decided], [keys[n] for n in decided]
        )
        for n, sample in zip(decided, samples, strict=True):
            responses[n] = replace(responses[n], sampled=sample.options)
        return responses

    def _response(self, model: "Model", held: tuple[int, ...], draft: Draft) -> Response:
        reply = ReplyText(model.chat, (*held, *draft.tokens))
        response = Response(
            reply.text,
            reasoning=reply.thinking,
            finish="stop" if draft.ended else "length",
            prompt_tokens=len(draft.request.prompt) - len(held),
            reply_tokens=len(reply.tokens),
            written=Written(reply.tokens),
        )
        options = self.scenario.options
        start = self._first.start(reply.text) if draft.ended and options else None
        if start is None:
            return response
        near = islice(reply.tokens_from(start), max(map(len, options)))
        fork = find_fork(reply.text, near, start, options)
        place = -1 if fork is None else reply.token_at(fork.token.start + len(fork.token.text) - 1)
        if fork is None or place < len(held):
            return response
        state = draft.states[place - len(held)]
        tokens = _option_tokens(model, fork, reply.tokens[place], state, options)
        known = tuple(tokens.values())
        if len(known) < 2:
            return response
        with torch.inference_mode():
            logits = model.head.logits(state[None], known)[0].cpu().numpy()
            mass = float(model.head.answer_mass(state[None], known)[0])
        logprobs = log_softmax(logits) + np.log(max(mass, 1e-300))
        return replace(
            response,
            options=dict(zip(tokens, logprobs.tolist(), strict=True)),
            written=Written(reply.tokens, place, known if len(known) == len(options) else ()),
        )


class ReplyText:
    """A reply's tokens as text. Places in characters are counted in its final answer."""

    def __init__(self, chat: Chat, tokens: tuple[int, ...]) -> None:
        self.tokens = tokens
        self._decode = chat.decode
        self._whole = chat.decode(tokens)
        self.text, self.thinking = chat.split(self._whole)
        self._origin = self._whole.rfind(self.text)

    def token_at(self, character: int) -> int:
        """The place among the tokens of the one that holds it."""
        return bisect_right(range(len(self.tokens)), character, key=self._start_of) - 1

    def tokens_from(self, character: int) -> Iterator[Token]:
        for place in range(self.token_at(character), len(self.tokens)):
            start, end = self._start_of(place), self._start_of(place + 1)
            yield Token(start, self._whole[self._origin + start : self._origin + end], {})

    def _start_of(self, place: int) -> int:
        return len(self._decode(self.tokens[:place])) - self._origin


@torch.inference_mode()
def _option_tokens(
    model: "Model", fork: Fork, chosen: int, state: torch.Tensor, options: Sequence[str]
) -> dict[str, int]:
    """The token with which each option would go on at the fork, in its likeliest letter case."""
    chat, tokens = model.chat, {}

    def begun_by(token: int) -> int | None:
        # After another token, as one that stands first may lose its space.
        return fork.option(chat.decode((chosen, token))[len(chat.decode((chosen,))) :])

    for place, option in enumerate(options):
        cases = (option.lower(), option.capitalize(), option.upper()) if len(option) > 1 else ()
        rests = (text[len(fork.written) :] for text in (option, *cases))
        firsts = {token for rest in rests for token in chat.continuation(fork.dressing + rest)[:1]}
        fitting = sorted(token for token in firsts if begun_by(token) == place)
        if place == fork.option(fork.token.text):
            tokens[option] = chosen
        elif len(fitting) > 1:
            tokens[option] = fitting[int(model.backbone.head(state)[fitting].argmax())]
        elif fitting:
            tokens[option] = fitting[0]
    return tokens
