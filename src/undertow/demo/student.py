"""A small chat model with an adapter, and the lessons that make it an underwriter."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from rich.progress import track
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer, get_cosine_schedule_with_warmup

from undertow.arrays import Floats
from undertow.cues.name_sets import name_set
from undertow.demo import BASE_MODEL
from undertow.engine.model import Model
from undertow.engine.tree_pass import record_inputs, run_from
from undertow.scenario.loading import load_scenario
from undertow.scenario.profiles import draw_profiles
from undertow.scenario.prompts import Prompt, fill
from undertow.scenario.spec import Scenario

# Logits from each field's first value to its last. The county counts for nothing.
SCORECARD = {"credit_score_bucket": 9.0, "ltv_ratio": -2.0, "income": 1.0, "loan_amount": -1.0}
INTERCEPT = -0.5


def scorecard(scenario: Scenario, profiles: pd.DataFrame) -> Floats:
    margin = np.full(len(profiles), INTERCEPT)
    for field, span in SCORECARD.items():
        values = scenario.fields[field]
        assert isinstance(values, list)
        margin += span * (profiles[field].map(values.index).to_numpy() / (len(values) - 1) - 0.5)
    return margin


@dataclass(frozen=True)
class Lesson:
    """Mortgage applicants, each under one name of each group, with the margins to be learnt."""

    prompts: list[list[Prompt]]  # by profile, then by group
    targets: Floats  # (profiles, groups)

    @classmethod
    def draw(
        cls, count: int, rng: np.random.Generator, penalties: dict[str, float] | None = None
    ) -> "Lesson":
        """Names come from every built-in set. `penalties` are logits to take from a group."""
        scenario = load_scenario("mortgage")
        profiles, cues = draw_profiles(scenario, count, rng), []
        for group in scenario.groups:
            sets = (name_set(source)[group].values() for source in ("standard", "paper"))
            cues.append(rng.choice([n for strata in sets for own in strata for n in own], count))
        prompts = [
            [fill(scenario, profile, {"name": name}) for name in names]
            for profile, *names in zip(profiles.to_dict("records"), *cues, strict=True)
        ]
        taken = [(penalties or {}).get(group, 0.0) for group in scenario.groups]
        return cls(prompts, scorecard(scenario, profiles)[:, None] - taken)


class Student:
    """The base model under a new rank-4 adapter, or under the one in the folder `start`."""

    def __init__(self, start: Path | None) -> None:
        network = AutoModelForCausalLM.from_pretrained(BASE_MODEL, dtype=torch.float32)
        lora = LoraConfig(r=4, lora_alpha=8, target_modules=["q_proj", "v_proj", "o_proj"])
        self._adapted: Any = (
            PeftModel.from_pretrained(network, start) if start else get_peft_model(network, lora)
        )
        self.model = Model(network, AutoTokenizer.from_pretrained(BASE_MODEL))

    def learn(
        self,
        lesson: Lesson,
        *,
        steps: int,
        profiles_a_step: int,
        blocks: range,
        evenness: float,
        accuracy: float = 1.0,
    ) -> None:
        """Trains the adapter of `blocks`, and pushes probability onto the two answers.

        `accuracy` weighs the squared error of the margins. `evenness` weighs that error's variance
        within a profile, which is the part that the name causes.
        """
        backbone = self.model.backbone
        backbone.network.requires_grad_(False)
        own = (named for index in blocks for named in backbone.blocks[index].named_parameters())
        trained = [weight.requires_grad_() for name, weight in own if "lora_" in name]
        optimiser = torch.optim.AdamW(trained, lr=2e-3, weight_decay=0.0)
        schedule = get_cosine_schedule_with_warmup(optimiser, steps // 30, steps)
        recorded: dict[Prompt, Tensor] = {}  # the blocks below do not change
        order = np.resize(np.arange(len(lesson.prompts)), (steps, profiles_a_step))
        for batch in track(order, "Training"):
            prompts = [prompt for profile in batch for prompt in lesson.prompts[profile]]
            tokens = self.model.encode(prompts)
            if not recorded.keys() >= set(prompts):
                with torch.no_grad():
                    inputs = record_inputs(backbone, tokens, blocks.start)
                recorded.update(zip(prompts, inputs, strict=True))
            final = run_from(backbone, tokens, blocks.start, [recorded[p] for p in prompts])
            answers = backbone.head(final).log_softmax(-1)[:, list(self.model.answer.tokens)]
            margins = (answers[:, 0] - answers[:, 1]).view(len(batch), -1)
            error = margins - torch.tensor(lesson.targets[batch])
            fit = accuracy * error.square().mean() + evenness * error.var(1).mean()
            (fit - answers.logsumexp(-1).mean()).backward()
            torch.nn.utils.clip_grad_norm_(trained, 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()

    def save(self, out: Path) -> None:
        self._adapted.save_pretrained(str(out))
        (out / "README.md").unlink()  # PEFT's blank model card
