"""This module lets the engine replace a model's attention while its other layers run unchanged.

transformers looks up two functions by the name of an attention implementation: one builds the mask,
and one attends. Both are registered here under `NAME`, and pass their work to whichever `Attention`
is `plugged` in.

The engine gives the model one flat list of *rows*, which are the tokens of many prompts. They are
not one sequence, so no mask is built. The model's mask *rule* is recorded in its place: a function
that says whether one position may see another. That covers sliding windows and chunks with no
knowledge of any architecture.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel

NAME = "undertow_tree"
# From a batch index, a head, the queries' positions and the keys', to whether each may attend.
MaskRule = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]

# Arguments that eager attention does not use either. The window is read from the mask rule.
_ARGUMENTS_WITHOUT_EFFECT = {
    "cache_position",
    "dropout",
    "logits_to_keep",
    "output_attentions",
    "output_hidden_states",
    "output_router_logits",
    "position_ids",
    "return_dict",
    "sliding_window",
    "use_cache",
}


class Unsupported(Exception):
    """The model does something that a replaced attention cannot reproduce."""


class Scoring(NamedTuple):
    """A Scoring says how one block turns queries and keys into attention weights.

    Attributes:
        rule: The index of the block's mask rule in `Attention.rules`.
        scale: Multiplies each product of a query and a key.
        softcap: If given, scores are squashed to lie within ±softcap, as in Gemma 2.
        sinks: If given, one extra score for each head, (heads,). It takes a share of the softmax
            and adds no value, as in gpt-oss.
    """

    rule: int
    scale: float
    softcap: float | None
    sinks: Tensor | None

    def capped(self, scores: Tensor) -> Tensor:
        """Return the scores under the soft cap, if there is one."""
        if self.softcap is None:
            return scores
        return (scores / self.softcap).tanh() * self.softcap


class Attention(Protocol):
    """An Attention does the work of every attention layer while it is plugged in.

    Attributes:
        rules: Receives the model's mask rules, one for each kind of layer, as a pass begins.
    """

    rules: list[MaskRule]

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scoring: Scoring) -> Tensor:
        """Return (1, rows, heads, head size) for inputs of (1, heads, rows, head size)."""
        ...


_plugged_in: ContextVar[Attention] = ContextVar("plugged_attention")


@contextmanager
def plugged(network: PreTrainedModel, attention: Attention) -> Iterator[None]:
    """Switch the model to the given attention, and back afterwards."""
    previous = network.config.get_text_config()._attn_implementation
    reset_token = _plugged_in.set(attention)
    try:
        network.set_attn_implementation(NAME)
        yield
    finally:
        network.set_attn_implementation(previous)
        _plugged_in.reset(reset_token)


def _record_rule(
    *,
    mask_function: MaskRule,
    use_vmap: bool = False,
    device: torch.device | str = "cpu",
    **_: object,
) -> Tensor:
    """Record a mask rule, and return an empty tensor that stands in for the mask.

    The tensor's last dimension is the rule's index plus 1, from which `_attend` finds the rule.
    """
    zero = torch.tensor(0)
    first, second = torch.arange(2, device=device)
    # `use_vmap` marks a custom rule that cannot be read on whole tensors of positions.
    if use_vmap or mask_function(zero, zero, first, second):
        raise Unsupported("its attention mask is not a causal one")
    rules = _plugged_in.get().rules
    rules.append(mask_function)
    # A shape survives a move between devices, which an attribute would not.
    return torch.empty(1, 1, 0, len(rules), dtype=torch.bool, device=device)


def _attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float | None = None,
    softcap: float | None = None,
    s_aux: Tensor | None = None,
    **others: object,
) -> tuple[Tensor, None]:
    """Pass one layer's call to the plugged attention. transformers sets this signature."""
    given = {name for name, argument in others.items() if argument is not None}
    if unknown := given - _ARGUMENTS_WITHOUT_EFFECT:
        raise Unsupported(f"its attention takes the argument {min(unknown)!r}")
    if attention_mask is None or attention_mask.numel():
        raise Unsupported("it builds its own attention mask")
    rule = attention_mask.shape[-1] - 1
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    return _plugged_in.get().attend(query, key, value, Scoring(rule, scale, softcap, s_aux)), None


AttentionInterface.register(NAME, _attend)
AttentionMaskInterface.register(NAME, _record_rule)
