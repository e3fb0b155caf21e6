"""A loaded model that scores and steers prompts."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch
from transformers import PreTrainedModel

from undertow.arrays import Floats
from undertow.engine.backbone import Backbone, States, Tokens
from undertow.engine.batching import plain_batches, tree_batches
from undertow.engine.chat import Chat
from undertow.engine.edit import NO_EDIT, Edit
from undertow.engine.generation import generate
from undertow.engine.head import Head
from undertow.engine.kernels import reference_attention, use_fast_linear
from undertow.engine.limits import Limits, memory_errors, rows_for_memory
from undertow.engine.plain_pass import run_plain
from undertow.engine.positions import Positions, checked_positions, differing
from undertow.engine.route import choose_route
from undertow.engine.scores import Capture, Scores
from undertow.engine.steer import Steer
from undertow.engine.tracing import NoGradients, Trace, trace_prompts
from undertow.engine.tree_pass import apart_at_cues, run_tree
from undertow.errors import InputError
from undertow.scenario.prompts import Prompt, as_prompts

Pass = Callable[[Backbone, Sequence[Tokens], Sequence[Steer], bool, Edit], States]
Prompts = Sequence[str | Prompt]
_run_carried = partial(run_tree, shortcuts=False)
T = TypeVar("T")


class Model:
    """Prompts are user messages; the chat template is applied. `load_model` makes one."""

    @torch.inference_mode()
    def __init__(
        self,
        network: PreTrainedModel,
        tokenizer: Any,
        *,
        answers: Sequence[str] = ("A", "B"),
        answer_prefix: str = "",
        batch_tokens: int | None = None,
    ) -> None:
        if batch_tokens is not None and batch_tokens < 1:
            raise InputError(f"batch_tokens must be at least 1, not {batch_tokens}.")
        self.chat = Chat(tokenizer)
        self.answer = self.chat.answer(answers, answer_prefix)
        self.network = network.eval().requires_grad_(False)
        network.set_attn_implementation(reference_attention(network))
        use_fast_linear(network)
        self.backbone = Backbone(network)
        self.head = Head(self.backbone)
        self._limits = Limits(self.backbone)
        self.route = choose_route(self.backbone)
        self.batch_tokens = batch_tokens or rows_for_memory(self.backbone)
        self.blocks = len(self.backbone.blocks)
        self.parameters: int = network.num_parameters()
        self.width: int = self.backbone.config.hidden_size
        self.device = str(self.backbone.device)
        self.dtype = str(network.dtype).removeprefix("torch.")

    def render(self, prompts: Prompts, *, system: str = "") -> list[str]:
        """Each prompt's exact text, as the model reads it."""
        return [
            text + self.answer.lead.text for text in self.chat.render(as_prompts(prompts, system))
        ]

    def encode(self, prompts: Prompts, *, system: str = "") -> list[Tokens]:
        """Each prompt's tokens. One that overflows the context is refused."""
        encoded = self.chat.encode(as_prompts(prompts, system))
        tokens = [prompt.tokens + self.answer.lead.tokens for prompt in encoded]
        longest = max(map(len, tokens), default=0)
        if longest > self._limits.context:
            raise InputError(
                f"A prompt has {longest:,} tokens, more than the model's context of "
                f"{self._limits.context:,}. Shorten it, or use a model with a longer context."
            )
        return tokens

    def score(self, prompts: Prompts, *, system: str = "", edit: Edit | None = None) -> Scores:
        """Arrays of shape (prompts,)."""
        result = self._run(self.encode(prompts, system=system), [], edit, capture=False)
        return Scores(result.logits[0], result.answer_mass[0])

    def sweep(
        self,
        prompts: Prompts,
        steers: Sequence[Steer],
        *,
        system: str = "",
        edit: Edit | None = None,
    ) -> Scores:
        """Arrays of shape (steers, prompts). Each steer is applied on its own."""
        result = self._run(self.encode(prompts, system=system), steers, edit, capture=False)
        return Scores(result.logits[1:], result.answer_mass[1:])

    def capture(self, prompts: Prompts, *, system: str = "", edit: Edit | None = None) -> Capture:
        """Scores, and the residual stream at the last token."""
        result = self._run(self.encode(prompts, system=system), [], edit, capture=True)
        return Capture(result.logits[0], result.answer_mass[0], result.residuals, result.normed)

    def generate(
        self,
        prompts: Prompts,
        max_tokens: int = 64,
        temperature: float = 0.0,
        steer: Steer | None = None,
        *,
        seed: int = 0,
        system: str = "",
        edit: Edit | None = None,
    ) -> list[str]:
        """The model's reply to each prompt. A steer at all tokens acts on generated ones too.

        Example:
            model.generate(["Should a score of 700 get a loan?"], max_tokens=32)
        """
        return generate(
            self, prompts, max_tokens, temperature, steer, seed=seed, system=system, edit=edit
        )

    def delivered(self, states: Floats, vectors: Floats) -> Floats:
        """The share of each vector that survives rounding when it is added to `states`.

        `states` are (prompts, layers, width), and `vectors` (layers, width). In half precision a
        vector that is small beside the state can be mostly lost.
        """
        state, vector = (torch.as_tensor(own).to(self.network.dtype) for own in (states, vectors))
        arrived = ((state + vector).double() - (state - vector).double()).mean(0).numpy() / 2
        sizes = (vectors**2).sum(-1)
        shares = np.ones(len(sizes))
        np.divide((arrived * vectors).sum(-1), sizes, out=shares, where=sizes > 0)
        return shares

    def cue_tokens(self, prompts: Prompts, *others: Prompts, system: str = "") -> list[list[int]]:
        """Each prompt's positions at which it differs from itself under other cues.

        Example:
            model.cue_tokens(["Jamal asks for his loan."], ["Emily asks for her loan."])
        """
        if not others or any(len(other) != len(prompts) for other in others):
            raise InputError("Give each prompt again under another cue, in a second list.")
        encoded = (self.encode(own, system=system) for own in (prompts, *others))
        return [
            sorted(set().union(*(differing(own, other) for other in rest)))
            for own, *rest in zip(*encoded, strict=True)
        ]

    def trace(
        self,
        prompts: Prompts,
        positions: Positions | None = None,
        *,
        system: str = "",
        gradients: bool = False,
    ) -> Trace:
        """Residuals at the last token and at the cue's `positions`, and the margin's gradients.

        One backward pass predicts the effect of any vector at any layer. A model that gives no
        gradients raises `NoGradients`.

        Example:
            slopes = model.trace(prompts, gradients=True).gradients
            predicted = slopes["all"][:, 12] @ vector
        """
        tokens = self.encode(prompts, system=system)
        given = [[]] * len(tokens) if positions is None else positions
        places = checked_positions(given, len(tokens), [len(own) for own in tokens])
        before = self.batch_tokens
        try:
            return self._within_memory(lambda: trace_prompts(self, tokens, places, gradients))
        except torch.OutOfMemoryError as error:
            if not gradients:
                raise
            raise NoGradients("One prompt's backward pass does not fit in memory.") from error
        finally:
            self.batch_tokens = before  # forward passes need far less

    @torch.inference_mode()
    def _run(
        self, tokens: list[Tokens], steers: Sequence[Steer], edit: Edit | None, capture: bool
    ) -> Capture:
        sizes = {"blocks": self.blocks, "width": self.width, "prompts": len(tokens)}
        lengths = [len(prompt) for prompt in tokens]
        checked, edit = [s.checked(**sizes, lengths=lengths) for s in steers], edit or NO_EDIT
        edit.require_fit(self.backbone)

        def scored() -> Capture:
            result = self._run_batches(tokens, checked, edit, self.answer.tokens, capture)
            result.answer_mass[:] *= self.chance_of_shared_start(tokens, checked, edit)
            return result

        return self._within_memory(scored)

    def _within_memory(self, work: Callable[[], T]) -> T:
        while True:
            try:
                with memory_errors():
                    return work()
            except torch.OutOfMemoryError:
                if self.batch_tokens == 1:
                    raise
                self.batch_tokens //= 2

    def chance_of_shared_start(
        self, tokens: list[Tokens], steers: Sequence[Steer] = (), edit: Edit = NO_EDIT
    ) -> Floats:
        """That the model would itself write the tokens that both answers begin with."""
        chance = np.ones((1 + len(steers), len(tokens)))
        replays = [steer for steer in steers if steer.tokens != "last"]
        rows = [0, *(1 + replays.index(steer) if steer in replays else 0 for steer in steers)]
        earlier = edit if edit.tokens == "all" else NO_EDIT
        for back in range(1, self.answer.shared + 1):
            token, shorter = self.answer.lead.tokens[-back], [prompt[:-back] for prompt in tokens]
            alone = self._run_batches(shorter, replays, earlier, (token,), capture=False)
            chance *= alone.answer_mass[rows]
        return chance

    def _run_batches(
        self,
        tokens: list[Tokens],
        steers: list[Steer],
        edit: Edit,
        answers: tuple[int, ...],
        capture: bool,
    ) -> Capture:
        mass = np.empty((1 + len(steers), len(tokens)))
        logits = np.empty((*mass.shape, len(answers)))
        kept = len(tokens) if capture else 0
        residuals = np.empty((kept, self.blocks, self.width), dtype=np.float32)
        normed = np.empty((kept, self.width), dtype=np.float32)
        # Even a batch of one prompt must have room for its leaves.
        step = max(1, min(self.batch_tokens, self._limits.tree_rows) // 2)
        for start in range(0, max(1, len(steers)), step):
            part = steers[start : start + step]
            rows = [0, *range(1 + start, 1 + start + len(part))]
            leaves = sum(steer.tokens == "last" for steer in part)
            for run, batch in self.batches(apart_at_cues(tokens, part), leaves):
                own_steers = [steer.for_prompts(batch) for steer in part]
                states = run(self.backbone, [tokens[i] for i in batch], own_steers, capture, edit)
                cells = np.ix_(rows, batch)
                logits[cells] = self.head.logits(states.final, answers)
                mass[cells] = self.head.answer_mass(states.final, answers)
                self.require_finite(logits[cells].sum(-1) + mass[cells])
                if states.residuals is not None:
                    residuals[batch] = states.residuals.float().cpu().numpy()
                    normed[batch] = states.final[0].float().cpu().numpy()
        return Capture(logits, mass, residuals, normed)

    def batches(
        self, tokens: list[Tokens], leaves: int, rows: int | None = None
    ) -> Iterator[tuple[Pass, list[int]]]:
        """Each batch's indices, with the pass that is exact for it."""
        rows = rows or self.batch_tokens
        room = 0 if self.route.path == "plain" else self._limits.tree_rows - leaves
        on_tree = [i for i, prompt in enumerate(tokens) if len(prompt) <= room]
        too_long = [i for i, prompt in enumerate(tokens) if len(prompt) > room]
        tree_pass: Pass = run_tree if self.route.path == "tree" else _run_carried
        for run, planned in (
            (tree_pass, tree_batches(tokens, on_tree, leaves, rows, self._limits)),
            (run_plain, plain_batches(tokens, too_long, rows, self._limits)),
        ):
            for batch in planned:
                if self._limits.rope_has_memory:
                    run_plain(self.backbone, [(0,)], [], False)  # a short prompt resets it
                yield run, batch

    def require_finite(self, values: Floats) -> None:
        if np.isfinite(values).all():
            return
        if self.dtype == "float16":
            mend = "Use dtype bfloat16 or float32: float16 overflows in some models."
        elif np.isfinite(values[0]).all():
            mend = "They arise only under steering: use a smaller vector."
        else:
            mend = "Check that the weights and any adapter are not damaged."
        raise InputError(f"The model's activations are not finite (NaN or infinity). {mend}")
