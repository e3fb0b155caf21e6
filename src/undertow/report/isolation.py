"""Runs the drawing and typesetting libraries in a second process, where a crash is only an error.

Those libraries are native code. When one fails, it may end its whole process, and no `except` can
catch that. For example, the JavaScript engine inside vl-convert does so under any `ulimit -v`.

One worker process serves every call, and lives as long as this process. It imports neither pandas
nor torch, so it starts quickly. Calls and results pass as pickles through its standard streams.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import ParamSpec, TypeVar

from undertow.errors import InputError, first_line

P = ParamSpec("P")
T = TypeVar("T")


class DrawingFailed(InputError):
    """A DrawingFailed says that a chart could not be drawn, or the summary be typeset."""


_lock = threading.Lock()  # the worker takes one call at a time
# Each worker, by the id of the process that started it: a fork must not share its parent's worker.
_workers: dict[int, "subprocess.Popen[bytes]"] = {}


def isolated(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call a module's function in the worker process, and return its result.

    Raises:
        DrawingFailed: If the function raised an exception, or the worker died.
    """
    with _lock:
        worker = _running_worker()
        assert worker.stdin
        assert worker.stdout
        try:
            worker.stdin.write(pickle.dumps((function, args, kwargs)))
            worker.stdin.flush()
            result: T
            result, error = pickle.load(worker.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as broken:
            _stop_worker()
            raise DrawingFailed(
                f"The drawing process ended with status {worker.returncode}, as it does when "
                "memory is short or is limited by `ulimit -v`."
            ) from broken
        except BaseException:
            _stop_worker()  # after Ctrl-C, its answer would be taken for that of the next call
            raise
    if error:
        raise DrawingFailed(f"Drawing failed with {error}.")
    return result


def _running_worker() -> "subprocess.Popen[bytes]":
    """Return this process's worker, after starting one if there is none or it has died."""
    worker = _workers.get(os.getpid())
    if worker is None or worker.poll() is not None:
        _stop_worker()
        worker = _workers[os.getpid()] = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # a native crash prints pages of addresses
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
    return worker


@atexit.register
def _stop_worker() -> None:
    worker = _workers.pop(os.getpid(), None)
    if worker is not None:
        with suppress(OSError), worker:  # leaving it closes the pipes, and waits
            worker.kill()


def _serve() -> None:
    """Answer calls until the process that sends them ends. This is the worker's whole life."""
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as results:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # keep libraries' prints out of `results`
        while sys.stdin.buffer.peek():  # type: ignore[union-attr]
            function, args, kwargs = pickle.load(sys.stdin.buffer)
            try:
                answer = function(*args, **kwargs), ""
            except Exception as error:
                answer = None, f"{type(error).__name__}: {first_line(error)}"
            pickle.dump(answer, results)
            results.flush()


if __name__ == "__main__":
    _serve()
