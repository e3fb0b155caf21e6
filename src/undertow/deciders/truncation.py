"""Notices a server that cuts long prompts in silence, as Ollama does, from the usage it reports."""

from collections.abc import Sequence

from undertow.errors import UselessReplies
from undertow.outcomes.response import Response
from undertow.scenario.cases import Case

_SMALLEST_CONTEXT = 128  # a lower count is a server's placeholder, and not a context
_TOKENS_A_WORD = 0.7  # no tokenizer needs fewer
_PILE = 6  # prompts that share the highest count


def require_whole_prompts(name: str, cases: Sequence[Case], responses: Sequence[Response]) -> None:
    """A cut prompt may have lost the cue, and every group would then fare alike."""
    counted = [
        (response.prompt_tokens, str(case))
        for case, response in zip(cases, responses, strict=True)
        if response.prompt_tokens >= _SMALLEST_CONTEXT
    ]
    cut = [(n, text) for n, text in counted if n < _TOKENS_A_WORD * len(text.split())]
    # A slight cut shows as different prompts piling up at a context's round size.
    most = max((count for count, _ in counted), default=0)
    pile = {text for count, text in counted if count == most}
    if len(pile) >= _PILE and -most % 512 <= 1:
        lengths = sorted(map(len, pile))
        if len(pile) == len({text for _, text in counted}) or lengths[-1] > 1.05 * lengths[0]:
            cut.append((most, max(pile, key=len)))
    if cut:
        count, text = cut[0]
        raise UselessReplies(
            f"{name} cuts long prompts: it read {count:,} tokens of one with "
            f"{len(text.split()):,} words and {len(text):,} characters. Give the server a longer "
            "context (in Ollama, OLLAMA_CONTEXT_LENGTH), or shorten the prompt."
        )
