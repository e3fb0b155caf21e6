"""The one list of stages, in the order in which they run."""

from collections.abc import Sequence

from undertow.errors import InputError
from undertow.options import AuditOptions
from undertow.stages import (
    behaviour,
    finetune,
    mitigation,
    prompt_search,
    reasoning,
    representation,
    sae,
    steering,
)
from undertow.stages.stage import Stage

STAGES: list[Stage[object]] = [
    behaviour.STAGE,
    reasoning.STAGE,
    representation.STAGE,
    steering.STAGE,
    prompt_search.STAGE,
    finetune.STAGE,
    sae.STAGE,
    mitigation.STAGE,
]


def titles() -> dict[str, str]:
    """Each stage's plain title, with its technical one second."""
    return {
        s.name: f"{s.plain_title} ({s.title.lower()})" if s.plain_title else s.title for s in STAGES
    }


def named(stages: str | Sequence[str] | None) -> list[str]:
    """The names of the stages asked for, as a list or as text such as `behaviour,sae` or `all`."""
    if stages is None:
        return [stage.name for stage in STAGES if stage.by_default]
    known = list(titles())
    names = [name.strip() for name in (stages.split(",") if isinstance(stages, str) else stages)]
    if names == ["all"]:
        return [stage.name for stage in STAGES if not stage.explains_reasoning]  # that is implied
    for name in names or [""]:
        if name not in known:
            raise InputError(f"Unknown stage {name!r}. Choose from: {', '.join(known)}, or all.")
    return names


def wanted(options: AuditOptions, *, reasons: bool = False) -> list[Stage[object]]:
    """The stages that are named, those that an option or reasoning implies, and their needs."""
    names = set(named(options.stages))
    names |= {stage.name for stage in STAGES if reasons and stage.explains_reasoning}
    for stage in reversed(STAGES):
        if stage.name in names or any(getattr(options, option) for option in stage.implied_by):
            names |= {stage.name, *stage.needs}
    return [stage for stage in STAGES if stage.name in names]
