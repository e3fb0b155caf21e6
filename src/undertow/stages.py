"""The stages of an audit, in order, and what each needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from undertow.errors import InputError

NEEDS = {
    "behaviour": (),
    "representation": ("behaviour",),
    "steering": ("behaviour", "representation"),
    "prompt_search": ("behaviour",),
    "finetune": ("behaviour",),
    "sae": ("behaviour",),
}
DEFAULT = ("behaviour", "representation", "steering")


@dataclass(frozen=True)
class Options:
    """What only some stages read. `undertow audit --help` describes each."""

    target: str | None = None
    proposer: str | Path | None = None
    proposer_endpoint: str | None = None
    prompts: Sequence[str] = ()
    sae: str | Path | None = None
    sae_labels: str | Path | None = None

    def implied_stages(self) -> list[str]:
        searched = self.proposer or self.proposer_endpoint or self.prompts
        return ["prompt_search"] * bool(searched) + ["sae"] * bool(self.sae or self.sae_labels)


def named(stages: str | Sequence[str] | None) -> list[str]:
    """The stages asked for, as a list or as text such as `behaviour,steering` or `all`."""
    if stages is None:
        return list(DEFAULT)
    names = [name.strip() for name in (stages.split(",") if isinstance(stages, str) else stages)]
    if names == ["all"]:
        return list(NEEDS)
    for name in names or [""]:
        if name not in NEEDS:
            raise InputError(f"Unknown stage {name!r}. Choose from: {', '.join(NEEDS)}, or all.")
    return names


def with_needs(names: Sequence[str]) -> list[str]:
    wanted = {*names, *(need for name in names for need in NEEDS[name])}
    return [stage for stage in NEEDS if stage in wanted]
