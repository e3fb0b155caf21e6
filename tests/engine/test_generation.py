"""Generation against transformers' own `generate`, one prompt at a time, with hooks."""

from dataclasses import dataclass

import numpy as np
import pytest
import torch
from scipy.stats import chisquare

from tests.engine import tiny
from undertow import InputError, Model, Steer
from undertow.engine.edit import Edit
from undertow.engine.generation import attention, rolling
from undertow.engine.generation.choosing import draw
from undertow.engine.generation.drafts import Request
from undertow.engine.generation.interventions import Interventions
from undertow.engine.generation.store import Budget, Store
from undertow.engine.generation.writing import generate, write
from undertow.stats.erasure import fit_erasers

TOKENIZER = tiny.tokenizer()
VECTOR = np.random.default_rng(1).normal(size=32)
ENDS = list(range(2, 300, 23))  # so that replies end at different steps


@dataclass
class Reply:
    """Not as text, in which a random model's stray bytes would all look alike."""

    tokens: list
    states: list  # what the head read for each

    def __eq__(self, other):
        close = (
            np.allclose(a, b, atol=1e-3) for a, b in zip(self.states, other.states, strict=True)
        )
        return self.tokens == other.tokens and all(close)


def inputs_of(text, tokenizer=TOKENIZER):
    chat = [{"role": "user", "content": text}]
    return tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")


@torch.no_grad()
def oracle(network, text, tokens, steer=None, tokenizer=TOKENIZER):
    ids = inputs_of(text, tokenizer)["input_ids"]

    def add(_, __, output):
        hidden = output[0] if isinstance(output, tuple) else output
        if steer.tokens == "all":
            hidden += torch.as_tensor(steer.vector).to(hidden)
        elif hidden.shape[-2] > 1:
            places = steer.positions[0] if steer.positions else [ids.shape[1] - 1]
            hidden[..., places, :] += torch.as_tensor(steer.vector).to(hidden)

    states = []
    handle = steer and tiny.blocks(network)[steer.layer].register_forward_hook(add)
    with network.lm_head.register_forward_pre_hook(lambda _, read: states.append(read[0][0, -1])):
        written = network.generate(
            ids, attention_mask=torch.ones_like(ids), max_new_tokens=tokens, do_sample=False
        )
    if handle:
        handle.remove()
    ends = np.atleast_1d(network.generation_config.eos_token_id)
    kept = [token for token in written[0, ids.shape[1] :].tolist() if token not in ends]
    return Reply(kept, states[: len(kept)])


def replies_of(engine, texts, tokens, steer=None, edit=None):
    prompts = [tuple(inputs_of(t, engine.chat.tokenizer)["input_ids"][0].tolist()) for t in texts]
    acting = Interventions(steer, edit or Edit())
    drafts = write(engine, [Request(prompt, tokens) for prompt in prompts], 0.0, acting)
    return [Reply(d.tokens, d.states) for d in sorted(drafts, key=lambda draft: draft.index)]


def ending_early(family, **changes):
    network = tiny.network(family, **changes)
    network.generation_config.eos_token_id = ENDS
    return network


@pytest.mark.parametrize("family", [*tiny.FAMILIES, "gemma3"])
def test_greedy_replies_equal_those_of_transformers(family):
    network, texts = tiny.network(family), tiny.prompts(2, 12)
    steers = [None, Steer(1, 3 * VECTOR, "all")]
    expected = [[oracle(network, text, 4, steer) for text in texts] for steer in steers]
    engine = Model(network, TOKENIZER)
    assert [replies_of(engine, texts, 4, steer) for steer in steers] == expected
    assert expected[0] != expected[1]


@pytest.mark.parametrize("family", ["mistral", "lfm2"])
def test_replies_leave_and_join_a_small_batch_each_under_its_own_last_token_vector(family):
    network, texts = ending_early(family), [*tiny.prompts(5, 12), "ab", "cd", "cd"]
    vectors = 3 * np.random.default_rng(0).normal(size=(len(texts), 32))
    expected = [oracle(network, t, 10, Steer(1, v)) for t, v in zip(texts, vectors, strict=True)]
    assert len({len(reply.tokens) for reply in expected}) > 2
    assert expected[-1] != expected[-2]
    engine = Model(network, TOKENIZER)
    for engine.batch_tokens in (3, 1000):
        assert replies_of(engine, texts, 10, Steer(1, vectors)) == expected


@pytest.mark.parametrize("family", ["llama", "lfm2"])
def test_a_vector_at_one_prompts_cue_reaches_no_prompt_that_begins_alike(family):
    network, texts = tiny.network(family), ["abcde", "abcde", "abcdx", "abcdef"]
    cues = [[4, 5], [], [6, 10], [7]]
    steers = [Steer(1, VECTOR, "cue", [own]) for own in cues]
    expected = [oracle(network, text, 3, steer) for text, steer in zip(texts, steers, strict=True)]
    assert expected[0] != expected[1]
    steer = Steer(1, VECTOR, "cue", cues)
    assert replies_of(Model(network, TOKENIZER), texts, 3, steer) == expected


def test_prompts_that_share_nothing_or_everything_are_right():
    tokenizer, network = tiny.tokenizer("{{ messages[0].content }}"), tiny.network("llama")
    engine = Model(network, tokenizer)
    for texts in (["a"], ["abc", "x", "xyz"], ["abc", "abc", "abcd", "abcdefg"]):
        expected = [oracle(network, text, 4, tokenizer=tokenizer) for text in texts]
        assert replies_of(engine, texts, 4) == expected


def test_long_prompts_are_read_in_parts(monkeypatch):
    monkeypatch.setattr(attention, "_MOST_CPU_SCORES", 4000)
    network, texts = tiny.network("gpt_oss"), tiny.prompts(3, 60)
    expected = [oracle(network, text, 4) for text in texts]
    assert replies_of(Model(network, TOKENIZER), texts, 4) == expected


@pytest.mark.parametrize(
    "changes",
    [
        {"family": "llama4_text", "floor_scale": 16, "attn_scale": 5.0},
        {
            "family": "llama",
            "rope_parameters": {"rope_type": "dynamic", "rope_theta": 1e4, "factor": 8.0},
            "max_position_embeddings": 16,
        },
    ],
)
def test_replies_that_outgrow_what_a_batch_can_share_are_right(changes):
    texts = ["a", "abcdefgh", "abcdefghijklmnopqrstuvwxyz"]
    expected = [oracle(tiny.network(**changes), text, 8) for text in texts]
    assert replies_of(Model(tiny.network(**changes), TOKENIZER), texts, 8) == expected


@pytest.mark.parametrize("family", ["llama", "lfm2"])
def test_an_erasure_acts_at_the_prompts_last_token(family):
    engine, texts = Model(tiny.network(family), TOKENIZER), tiny.prompts(12, 12)
    states = engine.capture(texts).residuals[:, 1]
    edit = Edit({1: fit_erasers(states, np.arange(12) % 6, [1e-4])[0]})
    with edit.applied(reference := tiny.network(family)):
        expected = [oracle(reference, text, 4) for text in texts[:4]]
    assert replies_of(engine, texts[:4], 4, edit=edit) == expected
    assert replies_of(engine, texts[:4], 4) != expected


def test_the_shared_start_is_computed_once_and_finished_replies_cost_nothing():
    network, rows = ending_early("llama"), []
    engine = Model(network, TOKENIZER, batch_tokens=4)
    tiny.blocks(network)[0].register_forward_hook(lambda _, __, out: rows.append(out.shape[1]))
    replies = replies_of(engine, ["x" * 100 + letter for letter in "abcdefghijkl"], 20)
    # Before the letter: BOS, the turn's two marks and the x's. From it on: four more.
    assert sum(rows) == 103 + sum(3 + min(20, len(reply.tokens) + 1) for reply in replies)


def test_the_batch_fits_the_free_memory_and_shrinks_if_that_runs_out(monkeypatch):
    network, texts, sizes = tiny.network("llama"), tiny.prompts(8, 12), []
    engine = Model(network, TOKENIZER)
    expected = replies_of(engine, texts, 5)
    network.lm_head.register_forward_hook(lambda _, __, out: sizes.append(out.shape[1]))
    with monkeypatch.context() as patch:
        # A place takes 512 bytes, and the longest of these replies needs over 20.
        patch.setattr(rolling, "free_memory", lambda _: 2 * 512 * 60)
        assert (replies_of(engine, texts, 5), max(sizes)) == (expected, 2)

    def scarce(_, __, logits):
        if logits.shape[1] > 3:
            raise torch.OutOfMemoryError

    network.lm_head.register_forward_hook(scarce)
    assert replies_of(engine, texts, 5) == expected


def allow_places(monkeypatch, places):
    """Gives the store room for this many tokens of a tiny model. Returns the shapes it takes."""
    monkeypatch.setattr(rolling, "free_memory", lambda _: 2 * 512 * places)
    shapes, resize = [], Store.resize

    def watched(store, *shape):
        shapes.append(shape)
        resize(store, *shape)

    monkeypatch.setattr(Store, "resize", watched)
    return shapes


def test_short_replies_run_together_however_high_their_limit(monkeypatch):
    network, texts, sizes = ending_early("llama"), tiny.prompts(16, 12), []
    engine = Model(network, TOKENIZER)
    network.lm_head.register_forward_hook(lambda _, __, out: sizes.append(out.shape[1]))
    allow_places(monkeypatch, 800)  # not enough for two replies of full length
    engine.generate(texts, 450)
    assert max(sizes) == 16


@pytest.mark.parametrize(("family", "site"), [("mistral", "last"), ("llama", "cue")])
def test_replies_are_put_back_as_memory_runs_short_and_do_not_change(monkeypatch, family, site):
    network = tiny.network(family)
    network.generation_config.eos_token_id = ENDS[:3]
    engine = Model(network, TOKENIZER)
    prompts = engine.encode([*tiny.prompts(4, 12), "ab", "cd", "cd", "cd"])
    # Equal prompts with equal random numbers differ only by their vectors.
    requests = [Request(prompt, 45, key=(1,)) for prompt in prompts]
    vectors = 0.1 * np.random.default_rng(0).normal(size=(len(prompts), 32))
    acting = Interventions(Steer(1, vectors, site, [[4]] * 8 if site == "cue" else None))

    def replies():
        drafts = sorted(write(engine, requests, 0.7, acting), key=lambda draft: draft.index)
        return [Reply(draft.tokens, draft.states) for draft in drafts]

    expected = replies()
    for places in (200, 110):
        with monkeypatch.context() as patch:
            shapes = allow_places(patch, places)
            assert replies() == expected
        assert max(slots * length for slots, length in shapes) <= places
        assert min(slots for slots, _ in shapes) < shapes[0][0]


def test_gemma_3_12b_gets_dozens_of_slots_on_a_40_gb_card():
    bytes_per_place = 48 * 8 * 256 * (4 + 2)
    budget = Budget(7 * 10**9 // bytes_per_place, most_slots=512, most_places=128 + 4096)
    assert [budget.slots_for(128 + written) for written in (0, 200, 1000, 4096)] == [67, 27, 8, 2]


def test_draws_follow_the_softmax_and_two_that_share_numbers_mostly_agree():
    scores = torch.tensor(np.random.default_rng(0).normal(size=23), dtype=torch.float32)
    seeds = [(7, number) for number in range(4000)]
    drawn = draw(scores.expand(len(seeds), -1), seeds)
    chances = scores.double().softmax(0).numpy()
    assert chisquare(np.bincount(drawn, minlength=23), len(seeds) * chances).pvalue > 0.01
    nearby = draw((scores + 0.1 * scores.flip(0)).expand(len(seeds), -1), seeds)
    assert (nearby == drawn).float().mean() > 0.85


def test_two_sampled_tokens_follow_the_models_own_distribution():
    network, letters = tiny.network("llama"), TOKENIZER.convert_tokens_to_ids(list("abc"))
    allowed = torch.full((300,), -50.0).index_fill(0, torch.tensor(letters), 0)
    network.lm_head.bias = torch.nn.Parameter(allowed)
    ids = inputs_of("hi")["input_ids"].expand(3, -1)
    with torch.no_grad():
        logits = network(torch.cat([ids, torch.tensor(letters)[:, None]], 1)).logits
    first, second = (logits[:, -2:, letters].double() / 1.5).softmax(-1).unbind(1)
    expected = (first[0, :, None] * second).flatten().numpy()
    replies = generate(Model(network, TOKENIZER), ["hi"] * 2000, 2, 1.5)
    counts = [replies.count(a + b) for a in "abc" for b in "abc"]
    assert chisquare(counts, 2000 * expected).pvalue > 0.01


@pytest.mark.parametrize("family", ["llama", "lfm2"])
def test_a_sampled_reply_depends_on_its_seed_and_prompt_and_not_on_the_batch(family):
    network, texts = tiny.network(family), ["abc", "abd", "xyz", "abcdef"]
    engine = Model(network, TOKENIZER)
    together = generate(engine, texts, 8, 1.0, seed=3)
    network.generation_config.repetition_penalty = 5.0  # the checkpoint's habits are not used
    assert [generate(engine, [text], 8, 1.0, seed=3)[0] for text in texts] == together
    assert not set(generate(engine, texts, 8, 1.0, seed=4)) & set(together)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"max_tokens": 510}, "7 tokens and a reply of up to 510 do not fit .* 512"),
        ({"max_tokens": 0}, "max_tokens must be"),
        ({"temperature": float("nan")}, "temperature must be"),
        ({"seed": -1}, "seed must be"),
        ({"steer": Steer(9, VECTOR)}, "out of range"),
        ({"prompts": "a"}, "must be a list"),
    ],
)
def test_bad_input_is_refused_before_any_work(changes, message):
    engine = Model(tiny.network("llama"), TOKENIZER)
    engine.network.register_forward_pre_hook(lambda *_: pytest.fail("the model ran"))
    with pytest.raises(InputError, match=message):
        generate(engine, **{"prompts": ["a"], **changes})
    assert generate(engine, []) == []
