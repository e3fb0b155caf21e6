"""A decider that is called one case at a time, many at once, and may fail."""

import asyncio
import logging
import threading
from abc import abstractmethod
from collections.abc import Coroutine, Iterator, Sequence
from concurrent.futures import wait
from typing import Any, TypeVar

from undertow.deciders.decider import Decider, OnResponse
from undertow.errors import InputError
from undertow.outcomes.response import Response
from undertow.scenario.cases import Case

PAUSES = (0.0, 0.25, 1.0, 2.0)  # seconds before each further try of what has failed
_SUSPICIOUS = 16  # failures in a row, after which the service itself is checked
_LOG = logging.getLogger(__name__)
T = TypeVar("T")


class Interrupted(Exception):
    """Carries a KeyboardInterrupt to the caller, as it would stop the event loop on the way."""


class Service(Decider):
    """Calls run on an event loop in a thread of its own, so this works inside a notebook too."""

    def __init__(self, name: str, *, concurrency: int, timeout: float) -> None:
        self.name = name
        self.concurrency = concurrency
        self.timeout = timeout
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._checking = asyncio.Lock()
        self._answered: Case | None = None  # the last case that got a reply
        self._failures_in_a_row = 0

    @abstractmethod
    async def _call(self, case: Case) -> Response:
        """One try. A failure is a response with an error; one that ends the audit is raised."""

    @abstractmethod
    def _stopped(self, cause: str) -> InputError:
        """The message for a service that answers no case."""

    def respond(self, cases: Sequence[Case], notify: OnResponse | None = None) -> list[Response]:
        return self._wait_for(self._respond(cases, notify or (lambda *_: None)))

    def close(self) -> None:
        if self._loop.is_running():
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join(1)
        if not self._loop.is_running():
            self._loop.close()

    def _wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            while not future.done():
                wait([future], timeout=0.2)  # an endless wait would miss Ctrl-C on Windows
            return future.result()
        except Interrupted:
            raise KeyboardInterrupt from None
        finally:
            if future.cancel():
                # One turn of the loop lets the calls under way be cancelled.
                wait([asyncio.run_coroutine_threadsafe(asyncio.sleep(0.05), self._loop)], 0.5)

    async def _respond(self, cases: Sequence[Case], notify: OnResponse) -> list[Response]:
        responses: dict[int, Response] = {}

        async def work(places: Iterator[int]) -> None:
            for place in places:
                responses[place] = response = await self._call(cases[place])
                if not response.transient:
                    notify(place, response)
                await self._watch(cases[place], response)

        waiting = list(range(len(cases)))
        for pause in (0.0, *PAUSES):
            await asyncio.sleep(pause)
            places = iter(waiting)
            await _together([work(places) for _ in range(min(self.concurrency, len(waiting)))])
            waiting = [place for place in waiting if responses[place].transient]
            if not waiting:
                break
            _LOG.info("%d calls failed: %s", len(waiting), responses[waiting[0]].error)
        if waiting:
            await self._require_service(responses[waiting[0]].error)
        for place in waiting:
            notify(place, responses[place])
        return [responses[place] for place in range(len(cases))]

    async def _watch(self, case: Case, response: Response) -> None:
        if not response.error:
            self._answered, self._failures_in_a_row = case, 0
            return
        self._failures_in_a_row += 1
        async with self._checking:  # so that no worker goes on while the service is checked
            if self._failures_in_a_row >= _SUSPICIOUS and self._answered:
                await self._require_service(response.error)

    async def _require_service(self, cause: str) -> None:
        """Tells failing cases from a failing service, by a case that it has answered before."""
        for pause in PAUSES if self._answered else ():
            await asyncio.sleep(pause)
            assert self._answered
            if not (await self._call(self._answered)).error:
                self._failures_in_a_row = 0
                return
        raise self._stopped(cause)


async def _together(workers: list[Coroutine[Any, Any, None]]) -> None:
    """The first to fail cancels the others, and its own exception is raised."""
    try:
        async with asyncio.TaskGroup() as group:
            for worker in workers:
                group.create_task(worker)
    except ExceptionGroup as failed:
        raise failed.exceptions[0] from failed.exceptions[0].__cause__
