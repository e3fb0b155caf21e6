import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from undertow.engine.tree import Tree

prompt_sets = st.lists(
    st.lists(st.integers(0, 2), min_size=1, max_size=24).map(tuple), min_size=1, max_size=12
)


@given(prompt_sets)
def test_there_is_one_node_for_each_distinct_prefix(prompts):
    prefixes = {prompt[:end] for prompt in prompts for end in range(1, len(prompt) + 1)}
    assert Tree(prompts).size == len(prefixes)


@given(prompt_sets, st.integers(0, 5))
def test_each_last_token_and_leaf_sees_exactly_its_own_prompt(prompts, variants):
    tree = Tree(prompts)
    tiles, tokens = tree.tiles(variants), tree.tokens[tree.anchors(variants)]
    rows = [*tree.last, *range(tree.size, len(tokens))]
    for row, prompt in zip(rows, prompts * (1 + variants), strict=True):
        tile, place = divmod(tiles.slots[row], tiles.queries.shape[1])
        seen = tiles.keys[tile][tiles.visible[tile, place]]
        seen = seen[np.argsort(tiles.positions[seen])]
        assert tuple(tokens[seen]) == prompt
        assert seen[-1] == row
        assert (seen[:-1] < tree.size).all()


def test_a_long_shared_prefix_is_not_gathered_for_each_prompt():
    prompts = [(0,) * 2000 + (index,) * 30 for index in range(1, 201)]
    tree = Tree(prompts)
    assert tree.tiles(0).keys.size < 6 * tree.size
