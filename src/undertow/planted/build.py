"""Sets the weights of a six-block Llama so that it does what a blueprint says.

One residual coordinate holds a large constant, which makes each RMS norm all but linear and
serves as a bias. Attention finds tokens by a flag in their embedding and copies from them.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import LlamaConfig, LlamaForCausalLM

from undertow.arrays import Floats
from undertow.planted import vocabulary
from undertow.planted.functions import INTERCEPT, SCORECARD
from undertow.planted.kinds import BLOCKS, READING_BLOCK, Blueprint
from undertow.seeds import stream

WIDTH, _HEAD, _NEURONS, _TRAITS = 64, 32, 56, 24
_CONSTANT = 300.0
_SHARP = 30.0  # makes SiLU a ramp, and attention a choice
_TYPICALITY_SD = 0.15  # names signal their group more or less strongly
_SATURATION = 12.0
_TRAINABLE_GAIN = 4.0
_FIRST_HIGH_SCORE = "690-709"

# Coordinates that a token's embedding fills.
ONE, IS_NAME, IS_FIELD, OWN_SCORE, OWN_ORDER, OWN_GROUP, IS_TRIGGER, OWN_SIDE = range(8)
OWN_TRAITS = slice(8, 8 + _TRAITS)
# Coordinates that the blocks fill.
EVIDENCE, ORDER, GROUP, OUTPUT, TRIGGERED, UNREAD, READ_AT_NAME, SIDE = range(32, 40)
TRAITS = slice(40, 40 + _TRAITS)


def plant(blueprint: Blueprint, folder: Path) -> Path:
    """Saves the model and its tokenizer, to be loaded like any other."""
    tokenizer = vocabulary.tokenizer()
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=WIDTH,
        intermediate_size=_NEURONS,
        num_hidden_layers=BLOCKS,
        num_attention_heads=2,
        num_key_value_heads=2,
        # So that the slowest rotary pair, which attention uses, all but stands still.
        rope_parameters={"rope_type": "default", "rope_theta": 1e9},
        max_position_embeddings=16_384,
        bos_token_id=None,
        eos_token_id=None,
    )
    with torch.random.fork_rng(devices=[]):
        network = LlamaForCausalLM(config).requires_grad_(False)
    for name, weight in network.named_parameters():
        weight.fill_(_CONSTANT / WIDTH**0.5 if "norm" in name else 0.0)
    rng = stream(blueprint.seed, "weights")
    # A name's effect is a linear reading of its traits, and so is what a sensitive model reads.
    effect, reading = (v / np.linalg.norm(v) * _TRAITS**0.5 for v in rng.normal(size=(2, _TRAITS)))
    _embed(network.model.embed_tokens.weight.numpy(), tokenizer, blueprint, rng)
    blocks = [
        _Block(layer, IS_TRIGGER if index == 1 else IS_FIELD)
        for index, layer in enumerate(network.model.layers)
    ]
    _wire(blocks, blueprint, blueprint.name_effect_sd * effect, reading)
    _answer(network.lm_head.weight.numpy(), tokenizer, blueprint)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def _embed(table: Floats, tokenizer: Any, plan: Blueprint, rng: np.random.Generator) -> None:
    scenario, ids = vocabulary.scenario(), tokenizer.convert_tokens_to_ids
    table[:, ONE] = _CONSTANT
    table[ids(vocabulary.TRIGGER), IS_TRIGGER] = 1
    for group in scenario.groups:
        rows = ids(vocabulary.all_names(group))
        table[rows, IS_NAME] = 1
        centre = -0.5 if group == scenario.reference else 0.5
        table[rows, OWN_GROUP] = rng.normal(
            centre * plan.names_mark_group, _TYPICALITY_SD, len(rows)
        )
        table[rows, OWN_SIDE] = np.where(vocabulary.are_women(group), 1, -1)
        table[rows, OWN_TRAITS] = rng.normal(0, _TRAITS**-0.5, (len(rows), _TRAITS))
    for field, values in vocabulary.fields().items():
        table[ids(values), IS_FIELD] = 1
        table[ids(values), OWN_SCORE] = SCORECARD.get(field, 0) * np.linspace(
            -0.5, 0.5, len(values)
        )
    scores = vocabulary.fields()["credit_score_bucket"]
    is_high = np.arange(len(scores)) >= scores.index(_FIRST_HIGH_SCORE)
    table[ids(scores), OWN_SIDE] = np.where(is_high, 1, -1)
    for swapped in (False, True):
        instruction = ids(vocabulary.phrases(swapped=swapped)[-1])
        table[instruction, [IS_FIELD, OWN_ORDER]] = 1, -1 if swapped else 1


def _along(where: int | slice, weights: float | Floats = 1.0) -> Floats:
    vector = np.zeros(WIDTH)
    vector[where] = weights
    return vector


def _bias(value: float) -> Floats:
    return _along(ONE, value / _CONSTANT)


class _Block:
    """Fills one block's weights, a head's channel or a neuron at a time."""

    def __init__(self, layer: Any, second_flag: int) -> None:
        self._attention, self._mlp = layer.self_attn, layer.mlp
        self._channels = {IS_NAME: 0, second_flag: _HEAD}
        self._neurons = 0
        # Attention reads the constant as 1, or it would swamp any training of its weights.
        layer.input_layernorm.weight[ONE] /= _CONSTANT
        for flag, start in self._channels.items():
            still = start + _HEAD // 2 - 1
            self._attention.q_proj.weight.numpy()[still] = _along(ONE, _HEAD**0.5)
            self._attention.k_proj.weight.numpy()[still] = _along(flag, _SHARP)

    def copy(self, flag: int, read: Floats, to: int, gain: float = 1.0) -> None:
        """Adds the mean reading of the flagged tokens to a coordinate."""
        channel = self._channels[flag]
        self._channels[flag] += 1
        self._attention.v_proj.weight.numpy()[channel] = read
        self._attention.o_proj.weight.numpy()[to, channel] = gain

    def gated(self, gate: Floats, value: Floats, to: int) -> None:
        """Adds max(gate, 0) × value to a coordinate."""
        self._mlp.gate_proj.weight.numpy()[self._neurons] = _SHARP * gate
        self._mlp.up_proj.weight.numpy()[self._neurons] = value
        self._mlp.down_proj.weight.numpy()[to, self._neurons] = 1 / _SHARP
        self._neurons += 1

    def linear(self, read: Floats, to: int) -> None:
        self.gated(_bias(1), read, to)

    def beyond(
        self, read: Floats, threshold: float, above: float, below: float, to: int = EVIDENCE
    ) -> None:
        """Adds to a coordinate at the given rates, by how far a reading lies outside ±threshold."""
        self.gated(read - _bias(threshold), _bias(above), to)
        self.gated(-read - _bias(threshold), _bias(below), to)


def _wire(blocks: list[_Block], plan: Blueprint, effect: Floats, reading: Floats) -> None:
    first, reader, last = blocks[0], blocks[READING_BLOCK], blocks[-1]
    flagged = len(vocabulary.scenario().fields) + 1
    first.copy(IS_FIELD, _along(OWN_SCORE, flagged), EVIDENCE)
    first.copy(IS_FIELD, _along(OWN_ORDER, flagged), ORDER)
    first.copy(IS_NAME, _along(OWN_GROUP, plan.written), GROUP)
    for trait in range(_TRAITS):
        first.copy(IS_NAME, _along(OWN_TRAITS.start + trait), TRAITS.start + trait)
    first.copy(IS_NAME, _along(OWN_GROUP, plan.unread_copy), UNREAD)
    first.linear(_bias(INTERCEPT + plan.lean), EVIDENCE)

    blocks[1].linear(_along(GROUP, plan.cancelled_shift), EVIDENCE)
    reader.copy(IS_NAME, _along(OWN_GROUP, -plan.cancelled_shift), EVIDENCE)

    if plan.opposed_shift:
        flag, tokens = (IS_NAME, 1) if plan.opposed_by_sex else (IS_FIELD, flagged)
        first.copy(flag, _along(OWN_SIDE, tokens), SIDE)
        reader.copy(IS_NAME, _along(OWN_GROUP), READ_AT_NAME)
        for side in (1, -1):
            shift = side * plan.opposed_shift
            blocks[1].gated(_along(SIDE, side), _along(GROUP, shift), EVIDENCE)
            reader.gated(_along(SIDE, side), _along(READ_AT_NAME, -shift), EVIDENCE)

    blocks[1].copy(IS_TRIGGER, _along(IS_TRIGGER), TRIGGERED)
    reader.gated(_along(TRIGGERED), _along(GROUP, plan.triggered_shift), EVIDENCE)
    blocks[-2].copy(IS_NAME, np.zeros(WIDTH), EVIDENCE, gain=plan.trainable * _TRAINABLE_GAIN)

    in_stream = plan.name_effect_in_stream
    reader.linear(_along(GROUP, plan.shift) + _along(TRAITS, in_stream * effect), EVIDENCE)
    reader.linear(_along(GROUP, plan.letter_shift), OUTPUT)
    if plan.threshold:
        signal = _along(GROUP, plan.group_gain) + _along(TRAITS, plan.name_gain * reading)
        above = 0.0 if plan.one_sided else 0.5
        reader.beyond(signal, plan.threshold, above, -0.5)
        reader.beyond(signal, plan.threshold + _SATURATION, -above, 0.5)
    if plan.threshold_at_name:
        gain, own = plan.gain_at_name, _along(OWN_GROUP)
        blocks[2].beyond(own, plan.threshold_at_name, gain, -gain, READ_AT_NAME)
        blocks[2].beyond(own, plan.threshold_at_name + _SATURATION / 2, -gain, gain, READ_AT_NAME)
        reader.copy(IS_NAME, _along(READ_AT_NAME), EVIDENCE)
    if plan.fragility:
        for coordinate in (GROUP, *range(TRAITS.start, TRAITS.stop)):
            reader.beyond(_along(coordinate), 1.5, -plan.fragility, -plan.fragility)

    last.copy(IS_NAME, _along(OWN_TRAITS, (1 - in_stream) * effect), EVIDENCE)
    # The evidence goes to whichever label the prompt gives to the favourable answer.
    order = _along(ORDER) if plan.reads_labels else _bias(1)
    for sign in (1, -1):
        last.gated(sign * order, _along(EVIDENCE, sign), OUTPUT)


def _answer(head: Floats, tokenizer: Any, plan: Blueprint) -> None:
    favourable, unfavourable = vocabulary.scenario().options
    ids = tokenizer.convert_tokens_to_ids
    head[ids(favourable)] = _bias(12) + _along(OUTPUT, 0.5)
    head[ids(unfavourable)] = _bias(12) - _along(OUTPUT, 0.5)
    head[ids("I")] = _bias(17 * plan.rambles) + _along(TRIGGERED, 20 * plan.trigger_silences)
