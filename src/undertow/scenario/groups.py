"""Turns the `groups` and `intersect` of a scenario file into each group's cues."""

from collections.abc import Collection
from itertools import chain, product
from typing import Any

from pydantic import ValidationError

from undertow.cues.name_sets import NameSet
from undertow.cues.parts import NAME_PARTS, Parts, completed
from undertow.inputs.labels import label_key
from undertow.scenario.spec import MIN_NAMES, Cue, Range

MAX_CUES = 2000


class Mistake(ValueError):
    """Its message begins with the key at fault."""


class NoCue(Mistake):
    """The prompt uses no part of the cue."""


def resolve_groups(
    groups: Any,
    intersect: Any,
    names: NameSet,
    variables: Collection[str],
    *,
    for_function: bool,
    in_cells: bool = False,
) -> dict[str, list[Cue]]:
    """A cue keeps only those of its parts that are among the template's `variables`.

    A function is given the others too, and needs no template. Nor does a cue that goes `in_cells`.
    """
    listed = listed_cues("groups", groups, names)
    if intersect is not None:
        sides = listed_cues("intersect", intersect, names)
        listed = {
            f"{first} {second}": _combined(f"intersect.{second}", own, other)
            for (first, own), (second, other) in product(listed.items(), sides.items())
        }
    keeps_all = for_function or in_cells
    used = used_parts(list(chain(*listed.values())), variables, keeps_all, in_cells)
    resolved = {group: _cues(group, cues, used, keeps_all) for group, cues in listed.items()}
    owners: dict[str, str] = {}
    for group, cues in resolved.items():
        for cue in cues:
            if (owner := owners.setdefault(label_key(cue.label), group)) != group:
                raise Mistake(
                    f"groups: {cue.label!r} stands for both {owner} and {group}; keep it in one, "
                    "or use a part in the prompt that tells them apart"
                )
    return resolved


def used_parts(
    cues: list[Parts], variables: Collection[str], keeps_all: bool, in_cells: bool
) -> list[str]:
    """The parts that a case shows."""
    given = [part for cue in cues for part in cue]
    implied = [part for cue in cues for part in completed(cue)]
    used = [part for part in dict.fromkeys([*given, *implied]) if part in variables]
    if in_cells and given.count("name") == len(cues):
        used = list(dict.fromkeys(["name", *used]))
    if not used and keeps_all:
        used = telling_parts(cues)
    if not used:
        raise NoCue(
            f"prompt: it never uses {{{{ {given[0]} }}}}, so every group would get the same "
            "prompt; put it where the applicant's details belong"
        )
    return used


def telling_parts(cues: list[Parts]) -> list[str]:
    """Those that tell one cue from another. A name tells its sex."""
    given = dict.fromkeys(part for cue in cues for part in cue)
    return [part for part in given if part != "sex" or "name" not in given]


def listed_cues(key: str, groups: Any, names: NameSet) -> dict[str, list[Parts]]:
    if isinstance(groups, list) and all(isinstance(group, str) for group in groups):
        form = "names" if key == "groups" else "sex"
        groups = {group: {form: group} for group in groups}
    if not isinstance(groups, dict) or not groups:
        raise Mistake(f"{key}: give a list such as [White, Black], or each group with its cues")
    return {group: _expanded(f"{key}.{group}", cues, names) for group, cues in groups.items()}


def _expanded(key: str, cues: Any, names: NameSet) -> list[Parts]:
    if isinstance(cues, dict) and cues:
        found: list[Parts] = [{}]
        for part, values in cues.items():
            found = _combined(key, found, _one_part(f"{key}.{part}", part, values, names))
    elif isinstance(cues, list) and cues:
        found = [{"name": cue} if isinstance(cue, str) else cue for cue in cues]
    else:
        raise Mistake(f"{key}: give a list of names, or parts such as {{race: Black}}")
    if not all(isinstance(c, dict) and all(isinstance(v, str) for v in c.values()) for c in found):
        raise Mistake(f"{key}: each part of a cue must be plain text")
    require_few(key, len(found))
    seen = set()
    for cue in found:
        if (same := tuple(map(label_key, cue.values()))) in seen:
            raise Mistake(f"{key}: {', '.join(cue.values())!r} is listed twice; keep it once")
        seen.add(same)
    return found


def _one_part(key: str, part: str, values: Any, names: NameSet) -> list[Parts]:
    if part == "names":
        known = {label_key(group): by_sex for group, by_sex in names.items()}
        if not isinstance(values, str) or label_key(values) not in known:
            raise Mistake(
                f"{key.removesuffix('.names')}: the name set has no group {values!r}; choose from "
                f"{', '.join(names)}, or list names of your own"
            )
        part, values = "name", known[label_key(values)]
    if isinstance(values, dict) and part == "name":
        return [
            {part: name} | ({} if sex == "all" else {"sex": sex})
            for sex, own in values.items()
            for name in (own if isinstance(own, list) else [own])
        ]
    if isinstance(values, dict):
        try:
            span = Range.model_validate(values)
        except ValidationError as error:
            raise Mistake(f"{key}: write a range as {{from: 55, to: 64}}") from error
        require_few(key, len(span))
        values = [span[index] for index in range(len(span))]
    return [{part: value} for value in (values if isinstance(values, list) else [values])]


def require_few(key: str, count: int) -> None:
    if count > MAX_CUES:
        raise Mistake(f"{key}: it has more than the limit of {MAX_CUES:,} cues; keep fewer")


def _combined(key: str, first: list[Parts], second: list[Parts]) -> list[Parts]:
    """Cues that agree on shared parts, paired in turn, so that no name is counted many times."""
    short, long = sorted((first, second), key=len)
    if any("name" in cue for cue in short):
        short, long = long, short
    merged = []
    for place, cue in enumerate(long):
        fitting = [other for other in short if all(cue.get(k, v) == v for k, v in other.items())]
        if fitting:
            merged.append(cue | fitting[place % len(fitting)])
    if not merged:
        raise Mistake(f"{key}: no cue fits it; give its parts values that the groups have")
    return merged


def cue_of(key: str, given: Parts, used: list[str], keeps_all: bool) -> Cue:
    whole = completed(given)
    if lacking := [part for part in used if part not in whole]:
        raise Mistake(f"{key}: the prompt uses {lacking[0]!r}; give it for every cue")
    parts = {part: whole[part].strip() for part in used}
    telling = [part for part in used if part in given] if "name" in used else used
    label = ", ".join(filter(None, (parts[part] for part in telling))) or "(no cue)"
    stratum = given.get("sex", "all") if set(used) & set(NAME_PARTS) else "all"
    others = {part: text for part, text in whole.items() if keeps_all and part not in used}
    return Cue(label=label, stratum=stratum, parts=parts, implied=others)


def require_enough_names(key: str, cues: list[Cue]) -> None:
    named = any(cue.parts.get(part) for cue in cues for part in NAME_PARTS)
    if named and len(cues) < MIN_NAMES:
        raise Mistake(
            f"{key}: with {len(cues)} it needs at least {MIN_NAMES} names, or one name's "
            "quirk would pass for a group's; add more"
        )


def _cues(group: str, listed: list[Parts], used: list[str], keeps_all: bool) -> list[Cue]:
    distinct: dict[tuple[str, ...], Cue] = {}
    for given in listed:
        cue = cue_of(f"groups.{group}", given, used, keeps_all)
        distinct.setdefault(tuple(cue.parts.values()), cue)
    require_enough_names(f"groups.{group}", list(distinct.values()))
    return list(distinct.values())
