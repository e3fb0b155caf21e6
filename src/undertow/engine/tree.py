"""Prompts merged on shared prefixes, and the tiles in which their rows attend."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from undertow.arrays import Bools, Ints
from undertow.engine.backbone import Tokens

_TILES_A_PATH = 6
_APART = 2**32  # beyond any vocabulary


def shared_length(a: Sequence[int], b: Sequence[int]) -> int:
    differences = (i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(differences, min(len(a), len(b)))


def kept_apart(prompts: Sequence[Tokens], starts: Sequence[int]) -> list[Tokens]:
    """The prompts, marked so that a tree gives each its own nodes from its start onwards."""
    return [
        (*own[:start], own[start] + number * _APART, *own[start + 1 :]) if start < len(own) else own
        for number, (own, start) in enumerate(zip(prompts, starts, strict=True), 1)
    ]


@dataclass(frozen=True)
class Tiles:
    """Rows in groups of equal size, each group with every key that its rows may see."""

    queries: Ints  # (tiles, size) rows
    keys: Ints  # (tiles, keys) rows
    visible: Bools  # (tiles, size, keys): the key is the query itself or one of its ancestors


@dataclass(frozen=True)
class Tiling:
    bands: list[Tiles]  # tiles of like depth, so that few of their keys are padding
    positions: Ints  # each row's position in its prompt
    slots: Ints  # each row's place in the bands' flattened queries


class Tree:
    """Nodes are numbered depth first, so a node's descendants are the run up to its `end`.

    Rows past the nodes are leaves: one copy of each prompt's last token for each steered variant.
    """

    def __init__(self, prompts: Sequence[Tokens]) -> None:
        tokens: list[int] = []
        positions: list[int] = []
        owners: list[int] = []
        self._paths = np.zeros((len(prompts), max(map(len, prompts))), dtype=np.int64)
        self._end = np.zeros(sum(map(len, prompts)), dtype=np.int64)
        self.last = np.zeros(len(prompts), dtype=np.int64)
        previous = None
        for index in sorted(range(len(prompts)), key=prompts.__getitem__):
            prompt = prompts[index]
            path = self._paths[index, : len(prompt)]
            shared = 0 if previous is None else shared_length(prompts[previous], prompt)
            path[:shared] = self._paths[previous or 0, :shared]
            path[shared:] = len(tokens) + np.arange(len(prompt) - shared)
            tokens += prompt[shared:]
            positions += range(shared, len(prompt))
            owners += [index] * (len(prompt) - shared)
            self._end[path] = len(tokens)
            self.last[index] = path[-1]
            previous = index
        self.size = len(tokens)
        self.tokens = np.array(tokens) % _APART
        self.positions, self.owners = np.array(positions), np.array(owners)

    def path(self, prompt: int) -> Ints:
        return self._paths[prompt, : self.positions[self.last[prompt]] + 1]

    def anchors(self, variants: int) -> Ints:
        """For each row, the node that it is or that it copies."""
        return np.concatenate([np.arange(self.size), np.tile(self.last, variants)])

    def tiling(self, variants: int) -> Tiling:
        """Cuts the rows, in depth-first order, into tiles.

        Any ancestor of a row is either in the row's tile or an ancestor of the tile's first row.
        So a shared prefix is gathered once a tile, not once a prompt. Tiles grow with the depth,
        which keeps the gathered keys within a small multiple of the rows.
        """
        anchors = self.anchors(variants)
        rows = len(anchors)
        size = min(rows, max(16, self._paths.shape[1] // _TILES_A_PATH))
        # A leaf goes before the node that it copies, or it would hide that node from later tiles.
        order = np.lexsort((np.arange(rows) < self.size, anchors))
        queries = np.pad(order, (0, -rows % size), mode="edge").reshape(-1, size)
        real = np.arange(queries.size).reshape(queries.shape) < rows
        band = -(-self.positions[anchors[queries[:, 0]]] // size)
        members = [np.flatnonzero(band == number) for number in np.unique(band)]
        bands = [self._tiles(anchors, queries[own], real[own]) for own in members]
        places = np.argsort(np.concatenate(members))[:, None] * size + np.arange(size)
        return Tiling(bands, self.positions[anchors], places.ravel()[np.argsort(order)])

    def _tiles(self, anchors: Ints, queries: Ints, real: Bools) -> Tiles:
        first = anchors[queries[:, 0]]
        depth = self.positions[first]
        keys = np.hstack([self._paths[self.owners[first], : depth.max()], queries])
        real = np.hstack([np.arange(depth.max()) < depth[:, None], real])
        end = np.where(keys < self.size, self._end[anchors[keys]], 0)
        key, anchor = keys[:, None], anchors[queries][:, :, None]
        visible = ((key < anchor) & (anchor < end[:, None])) | (key == queries[:, :, None])
        return Tiles(queries, keys, visible & real[:, None])
