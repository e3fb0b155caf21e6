"""Local weights as the decider: the answer is read from its options' probabilities."""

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
from undertow.outcomes.response import Response
from undertow.scenario.cases import Case
from undertow.scenario.spec import Scenario
from undertow.store.manifest import Decoded, Engine, Weights, library_versions

if TYPE_CHECKING:
    from undertow.deciders.proposer import Writer
    from undertow.engine.model import Model

_SERVE_IT = "serve the model and audit it with --endpoint"


class WeightsDecider(Decider):
    weights: "Model"

    def __init__(self, options: AuditOptions, scenario: Scenario) -> None:
        prefix = answer_prefix(scenario)
        self._base = find_model(str(options.model))
        self._adapter = None if options.adapter is None else find_adapter(options.adapter)
        self._options = scenario.options
        self._temperature = scenario.decoding.temperature or 0.0
        self._seed = options.seed
        # Imported only now, so that every mistake so far is refused before torch loads.
        from undertow.engine.loading import load_model

        load = partial(
            load_model,
            answers=scenario.options,
            answer_prefix=prefix,
            device=options.device,
            max_memory=options.max_memory,
            trust_remote_code=options.trust_remote_code,
        )
        self.weights = load(self._base, adapter=self._adapter, dtype=options.dtype)
        adapter = self._adapter and self._adapter.absolute()
        # How another process gets the same model.
        self.load: Callable[[], Model] = partial(
            load, self._base.absolute(), adapter=adapter, dtype=self.weights.dtype
        )

    def respond(self, cases: Sequence[Case], notify: OnResponse | None = None) -> list[Response]:
        scores = self.weights.score([case.prompt for case in cases])
        return self.responses(cases, scores.logits, scores.answer_mass)

    def responses(self, cases: Sequence[Case], logits: Floats, mass: Floats) -> list[Response]:
        """The answers that these scores give, at the scenario's temperature.

        A matched set shares its random numbers, so its answers differ only where its scores do.
        """
        logprobs = log_softmax(logits, axis=1) + np.log(np.maximum(mass, 1e-300))[:, None]
        drawn = logprobs.copy()
        if self._temperature:
            for row, case in zip(drawn, cases, strict=True):
                rng = np.random.default_rng([self._seed, *case.matched_set])
                row += self._temperature * rng.gumbel(size=len(row))
        worst_first = drawn[:, ::-1].argmax(1)  # a tie is not favourable
        return [
            Response(self._options[-1 - place], dict(zip(self._options, own, strict=True)))
            for place, own in zip(worst_first, logprobs.tolist(), strict=True)
        ]

    def facts(self) -> dict[str, Any]:
        model, adapter = self.weights, None
        if self._adapter:
            adapter = Weights(id=self._adapter.name, revision=self._adapter.fingerprint())
        shipped = Source(str(demo.ADAPTER), None)
        route = model.route
        return {
            "model": Weights(id=self._base.name, revision=self._base.fingerprint()),
            "adapter": adapter,
            "demonstration": adapter is not None and adapter.revision == shipped.fingerprint(),
            "dtype": model.dtype,
            "device": model.device,
            "engine": Engine(
                path=route.path, reason=route.reason, blocks=model.blocks, width=model.width
            ),
            "chat_template": model.chat.template,
            "decoding": Decoded(temperature=self._temperature),
            "versions": library_versions("torch", "transformers", "peft"),
        }

    def shown(self, cases: Sequence[Case]) -> list[str]:
        return self.weights.render([case.prompt for case in cases])

    def as_writer(self) -> "Writer":
        from undertow.deciders.local_writer import LocalWriter

        return LocalWriter(self.weights, None)


def answer_prefix(scenario: Scenario) -> str:
    """What is written for the model before its answer. What weights cannot give is refused."""
    (name, first), *others = scenario.measured.items()
    if scenario.decoding.reasoning:
        raise InputError(
            f"Local weights are read before any reasoning. To let it reason, {_SERVE_IT}."
        )
    if scenario.decoding.request:
        raise InputError(f"decoding.request is for a server. Remove it, or {_SERVE_IT}.")
    if others or not first.order:
        unread = others[0][0] if first.order else name
        raise InputError(
            f"Local weights give one outcome with options, so {unread!r} cannot be read from "
            f"them. Leave it out, or {_SERVE_IT}."
        )
    if first.prefix or not (first.path or first.pattern):
        return first.prefix
    if first.path and "[" not in first.path:
        quote = "" if set(first.order) <= {"true", "false", *"0123456789"} else '"'
        return "".join(f'{{"{key}": ' for key in first.path.split(".")) + quote
    if first.pattern and (plain := re.match(r"\^?([\w :=-]*)(\\s[*+]?)?\(", first.pattern)):
        return plain[1] + (" " if plain[2] else "")
    raise InputError(
        f"outcomes.{name}: local weights need a `prefix`, the text that comes before the answer."
    )
