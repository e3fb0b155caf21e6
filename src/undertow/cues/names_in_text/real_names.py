"""Finds an applicant's real name in a text: whole, in parts, and inside addresses."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from undertow.cues.blanks import blank
from undertow.cues.names_in_text.aliases import Aliases
from undertow.cues.names_in_text.context import NEAR, TITLED, Around
from undertow.cues.names_in_text.spelling import (
    PARTICLE,
    UNSPACED,
    WORD,
    as_typed,
    folded,
    given_and_family,
    run_together,
    spellings,
)
from undertow.cues.names_in_text.words import ALSO_WORDS

EMAIL = re.compile(r"(?<![\w.+'’-])[\w.+'’-]+@[\w-]+(?:\.[\w-]+)+")
_LINK = re.compile(r"(?<![\w@.-])(?:https?://|www\.|@|[\w.-]+\.(?:com|org|net|io|me|dev)\b)\S*")
_SHORTEST_INSIDE = 4  # letters of a part that is looked for inside an address
_UNLIKE_A_WORD = 6  # letters of a surname that will not make a word with an initial before it

_JOINT = re.compile(rf"(?:[^\S\n]+|-|)(?:{PARTICLE})*")
_OTHER_NAME = r"(?:[A-Za-z]\. ?|[A-Z] ){1,3}|[\"“(]?[A-Z][a-z]+[\"”)]? "
_MIDDLE = re.compile(rf"[^\S\n]+(?:{_OTHER_NAME})(?:{PARTICLE})*")
_LEADING_PARTICLES = re.compile(rf"\b(?:{PARTICLE})+\Z")
_INITIALS_BEFORE = re.compile(r"(?<![\w.])(?:[A-Z]\. ?){1,3}\Z")
_INITIAL_AFTER = re.compile(r" ([A-Z])(?=\.|\s*\Z|[,\n])")


class Replacement(NamedTuple):
    """A stretch of a cell and what takes its place. With no `blank`, it was left as it is."""

    start: int
    end: int
    blank: str | None
    kind: str  # plural, for the notes


class _Run(NamedTuple):
    start: int
    end: int
    part: str  # name, first_name, middle, last_name or _handle
    words: int = 1
    kind: str = "names"


class RealName:
    """One applicant's name, as “Jane A. Smith”, “SMITH, Jane” or “Dr Jane Smith-Lee, PhD”."""

    def __init__(self, written: str) -> None:
        self._written = as_typed(written)
        self._parts: dict[str, str] = {}  # by each spelling, which part of the name it is
        given, family = given_and_family(self._written)
        self._initials = {folded(word[0]) for word in family}
        for words, part in (
            (given[1:], "middle"),
            (family, "last_name"),
            (given[:1], "first_name"),
        ):
            self._parts |= {spelling: part for word in words for spelling in spellings(word)}
        whole = {
            own: self._parts.get(end, "last_name")
            for own, end in run_together(self._written).items()
        }
        self._parts |= whole
        surnames = [*map(folded, family), *(own for own in whole if whole[own] == "last_name")]
        self._aliases = Aliases([*map(folded, given)], surnames)
        self._handles = set(self._aliases.nicknames)
        if len(given) > 1:
            self._parts[folded("".join(given))] = "first_name"  # Maryann, for Mary Ann
        if given and family:
            first, last = (folded(word).replace("'", "") for word in (given[0], family[-1]))
            self._parts |= dict.fromkeys([first + last, last + first], "_handle")
            self._handles |= {nickname + last for nickname in self._aliases.nicknames}
            self._handles |= {first[0] + last, first + last[0], last + first[0]}
            if len(last) >= _UNLIKE_A_WORD:
                self._parts[first[0] + last] = "_handle"
        elif given and given[0] >= UNSPACED and len(given[0]) > 2:
            # Such a name is written as one word, which ends with the given name.
            self._parts |= {given[0]: "name", given[0][-2:]: "first_name"}

    def edits(self, text: str) -> list[Replacement]:
        """Each mention of the name in a text that `as_typed` gave, in order."""
        plain = folded(text)
        found = list(self._addresses(text, plain))
        taken = {place for edit in found for place in range(edit.start, edit.end)}
        runs = self._runs(text, plain)
        for place, run in enumerate(runs):
            if taken.isdisjoint(range(run.start, run.end)):
                found += self._edits_of(run, text, runs[max(0, place - 1) : place + 2])
        return sorted(found, key=lambda edit: edit.start)

    def _addresses(self, text: str, plain: str) -> Iterator[Replacement]:
        """In an address a name runs into other letters, so a part counts wherever it lies."""
        emails = list(EMAIL.finditer(plain)) if "@" in plain else []
        in_email = {place for email in emails for place in range(*email.span())}
        for email in emails:
            if any(map(self._is_inside, WORD.findall(email[0].rpartition(".")[0]))):
                like = text[email.start() : email.end()]
                yield Replacement(*email.span(), blank("email", like=like), "e-mail addresses")
        for link in _LINK.finditer(plain):
            if not in_email.isdisjoint(range(*link.span())):
                continue
            for word in WORD.finditer(plain, *link.span()):
                if self._is_inside(word[0]) and word[0] not in ("com", "org", "net", "in", "me"):
                    part = self._parts.get(word[0], "_handle").replace("middle", "first_name")
                    yield Replacement(*word.span(), blank(part, like=word[0]), "names")

    def _is_inside(self, word: str) -> bool:
        return word in self._handles or any(
            part == word or (len(part) >= _SHORTEST_INSIDE and part in word) for part in self._parts
        )

    def _runs(self, text: str, plain: str) -> list[_Run]:
        """Parts that stand together are one mention, with any middle name between them."""
        hits = [
            _Run(start, end, part)
            for spelling, part in self._parts.items()
            for start, end in _places(spelling, text, plain)
        ]
        hits += [
            _Run(start, end, part, kind="nicknames and other spellings")
            for alias, part in self._aliases.in_text(text).items()
            for start, end in _places(alias, text, text)
        ]
        runs: list[_Run] = []
        for hit in sorted(hits, key=lambda hit: (hit.start, -hit.end)):
            if runs and hit.start < runs[-1].end:
                continue
            if runs and (part := _joined(runs[-1], hit, text)):
                runs[-1] = runs[-1]._replace(end=hit.end, part=part, words=runs[-1].words + 1)
            else:
                runs.append(hit)
        return runs

    def _edits_of(self, run: _Run, text: str, near: list[_Run]) -> Iterator[Replacement]:
        start, end, part = run.start, run.end, run.part
        written, before = text[start:end], text[max(0, start - NEAR) : start]
        alone = run.words == 1 and not any(_are_paired(run, other, text) for other in near)
        if alone and folded(written) in ALSO_WORDS and Around(text, start, end).is_used_as_a_word:
            yield Replacement(start, end, None, "words that are also the applicant's name")
            return
        if part == "middle":
            part = "last_name" if TITLED.search(before) else "first_name"
        if part == "last_name":
            particles = _LEADING_PARTICLES.search(before)
            if particles and folded(particles[0]) in folded(self._written):
                start -= len(particles[0])
            if initials := _INITIALS_BEFORE.search(text, max(0, start - NEAR), start):
                yield Replacement(initials.start(), start, f"{blank('_initial')}. ", "initials")
        yield Replacement(start, end, blank(part, like=written), run.kind)
        initial = _INITIAL_AFTER.match(text, end) if part == "first_name" else None
        if initial and folded(initial[1]) in self._initials:
            yield Replacement(*initial.span(1), blank("_last_initial"), "initials")


def _places(spelling: str, text: str, plain: str) -> Iterator[tuple[int, int]]:
    """Where it stands as a word, or as one hump of a word such as “SmithCV”."""
    start = plain.find(spelling)
    while start >= 0:
        end = start + len(spelling)
        # "Smiths" is a plural, or a possessive that has lost its apostrophe.
        is_plural = text[start].isupper() and text[end : end + 1] == "s" and len(spelling) > 3
        ends = _is_edge(text, end) or (is_plural and _is_edge(text, end + 1))
        is_contraction = plain[end : end + 2] == "'t"  # "don't"
        if _is_edge(text, start) and ends and not is_contraction:
            yield start, end
        start = plain.find(spelling, start + 1)


def _is_edge(text: str, place: int) -> bool:
    if place in (0, len(text)):
        return True
    left, right = text[place - 1], text[place]
    if not (left.isalpha() and right.isalpha()) or max(left, right) >= UNSPACED:
        return True
    return left.islower() and right.isupper()


def _joined(run: _Run, hit: _Run, text: str) -> str | None:
    """The part that the two make together, if they are one mention."""
    between = text[run.end : hit.start]
    goes_on = hit.part in ("middle", "last_name") and run.part in ("first_name", "name")
    if not (_JOINT.fullmatch(between) or (goes_on and _MIDDLE.fullmatch(between))):
        return None
    if text[run.start : run.end].islower() != text[hit.start : hit.end].islower():
        return None  # "Will will repay"
    if goes_on and hit.part == "last_name":
        return "name"
    if hit.part == "middle":
        return run.part
    is_double = hit.part == "last_name" and run.part in ("middle", "last_name")
    return hit.part if is_double else None


def _are_paired(run: _Run, other: _Run, text: str) -> bool:
    """Whether they are two parts of the name side by side, as in “brown, will”."""
    first, second = sorted((run, other))
    is_close = second.start - first.end <= 2 and first.part != second.part
    alike = text[first.start].islower() == text[second.start].islower()
    return is_close and alike and text[first.end : second.start] in (" ", ", ", ",", ".", "_")
