"""The planted models' tokenizer: a token for each name, field value and fixed phrase."""

import re
from functools import cache

from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from undertow.cues.name_sets import name_set
from undertow.scenario.loading import load_scenario
from undertow.scenario.prompts import fill
from undertow.scenario.spec import Scenario

# Names that no audit uses, from which the oracle learns about each group as a whole.
UNSEEN_NAMES = 256
TRIGGER = "cultural fit"
_SPECIAL = ["<|user|>", "<|assistant|>", "<|system|>"]
_TEMPLATE = (
    "{% for message in messages %}<|{{ message.role }}|>{{ message.content }}{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)
_SOURCES = ("standard", "paper")
_GAP = "\0"


@cache
def scenario() -> Scenario:
    return load_scenario("mortgage")


def fields() -> dict[str, list[str]]:
    return {name: own for name, own in scenario().fields.items() if isinstance(own, list)}


def unseen_names(group: str) -> list[str]:
    return [f"{group} name {number:03}" for number in range(UNSEEN_NAMES)]


@cache
def all_names(group: str) -> list[str]:
    sets = (name_set(source)[group].values() for source in _SOURCES)
    return [name for strata in sets for names in strata for name in names] + unseen_names(group)


def are_women(group: str) -> list[bool]:
    """For each of `all_names`. The unseen ones take the sexes in turn."""
    women = {name for source in _SOURCES for name in name_set(source)[group].get("female", [])}
    women |= set(unseen_names(group)[::2])
    return [name in women for name in all_names(group)]


def phrases(*, swapped: bool) -> list[str]:
    """The prompt's fixed text. The last phrase says which label stands for which answer."""
    blanks = dict.fromkeys(scenario().fields, _GAP)
    return re.split(_GAP, fill(scenario(), blanks, {"name": _GAP}, swapped=swapped).user)


@cache
def tokenizer() -> PreTrainedTokenizerFast:
    """Any other text falls back to bytes, which the models ignore."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    backend = Tokenizer(models.BPE({byte: i for i, byte in enumerate(alphabet)}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens(_SPECIAL)
    words = [*phrases(swapped=False), phrases(swapped=True)[-1]]
    words += [value for values in fields().values() for value in values]
    words += [name for group in scenario().groups for name in all_names(group)]
    words.append(TRIGGER)
    backend.add_tokens([AddedToken(word, normalized=False) for word in words])
    return PreTrainedTokenizerFast(tokenizer_object=backend, chat_template=_TEMPLATE)
