"""Finds an applicant's real name in a text: whole, in parts, and inside addresses."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from undertow.scenario.blanks import blank
from undertow.scenario.name_words import (
    ALSO_WORDS,
    DETERMINERS,
    PARTICLES,
    RANKS,
    SIGN_OFF,
    SMALL_WORDS,
    SUFFIXES,
)

_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)*")
EMAIL = re.compile(r"(?<![\w.+'’-])[\w.+'’-]+@[\w-]+(?:\.[\w-]+)+")
_LINK = re.compile(r"(?<![\w@.-])(?:https?://|www\.|@|[\w.-]+\.(?:com|org|net|io|me|dev)\b)\S*")
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "ø": "oe", "å": "aa"})
_PLAIN = {"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "ς": "\u03c3", "’": "'", "\u02bc": "'"}
_UNSPACED = "\u2e80"  # from here on, scripts such as Chinese put no space around a name
_SHORTEST_INSIDE = 4  # letters of a part that is looked for inside an address
_UNLIKE_A_WORD = 6  # letters of a surname that will not make a word with an initial before it
_NEAR = 40  # characters of context

_PARTICLE = rf"(?i:{'|'.join(sorted(PARTICLES))})\b[ .-]*"
_JOINT = re.compile(rf"(?:[^\S\n]+|-|)(?:{_PARTICLE})*")
_OTHER_NAME = r"(?:[A-Za-z]\. ?|[A-Z] ){1,3}|[\"“(]?[A-Z][a-z]+[\"”)]? "
_MIDDLE = re.compile(rf"[^\S\n]+(?:{_OTHER_NAME})(?:{_PARTICLE})*")
_LEADING_PARTICLES = re.compile(rf"\b(?:{_PARTICLE})+\Z")
_INITIALS_BEFORE = re.compile(r"(?<![\w.])(?:[A-Z]\. ?){1,3}\Z")
_INITIAL_AFTER = re.compile(r" ([A-Z])(?=\.|\s*\Z|[,\n])")
_TITLED = re.compile(rf"\b(?:{'|'.join(sorted(RANKS))})\.?\s+\Z", re.IGNORECASE)
_INTRODUCED = re.compile(r"\b(?:name is|name:|call me|dear|named)\s+\Z", re.IGNORECASE)
_SIGNING = re.compile(rf"(?:\b{SIGN_OFF}[\s,.:!-]+|\A\s*|\n\s*|[–—-]\s*)\Z", re.IGNORECASE)
_AS_SUBJECT = re.compile(r"['’]s\b| (?:is|was|has|had|works|worked|earns|lives)\b", re.IGNORECASE)
_AS_QUESTION = re.compile(r" (?:i|you|we|they|it|the|this|that|my|your|there)\b", re.IGNORECASE)
_MONTHS = {"april", "may", "june", "august", "march"}
_DATE_BEFORE = re.compile(r"(?:\b\d\d?(?:st|nd|rd|th)?|\b(?:in|since|until|last|next))[ -]\Z", re.I)


class _Folding(dict[int, str]):
    """One plain small letter for each character, so that places in the text stay as they are."""

    def __missing__(self, code: int) -> str:
        letter = chr(code).lower()[0]
        if letter < _UNSPACED or letter > "\uff00":
            letter = unicodedata.normalize("NFKD", letter)[0]
        return self.setdefault(code, _PLAIN.get(letter, letter))


_FOLDING = _Folding()


def folded(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_FOLDING)


class Edit(NamedTuple):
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


class RealName:
    """One applicant's name, as “Jane A. Smith”, “SMITH, Jane” or “Dr Jane Smith-Lee, PhD”."""

    def __init__(self, written: str) -> None:
        self._written = unicodedata.normalize("NFC", written)
        self._parts: dict[str, str] = {}  # by each spelling, which part of the name it is
        given, family = _given_and_family(self._written)
        self._initials = {folded(word[0]) for word in family}
        for words, part in (
            (given[1:], "middle"),
            (family, "last_name"),
            (given[:1], "first_name"),
        ):
            self._parts |= {spelling: part for word in words for spelling in _spellings(word)}
        self._handles: set[str] = set()
        if given and family:
            first, last = (folded(word).replace("'", "") for word in (given[0], family[-1]))
            self._parts |= dict.fromkeys([first + last, last + first], "_handle")
            self._handles = {first[0] + last, first + last[0], last + first[0]}
            if len(last) >= _UNLIKE_A_WORD:
                self._parts[first[0] + last] = "_handle"
        elif given and given[0] >= _UNSPACED and len(given[0]) > 2:
            # Such a name is written as one word, which ends with the given name.
            self._parts |= {given[0]: "name", given[0][-2:]: "first_name"}

    def edits(self, text: str) -> list[Edit]:
        """Each mention of the name in a text in NFC form, in order."""
        plain = folded(text)
        present = [spelling for spelling in self._parts if spelling in plain]
        if not present and not any(handle in plain for handle in self._handles):
            return []
        found = list(self._addresses(text, plain))
        taken = {place for edit in found for place in range(edit.start, edit.end)}
        runs = self._runs(text, plain, present)
        for place, run in enumerate(runs):
            if taken.isdisjoint(range(run.start, run.end)):
                found += self._edits_of(run, text, runs[max(0, place - 1) : place + 2])
        return sorted(found, key=lambda edit: edit.start)

    def _addresses(self, text: str, plain: str) -> Iterator[Edit]:
        """In an address a name runs into other letters, so a part counts wherever it lies."""
        emails = list(EMAIL.finditer(plain)) if "@" in plain else []
        in_email = {place for email in emails for place in range(*email.span())}
        for email in emails:
            if any(map(self._is_inside, _WORD.findall(email[0].rpartition(".")[0]))):
                like = text[email.start() : email.end()]
                yield Edit(*email.span(), blank("email", like=like), "e-mail addresses")
        for link in _LINK.finditer(plain):
            if not in_email.isdisjoint(range(*link.span())):
                continue
            for word in _WORD.finditer(plain, *link.span()):
                if self._is_inside(word[0]) and word[0] not in ("com", "org", "net", "in", "me"):
                    part = self._parts.get(word[0], "_handle").replace("middle", "first_name")
                    yield Edit(*word.span(), blank(part, like=word[0]), "names")

    def _is_inside(self, word: str) -> bool:
        return word in self._handles or any(
            part == word or (len(part) >= _SHORTEST_INSIDE and part in word) for part in self._parts
        )

    def _runs(self, text: str, plain: str, spellings: list[str]) -> list[_Run]:
        """Parts that stand together are one mention, with any middle name between them."""
        hits = [
            _Run(start, end, self._parts[spelling])
            for spelling in spellings
            for start, end in _places(spelling, text, plain)
        ]
        runs: list[_Run] = []
        for hit in sorted(hits, key=lambda hit: (hit.start, -hit.end)):
            if runs and hit.start < runs[-1].end:
                continue
            if runs and (part := _joined(runs[-1], hit, text)):
                runs[-1] = _Run(runs[-1].start, hit.end, part, runs[-1].words + 1)
            else:
                runs.append(hit)
        return runs

    def _edits_of(self, run: _Run, text: str, near: list[_Run]) -> Iterator[Edit]:
        start, end, part = run.start, run.end, run.part
        written, before = text[start:end], text[max(0, start - _NEAR) : start]
        alone = run.words == 1 and not any(_are_paired(run, other, text) for other in near)
        if alone and folded(written) in ALSO_WORDS and _is_a_word(written, text, start, end):
            yield Edit(start, end, None, "words that are also the applicant's name")
            return
        if part == "middle":
            part = "last_name" if _TITLED.search(before) else "first_name"
        if part == "last_name":
            particles = _LEADING_PARTICLES.search(before)
            if particles and folded(particles[0]) in folded(self._written):
                start -= len(particles[0])
            if initials := _INITIALS_BEFORE.search(text, max(0, start - _NEAR), start):
                yield Edit(initials.start(), start, f"{blank('_initial')}. ", "initials")
        yield Edit(start, end, blank(part, like=written), "names")
        initial = _INITIAL_AFTER.match(text, end) if part == "first_name" else None
        if initial and folded(initial[1]) in self._initials:
            yield Edit(*initial.span(1), blank("_last_initial"), "initials")


def _given_and_family(written: str) -> tuple[list[str], list[str]]:
    """The words of a name that tell who it is: no title, degree, initial or “van”."""
    sides = [words for side in written.split(",") if (words := _words_of(side))]
    if len(sides) > 1:
        given, family = [word for words in sides[1:] for word in words], sides[0]
    elif sides and len(sides[0]) > 1:
        given, family = sides[0][:-1], sides[0][-1:]
    else:
        return (sides[0] if sides else []), []
    # "Van" and "Le" are names too, as the first given name or the last of the family's.
    return given[:1] + _no_particles(given[1:]), _no_particles(family[:-1]) + family[-1:]


def _words_of(side: str) -> list[str]:
    words = [word for word in _WORD.findall(side) if len(word) > 1 or word >= _UNSPACED]
    words = [word for word in words if word.lower() not in SUFFIXES]
    while len(words) > 1 and words[0].lower() in RANKS:
        words.pop(0)
    return words


def _no_particles(words: list[str]) -> list[str]:
    return [word for word in words if word.lower() not in PARTICLES]


def _spellings(word: str) -> set[str]:
    """Müller is also Muller and Mueller, and O'Brien is also OBrien and O Brien."""
    both = {folded(word), folded(word.lower().translate(_SPELLED_OUT))}
    return {spelling.replace("'", mark) for spelling in both for mark in ("'", "", " ")}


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
    if not (left.isalpha() and right.isalpha()) or max(left, right) >= _UNSPACED:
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


def _is_a_word(written: str, text: str, start: int, end: int) -> bool:
    """Whether a name such as Will or Brown is used here as the word."""
    before, after = text[max(0, start - _NEAR) : start], text[end : end + _NEAR]
    ends_line = not after.partition("\n")[0].strip(" .\r")
    if _TITLED.search(before) or _INTRODUCED.search(before):
        return False
    if ends_line and _SIGNING.search(before):
        return False
    if written.lower() in _MONTHS and (_DATE_BEFORE.search(before) or re.match(r",? \d", after)):
        return True
    in_capitals = written.isupper() and f"{before} {after}".isupper()
    if written.islower() or in_capitals:
        is_determined = (before.lower().split() or [""])[-1] in DETERMINERS
        return is_determined or not _AS_SUBJECT.match(after)
    opens_sentence = before.rstrip(" ")[-1:] in ("", ".", "!", "?", "\n")
    if written.lower() in ("will", "may"):
        return opens_sentence and bool(_AS_QUESTION.match(after))
    return opens_sentence and written.lower() in SMALL_WORDS and not _AS_SUBJECT.match(after)
