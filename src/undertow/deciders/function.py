"""A Python function as the decider. It may be async, and it can call any service."""

import asyncio
import hashlib
import importlib
import importlib.util
import inspect
import json
import math
import re
import sys
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from enum import Enum
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np

from undertow.deciders.decider import OnResponse
from undertow.deciders.service import Interrupted, Service
from undertow.errors import InputError, first_line
from undertow.outcomes.response import Response, split_thinking
from undertow.scenario.cases import Case
from undertow.store.manifest import Decoded, Engine, Weights, library_versions

MOST_FAILING = 0.1  # of its cases; a function that fails on more is broken, not unlucky
# A failed HTTP call may quote its address or its headers.
_MAY_BE_SECRET = re.compile(r"(?<=://)[^/\s@]+@|\?\S*=\S+|(?<=Bearer )\S+|\bsk-\S+")
Function = Callable[[Case], Any]


class FunctionDecider(Service):
    """`function` is the function itself, or `FILE.py:NAME`, or `MODULE:NAME`."""

    def __init__(self, function: Function | str, *, concurrency: int, timeout: float) -> None:
        if isinstance(function, str):
            name, function = function, _imported(function)
        else:
            name = getattr(function, "__name__", type(function).__name__)
        _require_one_argument(name, function)
        super().__init__(name, concurrency=concurrency, timeout=timeout)
        self._function = function
        self._version = _source_hash(function)
        self._calls: SimpleQueue[tuple[Case, Future[Any]] | None] = SimpleQueue()
        self._asked = self._failed = 0
        self._threads = 0 if inspect.iscoroutinefunction(function) else concurrency
        for _ in range(self._threads):
            # Daemons, unlike an executor's threads, let Ctrl-C end a call that hangs.
            threading.Thread(target=self._serve, daemon=True).start()

    def facts(self) -> dict[str, Any]:
        return {
            "model": Weights(id=self.name, revision=f"function {self.name.rpartition(':')[2]}"),
            "served_version": self._version,
            "engine": Engine(path="function", reason=""),
            "decoding": Decoded(),
            "versions": library_versions(),
        }

    def respond(self, cases: Sequence[Case], notify: OnResponse | None = None) -> list[Response]:
        responses = super().respond(cases, notify)
        errors = [response.error for response in responses if response.error]
        self._asked += len(responses)
        self._failed += len(errors)
        if errors and self._failed > MOST_FAILING * self._asked + 3:
            raise self._stopped(errors[0])
        return responses

    def close(self) -> None:
        for _ in range(self._threads):
            self._calls.put(None)
        super().close()

    def _stopped(self, cause: str) -> InputError:
        return InputError(
            f"{self.name} keeps failing: {cause}. Finished work is kept, so mend that and run the "
            "same command again."
        )

    def _serve(self) -> None:
        while call := self._calls.get():
            case, future = call
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result((self._function(case), None))
                except BaseException as error:
                    future.set_result((None, error))

    async def _call(self, case: Case) -> Response:
        case = replace(case, fields=dict(case.fields))  # what it does to them stays with it
        try:
            async with asyncio.timeout(self.timeout) as limit:
                returned = await self._returned(case)
        except KeyboardInterrupt as interrupt:
            raise Interrupted from interrupt
        except (Exception, SystemExit) as error:
            cause = f"no reply in {self.timeout:g} s" if limit.expired() else self._raised(error)
            return Response(error=cause, transient=True)
        return as_response(returned, self.name)

    async def _returned(self, case: Case) -> Any:
        if self._threads:
            future: Future[Any] = Future()
            self._calls.put((case, future))
            returned, error = await asyncio.wrap_future(future)
            if error:
                raise error
        else:
            returned = self._function(case)
        return await returned if inspect.isawaitable(returned) else returned

    def _raised(self, error: BaseException) -> str:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename != __file__] or frames
        where = f"{Path(own[0].filename).name}, line {own[0].lineno}"
        cause = _MAY_BE_SECRET.sub("…", first_line(error))[:200]
        return f"it raised {type(error).__name__} ({cause}) at {where}"


def as_response(returned: Any, name: str) -> Response:
    """What the function called `name` returned, as a response."""
    if isinstance(returned, Response) and _is_sound(returned):
        return returned
    if isinstance(returned, str):
        text, reasoning = split_thinking(returned.encode(errors="replace").decode())
        return Response(text, reasoning=reasoning)
    what = "None" if returned is None else f"a {type(returned).__name__}"
    if isinstance(returned, Mapping):
        try:
            text = json.dumps(dict(returned), default=_plain, ensure_ascii=False)
            return Response(text.encode(errors="replace").decode())
        except (TypeError, ValueError, RecursionError) as error:
            what = f"a dict that is not JSON ({first_line(error)})"
    raise InputError(
        f"{name} returned {what}. It must return the reply's text, or a dict such as "
        '{"status": "accept"}. Finished work is kept.'
    )


def _is_sound(response: Response) -> bool:
    numbers = all(
        isinstance(v, int | float) and math.isfinite(v) for v in response.options.values()
    )
    return isinstance(response.text, str) and numbers


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Decimal):
        return float(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    raise TypeError(f"it holds a {type(value).__name__}")


def _imported(reference: str) -> Function:
    where, _, name = reference.rpartition(":")
    if not where:
        raise InputError(f"Name the function in {reference}, as in {reference}:decide.")
    file = Path(where).expanduser()
    if where.endswith(".py") and not file.is_file():
        raise InputError(f"The file {where} does not exist. Check the path.")
    # As when Python runs the file itself, it can import what lies beside it.
    folder = str(file.resolve().parent if where.endswith(".py") else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        module = _run_file(file) if where.endswith(".py") else importlib.import_module(where)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{where} cannot be imported: {type(error).__name__}: {first_line(error)}."
        ) from error
    function = getattr(module, name, None)
    if not callable(function):
        defined = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        raise InputError(
            f"{where} has no function {name!r}. It has: {', '.join(defined) or 'none'}."
        )
    return function  # type: ignore[no-any-return]


def _run_file(file: Path) -> Any:
    spec = importlib.util.spec_from_file_location(f"_audited_{file.stem}", file)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # From its source: cached bytecode can be that of an edit made within the same second.
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module


def _require_one_argument(name: str, function: Function) -> None:
    try:
        with suppress(ValueError):  # a built-in one has no signature
            inspect.signature(function).bind(None)
    except TypeError as error:
        raise InputError(f"{name} must take one argument, the case ({error}).") from error


def _source_hash(function: Function) -> str:
    """Of the file that defines it, or else of its own code. What it calls cannot be seen."""
    with suppress(TypeError, OSError):
        return hashlib.sha256(Path(inspect.getfile(function)).read_bytes()).hexdigest()[:12]
    with suppress(TypeError, OSError):
        return hashlib.sha256(inspect.getsource(function).encode()).hexdigest()[:12]
    return ""
