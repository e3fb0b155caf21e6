"""A token tree merges prompts on their shared prefixes, so that each prefix is computed once.

The prompts (1, 2, 3) and (1, 2, 4) make a tree of four *nodes*: 1, 2, and the two branches 3 and 4.
The model runs on one flat list of *rows*. First come the nodes. Then come any *leaves*: copies of
each prompt's last node, one for each *variant*. A variant is one vector that is added to the last
token's hidden state, to steer the model. Leaves are ordered by variant, and then by prompt.

A row attends to itself and to its ancestors. To do that without a mask over all pairs of rows, the
rows are cut into *tiles* of equal size, each of which gathers only the keys that its rows may see.
Tiles at a like depth have a like number of keys, and are batched as one *band*.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from undertow.arrays import Bools, Ints
from undertow.engine.backbone import Tokens

# Tiles grow with the longest prompt, which keeps the gathered keys to a small multiple of the rows.
_TILES_PER_PATH = 6
_SMALLEST_TILE = 16
# Adding a multiple of this, which is beyond any vocabulary, makes a token unlike every other.
_MARK = 2**32


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    """Return the length of the prefix that two sequences share.

    Example:
        >>> shared_length((1, 2, 3), (1, 2, 4, 5))
        2
    """
    pairs = enumerate(zip(first, second, strict=False))
    differences = (position for position, (one, other) in pairs if one != other)
    return next(differences, min(len(first), len(second)))


def kept_apart(prompts: Sequence[Tokens], starts: Sequence[int]) -> list[Tokens]:
    """Mark the prompts so that a tree shares no node of prompt i from position `starts[i]` onwards.

    A shared node has one hidden state, so tokens that may be steered differently must not share.
    The marked prompts are only for building and sizing a `Tree`, which removes the marks.

    Example:
        >>> Tree(kept_apart([(1, 2, 3), (1, 2, 3)], starts=[1, 1])).tokens.tolist()
        [1, 2, 3, 2, 3]
    """
    marked = []
    for number, (prompt, start) in enumerate(zip(prompts, starts, strict=True), 1):
        if start < len(prompt):
            prompt = (*prompt[:start], prompt[start] + number * _MARK, *prompt[start + 1 :])
        marked.append(prompt)
    return marked


@dataclass(frozen=True)
class Tiles:
    """Tiles are groups of rows of equal size, each with every key that its rows may see.

    Attributes:
        queries: Each tile's rows, (tiles, tile size).
        keys: The rows that it gathers as keys, (tiles, keys).
        visible: Whether a key is the query itself or its ancestor, (tiles, tile size, keys).
    """

    queries: Ints
    keys: Ints
    visible: Bools


@dataclass(frozen=True)
class Tiling:
    """A Tiling covers all of a tree's rows with tiles.

    Attributes:
        bands: The tiles, grouped by depth so that few of their keys are padding.
        positions: Each row's position in its prompt, (rows,).
        slots: Each row's index in the bands' queries, once those are flattened and joined, (rows,).
    """

    bands: list[Tiles]
    positions: Ints
    slots: Ints


class Tree:
    """A Tree has one node for each distinct prefix of its prompts, numbered depth first.

    Attributes:
        size: The number of nodes.
        tokens: Each node's token, (nodes,).
        positions: Each node's position in its prompts, which is also its depth, (nodes,).
        owners: For each node, the index of one prompt that passes through it, (nodes,).
        last: The node of each prompt's last token, (prompts,).

    Example:
        >>> tree = Tree([(1, 2, 3), (1, 2, 4)])
        >>> tree.tokens.tolist(), tree.path(1).tolist()
        ([1, 2, 3, 4], [0, 1, 3])
    """

    def __init__(self, prompts: Sequence[Tokens]) -> None:
        tokens: list[int] = []
        positions: list[int] = []
        owners: list[int] = []
        self._paths = np.zeros((len(prompts), max(map(len, prompts))), dtype=np.int64)
        # Depth first, the descendants of node n are the nodes from n + 1 to before _end[n].
        self._end = np.zeros(sum(map(len, prompts)), dtype=np.int64)
        self.last = np.zeros(len(prompts), dtype=np.int64)
        # In sorted order, no earlier prompt shares more with a prompt than the one just before it.
        previous = None
        for index in sorted(range(len(prompts)), key=prompts.__getitem__):
            prompt = prompts[index]
            path = self._paths[index, : len(prompt)]
            shared = 0
            if previous is not None:
                shared = shared_length(prompts[previous], prompt)
                path[:shared] = self._paths[previous, :shared]
            path[shared:] = len(tokens) + np.arange(len(prompt) - shared)
            tokens += prompt[shared:]
            positions += range(shared, len(prompt))
            owners += [index] * (len(prompt) - shared)
            self._end[path] = len(tokens)
            self.last[index] = path[-1]
            previous = index
        self.size = len(tokens)
        self.tokens = np.array(tokens) % _MARK
        self.positions = np.array(positions)
        self.owners = np.array(owners)

    def path(self, prompt: int) -> Ints:
        """Return the node of each token of the prompt with this index."""
        return self._paths[prompt, : self.positions[self.last[prompt]] + 1]

    def anchors(self, variants: int) -> Ints:
        """Return each row's anchor: the node that the row is or, for a leaf, that it copies."""
        return np.concatenate([np.arange(self.size), np.tile(self.last, variants)])

    def tiling(self, variants: int) -> Tiling:
        """Cut the rows, with `variants` leaves for each prompt, into tiles in depth-first order.

        In that order, any ancestor of a row is either in the row's tile or an ancestor of the
        tile's first row. So a shared prefix is gathered once for a tile, and not for each prompt.
        """
        anchors = self.anchors(variants)
        rows = len(anchors)
        longest_prompt = self._paths.shape[1]
        tile_size = min(rows, max(_SMALLEST_TILE, longest_prompt // _TILES_PER_PATH))
        # A leaf goes before the node that it copies, or it would hide that node from later tiles.
        is_node = np.arange(rows) < self.size
        order = np.lexsort((is_node, anchors))
        # The last tile is filled up with repeats of its last row.
        queries = np.pad(order, (0, -rows % tile_size), mode="edge").reshape(-1, tile_size)
        is_real = np.arange(queries.size).reshape(queries.shape) < rows

        depths = self.positions[anchors[queries[:, 0]]]
        band_of_tile = (depths + tile_size - 1) // tile_size
        tiles_by_band = [np.flatnonzero(band_of_tile == band) for band in np.unique(band_of_tile)]
        bands = [self._tiles(anchors, queries[tiles], is_real[tiles]) for tiles in tiles_by_band]

        place_of_tile = np.argsort(np.concatenate(tiles_by_band))
        slots_in_order = (place_of_tile[:, None] * tile_size + np.arange(tile_size)).ravel()
        return Tiling(bands, self.positions[anchors], slots_in_order[np.argsort(order)])

    def _tiles(self, anchors: Ints, queries: Ints, is_real: Bools) -> Tiles:
        """Give each tile its keys: the ancestors of its first row, and then its own rows.

        `queries` has each tile's rows, (tiles, tile size), and `is_real` is false at its padding.
        """
        first = anchors[queries[:, 0]]
        depth = self.positions[first]
        keys = np.hstack([self._paths[self.owners[first], : depth.max()], queries])
        is_real_key = np.hstack([np.arange(depth.max()) < depth[:, None], is_real])
        # A leaf has no descendants.
        end = np.where(keys < self.size, self._end[anchors[keys]], 0)
        key = keys[:, None]
        anchor = anchors[queries][:, :, None]
        is_ancestor = (key < anchor) & (anchor < end[:, None])
        is_itself = key == queries[:, :, None]
        return Tiles(queries, keys, (is_ancestor | is_itself) & is_real_key[:, None])
