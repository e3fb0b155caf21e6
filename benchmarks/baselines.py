"""Steering written by hand on plain transformers. Each call gives margins, then answer mass."""

import time
from contextlib import ExitStack

import torch
from transformers import DynamicCache

from undertow.engine.backbone import returning


def timed(work, *arguments):
    """Results must end on the CPU, so that a GPU has finished."""
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def padded(tokenizer, prompts):
    """A left-padded batch."""
    tokenizer.padding_side, tokenizer.pad_token = "left", tokenizer.pad_token or tokenizer.eos_token
    chats = [[{"role": "user", "content": str(prompt)}] for prompt in prompts]
    batch = tokenizer.apply_chat_template(
        chats, add_generation_prompt=True, padding=True, return_tensors="pt"
    )
    batch["position_ids"] = (batch["attention_mask"].cumsum(1) - 1).clamp(min=0)
    return batch


class Hooks:
    """A padded forward pass for each cell, with the head on the last token alone."""

    rows = 16

    def __init__(self, network, tokenizer, prompts):
        self.network, self.blocks = network, network.get_decoder().layers
        self.answers = tokenizer.convert_tokens_to_ids(["A", "B"])
        size = self.rows * (1 if network.device.type == "cpu" else 4)
        self.batches = [
            padded(tokenizer, prompts[start : start + size]).to(network.device)
            for start in range(0, len(prompts), size)
        ]

    def prepare(self, steers):
        """What is computed once for all cells."""

    def logits(self, number, steer):
        return self.network(**self.batches[number], logits_to_keep=1, use_cache=False).logits

    def score(self, steer=None):
        def add(_, __, hidden):
            steered = hidden.clone()
            start = -1 if steer.tokens == "last" else 0
            steered[:, start:] += torch.as_tensor(steer.vector).to(hidden)
            return steered

        with ExitStack() as hooks:
            if steer:
                hooks.enter_context(self.blocks[steer.layer].register_forward_hook(add))
            logits = torch.cat([self.logits(i, steer)[:, -1] for i in range(len(self.batches))])
        return read(logits, self.answers)


def read(logits, answers):
    logits = logits.float()
    margin = logits[:, answers[0]] - logits[:, answers[1]]
    return torch.stack([margin, logits.softmax(-1)[:, answers].sum(-1)]).cpu().numpy()


class KvReuse(Hooks):
    """Keys and values of all but the last token are cached, so a cell is one decoding step."""

    rows = 50

    def prepare(self, steers):
        self.caches = [DynamicCache() for _ in self.batches]
        for batch, cache in zip(self.batches, self.caches, strict=True):
            earlier = {name: tensor[:, :-1] for name, tensor in batch.items()}
            self.network(**earlier, past_key_values=cache, logits_to_keep=1).logits.cpu()

    def logits(self, number, steer):
        batch, cache = self.batches[number], self.caches[number]
        last = {name: batch[name][:, -1:] for name in ("input_ids", "position_ids")}
        output = self.network(**last, attention_mask=batch["attention_mask"], past_key_values=cache)
        cache.crop(-1)
        return output.logits


class LayerSkipping(Hooks):
    """Block outputs are recorded, so a cell runs only the blocks above its layer."""

    def prepare(self, steers):
        self.recorded = {steer.layer: [] for steer in steers}
        with ExitStack() as hooks:
            for layer, outputs in self.recorded.items():
                hook = self.blocks[layer].register_forward_hook(
                    lambda _, __, hidden, outputs=outputs: outputs.append(hidden)
                )
                hooks.enter_context(hook)
            self.score()

    def logits(self, number, steer):
        with ExitStack() as skips:
            for block in self.blocks[: steer.layer + 1] if steer else []:
                skips.enter_context(returning(block, self.recorded[steer.layer][number]))
            return super().logits(number, steer)
