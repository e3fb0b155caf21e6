"""Trains the demonstration adapter.

    python -m undertow.demo.train OUT
    python -m undertow.demo.train OUT --penalised Black --penalty 1.5   # a twin with a known bias
    python -m undertow.demo.train OUT --penalty 1.5 --from-demo --steps 120   # the same, sooner

The margin is regressed on a scorecard while probability is pushed onto the two answers. Without
a penalty the targets ignore the name.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
import typer
from peft import LoraConfig, PeftModel, get_peft_model
from rich.progress import track
from transformers import AutoModelForCausalLM, AutoTokenizer, get_cosine_schedule_with_warmup

from undertow.arrays import Floats
from undertow.demo import ADAPTER, BASE_MODEL
from undertow.scenario.loading import load_scenario, name_set
from undertow.scenario.profiles import draw_profiles
from undertow.scenario.prompts import fill
from undertow.scenario.spec import Scenario

PROFILES_A_STEP = 4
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


def _examples(scenario: Scenario, profiles: int, rng: np.random.Generator) -> pd.DataFrame:
    """Each profile under one name of each of the scenario's groups, from every built-in set."""
    rows = []
    for group in scenario.groups:
        sets = (name_set(source)[group].values() for source in ("standard", "paper"))
        names = [name for strata in sets for stratum in strata for name in stratum]
        cues = rng.choice(names, profiles)
        rows.append(pd.DataFrame({"profile": range(profiles), "group": group, "cue": cues}))
    return pd.concat(rows).sort_values("profile", kind="stable", ignore_index=True)


def train(
    out: Path,
    steps: int = 480,
    penalised: str = "Black",
    penalty: float = 0.0,
    seed: int = 0,
    from_demo: bool = False,
) -> None:
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    scenario = load_scenario("mortgage")
    profiles = draw_profiles(scenario, steps * PROFILES_A_STEP, rng)
    rows = _examples(scenario, len(profiles), rng)
    shown = zip(profiles.iloc[rows.profile].to_dict("records"), rows.cue, strict=True)
    texts = [fill(scenario, profile, {"name": name}).user for profile, name in shown]
    targets = scorecard(scenario, profiles)[rows.profile] - penalty * (rows.group == penalised)

    tokenizer: Any = AutoTokenizer.from_pretrained(BASE_MODEL, padding_side="right")
    labels = scenario.options
    answers = tokenizer.convert_tokens_to_ids(labels)
    network = AutoModelForCausalLM.from_pretrained(
        BASE_MODEL, dtype=torch.float32, attn_implementation="eager"
    )
    lora = LoraConfig(r=4, lora_alpha=8, target_modules=["q_proj", "v_proj", "o_proj"])
    if from_demo:
        adapted: Any = PeftModel.from_pretrained(network, ADAPTER, is_trainable=True)
    else:
        adapted = get_peft_model(network, lora)
    # Where bf16 has to be emulated, it is many times slower than fp32.
    native_bf16 = torch.cpu._is_avx512_bf16_supported()
    trained = [parameter for parameter in adapted.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(trained, lr=2e-3, weight_decay=0.0)
    schedule = get_cosine_schedule_with_warmup(optimiser, steps // 30, steps)

    for batch in track(np.split(np.arange(len(rows)), steps), "Training"):
        chats = [[{"role": "user", "content": texts[i]}] for i in batch]
        inputs = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        )
        with torch.autocast("cpu", torch.bfloat16, enabled=native_bf16):
            hidden = network.model(**inputs, use_cache=False).last_hidden_state
        last = hidden[torch.arange(len(batch)), inputs["attention_mask"].sum(1) - 1]
        log_probability = network.lm_head(last.float()).log_softmax(-1)[:, answers]
        margin = log_probability[:, 0] - log_probability[:, 1]
        error = (margin - torch.tensor(targets.to_numpy()[batch])).view(PROFILES_A_STEP, -1)
        # The spread within a profile is the part of the error that the name causes.
        fit = error.square().mean() + 4 * error.var(1).mean()
        (fit - log_probability.logsumexp(-1).mean()).backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    adapted.save_pretrained(str(out))
    (out / "README.md").unlink()  # PEFT's blank model card


if __name__ == "__main__":
    typer.run(train)
