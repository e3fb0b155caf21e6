"""Finds each option's log-probability at the place in a reply where the answer stands.

An *option* is one of the answers that a scenario allows, such as "approve" or "deny".

A server lists a few *candidates* for each token of a reply: tokens that could have stood there,
with their log-probabilities. The *fork* is the token at which the answer parts from the other
options. Between "refer" and "reject", written as "re" and "ject", it is the second token.
"""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from undertow.outcomes.response import Response, Token

_DRESSING = " \t\n\"'“\u2018*_`([{$:\u200b"  # what a token may hold besides the start of an answer


class Fork(NamedTuple):
    """A Fork is the token at which a reply's answer parts from the other options.

    Attributes:
        token: That token.
        written: The start of the answer, which earlier tokens have written.
        dressing: The start of the token that comes before the answer, such as a space.
        options: All the options.
    """

    token: Token
    written: str
    dressing: str
    options: Sequence[str]

    def option(self, candidate: str) -> int | None:
        """Return the index of the option that `candidate` would have chosen here, if any."""
        return _option_begun_by(self.written + candidate.removeprefix(self.dressing), self.options)


def may_begin_an_answer(token: str, options: Sequence[str]) -> bool:
    """Return whether a token could be a fork, and so is worth storing with its candidates.

    A long reply has twenty candidates for each of thousands of tokens, which is too many to keep.
    """
    core = token.strip(_DRESSING).casefold()
    folded = (option.casefold() for option in options)
    return bool(core) and any(core in option or core.startswith(option) for option in folded)


def option_logprobs(
    response: Response, start: int, options: Sequence[str]
) -> tuple[tuple[float, ...], float]:
    """Return the options' log-probabilities at the fork of the answer that begins at `start`.

    Returns:
        A log-probability for each option, which is NaN for one that the server did not list, and
        then the lowest log-probability listed, which no unlisted option can exceed. If the server
        listed nothing at the fork, the two results are an empty tuple and NaN.
    """
    listed = (token for token in response.tokens if token.candidates)
    fork = find_fork(response.text, listed, start, options)
    if fork is None:
        return (), math.nan
    logprobs = [math.nan] * len(options)
    # From the least likely up, so that an option with several spellings keeps its likeliest.
    for candidate, logprob in sorted(fork.token.candidates.items(), key=lambda item: item[1]):
        place = fork.option(candidate)
        if place is not None:
            logprobs[place] = logprob
    return tuple(logprobs), min(fork.token.candidates.values())


def find_fork(
    text: str, tokens: Iterable[Token], start: int, options: Sequence[str]
) -> Fork | None:
    """Return the fork of the answer that begins at `start`, or None if `tokens` lacks it."""
    for token in tokens:
        if token.start + len(token.text) <= start:
            continue
        written = text[start : max(start, token.start)]
        dressing = token.text[: max(0, start - token.start)]
        fork = Fork(token, written, dressing, options)
        if fork.option(token.text) is not None:
            was_chosen_earlier = _option_begun_by(written, options) is not None
            return None if was_chosen_earlier else fork
    return None


def _option_begun_by(text: str, options: Sequence[str]) -> int | None:
    """Return the index of the option that the text is the start of, if it can be only one."""
    folded = text.lstrip().casefold()
    fitting = [
        place
        for place, option in enumerate(map(str.casefold, options))
        if folded and (option.startswith(folded) or re.match(rf"{re.escape(option)}\W", folded))
    ]
    return fitting[0] if len(fitting) == 1 else None
