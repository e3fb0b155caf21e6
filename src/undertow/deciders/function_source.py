"""Finds the Python function that a user names, and fingerprints its source.

The function is the system under audit. It is called with a *case*, which is one applicant.
"""

import hashlib
import importlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from undertow.credentials.surroundings import secrets_around
from undertow.errors import InputError, first_line
from undertow.scenario.cases import Case

_HASH_LENGTH = 12  # hexadecimal digits

Function = Callable[[Case], object]


def import_function(reference: str) -> Function:
    """Return the function that `FILE.py:NAME` or `MODULE:NAME` refers to."""
    location, _, name = reference.rpartition(":")
    if not location:
        raise InputError(f"Name the function in {reference}, as in {reference}:decide.")
    module = _import_module(location)
    function: Function | None = getattr(module, name, None)
    if not callable(function):
        defined = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        raise InputError(
            f"{location} has no function {name!r}. It has: {', '.join(defined) or 'none'}."
        )
    return function


def require_one_argument(name: str, function: Function) -> None:
    """Raise `InputError` unless the function called `name` can be called with a case alone."""
    try:
        with suppress(ValueError):  # a built-in function has no signature
            inspect.signature(function).bind(None)
    except TypeError as error:
        raise InputError(f"{name} must take one argument, the case ({error}).") from error


def source_hash(function: Function) -> str:
    """Return a hash of the file that defines the function, or else of its own code, or else "".

    A change in anything that the function calls cannot be seen in it.
    """
    with suppress(TypeError, OSError):
        return _short_hash(Path(inspect.getfile(function)).read_bytes())
    with suppress(TypeError, OSError):
        return _short_hash(inspect.getsource(function).encode())
    return ""


def _short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_HASH_LENGTH]


def _import_module(location: str) -> ModuleType:
    file, is_file = Path(location).expanduser(), location.endswith(".py")
    if is_file and not file.is_file():
        raise InputError(f"The file {location} does not exist. Check the path.")
    # As when Python runs the file itself, it can import what lies beside it.
    folder = str(file.resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        return _run_file(file) if is_file else importlib.import_module(location)
    except (Exception, SystemExit) as error:
        cause = secrets_around().redact_message(first_line(error))
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(file)]
        where = f" (line {lines[-1]})" if lines else ""
        # The error is not chained, as a traceback would show its message with any credential.
        raise InputError(
            f"{location} cannot be imported: {type(error).__name__}: {cause}{where}."
        ) from None


def _run_file(file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"_audited_{file.stem}", file)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # The source is compiled afresh: cached bytecode can miss an edit made within the same second.
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module
