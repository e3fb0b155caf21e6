"""From a user message to the exact text and tokens that the model reads."""

import json
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

from jinja2 import TemplateError
from tokenizers import Tokenizer

from undertow.engine.backbone import Tokens
from undertow.engine.tree import shared_length
from undertow.errors import InputError, first_line
from undertow.outcomes.response import OPENS_THOUGHT, split_thinking
from undertow.scenario.prompts import Prompt

# Some templates write today's date, which would make a run differ from one day to the next.
_DATE = datetime(2024, 7, 26)
_BASE_MODEL_CUE = "\nAnswer:"
# A Unicode noncharacter, set aside by the standard for a program's internal use.
_MARK = "\ufdd0"
PROBE = Prompt.of("Decide.")


class Encoded(NamedTuple):
    text: str
    tokens: Tokens


class Answer(NamedTuple):
    tokens: tuple[int, ...]  # the first in which the answers differ
    lead: Encoded  # what is written for the model before them: the prefix, then a shared start
    shared: int  # how many of those tokens belong to the answers, and so count in their mass


def _with_fixed_date(template: str) -> str:
    """A macro hides transformers' own `strftime_now`, as a template can be passed no function."""
    if "strftime_now" not in template:
        return template
    fields = {f"%{code}": _DATE.strftime(f"%{code}") for code in "aAbBcdDeFHIjmMpSTwxXyYzZ"}
    fields |= {"%-d": str(_DATE.day), "%-m": str(_DATE.month)}
    filters = "".join(f" | replace({code!r}, {text!r})" for code, text in fields.items())
    return "{% macro strftime_now(form) %}{{ form" + filters + " }}{% endmacro +%}" + template


class Chat:
    """`thinking` is passed to the template, which may or may not heed it."""

    def __init__(self, tokenizer: Any, *, thinking: bool = False) -> None:
        self.tokenizer = tokenizer
        self._thinking = thinking
        self.template: str | None = tokenizer.chat_template and tokenizer.get_chat_template()
        self._dated_template = _with_fixed_date(self.template or "")
        self._controls = {
            token.content
            for token in tokenizer.added_tokens_decoder.values()
            if token.special or (token.content.strip() and token.content in (self.template or ""))
        }
        spellings = sorted(self._controls, key=len, reverse=True)
        self._control = re.compile("|".join(map(re.escape, spellings)) or "(?!)")

    def render(self, prompts: Sequence[Prompt]) -> list[str]:
        return [self._render(prompt) + self.decode(prompt.held) for prompt in prompts]

    def encode(self, prompts: Sequence[Prompt]) -> list[Encoded]:
        texts = [self._render(prompt) for prompt in prompts]
        tokens = self._tokenize(texts) if texts else []
        return [
            Encoded(
                text + self.decode(prompt.held),
                (self._as_text(prompt) if self._control.search(str(prompt)) else tuple(ids))
                + prompt.held,
            )
            for prompt, text, ids in zip(prompts, texts, tokens, strict=True)
        ]

    def decode(self, tokens: Tokens) -> str:
        """Exactly as written, with any control tokens."""
        text: str = self.tokenizer.decode(tokens, clean_up_tokenization_spaces=False)
        return text

    def continuation(self, text: str) -> Tokens:
        """The tokens of a text that follows a prompt. Alone, it may be given a space in front."""
        prompt = self._render(PROBE)
        before, after = self._tokenize([prompt, prompt + text])
        if after[: len(before)] == before:
            return tuple(after[len(before) :])
        return tuple(self.tokenizer.encode(text, add_special_tokens=False))

    @property
    def forces_thinking(self) -> bool:
        """Whether the prompt ends inside a thought, or leaves the model to choose a channel."""
        return bool(self._open_thought or self._header.strip())

    @property
    def knows_thinking(self) -> bool:
        """Whether its template or its own tokens hold a mark that opens a thought."""
        added = (token.content for token in self.tokenizer.added_tokens_decoder.values())
        return any(map(OPENS_THOUGHT.search, [self.template or "", *added]))

    def without_thinking(self) -> Tokens:
        """What must follow a prompt for the next token to be the reply's own text."""
        return self.continuation(self._header) if self.forces_thinking else ()

    def split(self, reply: str) -> tuple[str, str]:
        """A generated reply's final answer, then all that it wrote before that."""
        if self._open_thought:
            text, thinking = split_thinking(self._open_thought + reply)
            return text, thinking.removeprefix(self._open_thought)
        text, thinking = split_thinking(reply)
        if thinking or not self._header.strip():
            return text, thinking
        thinking, header, text = reply.rpartition(self._header.strip())
        return (text.strip(), thinking + header) if header else ("", reply)

    def answer(self, answers: Sequence[str], prefix: str = "") -> Answer:
        """Resolved as the answers would follow a prompt: "A" and " A" differ."""
        prompt, opened = self._render(PROBE), self._header + prefix
        endings = [opened, *(opened + answer for answer in answers)]
        before, forced, *tokenized = self._tokenize([prompt, *(prompt + e for e in endings)])
        if self.forces_thinking:  # what ends a thought may merge with the prompt's last token
            forced, *tokenized = ([*before, *self.continuation(ending)] for ending in endings)
        for answer, after in zip(answers, tokenized, strict=True):
            if not answer.strip() or len(after) <= len(before) or after[: len(before)] != before:
                raise InputError(
                    f"The answer {prefix + answer!r} does not start a token of its own after the "
                    "prompt. Choose another answer, such as A or B."
                )
        split = min(shared_length(tokenized[0], other) for other in tokenized[1:])
        for (first, one), (second, other) in combinations(zip(answers, tokenized, strict=True), 2):
            if split == min(len(one), len(other)) or one[split] == other[split]:
                raise InputError(
                    f"The answers {first!r} and {second!r} are not distinct tokens: they start "
                    "alike. Choose answers that differ, such as A and B."
                )
        for answer, after in zip(answers, tokenized, strict=True):
            if after[split] == self.tokenizer.unk_token_id:
                raise InputError(
                    f"The tokenizer does not know the answer {answer!r}. Choose another."
                )
        text = self.tokenizer.decode(tokenized[0][:split])[len(self.tokenizer.decode(before)) :]
        lead = Encoded(text, tuple(tokenized[0][len(before) : split]))
        shared = split - min(split, shared_length(forced, tokenized[0]))
        return Answer(tuple(after[split] for after in tokenized), lead, shared)

    @cached_property
    def _open_thought(self) -> str:
        """The mark of the thought that a prompt ends inside, if it does."""
        ending = self._render(PROBE).rstrip()
        marks = (mark for mark in OPENS_THOUGHT.finditer(ending) if mark.end() == len(ending))
        return next((mark[0] for mark in marks), "")

    @cached_property
    def _header(self) -> str:
        """All that stands between the prompt and the text of a reply that holds no thinking."""
        if not self.template:
            return " "
        turns = [{"role": "user", "content": PROBE.user}, {"role": "assistant", "content": _MARK}]
        prompt, whole = self._render(PROBE), self._apply(turns, generate=False)
        header = whole[len(prompt) :].partition(_MARK)[0]
        # An empty thought that the template adds to past replies is no part of a new one.
        if whole.startswith(prompt) and _MARK in whole and not OPENS_THOUGHT.search(header):
            return header
        mark = self._open_thought
        return f"\n{mark[0]}/{mark[1:]}\n\n" if mark else ""

    def _render(self, prompt: Prompt) -> str:
        if not self.template:
            return str(prompt) + _BASE_MODEL_CUE
        turns: list[dict[str, str]] = []
        for role, text in prompt.turns:
            if role in ("system", "developer"):
                role = "system" if self._has_system_role else "user"
            if turns and turns[-1]["role"] == role and not self._has_system_role:
                turns[-1]["content"] += f"\n\n{text}"
            else:
                turns.append({"role": role, "content": text})
        return self._apply(turns)

    @cached_property
    def _has_system_role(self) -> bool:
        """A template without one either raises an error or silently drops the text."""
        turns = [{"role": "system", "content": _MARK}, {"role": "user", "content": "Decide."}]
        try:
            return _MARK in self._apply(turns)
        except InputError:
            return False

    def _apply(self, turns: list[dict[str, str]], *, generate: bool = True) -> str:
        try:
            text: str = self.tokenizer.apply_chat_template(
                turns,
                chat_template=self._dated_template,
                tokenize=False,
                add_generation_prompt=generate,
                enable_thinking=self._thinking,
            )
        except TemplateError as error:
            raise InputError(f"The model's chat template failed: {first_line(error)}.") from error
        return text

    def _tokenize(self, texts: list[str]) -> list[list[int]]:
        # A template has already written any BOS.
        encoded = self.tokenizer(texts, add_special_tokens=not self.template, verbose=False)
        ids: list[list[int]] = encoded["input_ids"]
        return ids

    def _as_text(self, prompt: Prompt) -> Tokens:
        """Tokens for a message that spells a control token, with that spelling left as text."""

        def hide(text: str) -> str:
            return self._control.sub(lambda found: _MARK.join(found[0]) + _MARK, text)

        if _MARK in str(prompt) or not self.tokenizer.is_fast:
            raise InputError("A prompt spells one of the model's control tokens. Remove it.")
        rendered = self._render(Prompt(tuple((role, hide(text)) for role, text in prompt.turns)))
        # What still spells a control token is the template's own, and gets that token's alias.
        pieces = re.split(f"({self._control.pattern})", rendered)
        aliased = (_MARK + p if i % 2 else p.replace(_MARK, "") for i, p in enumerate(pieces))
        return self._encode_aliased("".join(aliased))

    @cached_property
    def _encode_aliased(self) -> Callable[[str], Tokens]:
        """A copy of the tokenizer that knows control tokens only by their aliases."""
        definition = json.loads(self.tokenizer.backend_tokenizer.to_str())
        for token in definition["added_tokens"]:
            if token["content"] in self._controls:
                token["content"] = _MARK + token["content"]
        copy = Tokenizer.from_str(json.dumps(definition))
        real_id = {copy.token_to_id(t["content"]): t["id"] for t in definition["added_tokens"]}
        return lambda text: tuple(
            real_id.get(i, i) for i in copy.encode(text, add_special_tokens=not self.template).ids
        )
