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

from undertow.engine.body import Tokens
from undertow.engine.tree import shared_length
from undertow.errors import InputError, first_line
from undertow.scenario.prompts import Prompt

# Some templates write today's date, which would make a run differ from one day to the next.
_DATE = datetime(2024, 7, 26)
_DATE_CALL = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_BASE_MODEL_CUE = "\nAnswer:"
# A Unicode noncharacter, set aside by the standard for a program's internal use.
_MARK = "\ufdd0"


class Encoded(NamedTuple):
    text: str
    tokens: Tokens


class Answer(NamedTuple):
    tokens: tuple[int, ...]  # the first in which the answers differ
    lead: Encoded  # what is written for the model before them: the prefix, then a shared start
    shared: int  # how many of those tokens belong to the answers, and so count in their mass


class Chat:
    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self.template: str | None = tokenizer.chat_template and tokenizer.get_chat_template()
        self._dated_template = _DATE_CALL.sub(
            lambda call: json.dumps(_DATE.strftime(call[2])), self.template or ""
        )
        self._controls = {
            token.content
            for token in tokenizer.added_tokens_decoder.values()
            if token.special or (token.content.strip() and token.content in (self.template or ""))
        }
        spellings = sorted(self._controls, key=len, reverse=True)
        self._control = re.compile("|".join(map(re.escape, spellings)) or "(?!)")

    def render(self, prompts: Sequence[Prompt]) -> list[str]:
        return [self._render(prompt) for prompt in prompts]

    def encode(self, prompts: Sequence[Prompt]) -> list[Encoded]:
        texts = self.render(prompts)
        tokens = self._tokenize(texts) if texts else []
        return [
            Encoded(text, self._as_text(prompt))
            if self._control.search(str(prompt))
            else Encoded(text, tuple(ids))
            for prompt, text, ids in zip(prompts, texts, tokens, strict=True)
        ]

    def answer(self, answers: Sequence[str], prefix: str = "") -> Answer:
        """Resolved as the answers would follow a prompt: "A" and " A" differ."""
        prompt = self._render(Prompt.of("Decide."))
        opened = prompt + self._space_before_answer + prefix
        before, forced, *tokenized = self._tokenize(
            [prompt, opened, *(opened + a for a in answers)]
        )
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
    def _space_before_answer(self) -> str:
        """What the template itself writes between the prompt and a reply."""
        if not self.template:
            return " "
        turns = [{"role": "user", "content": "Decide."}, {"role": "assistant", "content": _MARK}]
        prompt, whole = self._render(Prompt.of("Decide.")), self._apply(turns, generate=False)
        return " " if whole.startswith(f"{prompt} {_MARK}") else ""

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
                enable_thinking=False,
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
