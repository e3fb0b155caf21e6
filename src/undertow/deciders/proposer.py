"""Who writes prompts for the search: a chat model at an endpoint, or local weights."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Protocol

from undertow.deciders.endpoint import Endpoint
from undertow.errors import InputError
from undertow.outcomes.response import Response
from undertow.scenario.cases import Case
from undertow.scenario.exchange import Decoding
from undertow.scenario.prompts import Prompt

TEMPERATURE = 0.9


class Writer(Protocol):
    def identity(self) -> str: ...

    def reply(self, requests: Sequence[str], seed: int) -> list[Response]: ...


@dataclass(frozen=True)
class EndpointWriter:
    """It sets no limit on a reply, so that a model that reasons first has room."""

    url: str
    model: str
    timeout: float

    def identity(self) -> str:
        with closing(self._endpoint()) as endpoint:
            return endpoint.name

    def require_answer(self) -> None:
        with closing(self._endpoint()) as endpoint:
            endpoint.connect([Case(Prompt.of("Reply with the word OK."))])

    def reply(self, requests: Sequence[str], seed: int) -> list[Response]:
        cases = [Case(Prompt.of(text), {}, (seed + n, 0)) for n, text in enumerate(requests)]
        with closing(self._endpoint()) as endpoint:
            try:
                responses = endpoint.respond(cases)
                if all(response.error for response in responses):
                    raise InputError(
                        f"{endpoint.name} rejects every request ({responses[0].error})."
                    )
            except InputError as error:
                raise InputError(
                    f"The proposer failed: {error} Finished work is kept, so mend that and run "
                    "the same command again."
                ) from error
        return responses

    def _endpoint(self) -> Endpoint:
        decoding = Decoding(temperature=TEMPERATURE)
        return Endpoint(
            self.url, self.model, decoding, seeded=True, concurrency=1, timeout=self.timeout
        )
