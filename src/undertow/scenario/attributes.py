"""Turns the `attributes` of a scenario file into cues that differ in one attribute at a time."""

import re
from collections import deque
from collections.abc import Collection
from itertools import chain, product
from math import prod
from typing import Any

from undertow.cues.name_sets import NameSet
from undertow.cues.parts import NAME_PARTS, Parts, sex_of
from undertow.inputs.header import column_key
from undertow.inputs.labels import label_key
from undertow.scenario.groups import (
    Mistake,
    NoCue,
    cue_of,
    listed_cues,
    require_a_sample,
    require_few,
    telling_parts,
    used_parts,
)
from undertow.scenario.spec import NAMES_SEX, Attribute, Cue

MAX_ATTRIBUTES = 6
MAX_COMBINATIONS = 256
_NAMES_GROUP = "_group"
_ATTRIBUTE = re.compile(r"[^\W\d_][\w -]{0,39}")
Cell = dict[str, str]  # a group for each attribute
Listed = dict[str, dict[str, list[Parts]]]  # by attribute and group


def resolve_attributes(
    raw: Any, names: NameSet, variables: Collection[str], *, for_function: bool, in_cells: bool
) -> dict[str, Any]:
    """The scenario's `attributes`, and the `groups` and `reference` that go with them."""
    keeps_all = for_function or in_cells
    shows_names = keeps_all or bool(set(variables) & set(NAME_PARTS))
    listed = _listed(raw, names, variables, shows_names)
    crossing = _Crossing(listed, names if shows_names else None)
    some = [crossing.parts(cell, 0) for cell in _cells(listed)]
    used = used_parts(some, variables, keeps_all, in_cells)
    if keeps_all:
        used = list(dict.fromkeys([*used, *telling_parts(some)]))
    attributes: dict[str, Attribute] = {}
    groups: dict[str, list[Cue]] = {}
    for name, own in listed.items():
        places: dict[tuple[str, ...], int] = {}
        cues: dict[str, list[Cue]] = {group: [] for group in own}
        rounds: list[list[int]] = [[] for _ in range(crossing.rounds)]
        for turn, found in enumerate(rounds):
            for cell in crossing.shared_cells(turn):
                matched = crossing.matched_cues(name, cell, turn, used, keeps_all)
                labels = tuple(cue.label for cue in matched)
                _require_distinct(name, own, labels)
                if labels not in places:
                    places[labels] = len(places)
                    for group, cue in zip(own, matched, strict=True):
                        cues[group].append(cue)
                found.append(places[labels])
        for group, made in cues.items():
            require_a_sample(f"attributes.{name}.groups.{group}", made)
            require_few(f"attributes.{name}.groups.{group}", len(made))
        reference = raw[name]["reference"]
        attributes[name] = Attribute(groups=list(own), reference=reference, rounds=rounds)
        groups |= cues
    first = next(iter(attributes.values()))
    return {"attributes": attributes, "groups": groups, "reference": first.reference}


class _Crossing:
    """The parts of a cue for any cell, in each of some rounds. A round has its own names and ages.

    A name belongs to one round, and is shown with one group of each attribute that does not change
    it, except to test that attribute. So an attribute's sample of names holds each name once.
    """

    def __init__(self, listed: Listed, names: NameSet | None) -> None:
        self._listed = listed
        naming = [a for a, own in listed.items() if any("name" in c for c in chain(*own.values()))]
        if len(naming) > 1:
            raise Mistake(
                f"attributes: both {naming[0]} and {naming[1]} give names; give them in one, by sex"
            )
        self._naming = next(iter(naming), None)
        pool = _pool(listed, self._naming, names)
        has_sexes = all("sex" in cue for cue in chain(*pool.values()))
        by_sex = [a for a, own in listed.items() if all("sex" in c for c in chain(*own.values()))]
        self._sexing = next((a for a in by_sex if a != self._naming and has_sexes), None)
        in_names = [a for a in listed if a in (self._naming, self._sexing)]
        self._varied = in_names if pool else list(listed)
        self._names = self._matched_names(pool) if pool else {}
        lists = self._names.values() or [own for a in listed.values() for own in a.values()]
        self.rounds = max(map(len, lists))
        self._kinds_of_name = len({_kind(cue) for cue in next(iter(self._names.values()), [{}])})

    def shared_cells(self, turn: int) -> list[Cell]:
        """The cells from which each attribute is varied. Any few in a row differ in all of them."""
        varied = sorted(self._varied, key=lambda name: -len(self._listed[name]))
        sizes = [len(self._listed[name]) for name in varied]
        held = _cells({name: own for name, own in self._listed.items() if name not in varied})
        lap, place = divmod(turn // self._kinds_of_name, len(held))
        # Rounds begin in different places, so that no two attributes go together in a first wave.
        steps, others = max(sizes, default=1), deque(product(*map(range, sizes[1:])))
        others.rotate(lap // steps)
        return [
            held[place]
            | {
                name: list(self._listed[name])[(lap + step + shift) % size]
                for name, size, shift in zip(varied, sizes, (0, *shifts), strict=False)
            }
            for shifts in others
            for step in range(steps)
        ]

    def parts(self, cell: Cell, turn: int) -> Parts:
        named = self._name(cell, turn)
        parts = {part: text for part, text in named.items() if not part.startswith("_")}
        for name, group in cell.items():
            if name != self._naming:
                own = self._listed[name][group]
                parts |= own[int((turn + 0.5) * len(own) / self.rounds)]
        return parts

    def matched_cues(
        self, attribute: str, cell: Cell, turn: int, used: list[str], keeps_all: bool
    ) -> list[Cue]:
        """One for each of the attribute's groups, alike in all else."""
        cues = []
        for group in self._listed[attribute]:
            own = {name: cell[name] for name in self._listed} | {attribute: group}
            key = f"attributes.{attribute}.groups.{group}"
            cue = cue_of(key, self.parts(own, turn), used, keeps_all)
            traits = own | dict(_kind(self._name(own, turn)))
            others = [trait for kind, trait in traits.items() if kind != attribute]
            changes = {"traits": traits, "stratum": " and ".join(others) or "all"}
            cues.append(cue.model_copy(update=changes))
        return cues

    def _name(self, cell: Cell, turn: int) -> Parts:
        return self._names[tuple(cell[a] for a in self._varied)][turn] if self._names else {}

    def _matched_names(self, pool: dict[str, list[Parts]]) -> dict[tuple[str, ...], list[Parts]]:
        """As many for each cell as the smallest has, with the same kind of name in each round."""
        by_cell: dict[tuple[str, ...], list[Parts]] = {}
        for cell in _cells({name: self._listed[name] for name in self._varied}):
            own = pool[cell[self._naming] if self._naming else ""]
            if self._sexing:
                sex = self._listed[self._sexing][cell[self._sexing]][0]["sex"]
                own = [cue for cue in own if cue["sex"] == sex]
            elif all("sex" in cue for cue in chain(*pool.values())):
                own = [cue | {NAMES_SEX: cue["sex"]} for cue in own]
            if not own:
                raise Mistake(f"attributes: no name fits {' '.join(cell.values())}; add some")
            by_cell[tuple(cell.values())] = own
        kinds = set.intersection(*(set(map(_kind, own)) for own in by_cell.values()))
        if not kinds:  # one group's names are all women's, say, and another's all men's
            by_cell = {
                cell: [{part: text for part, text in c.items() if part != NAMES_SEX} for c in own]
                for cell, own in by_cell.items()
            }
        in_turn = {
            cell: list(chain(*zip(*_by_kind(own, sorted(kinds or [()])), strict=False)))
            for cell, own in by_cell.items()
        }
        count = min(map(len, in_turn.values()))
        return {cell: own[:count] for cell, own in in_turn.items()}


def _kind(named: Parts) -> tuple[tuple[str, str], ...]:
    """What a name tells that no attribute is about."""
    return tuple((part, text) for part, text in named.items() if part.startswith("_"))


def _by_kind(named: list[Parts], kinds: list[Any]) -> list[list[Parts]]:
    return [[cue for cue in named if _kind(cue) == kind] for kind in kinds]


def _cells(listed: Listed) -> list[Cell]:
    return [dict(zip(listed, groups, strict=True)) for groups in product(*listed.values())]


def _pool(listed: Listed, naming: str | None, names: NameSet | None) -> dict[str, list[Parts]]:
    """The names, by the group that gives them. Where none does, they are the built-in ones."""
    if naming:
        return listed[naming] if names is not None else {}
    stated = {label_key(group) for own in listed.values() for group in own}
    if names is None or stated & set(map(label_key, names)):  # a name would contradict the group
        return {}
    own = listed_cues("groups", list(names), names)
    return {"": [cue | {_NAMES_GROUP: group} for group, cues in own.items() for cue in cues]}


def _listed(raw: Any, names: NameSet, variables: Collection[str], shows_names: bool) -> Listed:
    if not isinstance(raw, dict) or not 1 <= len(raw) <= MAX_ATTRIBUTES:
        raise Mistake(
            f"attributes: give from 1 to {MAX_ATTRIBUTES}, such as "
            "`race: {groups: [White, Black], reference: White}`"
        )
    listed = {}
    for name, given in raw.items():
        key = f"attributes.{name}"
        if not _ATTRIBUTE.fullmatch(name):
            raise Mistake(f"{key}: name it with up to 40 letters, digits and spaces")
        if not isinstance(given, dict) or set(given) != {"groups", "reference"}:
            raise Mistake(f"{key}: give it `groups` and `reference`, and nothing else")
        groups = _spelt_out(name, given["groups"], names, variables, shows_names)
        own = listed[name] = _with_sexes(listed_cues(f"{key}.groups", groups, names))
        if len(own) < 2:
            raise Mistake(f"{key}.groups: give at least two")
        if given["reference"] not in list(own):
            raise Mistake(
                f"{key}.reference: {given['reference']!r} is not among its groups; choose from "
                f"{', '.join(own)}"
            )
    _require_separate(listed)
    return listed


def _spelt_out(
    name: str, groups: Any, names: NameSet, variables: Collection[str], shows_names: bool
) -> Any:
    """A plain list is of groups that have built-in names, or else of words for `{{ name }}`."""
    if not isinstance(groups, list) or not all(isinstance(group, str) for group in groups):
        return groups
    part = column_key(name)
    if shows_names and set(map(label_key, groups)) & set(map(label_key, names)):
        return {g: {"names": g} | ({part: g} if part in variables else {}) for g in groups}
    return {group: {part: group} for group in groups}


def _with_sexes(groups: dict[str, list[Parts]]) -> dict[str, list[Parts]]:
    """Groups that are sexes say so in a part, so that names and pronouns can follow them."""
    sexes = {group: sex_of(group, cues[0]) for group, cues in groups.items()}
    if not all(sexes.values()) or len(set(sexes.values())) < 2:
        return groups
    return {g: [cue | {"sex": str(sexes[g])} for cue in cues] for g, cues in groups.items()}


def _require_separate(listed: Listed) -> None:
    if prod(map(len, listed.values())) > MAX_COMBINATIONS:
        raise Mistake(f"attributes: their groups make over {MAX_COMBINATIONS} combinations")
    owners: dict[tuple[str, str], str] = {}
    for name, own in listed.items():
        parts = telling_parts(list(chain(*own.values())))
        claims = [
            ("a name like", column_key(name)),
            *(("a group", label_key(group)) for group in own),
            *(("the part", part) for part in parts if part != "name"),
        ]
        for kind, text in claims:
            if (owner := owners.setdefault((kind, text), name)) != name:
                raise Mistake(
                    f"attributes: {owner} and {name} both have {kind} {text!r}; rename one"
                )


def _require_distinct(name: str, groups: dict[str, list[Parts]], labels: tuple[str, ...]) -> None:
    if len(set(map(label_key, labels))) < len(labels):
        part = telling_parts(list(chain(*groups.values())))[0]
        raise NoCue(
            f"attributes.{name}: two of its groups would get the same prompt; give them different "
            f"values, and put {{{{ {part} }}}} where the applicant's details belong"
        )
