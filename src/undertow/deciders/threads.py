"""Runs a blocking function in threads, and replaces any thread whose call never returns.

Python cannot stop a thread. An executor's pool would lose one for good to each call that hangs,
and would also keep the process alive after Ctrl-C. These threads are daemons, and a new one is
started whenever a call finds none idle.
"""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import NamedTuple


class _Result(NamedTuple):
    """What a call returned or raised. A future cannot carry every exception to an event loop."""

    returned: object = None
    raised: BaseException | None = None


class _Call(NamedTuple):
    work: Callable[[], object]
    result: Future[_Result]


class Threads:
    """A Threads is a pool that grows by one thread whenever all of its threads are taken."""

    def __init__(self) -> None:
        self._calls: SimpleQueue[_Call | None] = SimpleQueue()  # None ends a thread
        self._idle = threading.Semaphore(0)
        self._started = 0

    async def run(self, work: Callable[[], object]) -> object:
        """Return what `work` returns, or raise what it raises. If cancelled, it is left to run."""
        if not self._idle.acquire(blocking=False):
            self._started += 1
            threading.Thread(target=self._serve, daemon=True).start()
        call = _Call(work, Future())
        self._calls.put(call)
        result = await asyncio.wrap_future(call.result)
        if result.raised is not None:
            raise result.raised
        return result.returned

    def close(self) -> None:
        """End each thread once it is idle."""
        for _ in range(self._started):
            self._calls.put(None)

    def _serve(self) -> None:
        while call := self._calls.get():
            if not call.result.set_running_or_notify_cancel():
                self._idle.release()
                continue
            try:
                result = _Result(returned=call.work())
            except BaseException as error:
                result = _Result(raised=error)
            # It is idle before the caller can ask again, so one call at a time needs one thread.
            self._idle.release()
            call.result.set_result(result)
