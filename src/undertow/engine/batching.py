"""Cuts prompts into batches of about a given number of token rows."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from undertow.engine.backbone import Tokens
from undertow.engine.limits import Limits
from undertow.engine.tree import shared_length


def tree_batches(
    prompts: Sequence[Tokens], indices: list[int], leaves: int, rows: int, limits: Limits
) -> Iterator[list[int]]:
    """Sorted, so that neighbours share most. Each prompt brings its own nodes and `leaves` more."""
    for regime in _regimes(prompts, sorted(indices, key=prompts.__getitem__), limits):
        batch: list[int] = []
        used = 0
        for index in regime:
            shared = shared_length(prompts[batch[-1]], prompts[index]) if batch else 0
            trunk = shared_length(prompts[batch[0]], prompts[index]) if batch else 0
            # Every batch computes the trunk again, so a long trunk earns a larger batch.
            room = min(rows + min(trunk * 4, rows * 3), limits.tree_rows)
            if batch and used + len(prompts[index]) - shared + leaves > room:
                yield batch
                batch, used, shared = [], 0, 0
            batch.append(index)
            used += len(prompts[index]) - shared + leaves
        yield batch


def plain_batches(
    prompts: Sequence[Tokens], indices: list[int], rows: int, limits: Limits
) -> Iterator[list[int]]:
    """Sorted by length, so that padding is least."""
    for regime in _regimes(prompts, sorted(indices, key=lambda i: -len(prompts[i])), limits):
        while regime:
            size = 1 if limits.rows_interact else max(1, rows // len(prompts[regime[0]]))
            yield regime[:size]
            regime = regime[size:]


def _regimes(prompts: Sequence[Tokens], order: list[int], limits: Limits) -> Iterator[list[int]]:
    def regime(index: int) -> int:
        return limits.rope_regime(len(prompts[index]))

    return (list(members) for _, members in groupby(sorted(order, key=regime), key=regime))
