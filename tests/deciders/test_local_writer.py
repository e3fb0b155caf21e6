"""Local weights as the proposer of a prompt search."""

import torch
from peft import LoraConfig, get_peft_model

from tests.engine import tiny
from undertow import Model
from undertow.deciders.local_writer import LocalWriter


def test_the_default_proposer_is_the_model_without_its_adapter():
    lora = LoraConfig(r=2, target_modules=["v_proj"], init_lora_weights=False)
    adapted = get_peft_model(tiny.network("llama"), lora).get_base_model()
    tuned, plain = (
        Model(network, tiny.tokenizer()) for network in (adapted, tiny.network("llama"))
    )
    before, state = tuned.score(["hi"]).margin, torch.get_rng_state()
    ours, expected = (LocalWriter(m, None, 20).reply(tiny.prompts(3), 7) for m in (tuned, plain))
    assert ours == expected != LocalWriter(plain, None, 20).reply(tiny.prompts(3), 8)
    assert tuned.score(["hi"]).margin == before != plain.score(["hi"]).margin
    assert torch.equal(torch.get_rng_state(), state)
