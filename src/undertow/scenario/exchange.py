"""The keys of a scenario that say what is sent, how the reply is made, and what it means."""

import re
from typing import Any, Literal, Self

import jmespath
from pydantic import Field, model_validator

from undertow.inputs.labels import label_key
from undertow.scenario.frozen import Frozen, Text

MAX_OPTIONS = 12
# What Undertow sets itself in a request, and why it cannot be passed through.
_NOT_PASSED = {
    "model": "name the model on the command line",
    "messages": "write them under the scenario's own `messages`",
    "temperature": "write it as decoding.temperature",
    "max_tokens": "write it as decoding.max_tokens",
    "max_completion_tokens": "write it as decoding.max_tokens",
    "stream": "whole replies are read, so remove it",
    "n": "one reply is read for each prompt, so remove it",
}


class Turn(Frozen):
    """One message of a chat. Its content is a template."""

    role: Literal["system", "developer", "user", "assistant"]
    content: Text


class Decoding(Frozen):
    """How the deployed system makes its reply."""

    temperature: float | None = Field(default=None, ge=0, le=5)
    max_tokens: int | None = Field(default=None, ge=1)
    reasoning: bool = False
    request: dict[str, Any] = Field(default_factory=dict)  # passed to an endpoint as it is

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key, mend in _NOT_PASSED.items():
            if key in self.request:
                raise ValueError(f"request: it cannot hold {key!r}; {mend}")
        return self


class Answers(Frozen):
    """The short way to declare one outcome with two options."""

    favourable: Text
    unfavourable: Text
    prefix: str = ""  # what the reply holds before the answer

    @model_validator(mode="after")
    def _check(self) -> Self:
        if label_key(self.favourable) == label_key(self.unfavourable):
            raise ValueError("the two answers are the same; make them differ")
        return self


class OutcomeSpec(Frozen):
    """Where in a reply an outcome stands, and which of its values are better."""

    path: Text | None = Field(default=None, alias="json")
    pattern: Text | None = None
    order: list[Text] | None = Field(default=None, min_length=2, max_length=MAX_OPTIONS)
    better: Literal["higher", "lower"] | None = None
    tolerance: float | None = Field(default=None, gt=0)
    prefix: str = ""  # what the reply holds before the answer

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.path and self.pattern:
            raise ValueError("`json` and `pattern` both say where it stands; keep one")
        if self.order and self.better:
            raise ValueError("`order` is for options and `better` is for a number; keep one")
        if not self.order and not self.better:
            raise ValueError("give `order` (its options, best first) or `better` (for a number)")
        if self.order and len(set(map(label_key, self.order))) < len(self.order):
            raise ValueError("order: it lists an option twice; keep it once")
        if self.order and (self.tolerance or 0) >= 1:
            raise ValueError("tolerance: for options it is a fraction; write 2 points as 0.02")
        if self.pattern:
            _check_pattern(self.pattern)
        if self.path and re.search(r"[.\[]", self.path):
            _check_path(self.path)
        return self


def _check_pattern(pattern: str) -> None:
    try:
        groups = re.compile(pattern).groups
    except re.error as error:
        raise ValueError(f"pattern: it is not a regular expression ({error})") from error
    if groups > 1:
        raise ValueError("pattern: only the value may be in (brackets); write others as (?:…)")


def _check_path(path: str) -> None:
    try:
        jmespath.compile(path)
    except ValueError as error:
        raise ValueError(f"json: {path!r} is not a path; write one as offers[0].apr") from error
