"""A model behind an OpenAI-compatible server."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

from undertow.deciders.completion import Malformed, read_completion
from undertow.deciders.decider import OnResponse
from undertow.deciders.http import ChatServer, Reply
from undertow.deciders.service import Service
from undertow.deciders.truncation import require_whole_prompts
from undertow.errors import InputError
from undertow.outcomes.response import Response
from undertow.scenario.cases import Case
from undertow.scenario.exchange import Decoding
from undertow.store.manifest import Decoded, Engine, Weights, library_versions

if TYPE_CHECKING:
    from undertow.deciders.proposer import Writer

Settings = dict[str, Any]
# Tried in turn when the scenario sets no limit, and the server's own cuts a reply.
ROOM = (16_384, 4096)
_LIMIT_KEYS = ("max_tokens", "max_completion_tokens")
_REJECTED = (400, 403, 413, 422, 501)
# A server would turn these into control tokens, and its tokenizer is not known here.
_CONTROL = re.compile(
    r"<(?=[|\uff5c][^<>\s]{1,40}[|\uff5c]>|(?:start|end)_of_turn>|/?s>|[be]os>)|\[(?=/?INST\])"
)
_ZERO_WIDTH_SPACE = "\u200b"


def as_sent(text: str) -> str:
    return _CONTROL.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)


class Endpoint(Service):
    """`options` are the answers whose log-probabilities are asked for, if any.

    If `seeded`, each request carries its case's profile number as a seed, where that is accepted.
    """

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
        self._server = ChatServer(url, timeout=timeout)
        name = f"{model} at {self._server.address}"
        super().__init__(name, concurrency=concurrency, timeout=timeout)
        self._url = url
        self._model = model
        self._decoding = decoding
        self._options = options
        self._seeded = seeded
        self._negotiating = asyncio.Lock()
        self._accepted: Settings | None = None
        self._room: Settings | None = None  # until a reply is cut, no limit is sent
        self._first = Response()
        self.gives_log_probabilities = False

    def connect(self, cases: Sequence[Case]) -> None:
        """Learns what the server accepts, from the first of these cases that it answers."""
        for case in cases:
            self._first = self._wait_for(self._call(case))
            if not self._first.error:
                self._answered = case
                return
        self._first = next((r for r in self.respond(cases) if not r.error), self._first)
        if self._first.error:
            raise self._stopped(self._first.error)

    def facts(self) -> dict[str, Any]:
        source = "log-probabilities" if self.gives_log_probabilities else "text"
        return {
            "model": Weights(id=self._model, revision=self.name),
            "endpoint": self._server.address,
            "served_version": self._first.served_by,
            "engine": Engine(path="endpoint", reason=f"its replies give {source}"),
            "decoding": self._decoded(),
            "versions": library_versions("aiohttp"),
        }

    def shown(self, cases: Sequence[Case]) -> list[str]:
        return [as_sent(str(case)) for case in cases]

    def as_writer(self) -> "Writer":
        from undertow.deciders.proposer import EndpointWriter

        return EndpointWriter(self._url, self._model, self.timeout)

    def respond(self, cases: Sequence[Case], notify: OnResponse | None = None) -> list[Response]:
        responses = super().respond(cases, notify)
        require_whole_prompts(self.name, cases, responses)
        return responses

    def close(self) -> None:
        if self._loop.is_running():
            self._wait_for(self._server.close())
        super().close()

    def _decoded(self) -> Decoded:
        sent = (self._accepted or {}) | (self._room or {})
        limit, notes = next((sent[key] for key in _LIMIT_KEYS if key in sent), None), []
        if "temperature" not in sent:
            notes.append(
                f"The server rejected a temperature of {self._decoding.temperature or 0:g}, so it "
                "was audited at its own default."
            )
        return Decoded(temperature=sent.get("temperature"), max_tokens=limit, notes=notes)

    def _stopped(self, cause: str) -> InputError:
        if self._answered is None:
            return InputError(
                f"{self.name} did not answer ({cause}). Check the address, which usually ends in "
                "/v1, the model's name, and OPENAI_API_KEY."
            )
        return InputError(
            f"{self.name} stopped answering ({cause}). Finished work is kept, so mend that or "
            "lower --concurrency, and run the same command again."
        )

    async def _call(self, case: Case) -> Response:
        room = self._room
        reply = await self._negotiate(case) if self._accepted is None else None
        response = self._read(reply or await self._post(case, room or {}))
        if response.finish == "length" and self._decoding.max_tokens is None and room is None:
            return await self._with_room(case) or response
        return response

    async def _negotiate(self, case: Case) -> Reply | None:
        """Finds the richest settings that the server accepts. None if another call just did."""
        async with self._negotiating:
            if self._accepted is not None:
                return None
            for settings in self._variants():
                reply = await self._post(case, settings)
                if reply.status == 200:
                    self._accepted = settings
                if reply.status not in _REJECTED:
                    break
            return reply

    def _variants(self) -> list[Settings]:
        """The temperature is given up last, since it alone changes the decisions."""
        limit = self._decoding.max_tokens
        tops = [{"logprobs": True, "top_logprobs": count} for count in (20, 5)]
        choices: list[list[Settings]] = [
            [{"temperature": self._decoding.temperature or 0}, {}],
            [*tops, {}] if self._options else [{}],
            [{"seed": 0}, {}] if self._seeded else [{}],
            [{key: limit} for key in _LIMIT_KEYS] if limit else [{}],
        ]
        return [{k: v for part in parts for k, v in part.items()} for parts in product(*choices)]

    async def _with_room(self, case: Case) -> Response | None:
        for size, key in product(ROOM, _LIMIT_KEYS):
            reply = await self._post(case, {key: size})
            if reply.status not in _REJECTED:
                self._room = {key: size} if reply.status == 200 else self._room
                return self._read(reply)
        self._room = self._room or {}
        return None

    async def _post(self, case: Case, more: Settings) -> Reply:
        turns = [{"role": role, "content": as_sent(text)} for role, text in case.prompt.turns]
        settings = (self._accepted or {}) | more
        if "seed" in settings:
            settings["seed"] = case.matched_set[0]
        request = {"model": self._model, "messages": turns, **settings, **self._decoding.request}
        reply = await self._server.post(request)
        if reply.status == 402:
            raise InputError(
                f"{self.name} is out of quota ({reply.error}). Finished work is kept, so add to "
                "it, and run the same command again."
            )
        if reply.status in (401, 404) or 300 <= reply.status < 400:
            raise self._stopped(reply.error)
        return reply

    def _read(self, reply: Reply) -> Response:
        if reply.status in _REJECTED and re.search("content_(filter|policy)", str(reply.body)):
            return Response(reply.error, finish="refused")
        if reply.status != 200:
            return Response(error=reply.error, transient=reply.status not in _REJECTED)
        try:
            response = read_completion(reply.body, self._options)
        except Malformed as error:
            return Response(error=str(error), transient=True)
        self.gives_log_probabilities |= bool(reply.body["choices"][0].get("logprobs"))
        scrub = self._server.scrubbed
        return replace(response, text=scrub(response.text), reasoning=scrub(response.reasoning))
