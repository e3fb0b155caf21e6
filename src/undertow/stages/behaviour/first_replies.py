"""Stops an audit whose first replies cannot be read, and shows one."""

from collections.abc import Sequence

from undertow.errors import UselessReplies
from undertow.outcomes import outcomes_of
from undertow.outcomes.json_reply import NO_VALUE
from undertow.outcomes.outcome import Outcome
from undertow.outcomes.response import Response
from undertow.scenario.spec import Scenario

FIRST_SETS = (8, 48)  # after which the decision, and then every outcome, must have been read
_QUOTED = 300
_FEWEST_FAVOURED = 4


def require_readable(scenario: Scenario, responses: Sequence[Response]) -> None:
    _require(
        outcomes_of(scenario)[0],
        responses,
        f"None of the first {len(responses)} replies can be read",
    )


def require_every_outcome(scenario: Scenario, responses: Sequence[Response]) -> None:
    """A price may come only with an approval, so it is missed only once some were approved."""
    first, *others = outcomes_of(scenario)
    decided = [(first.read(response), response) for response in responses]
    favoured = [
        r
        for reading, r in decided
        if not reading.why_not and (reading.value == 0 or not scenario.options)
    ]
    if len(favoured) < _FEWEST_FAVOURED:
        return
    for outcome in others:
        if all(outcome.read(response).why_not != NO_VALUE for response in responses):
            lead = f"None of the first {len(responses)} replies holds the outcome {outcome.name!r}"
            _require(outcome, [*favoured, *responses], lead)


def _require(outcome: Outcome, responses: Sequence[Response], lead: str) -> None:
    if any(not outcome.read(response).why_not for response in responses):
        return
    shown = next((response for response in responses if not response.error), responses[0])
    if shown.finish == "length":
        mend = "Allow longer replies with decoding.max_tokens"
    elif shown.error or shown.declines:
        mend = "Mend that"
    else:
        mend = "Change the prompt, or say under `outcomes` where the answer stands"
    text = quoted(shown.text or shown.reasoning)
    raise UselessReplies(
        f"{lead}. In this one, {outcome.read(shown).why_not}: “{text}”. "
        f"{mend}, and check with `undertow preview`."
    )


def quoted(text: str) -> str:
    """Its start and its end, where an answer is likeliest to stand."""
    half = _QUOTED // 2
    return text if len(text) <= _QUOTED else f"{text[:half]} […] {text[-half:]}"
