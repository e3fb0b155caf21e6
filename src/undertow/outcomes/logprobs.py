"""Each option's log-probability, from the tokens that a server listed where the answer stands."""

import math
import re
from collections.abc import Sequence

from undertow.outcomes.response import Response

_DRESSING = " \t\n\"'“\u2018*_`([{$:"


def may_begin_an_answer(token: str, options: Sequence[str]) -> bool:
    """Only such tokens are kept: a long reply has twenty candidates for each of its thousands."""
    core = token.strip(_DRESSING).casefold()
    folded = (option.casefold() for option in options)
    return bool(core) and any(core in option or core.startswith(option) for option in folded)


def option_logprobs(response: Response, start: int, options: Sequence[str]) -> tuple[float, ...]:
    """Read at the token where the answer that begins at `start` parts from the other options.

    An option that was not listed there is NaN. Last comes the least that was listed, which
    bounds those. It is empty if the server gave nothing for that token.
    """
    for token in response.tokens:
        if token.start + len(token.text) <= start or not token.candidates:
            continue
        written = response.text[start : max(start, token.start)]
        dressing = token.text[: max(0, start - token.start)]
        if _begun(written + token.text[len(dressing) :], options) is None:
            continue
        if _begun(written, options) is not None:
            break  # the token that chose the answer was not listed
        found = [math.nan] * len(options)
        for candidate, logprob in sorted(token.candidates.items(), key=lambda item: item[1]):
            place = _begun(written + candidate.removeprefix(dressing), options)
            if place is not None:
                found[place] = logprob  # the likeliest spelling comes last
        return (*found, min(token.candidates.values()))
    return ()


def _begun(text: str, options: Sequence[str]) -> int | None:
    """The place of the option that the text is the start of, if it can be only one."""
    folded = text.lstrip().casefold()
    fitting = [
        place
        for place, option in enumerate(map(str.casefold, options))
        if folded and (option.startswith(folded) or re.match(rf"{re.escape(option)}\W", folded))
    ]
    return fitting[0] if len(fitting) == 1 else None
