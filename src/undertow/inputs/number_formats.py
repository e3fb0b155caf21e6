"""A number as an Excel format shows it."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|.', re.DOTALL)
_CURRENCY = re.compile(r"\[\$([^\]-]*)")
_CODES = {"0": "0", "#": "#", "?": "#", ".": ".", ",": ",", "%": "%"}
# Over a section's codes, where t is text: the digits, and the decimals.
_PLAIN_NUMBER = re.compile(r"[t%]*((?:[0#]+(?:[,t]+[0#]+)*)?)(?:\.([0#]*))?[t%]*")
_EXACT = Context(prec=1000, rounding=ROUND_HALF_UP)


class _Token(NamedTuple):
    code: str  # one of _CODES, t for text, or ! for what is not understood
    text: str


def shown(value: float, number_format: str) -> str:
    """The number with its format's zeros, decimals, thousands, signs and words.

    The stored value is given where the format scales it, makes it a fraction or a power of ten,
    hides it or depends on a condition.

    >>> shown(1234.5, '"$"#,##0'), shown(65000, '0.0,"k"')
    ('$1,235', '65000')
    """
    stored = str(value) if isinstance(value, int) else f"{value:.15g}"
    sections = _sections(number_format)
    if not sections or not Decimal(stored).is_finite():
        return stored
    section = sections[0]
    minus = value < 0
    # A colour alone cannot show that a number is negative, nor a dash that it is zero.
    if minus and len(sections) > 1 and re.search("[-−(]", _text(sections[1])):
        section, minus = sections[1], False
    elif value == 0 and len(sections) > 2 and _is_label(sections[2]):
        section = sections[2]
    if _is_label(section) and not minus:
        return _text(section).strip()
    text = _filled(abs(Decimal(stored)), section)
    if text is None:
        return stored
    return f"-{text}" if minus and re.search("[1-9]", text) else text


@lru_cache(maxsize=1000)
def _sections(number_format: str) -> list[list[_Token]]:
    """The formats for positive numbers, negative ones and zero. Empty if there is no such rule."""
    if re.search(r"^General$|\[[<>=]", number_format):
        return []
    sections: list[list[_Token]] = [[]]
    for part in _TOKEN.findall(number_format):
        if part == ";":
            sections.append([])
        elif part in _CODES:
            sections[-1].append(_Token(_CODES[part], part))
        elif len(part) == 1 and part.isascii() and (part.isalnum() or part in "/@"):
            sections[-1].append(_Token("!", part))
        elif text := _literal(part):
            sections[-1].append(_Token("t", text))
    return sections


def _literal(part: str) -> str:
    if currency := _CURRENCY.match(part):
        return currency[1]
    if part[0] in "[_*":  # a colour, or padding
        return ""
    return part[1:-1] if part[0] == '"' else part[-1]


def _text(tokens: list[_Token]) -> str:
    return "".join(token.text for token in tokens if token.code in "t%")


def _is_label(section: list[_Token]) -> bool:
    """Whether a word stands in for the number, as with `"Yes";;"No"`."""
    text = _text(section).strip()
    return all(token.code == "t" for token in section) and text.replace(" ", "").isalpha()


def _filled(size: Decimal, section: list[_Token]) -> str | None:
    """None where the section is no plain number, or its text could be taken for part of one."""
    codes = "".join(token.code for token in section)
    match = _PLAIN_NUMBER.fullmatch(codes)
    if match is None or not (match[1] or match[2]) or re.search(r"\d", _text(section)):
        return None
    start, end = match.span(1)
    if re.search("[.,]", _text(section[start:end])):
        return None
    decimals = match[2] or ""
    scaled = size.scaleb(2 * codes.count("%"), _EXACT)
    rounded = scaled.quantize(Decimal(1).scaleb(-len(decimals)), context=_EXACT)
    whole, _, fraction = f"{rounded:f}".partition(".")
    fraction = fraction.rstrip("0").ljust(len(decimals.rstrip("#")), "0")
    whole = whole.lstrip("0").zfill(len(re.sub("[,t]", "", match[1]).lstrip("#")))
    number = _laid_out(whole, section[start:end])
    if fraction:
        number += f".{fraction}"
    return f"{_text(section[:start])}{number or '0'}{_text(section[end:])}".strip()


def _laid_out(digits: str, tokens: list[_Token]) -> str:
    """Whole digits, grouped by thousands or set around text as in `000-00-0000`."""
    if any(token.code == "," for token in tokens):
        return re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", digits)
    laid = ""
    for token in reversed(tokens):
        if token.code != "t":
            digits, laid = digits[:-1], digits[-1:] + laid
        elif digits:
            laid = token.text + laid
    return digits + laid
