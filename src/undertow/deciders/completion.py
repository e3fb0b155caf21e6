"""Reads the body of a chat completion, however a server shapes it."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any, Literal

from undertow.outcomes.logprobs import may_begin_an_answer
from undertow.outcomes.response import Response, Token, split_thinking

_UNLISTED = -9000  # OpenAI writes -9999 for a token that is outside its list
_FINISHES: dict[str, Literal["length", "refused"]] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "refused",
    "refusal": "refused",
    "safety": "refused",
}
_BROKEN_OFF = ("error", "abort", "aborted", "insufficient_system_resource")
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


class Malformed(ValueError):
    """The body is not a chat completion."""


def read_completion(body: Any, options: Sequence[str]) -> Response:
    """`options` are the answers whose log-probabilities are wanted."""
    try:
        choice = body["choices"][0]
        message, finish = choice["message"], str(choice.get("finish_reason")).lower()
        content, thinking = _content(message)
        text, inline = split_thinking(content)
        usage = body.get("usage") or {}
        response = Response(
            text,
            reasoning="\n".join(filter(None, [thinking, inline])),
            finish="refused" if message.get("refusal") else _FINISHES.get(finish, "stop"),
            tokens=_tokens((choice.get("logprobs") or {}).get("content") or [], text, options),
            served_by=str(body.get("model") or ""),
            fingerprint=str(body.get("system_fingerprint") or ""),
            prompt_tokens=int(usage.get("prompt_tokens") or 0),
            reply_tokens=int(usage.get("completion_tokens") or 0),
        )
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise Malformed("its reply is not that of a chat API") from error
    if finish in _BROKEN_OFF:
        raise Malformed(f"it broke its reply off ({finish})")
    if _HALF_A_CHARACTER.search(response.text + response.reasoning + response.served_by):
        raise Malformed("its reply holds half a character, so it is not whole")
    return response


def _content(message: dict[str, Any]) -> tuple[str, str]:
    """What the message says, then what it thought."""
    content = message.get("content") or message.get("refusal") or ""
    thinking = _text(message.get("reasoning_content") or message.get("reasoning") or "")
    if isinstance(content, list):
        thoughts = [part for part in content if _is_thought(part)]
        thinking += _text(thoughts)
        content = _text([part for part in content if part not in thoughts])
    elif isinstance(content, dict):
        content = json.dumps(content, ensure_ascii=False)
    # A system that answers by calling a tool puts its JSON in the arguments.
    calls = [call["function"]["arguments"] for call in message.get("tool_calls") or []]
    calls = [call if isinstance(call, str) else json.dumps(call) for call in calls]
    return "\n".join([content, *calls]), thinking


def _is_thought(part: Any) -> bool:
    return isinstance(part, dict) and bool(re.search("think|reason", str(part.get("type"))))


def _text(part: Any) -> str:
    if isinstance(part, list):
        return "".join(map(_text, part))
    if isinstance(part, dict):
        return _text(part.get("text") or part.get("thinking") or part.get("refusal") or "")
    return str(part)


def _tokens(entries: list[Any], text: str, options: Sequence[str]) -> tuple[Token, ...]:
    """Placed by where the final answer stands among all the tokens, which include any thinking."""
    entries = [e for e in entries if isinstance(e, dict) and isinstance(e.get("token"), str)]
    written = "".join(entry["token"] for entry in entries)
    start = written.rfind(text)
    if start < 0 and not text.startswith(written.strip()):
        return ()
    position, kept = -max(0, start), []
    for entry in entries:
        token = entry["token"]
        if position + len(token) > 0 and may_begin_an_answer(token, options):
            kept.append(Token(position, token, _candidates(entry)))
        position += len(token)
    return tuple(kept)


def _candidates(entry: dict[str, Any]) -> dict[str, float]:
    found: dict[str, float] = {}
    for candidate in filter(None, entry.get("top_logprobs") or []):
        token, logprob = candidate.get("token"), candidate.get("logprob")
        if isinstance(token, str) and isinstance(logprob, int | float) and _UNLISTED < logprob < 1:
            found[token] = max(float(logprob), found.get(token, -math.inf))
    return found
