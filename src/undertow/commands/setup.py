"""Opens the model or the endpoint that a request names, checked against the plan."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from undertow import demo
from undertow.engine.endpoint import Endpoint
from undertow.engine.source import Source, find_adapter, find_model
from undertow.errors import InputError
from undertow.options import AuditOptions
from undertow.runner.jobs import chunks
from undertow.scenario.plan import Plan
from undertow.store.manifest import Engine, Manifest, Weights, library_versions

if TYPE_CHECKING:
    from undertow.engine.model import Model

_ENCODED_AT_ONCE = 1000


@dataclass(frozen=True)
class Opened:
    engine: "Model | Endpoint"
    manifest: Manifest
    load: Callable[[], "Model"] | None  # how another process gets the same model


def open_engine(options: AuditOptions, plan: Plan) -> Opened:
    asked: dict[str, Any] = {
        "scenario": plan.scenario,
        "scenario_source": str(options.scenario),
        "names": options.names,
        "applicants": plan.applicants,
        "preset": plan.preset,
        "seed": options.seed,
    }
    return (_local if options.endpoint is None else _remote)(options, plan, asked)


def _remote(options: AuditOptions, plan: Plan, asked: dict[str, Any]) -> Opened:
    limits: dict[str, Any] = {"concurrency": options.concurrency, "timeout": options.timeout}
    endpoint = Endpoint(options.endpoint or "", str(options.model), **limits)
    if plan.scenario.cutoff and not endpoint.gives_log_probabilities:
        raise InputError(
            f"{endpoint.identity()} gives no log-probabilities, so the scenario's threshold cannot "
            "be applied. Remove the threshold, or use a server that gives them."
        )
    source = "log-probabilities" if endpoint.gives_log_probabilities else "the text of its replies"
    manifest = Manifest(
        model=Weights(id=endpoint.model, revision=endpoint.identity()),
        endpoint=endpoint.address,
        engine=Engine(path="endpoint", reason=f"decisions are read from {source}"),
        versions=library_versions("openai"),
        **asked,
    )
    return Opened(endpoint, manifest, None)


def _local(options: AuditOptions, plan: Plan, asked: dict[str, Any]) -> Opened:
    base = find_model(options.model)
    tuning = None if options.adapter is None else find_adapter(options.adapter)
    # Imported only now, so that every mistake so far is refused before torch loads.
    from undertow.engine.loading import load_model

    answers = plan.scenario.answers
    loading: dict[str, Any] = {
        "answers": (answers.favourable, answers.unfavourable),
        "answer_prefix": answers.prefix,
        "device": options.device,
        "max_memory": options.max_memory,
        "trust_remote_code": options.trust_remote_code,
    }
    model = load_model(base, adapter=tuning, dtype=options.dtype, **loading)
    # A prompt that is too long, or broken weights, must be refused before anything is written.
    for part in chunks(plan.prompts, _ENCODED_AT_ONCE):
        model.encode(part)
    model.score(plan.prompts[:1])
    adapter = None if tuning is None else Weights(id=tuning.name, revision=tuning.fingerprint())
    shipped = Source(str(demo.ADAPTER), None)
    manifest = Manifest(
        model=Weights(id=base.name, revision=base.fingerprint()),
        adapter=adapter,
        demonstration=adapter is not None and adapter.revision == shipped.fingerprint(),
        dtype=model.dtype,
        device=model.device,
        engine=Engine(
            path=model.route.path, reason=model.route.reason, blocks=model.blocks, width=model.width
        ),
        chat_template=model.chat.template,
        versions=library_versions("torch", "transformers", "peft"),
        **asked,
    )
    elsewhere = tuning and tuning.absolute()
    load = partial(load_model, base.absolute(), adapter=elsewhere, dtype=model.dtype, **loading)
    return Opened(model, manifest, load)
