"""Writes a number as an Excel cell shows it, so that a workbook is read as its author saw it.

A *number format* such as `"$"#,##0.00;("$"#,##0.00);"none"` has up to three *sections*, for
positive numbers, negative ones and zero. In a section, `0` is a digit that is always shown, `#` is
one that is shown if needed, `,` asks for thousands marks, and `%` multiplies by a hundred.
"""

import re
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import NamedTuple

# A token is quoted text, [a colour or currency], an escaped or padding character, or any other.
_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|.', re.DOTALL)
_CURRENCY = re.compile(r"\[\$([^\]-]*)")  # as in [$€-407], where 407 is a locale
_NO_FIXED_RULE = re.compile(r"^General$|\[[<>=]")  # the default, or a format with conditions
# Each token has a code of one character, so that a whole section can be matched as a string.
_CODES = {"0": "0", "#": "#", "?": "#", ".": ".", ",": ",", "%": "%"}
_TEXT, _NOT_UNDERSTOOD = "t", "!"
# The codes of a section that is understood: digits, perhaps decimals, and text or % around them.
_PLAIN_NUMBER = re.compile(
    r"[t%]*(?P<whole>(?:[0#]+(?:[,t]+[0#]+)*)?)(?:\.(?P<decimals>[0#]*))?[t%]*"
)
_EXACT = Context(prec=1000, rounding=ROUND_HALF_UP)  # room for any float; Excel rounds halves up
_EXCEL_DIGITS = 15  # significant digits that Excel shows of a stored number


class _Token(NamedTuple):
    """A _Token is one piece of a section: its one-character code, and the text that it shows."""

    code: str
    text: str


_Section = list[_Token]


def shown(value: float, number_format: str) -> str:
    """Return the number with its format's zeros, decimals, thousands marks, signs and words.

    The stored value is returned as it is where the format scales it, makes it a fraction or a
    power of ten, hides it, or depends on a condition.

    Example:
        >>> shown(1234.5, '"$"#,##0'), shown(65000, '0.0,"k"')
        ('$1,235', '65000')
    """
    stored = str(value) if isinstance(value, int) else f"{value:.{_EXCEL_DIGITS}g}"
    sections = _sections(number_format)
    if not sections or not Decimal(stored).is_finite():
        return stored
    section, needs_minus = _section_for(value, sections)
    if _is_label(section) and not needs_minus:
        return _text(section).strip()
    text = _filled(abs(Decimal(stored)), section)
    if text is None:
        return stored
    rounds_to_zero = not re.search("[1-9]", text)
    return f"-{text}" if needs_minus and not rounds_to_zero else text


def _section_for(value: float, sections: list[_Section]) -> tuple[_Section, bool]:
    """Return the section that writes the value, and whether a minus must be put before that."""
    absent: _Section = []
    positive, negative, zero, *_ = [*sections, absent, absent]
    # A colour alone cannot show that a number is negative, nor a dash that it is zero.
    if value < 0 and re.search("[-−(]", _text(negative)):
        return negative, False
    if value == 0 and _is_label(zero):
        return zero, False
    return positive, value < 0


@lru_cache(maxsize=1000)
def _sections(number_format: str) -> list[_Section]:
    """Split a format into its sections. There are none if it follows no fixed rule."""
    if _NO_FIXED_RULE.search(number_format):
        return []
    sections: list[_Section] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        elif token in _CODES:
            sections[-1].append(_Token(_CODES[token], token))
        elif re.fullmatch("[A-Za-z0-9/@]", token):  # of a date, a fraction or an exponent
            sections[-1].append(_Token(_NOT_UNDERSTOOD, token))
        elif text := _literal(token):
            sections[-1].append(_Token(_TEXT, text))
    return sections


def _literal(token: str) -> str:
    """Return the text that a token shows."""
    if currency := _CURRENCY.match(token):
        return currency[1]
    if token[0] in "[_*":  # a colour, or padding
        return ""
    return token[1:-1] if token[0] == '"' else token[-1]


def _text(tokens: _Section) -> str:
    """Return what the tokens show besides the number."""
    return "".join(token.text for token in tokens if token.code in (_TEXT, "%"))


def _is_label(section: _Section) -> bool:
    """Return whether a word stands in for the number, as with `"Yes";;"No"`."""
    letters = _text(section).strip().replace(" ", "")
    return all(token.code == _TEXT for token in section) and letters.isalpha()


def _filled(size: Decimal, section: _Section) -> str | None:
    """Write a number's absolute value by a section.

    Returns:
        None if the section is no plain number, or its text could be taken for part of one.
    """
    codes = "".join(token.code for token in section)
    layout = _PLAIN_NUMBER.fullmatch(codes)
    if layout is None or not (layout["whole"] or layout["decimals"]):
        return None
    start, end = layout.span("whole")
    if re.search(r"\d", _text(section)) or re.search("[.,]", _text(section[start:end])):
        return None
    decimal_codes = layout["decimals"] or ""
    scaled = _EXACT.multiply(size, Decimal(100 ** codes.count("%")))
    last_place = Decimal(1).scaleb(-len(decimal_codes))
    whole, _, decimals = f"{scaled.quantize(last_place, context=_EXACT):f}".partition(".")
    fewest_decimals = len(decimal_codes.rstrip("#"))
    fewest_whole_digits = len(re.sub("[,t]", "", layout["whole"]).lstrip("#"))
    number = _laid_out(whole.lstrip("0").zfill(fewest_whole_digits), section[start:end])
    if decimals := decimals.rstrip("0").ljust(fewest_decimals, "0"):
        number += f".{decimals}"
    return f"{_text(section[:start])}{number or '0'}{_text(section[end:])}".strip()


def _laid_out(digits: str, tokens: _Section) -> str:
    """Return whole digits grouped by thousands, or set around text as in `000-00-0000`."""
    if any(token.code == "," for token in tokens):
        return re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", digits)
    # From the right, each placeholder takes a digit. Any that are left over go in front.
    placed = ""
    for token in reversed(tokens):
        if token.code != _TEXT:
            digits, placed = digits[:-1], digits[-1:] + placed
        elif digits:
            placed = token.text + placed
    return digits + placed
