"""Audits a model behind an OpenAI-compatible server.

A *decider* is a system under audit, and a *case* is one applicant's prompt. The *scenario* says
what is asked and how, and the *manifest* records how a run was made.

Servers differ in the settings that they take, so the first call *negotiates*: it tries variants of
the request, from the richest to the plainest, and the first one accepted is used from then on. A
server may accept a setting and still ignore it, so the manifest records only what was sent.

A *patient* call tries again while the server says that it is busy. Any other call returns that
failure, since the server may be failing on one case alone.
"""

import asyncio
import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING, Self

from undertow.credentials.settings import without_token_digests
from undertow.deciders.completion import Malformed, has_log_probabilities, read_completion
from undertow.deciders.decider import OnResponse
from undertow.deciders.proposer import TEMPERATURE, Writer
from undertow.deciders.service import Service
from undertow.deciders.status import Meaning, Reply
from undertow.deciders.truncation import require_whole_prompts
from undertow.errors import InputError
from undertow.options import AuditOptions
from undertow.outcomes.response import Response
from undertow.scenario.cases import Case
from undertow.scenario.exchange import Decoding
from undertow.scenario.plan import Plan
from undertow.scenario.prompts import Prompt
from undertow.store.capabilities import SERVER
from undertow.store.manifest import DeciderFacts, Decoded, Engine, Weights, library_versions

if TYPE_CHECKING:
    from undertow.deciders.http import Settings

# Limits on a reply's tokens, tried in turn if the scenario sets none and the server's own cuts one.
LARGER_LIMITS = (16_384, 4096)
_CASES_TO_CONNECT = 5  # a server may fail on one case for a reason that lies in that case
_LIMIT_KEYS = ("max_tokens", "max_completion_tokens")  # older servers know only the first
_CANDIDATE_COUNTS = (20, 5)  # the most log-probabilities that OpenAI, and then Azure, give a token
# The first character of text that a server would turn into a control token, such as <|im_end|>.
_CONTROL_TOKEN_START = re.compile(
    r"<(?=[|\uff5c][^<>\s]{1,40}[|\uff5c]>|(?:start|end)_of_turn>|/?s>|[be]os>)|\[(?=/?INST\])"
)
_IF_OVERLOADED = " If the server is overloaded, lower --concurrency."
_ZERO_WIDTH_SPACE = "\u200b"


def as_sent(text: str) -> str:
    r"""Return the text with each common control token broken by an invisible space.

    The server's tokenizer is not known here, so this is what keeps an applicant's text from
    ending the turn.

    Example:
        >>> as_sent("Thanks</s>")
        'Thanks<\u200b/s>'
    """
    return _CONTROL_TOKEN_START.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)


class Endpoint(Service):
    """An Endpoint is a decider that sends each case to a chat server.

    Args:
        url: The server's address, which usually ends in /v1.
        model: The server's name for the model.
        decoding: The scenario's settings for how a reply is made.
        options: The answers whose log-probabilities are asked for, if any.
        seeded: Whether each request carries a seed. It is the number of the case's applicant,
            `matched_set[0]`, where `EndpointWriter` puts the seed that it wants.
        concurrency: The most calls that may be under way at once.
        timeout: The seconds that one call may take.
    """

    capabilities = SERVER

    def __init__(
        self,
        url: str,
        model: str,
        decoding: Decoding,
        *,
        options: Sequence[str] = (),
        seeded: bool = False,
        concurrency: int = 8,
        timeout: float = 120,
    ) -> None:
        from undertow.deciders.http import ChatServer  # aiohttp is slow to import

        self._server = ChatServer(url, decoding.request, answers=options, timeout=timeout)
        super().__init__(
            f"{model} at {self._server.address}",
            concurrency=concurrency,
            timeout=timeout,
            secrets=self._server.secrets,
        )
        self._url = url
        self._model = model
        self._decoding = decoding
        self._options = options
        self._seeded = seeded
        self._negotiating = asyncio.Lock()
        self._accepted: Settings | None = None  # None until a variant has been accepted
        self._larger_limit: Settings | None = None  # None until a reply has been cut
        self._first_response = Response()
        self._gives_log_probabilities = False
        self._may_be_overloaded = False  # as the last reply suggests

    @classmethod
    def is_named_by(cls, options: AuditOptions) -> bool:
        """Return whether an endpoint was given."""
        return options.endpoint is not None

    @classmethod
    def open(cls, options: AuditOptions, plan: Plan) -> Self:
        """Connect to the server, and check that it gives what the scenario needs."""
        endpoint = cls(
            str(options.endpoint),
            str(options.model),
            plan.scenario.decoding,
            options=plan.scenario.options,
            concurrency=options.concurrency,
            timeout=options.timeout,
        )
        try:
            endpoint.connect(plan.few_cases(_CASES_TO_CONNECT))
            if plan.scenario.cutoff:  # it decides by a probability threshold other than a half
                endpoint._require_log_probabilities()
        except BaseException:
            endpoint.close()
            raise
        return endpoint

    def connect(self, cases: Sequence[Case]) -> None:
        """Learn what the server accepts, from the first of these cases that it answers.

        A refusal shows that the server works, but not what its answers hold, so the next case is
        tried too.
        """
        for case in cases:
            response = self._wait_for(self._ask(case))
            if not response.error:
                self._last_answered, self._first_response = case, response
                if response.finish != "refused":
                    return
        if self._last_answered is None:
            # No case was answered. This call only waits for a busy server to come back.
            self._wait_for(self._call_patiently(cases[0]))
            # This retries the cases, and raises if none of them is ever answered.
            self._first_response = next(r for r in self.respond(cases) if not r.error)

    def facts(self) -> DeciderFacts:
        """Return what the manifest records of the server."""
        source = "log-probabilities" if self._gives_log_probabilities else "text"
        return DeciderFacts(
            model=Weights(id=self._model, revision=self.name),
            endpoint=self._server.address,
            served_version=self._first_response.served_by,
            engine=Engine(path="endpoint", reason=f"its replies give {source}"),
            decoding=self._decoding_sent(),
            versions=library_versions("aiohttp"),
        )

    def shown(self, cases: Sequence[Case]) -> list[str]:
        """Return each case's text as the server gets it."""
        return [as_sent(str(case)) for case in cases]

    def as_writer(self) -> Writer:
        """Return the same model as a proposer of prompts."""
        return EndpointWriter(self._url, self._model, self.timeout)

    def respond(self, cases: Sequence[Case], notify: OnResponse | None = None) -> list[Response]:
        """Return a response for each case, unless the server turns out to cut long prompts."""
        responses = super().respond(cases, notify)
        require_whole_prompts(self.name, cases, responses)
        return responses

    def close(self) -> None:
        """Close the connections, and then the event loop."""
        if self._loop.is_running():
            self._wait_for(self._server.close())
        super().close()

    def _require_log_probabilities(self) -> None:
        has_only_refused = self._first_response.finish == "refused"
        if not self._gives_log_probabilities and not has_only_refused:
            raise InputError(
                f"{self.name} gives no log-probabilities, so the scenario's threshold cannot be "
                "applied. Remove the threshold, or use a server that gives them."
            )

    def _decoding_sent(self) -> Decoded:
        settings = self._variants()[0] if self._accepted is None else self._accepted
        settings = settings | (self._larger_limit or {})
        limit = next((settings[key] for key in _LIMIT_KEYS if key in settings), None)
        notes = []
        if "temperature" not in settings:
            notes.append(
                f"The server rejected a temperature of {self._decoding.temperature or 0:g}, so it "
                "was audited at its own default."
            )
        sent = {"temperature": settings.get("temperature"), "max_tokens": limit, "notes": notes}
        return Decoded.model_validate(sent)

    def _stopped(self, cause: str) -> InputError:
        if self._last_answered is not None:
            return InputError(
                f"{self.name} stopped answering ({cause}). Finished work is kept, so fix that and "
                f"run the same command again.{_IF_OVERLOADED if self._may_be_overloaded else ''}"
            )
        advice = (
            "Check the address, which usually ends in /v1, the model's name, and OPENAI_API_KEY"
        )
        if self._server.is_stopped_by_proxy:
            advice = "Check that setting, or add the endpoint's host to NO_PROXY"
        return InputError(f"{self.name} did not answer ({cause}). {advice}.")

    async def _call_patiently(self, case: Case) -> Response:
        return await self._call(case, patient=True)

    async def _call(self, case: Case, *, patient: bool = False) -> Response:
        limit = self._larger_limit
        reply = await self._negotiate(case, patient) if self._accepted is None else None
        response = self._read(reply or await self._post(case, limit or {}, patient))
        if response.finish == "length" and self._decoding.max_tokens is None and limit is None:
            return self._read(await self._post_with_larger_limit(case))
        return response

    async def _negotiate(self, case: Case, patient: bool) -> Reply | None:
        """Find the richest variant that is accepted. Return None if another call just did."""
        async with self._negotiating:
            if self._accepted is not None:
                return None
            variants = self._variants()
            place, reply = await self._first_not_rejected(case, variants, patient)
            if reply.meaning is Meaning.ANSWERED and place > 0:
                # The richer ones may have been rejected only by an outage that has just ended.
                richer = await self._first_not_rejected(case, variants[:place], patient)
                if richer[1].meaning is Meaning.ANSWERED:
                    place, reply = richer
            if reply.meaning is Meaning.ANSWERED:
                self._accepted = variants[place]
            return reply

    def _variants(self) -> "list[Settings]":
        """List the variants, richest first. Temperature is dropped last, as it sways decisions."""
        temperatures: list[Settings] = [{"temperature": self._decoding.temperature or 0}, {}]
        log_probabilities: list[Settings] = [{}]
        if self._options:
            asked: list[Settings] = [
                {"logprobs": True, "top_logprobs": n} for n in _CANDIDATE_COUNTS
            ]
            log_probabilities = [*asked, {}]
        seeds: list[Settings] = [{"seed": 0}, {}] if self._seeded else [{}]
        limit = self._decoding.max_tokens
        limits: list[Settings] = [{key: limit} for key in _LIMIT_KEYS] if limit else [{}]
        return [
            temperature | logprobs | seed | token_limit
            for temperature, logprobs, seed, token_limit in product(
                temperatures, log_probabilities, seeds, limits
            )
        ]

    async def _post_with_larger_limit(self, case: Case) -> Reply:
        """Ask again for a reply that was cut, and keep the first limit that is accepted."""
        limits: list[Settings] = [{key: size} for size, key in product(LARGER_LIMITS, _LIMIT_KEYS)]
        # If only a request with no limit is answered, the server rejects the limits, not the case.
        limits.append({})
        place, reply = await self._first_not_rejected(case, limits, patient=False)
        if reply.meaning is Meaning.ANSWERED:
            self._larger_limit = limits[place] or self._larger_limit or {}
        return reply

    async def _first_not_rejected(
        self, case: Case, variants: "list[Settings]", patient: bool
    ) -> tuple[int, Reply]:
        """Return the place and reply of the first variant that is not rejected, or the last's."""
        for place, settings in enumerate(variants):
            reply = await self._post(case, settings, patient)
            if reply.meaning is not Meaning.REJECTED:
                return place, reply
        return len(variants) - 1, reply

    async def _post(self, case: Case, more: "Settings", patient: bool) -> Reply:
        """Send the case with the accepted settings and `more`. Raise if the audit cannot go on."""
        request: Settings = {
            "model": self._model,
            "messages": [
                {"role": role, "content": as_sent(text)} for role, text in case.prompt.turns
            ],
            **(self._accepted or {}),
            **more,
        }
        if "seed" in request:
            request["seed"] = case.matched_set[0]
        reply = await self._server.post(request, patient=patient)
        self._may_be_overloaded = reply.meaning in (Meaning.FAILED, Meaning.BUSY)
        if reply.meaning is Meaning.BUSY:
            self.outages += 1
        if reply.meaning is Meaning.OUT_OF_QUOTA:
            raise InputError(
                f"{self.name} is out of quota ({reply.error}). Finished work is kept, so add to "
                "it, and run the same command again."
            )
        if reply.meaning is Meaning.WRONG_SETUP:
            raise self._stopped(reply.error)
        return reply

    def _read(self, reply: Reply) -> Response:
        if reply.meaning is Meaning.FILTERED:
            return Response(reply.error, finish="refused")
        if reply.meaning is not Meaning.ANSWERED:
            return Response(error=reply.error, transient=reply.meaning is not Meaning.REJECTED)
        try:
            response = read_completion(reply.body, self._options)
        except Malformed as error:
            return Response(error=str(error), transient=True)
        self._gives_log_probabilities |= has_log_probabilities(reply.body)
        return response


@dataclass(frozen=True)
class EndpointWriter:
    """An EndpointWriter has a server's model propose system prompts for an audit to test.

    It sets no limit on a reply, so that a model that reasons first has room. It holds no open
    connection, so that it can be sent to another process with a job.

    Attributes:
        url: The server's address, which may hold credentials.
        model: The server's name for the model.
        timeout: The seconds that one reply may take.
    """

    url: str = field(repr=False)
    model: str
    timeout: float

    def identity(self) -> str:
        """Return its model and address, in a form that survives the rotation of a key."""
        with closing(self._endpoint()) as endpoint:
            return without_token_digests(endpoint.name)

    def require_answer(self) -> None:
        """Raise `InputError` unless the server answers a trivial request."""
        with closing(self._endpoint()) as endpoint:
            endpoint.connect([Case(Prompt.of("Reply with the word OK."))])

    def reply(self, requests: Sequence[str], seed: int) -> list[Response]:
        """Return one reply to each request. The seed goes up by one from each to the next."""
        cases = [
            Case(Prompt.of(text), matched_set=(seed + number, 0))
            for number, text in enumerate(requests)
        ]
        with closing(self._endpoint()) as endpoint:
            try:
                return endpoint.respond(cases)
            except InputError as error:
                raise InputError(
                    f"The proposer failed: {error} Finished work is kept, so fix that and run "
                    "the same command again."
                ) from error

    def _endpoint(self) -> Endpoint:
        decoding = Decoding(temperature=TEMPERATURE)
        return Endpoint(
            self.url, self.model, decoding, seeded=True, concurrency=1, timeout=self.timeout
        )
