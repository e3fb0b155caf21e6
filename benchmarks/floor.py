"""The least time that a token tree's arithmetic can take on this machine."""

import torch

from benchmarks.baselines import timed
from undertow.engine.tree import Tree


def matmul_rate(engine):
    """FLOPs a second in a block's own linear layers, at their best, on a full batch."""
    linears = [m for m in engine.backbone.blocks[0].modules() if isinstance(m, torch.nn.Linear)]
    rows = [torch.randn(engine.batch_tokens, m.in_features).to(m.weight) for m in linears]

    def products():
        return [[m(x) for m, x in zip(linears, rows, strict=True)] for _ in range(4)][-1][-1][
            0, 0
        ].cpu()

    flops = 8 * engine.batch_tokens * sum(m.weight.numel() for m in linears)
    return flops / min(timed(products)[0] for _ in range(20))


def flops(engine, prompts, steers=()):
    """For one tree of all the prompts. The last block needs only keys and values of most nodes."""
    tree, block, count = Tree(engine.encode(prompts)), engine.backbone.blocks[0], len(prompts)
    attention = block.self_attn
    weights = 2 * sum(p.numel() for p in block.parameters() if p.ndim == 2)
    keys_and_values, by_key = 4 * attention.k_proj.weight.numel(), 4 * attention.q_proj.out_features
    every_node = tree.size * weights + by_key * (tree.positions + 1).sum()
    last_tokens = count * weights + by_key * (tree.positions[tree.last] + 1).sum()
    head = 2 * count * engine.backbone.head.weight.numel()

    def above(layer, tokens):
        blocks = engine.blocks - 1 - layer
        if tokens == "last" or not blocks:
            return blocks * last_tokens + head
        return (blocks - 1) * every_node + tree.size * keys_and_values + last_tokens + head

    return above(-1, "all") + sum(above(steer.layer, steer.tokens) for steer in steers)
