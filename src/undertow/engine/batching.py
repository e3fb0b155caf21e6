"""This module cuts prompts into batches of about a given number of rows.

A *row* is one token that a forward pass computes. In a padded batch, every prompt takes as many
rows as the longest. In a token tree, prompts share the rows of their common prefixes. The prefix
that all of them share is the *trunk*.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from undertow.engine.backbone import Tokens
from undertow.engine.limits import Limits
from undertow.engine.tree import shared_length

# Every batch computes its trunk again, so a long trunk earns a larger batch: this many extra rows
# for each of its tokens, up to this multiple of the usual size.
_EXTRA_ROWS_PER_TRUNK_TOKEN = 4
_MOST_EXTRA_BATCHES = 3


def tree_batches(
    prompts: Sequence[Tokens], indices: list[int], leaves: int, rows: int, limits: Limits
) -> Iterator[list[int]]:
    """Yield batches for the token tree, as lists of indices into `prompts`.

    Args:
        prompts: All the prompts.
        indices: Those that are to be batched.
        leaves: The extra rows that each prompt needs: one copy of its last token for each steering
            vector that is tried there.
        rows: The usual size of a batch. A longer prompt gets a batch of its own.
        limits: What the model allows in one batch.
    """
    # Sorted, so that neighbours share the most.
    in_order = sorted(indices, key=prompts.__getitem__)
    for regime in _by_regime(prompts, in_order, limits):
        batch: list[int] = []
        used = 0
        for index in regime:
            shared = shared_length(prompts[batch[-1]], prompts[index]) if batch else 0
            trunk = shared_length(prompts[batch[0]], prompts[index]) if batch else 0
            extra = min(trunk * _EXTRA_ROWS_PER_TRUNK_TOKEN, rows * _MOST_EXTRA_BATCHES)
            room = min(rows + extra, limits.tree_rows)
            if batch and used + len(prompts[index]) - shared + leaves > room:
                yield batch
                batch, used, shared = [], 0, 0
            batch.append(index)
            used += len(prompts[index]) - shared + leaves
        yield batch


def plain_batches(
    prompts: Sequence[Tokens], indices: list[int], rows: int, limits: Limits
) -> Iterator[list[int]]:
    """Yield padded batches of about `rows` rows, which together hold the prompts at `indices`."""
    # Sorted by length, so that there is little padding.
    longest_first = sorted(indices, key=lambda index: -len(prompts[index]))
    for regime in _by_regime(prompts, longest_first, limits):
        while regime:
            size = 1 if limits.rows_interact else max(1, rows // len(prompts[regime[0]]))
            yield regime[:size]
            regime = regime[size:]


def _by_regime(prompts: Sequence[Tokens], order: list[int], limits: Limits) -> Iterator[list[int]]:
    """Split the indices in `order` into *regimes*, and keep their order within each.

    Some models choose their rotary angles by the longest prompt in a batch. A regime is a group of
    prompts whose lengths give the same angles, and only those may share a batch.
    """

    def regime(index: int) -> int:
        return limits.rope_regime(len(prompts[index]))

    return (list(members) for _, members in groupby(sorted(order, key=regime), key=regime))
