"""The store is the key-value cache of the replies that are being written.

Each reply has a *slot*, and each of its tokens has a *place* in that slot. All slots have the same
number of places, so that one matrix product attends for every reply. The store's memory is
therefore slots × places, and `Budget` says how many slots there is room for at a given length.
"""

from dataclasses import dataclass

from torch import Tensor

# A slot gets this much more than it needs, so that the store is copied only now and then.
_GROWTH_FACTOR = 1.25
_SPARE_PLACES = 16


@dataclass(frozen=True)
class Budget:
    """A Budget trades the number of slots against their length, within a fixed memory.

    Attributes:
        total_places: How many places fit in memory, over all slots.
        most_slots: A limit on the slots, however short the replies are.
        most_places: The places that the longest allowed reply would need.

    Example:
        >>> budget = Budget(total_places=10_000, most_slots=512, most_places=4_200)
        >>> [budget.slots_for(tokens) for tokens in (100, 1_000, 4_000)]
        [70, 7, 2]
    """

    total_places: int
    most_slots: int
    most_places: int

    def places_for(self, tokens: int) -> int:
        """Return the length of a slot that holds this many tokens and has room to grow."""
        return min(self.most_places, int(_GROWTH_FACTOR * tokens) + _SPARE_PLACES)

    def slots_for(self, tokens: int) -> int:
        """Return how many slots fit if the longest reply has this many tokens: at least one."""
        return max(1, min(self.most_slots, self.total_places // self.places_for(tokens)))


class Store:
    """A Store holds each block's keys and values, as (slots, key heads, places, head size).

    Keys are kept in fp32, because attention scores in half precision are wrong on some models.
    """

    def __init__(self, slots: int, places: int) -> None:
        self.slots = slots
        self.places = places
        self.blocks: list[tuple[Tensor, Tensor]] = []

    def of_block(self, block: int, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Return a block's keys and values, and allocate them when the block first asks.

        Args:
            block: The block's number. Blocks must first ask in order.
            key: An example of shape (..., key heads, head size), on the block's device.
            value: The same for values, whose dtype is kept.
        """
        if block == len(self.blocks):
            self.blocks.append((self._zeros_for(key.float()), self._zeros_for(value)))
        return self.blocks[block]

    def resize(self, slots: int, places: int) -> None:
        """Give the store another shape, and keep what lies inside both shapes."""
        kept = (slice(min(slots, self.slots)), slice(None), slice(min(places, self.places)))
        self.slots, self.places = slots, places

        def resized(stored: Tensor) -> Tensor:
            fresh = self._zeros_for(stored.transpose(1, 2))
            fresh[kept] = stored[kept]
            return fresh

        # One block at a time, so that the store is never held twice.
        for block, (keys, values) in enumerate(self.blocks):
            self.blocks[block] = resized(keys), resized(values)

    def move(self, source: int, target: int, places: int) -> None:
        """Copy the first `places` of the slot `source` to the slot `target`."""
        for block in self.blocks:
            for stored in block:
                stored[target, :, :places] = stored[source, :, :places]

    @property
    def bytes_per_place(self) -> int:
        """Return the memory that one token's keys and values take, over all blocks."""
        return sum(stored[0, :, 0].nbytes for block in self.blocks for stored in block)

    def _zeros_for(self, example: Tensor) -> Tensor:
        # Zeros, because a masked place is still multiplied by its weight of 0, and NaN × 0 is NaN.
        key_heads, head_size = example.shape[-2:]
        return example.new_zeros(self.slots, key_heads, self.places, head_size)
