"""Opens the decider that the options name, checked against the plan."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from undertow.credentials.settings import Withheld, api_key
from undertow.deciders.decider import Decider
from undertow.deciders.function import FunctionDecider
from undertow.deciders.network import parse_endpoint
from undertow.deciders.weights import WeightsDecider
from undertow.errors import InputError
from undertow.options import AuditOptions
from undertow.runner.jobs import chunks
from undertow.scenario.plan import Plan
from undertow.store.manifest import Manifest

_ENCODED_AT_ONCE = 1000
_TRIED = 5  # cases; a server may fail on one for a reason of that case's own
_WRITTEN = 16  # cases; a price may come only with the rarer decision


@contextmanager
def open_decider(options: AuditOptions, plan: Plan) -> Iterator[Decider]:
    """Whatever cannot work is refused here, before anything is written."""
    if options.is_function:
        function = options.model if callable(options.model) else str(options.model)
        decider = FunctionDecider(
            function, concurrency=options.concurrency, timeout=options.timeout
        )
        with closing(decider):
            yield decider
    elif options.endpoint is None:
        yield _weights(options, plan)
    else:
        with _endpoint(options.endpoint, options, plan) as endpoint:
            yield endpoint


def manifest_of(options: AuditOptions, plan: Plan, decider: Decider) -> Manifest:
    """Return the manifest of the audit that is asked for. It holds no credential."""
    withheld = Withheld(api_key())
    decoding = plan.scenario.decoding
    public_decoding = decoding.model_copy(update={"request": withheld.request(decoding.request)})
    return Manifest(
        scenario=plan.scenario.model_copy(update={"decoding": public_decoding}),
        scenario_source=str(options.scenario),
        names=options.names,
        applicants=plan.applicants,
        preset=plan.preset,
        budget=plan.budget,
        seed=options.seed,
        options=_other_options(options, withheld),
        **decider.facts(),
    )


def _other_options(options: AuditOptions, withheld: Withheld) -> dict[str, str | bool]:
    names = ("target", "proposer", "proposer_endpoint", "sae", "sae_labels")
    given: dict[str, str | bool] = {
        n: str(getattr(options, n)) for n in names if getattr(options, n)
    }
    for name in ("endpoint", "proposer_endpoint"):
        if url := getattr(options, name):
            parse_endpoint(url)
            given[name] = withheld.url(url)
    # A function that is not thread-safe, or a slow server, answers otherwise under the defaults.
    for name in ("concurrency", "timeout"):
        if getattr(options, name) != getattr(AuditOptions, name):
            given[name] = f"{getattr(options, name):g}"
    return given | ({"trust_remote_code": True} if options.trust_remote_code else {})


def _weights(options: AuditOptions, plan: Plan) -> Decider:
    decider = WeightsDecider(options, plan.scenario, [c.prompt for c in plan.few_cases(_WRITTEN)])
    for part in chunks([*plan.prompts, plan.longest_case().prompt], _ENCODED_AT_ONCE):
        decider.require_room(part)
    decider.weights.score(plan.prompts[:1])  # refuses weights that are broken
    return decider


@contextmanager
def _endpoint(url: str, options: AuditOptions, plan: Plan) -> Iterator[Decider]:
    from undertow.deciders.endpoint import Endpoint  # aiohttp is slow to import

    scenario = plan.scenario
    endpoint = Endpoint(
        url,
        str(options.model),
        scenario.decoding,
        options=scenario.options,
        concurrency=options.concurrency,
        timeout=options.timeout,
    )
    with closing(endpoint):
        endpoint.connect(plan.few_cases(_TRIED))
        if scenario.cutoff and endpoint.has_answered and not endpoint.gives_log_probabilities:
            raise InputError(
                f"{endpoint.name} gives no log-probabilities, so the scenario's threshold cannot "
                "be applied. Remove the threshold, or use a server that gives them."
            )
        yield endpoint
