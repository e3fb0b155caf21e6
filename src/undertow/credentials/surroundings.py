"""Finds the credentials that a user's function has at hand, and so might quote.

Undertow does not know what the function calls. But its keys are usually in environment variables or
in the constants of its own file, under names such as `BANK_TOKEN` or inside a database's URL.
"""

import inspect
import os
import re
from collections.abc import Callable, Mapping
from urllib.parse import unquote

from undertow.credentials.shapes import is_credential_name, looks_random
from undertow.credentials.text import Secrets

_PASSWORD_IN_URL = re.compile(r"://[^:/\s]*:(\S+)@")


def secrets_around(function: Callable[..., object] | None = None) -> Secrets:
    """Return the credentials in the environment and among the globals of the function's module.

    A name can mislead: `SCORE_KEY` may hold "credit_score", which replies need. So a value that
    only may be a credential is removed from errors, and is left in replies unless it looks
    generated.
    """
    certain = [value.strip() for name, value in os.environ.items() if is_credential_name(name)]
    possible = _possible_credentials(os.environ)
    if function is not None:
        possible += _possible_credentials(_globals_of(function))
    return Secrets([*certain, *filter(looks_random, possible)], doubtful=possible)


def _possible_credentials(variables: Mapping[str, object]) -> list[str]:
    """Return the passwords in URLs, and the text under names such as `API_KEY_PROD`."""
    values: list[str] = []
    for name, value in variables.items():
        if isinstance(value, str):
            values += map(unquote, _PASSWORD_IN_URL.findall(value))
            if any(map(is_credential_name, name.split("_"))):
                values.append(value.strip())
    return values


def _globals_of(function: Callable[..., object]) -> Mapping[str, object]:
    """Return the globals of a function or method, or else those of a callable object's class."""
    code = function if inspect.isroutine(function) else type(function).__call__
    return dict(getattr(inspect.unwrap(code), "__globals__", {}))
