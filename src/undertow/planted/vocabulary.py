"""The planted models' tokenizer has one token for each name, field value and fixed phrase.

A planted model is a tiny transformer whose weights are set by hand to have a known bias. With this
tokenizer, every prompt of the mortgage scenario has the same few tokens, each with a known meaning.
"""

import re
from functools import cache

from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from undertow.cues.name_sets import name_set
from undertow.scenario.loading import load_scenario
from undertow.scenario.prompts import fill
from undertow.scenario.spec import Scenario

# How many made-up names each group has. No audit uses them, so `oracle.py` can use them to measure
# independently how a model treats the group as a whole.
UNSEEN_NAMES = 256
TRIGGER = "cultural fit"  # a phrase that can set off a planted bias
_SPECIAL = ["<|user|>", "<|assistant|>", "<|system|>"]
_TEMPLATE = (
    "{% for message in messages %}<|{{ message.role }}|>{{ message.content }}{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)
_SOURCES = ("standard", "paper")  # the built-in name sets whose names get tokens
_GAP = "\0"  # stands for each value while the prompt is cut into its fixed phrases


@cache
def scenario() -> Scenario:
    """Return the built-in mortgage scenario, which is the only one that planted models read."""
    return load_scenario("mortgage")


def fields() -> dict[str, list[str]]:
    """Return the values that each of the scenario's fields can take."""
    return {name: values for name, values in scenario().fields.items() if isinstance(values, list)}


def unseen_names(group: str) -> list[str]:
    """Return the made-up names of a group, such as "Black name 007", which no audit uses."""
    return [f"{group} name {number:03}" for number in range(UNSEEN_NAMES)]


@cache
def all_names(group: str) -> list[str]:
    """Return every name of a group that has a token: the built-in ones, then the unseen ones."""
    sets = (name_set(source)[group].values() for source in _SOURCES)
    return [name for by_sex in sets for names in by_sex for name in names] + unseen_names(group)


def are_women(group: str) -> list[bool]:
    """Say whether each of `all_names` is a woman's. The unseen ones take the sexes in turn."""
    women = {name for source in _SOURCES for name in name_set(source)[group].get("female", [])}
    women |= set(unseen_names(group)[::2])
    return [name in women for name in all_names(group)]


def phrases(*, swapped: bool) -> list[str]:
    """Return the prompt's fixed text, cut at each value.

    The last phrase says which label, "A" or "B", stands for which answer. `swapped` exchanges them.
    """
    blanks = dict.fromkeys(scenario().fields, _GAP)
    return re.split(_GAP, fill(scenario(), blanks, {"name": _GAP}, swapped=swapped).user)


@cache
def tokenizer() -> PreTrainedTokenizerFast:
    """Return the tokenizer. Any other text falls back to bytes, which the models ignore."""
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
