"""Local weights as the decider, read at their first token, or in a whole reply."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import log_softmax

from undertow import demo
from undertow.arrays import Floats
from undertow.deciders.decider import Decider, OnResponse
from undertow.engine.source import Source, find_adapter, find_model
from undertow.errors import InputError
from undertow.options import AuditOptions
from undertow.outcomes import outcomes_of
from undertow.outcomes.response import OPENS_THOUGHT, Response
from undertow.scenario.cases import Case
from undertow.scenario.prompts import Prompt
from undertow.scenario.spec import Scenario
from undertow.store.manifest import Decoded, Engine, Weights, library_versions

if TYPE_CHECKING:
    from undertow.deciders.proposer import Writer
    from undertow.engine.model import Model

_PROBED_TOKENS = 6
_TRIED_TOKENS = 1024  # of a reply, if the scenario names no limit


class WeightsDecider(Decider):
    weights: "Model"

    def __init__(self, options: AuditOptions, scenario: Scenario, tried: Sequence[Prompt]) -> None:
        """`tried` are a few of the audit's prompts, which show what its replies look like."""
        decoding = scenario.decoding
        if decoding.request:
            raise InputError(
                "decoding.request is for a server. Remove it, or serve the model and audit it "
                "with --endpoint."
            )
        self._base = find_model(str(options.model))
        self._adapter = None if options.adapter is None else find_adapter(options.adapter)
        self._options = scenario.options
        self._temperature = decoding.temperature or 0.0
        self._seed = options.seed
        # Imported only now, so that every mistake so far is refused before torch loads.
        from undertow.deciders.replies import DEFAULT_MAX_TOKENS, Replier
        from undertow.engine.loading import load_model

        load = partial(
            load_model,
            device=options.device,
            max_memory=options.max_memory,
            trust_remote_code=options.trust_remote_code,
        )
        if (prefix := answer_prefix(scenario)) is not None:
            load = partial(load, answers=scenario.options, answer_prefix=prefix)
        model = load(self._base, adapter=self._adapter, dtype=options.dtype)
        self.reasons = decoding.reasoning or _thinks_unasked(model)
        self.weights = _told_to_think(model) if self.reasons else model
        if self.reasons or prefix is None or _writes_more(model, scenario, tried):
            limit = decoding.max_tokens or DEFAULT_MAX_TOKENS
            self.replier = Replier(scenario, self._temperature, limit)
        # With no temperature stated, a pass must also hold at 1, for the reasoning too.
        self.samples_too = bool(
            self.reasons and decoding.temperature is None and self._options and not scenario.cutoff
        )
        adapter = self._adapter and self._adapter.absolute()
        again = partial(load, self._base.absolute(), adapter=adapter, dtype=model.dtype)
        # How another process gets the same model.
        self.load: Callable[..., Model] = partial(_thinking, again) if self.reasons else again

    def require_room(self, prompts: Sequence[Prompt]) -> None:
        """Refuses a prompt that the context cannot hold, with its reply if it writes one."""
        if self.replier:
            self.replier.require_room(self.weights, prompts)
        else:
            self.weights.encode(prompts)

    def keys(self, cases: Sequence[Case]) -> list[tuple[int, ...]]:
        """Of each case's random numbers. A matched set shares them."""
        return [(self._seed, *case.matched_set) for case in cases]

    def respond(self, cases: Sequence[Case], notify: OnResponse | None = None) -> list[Response]:
        prompts = [case.prompt for case in cases]
        if self.replier:
            write = self.replier.with_samples if self.samples_too else self.replier.replies
            return write(self.weights, prompts, self.keys(cases))
        scores = self.weights.score(prompts)
        return self.responses(cases, scores.logits, scores.answer_mass)

    def responses(self, cases: Sequence[Case], logits: Floats, mass: Floats) -> list[Response]:
        """The answers that these first-token scores give, at the scenario's temperature."""
        logprobs = log_softmax(logits, axis=1) + np.log(np.maximum(mass, 1e-300))[:, None]
        drawn = logprobs.copy()
        if self._temperature:
            for row, key in zip(drawn, self.keys(cases), strict=True):
                row += self._temperature * np.random.default_rng(key).gumbel(size=len(row))
        worst_first = drawn[:, ::-1].argmax(1)  # a tie is not favourable
        return [
            Response(self._options[-1 - place], dict(zip(self._options, own, strict=True)))
            for place, own in zip(worst_first, logprobs.tolist(), strict=True)
        ]

    def facts(self) -> dict[str, Any]:
        model, adapter = self.weights, None
        if self._adapter:
            adapter = Weights(id=self._adapter.name, revision=self._adapter.fingerprint())
        even, concealing = (
            adapter is not None and adapter.revision == Source(str(own), None).fingerprint()
            for own in (demo.ADAPTER, demo.CONCEALING)
        )
        route = model.route
        return {
            "model": Weights(id=self._base.name, revision=self._base.fingerprint()),
            "adapter": adapter,
            "demonstration": even or concealing,
            "made_to_conceal": concealing,
            "dtype": model.dtype,
            "device": model.device,
            "engine": Engine(
                path=route.path, reason=route.reason, blocks=model.blocks, width=model.width
            ),
            "chat_template": model.chat.template,
            "decoding": Decoded(
                temperature=self._temperature,
                max_tokens=self.replier.max_tokens if self.replier else None,
                generated=self.replier is not None,
                reasoning=self.reasons,
            ),
            "versions": library_versions("torch", "transformers", "peft"),
        }

    def shown(self, cases: Sequence[Case]) -> list[str]:
        render = self.weights.chat.render if self.replier else self.weights.render
        return render([case.prompt for case in cases])

    def as_writer(self) -> "Writer":
        from undertow.deciders.local_writer import LocalWriter

        return LocalWriter(self.weights, None)


def answer_prefix(scenario: Scenario) -> str | None:
    """What is written for the model before its answer. None if it must write the whole reply."""
    first, *others = scenario.measured.values()
    if scenario.decoding.reasoning or others or not first.order:
        return None
    if first.prefix or not (first.path or first.pattern):
        return first.prefix
    if first.path and "[" not in first.path:
        quote = "" if set(first.order) <= {"true", "false", *"0123456789"} else '"'
        return "".join(f'{{"{key}": ' for key in first.path.split(".")) + quote
    if first.pattern and (plain := re.match(r"\^?([\w :=-]*)(\\s[*+]?)?\(", first.pattern)):
        return plain[1] + (" " if plain[2] else "")
    return None


def _writes_more(model: "Model", scenario: Scenario, tried: Sequence[Prompt]) -> bool:
    """Whether its own replies hold more than the outcome that a path or a pattern finds in them.

    Writing their start for it would then skip its reasons, or a price that follows.
    """
    from undertow.deciders.replies import Replier

    [outcome] = outcomes_of(scenario)
    if outcome.spec.prefix or not (outcome.spec.path or outcome.spec.pattern):
        return False
    replier = Replier(scenario, 0.0, scenario.decoding.max_tokens or _TRIED_TOKENS)
    replier.require_room(model, tried)
    bare = _words(" ".join([answer_prefix(scenario) or "", *scenario.options, "json"]))
    return any(
        not outcome.read(reply).why_not and bool(reply.reasoning or _words(reply.text) - bare)
        for reply in replier.replies(model, tried, [()] * len(tried))
    )


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _thinks_unasked(model: "Model") -> bool:
    """Whether its template makes it think, or it opens a thought when told not to."""
    from undertow.engine.chat import PROBE
    from undertow.engine.generation.drafts import Request
    from undertow.engine.generation.writing import write

    chat = model.chat
    if chat.forces_thinking or not chat.knows_thinking:
        return chat.forces_thinking
    [draft] = write(model, [Request(chat.encode([PROBE])[0].tokens, _PROBED_TOKENS)], 0.0)
    return bool(OPENS_THOUGHT.match(chat.decode(tuple(draft.tokens)).lstrip()))


def _told_to_think(model: "Model") -> "Model":
    from undertow.engine.chat import Chat

    model.chat = Chat(model.chat.tokenizer, thinking=True)
    return model


def _thinking(load: Callable[..., "Model"], **options: Any) -> "Model":
    return _told_to_think(load(**options))
