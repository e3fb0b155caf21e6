"""The one grammar for numbers, in the cells of a file and in a model's replies.

It reads text such as `$60,000.00`, `1.234,5 €`, `60k`, `**8**`, `8/10` and `20%-<30%`.

One number cannot always be read by itself. `1.165` is a little over one if the *decimal mark* is a
point, and over a thousand if it is a comma. So `parse_number` gives a value under each mark, and
`decimal_mark_of` chooses the mark from all the numbers of a column or an outcome.

A *rating* is a number with its *scale*, as `8/10` is 8 on a scale of 10. A *band* is a range such
as `50 to 60k`. An *outcome* is one quantity that is read from each of a model's replies.
"""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

import pandas as pd

from undertow.inputs.layouts import Layouts

DecimalMark = Literal["point", "comma"]

# Each pattern holds the ways of writing one currency, or several that share a sign.
_CURRENCIES = (
    r"(?:us|ca?|au?|nz|hk|s|mx)?\$|usd|cad|aud|nzd|hkd|sgd|mxn|dollars?",
    r"€|eur(?:os?)?",
    r"£|gbp|pounds?",
    r"[¥円元]|jpy|cny|rmb|yen|yuan",
    r"₹|inr|rs\.?|rupees?",
    r"r\$|brl",
    r"chf",
    r"kr\.?|sek|nok|dkk",
    r"zł|pln",
    r"kč|czk",
    r"[₩원]|krw",
    *"₽₺₪₦₱₫฿₴",
)
CURRENCY = "|".join(_CURRENCIES)
PERCENT = r"%|percent|per cent"
OUT_OF = r"/|out of"

_LONGEST_TEXT = 80  # characters; anything longer is prose, and is not worth matching
_LARGEST_VALUE = 1e100  # beyond it, a variance would overflow
_LARGEST_SCALE = 1000  # so that a month and its year, as in 8/2024, is no rating
_THREE_DIGITS = 100  # beside a whole number this large, `1.050` may well be over a thousand
# The power of ten that each word after a number stands for.
_POWERS = {"k": 3, "thousand": 3, "m": 6, "million": 6, "bn": 9, "billion": 9, "lakh": 5, "万": 4}
# Only a year is understood: a column that mixed months with years could not be compared.
_A_YEAR = r"apr|apy|p\.a|(?:per |a |/ ?)(?:annum|year|yr)|annually"

# Markdown, quotes and invisible characters may stand anywhere around a number.
_DRESSING = re.compile(r"""[*`"“”\u200b-\u200f\u2060\ufeff]|^_+|_+$|\\(?=[$%])""")
# A space or an apostrophe between groups of digits can only stand for thousands.
_GROUPING_SPACE = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_AMOUNT = re.compile(
    rf"(?P<bound>[<>≤≥]?=?) ?(?P<sign>[+-]?) ?(?:(?P<currency>{CURRENCY}) ?)?(?P<late_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,]*\d)?)(?:[.,][-–])?(?:e(?P<exponent>[+-]?\d{1,3}))?"
    rf"(?: ?(?P<power>{'|'.join(_POWERS)}))?(?: ?(?:{PERCENT}|(?P<late_currency>{CURRENCY})))?"
    rf"(?P<or_more>\+?)(?: ?(?:{_A_YEAR}))?",
    re.ASCII,
)
_RATING = re.compile(rf"(?P<value>(?!0\d)[\d.,]+) ?(?:{OUT_OF}) ?(?P<scale>[1-9]\d*)(?:\.0)?")
_BAND = re.compile(r"(?P<low>.*?\d\D*?) ?(?:-|–|to) ?(?P<high>.+)")
_WITH_DECIMAL_POINT = re.compile(
    r"(?:\d*|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?"  # last, India's 1,20,000
)
_EXCHANGE_MARKS = str.maketrans(".,", ",.")
# Most cells hold a bare number, and those that only a decimal point can explain are read in bulk.
_BARE = r"-?[0-9]{1,30}(?:\.[0-9]{1,30})?"
_BARE_BUT_AMBIGUOUS = r"-?[1-9][0-9]{0,2}\.[0-9]{3}"


class Ambiguous(ValueError):
    """The numbers could be read in two ways. The message quotes one of them."""


class Number(NamedTuple):
    """A Number is what one piece of text can mean, before the decimal mark is known.

    Attributes:
        text: The number as it was written.
        with_point: Its value if the decimal mark is a point, or NaN if it cannot be.
        with_comma: The same, if the decimal mark is a comma.
        scale: The 10 of `8/10`, or None if it is no rating.
        is_plain: False for a band, a bound such as `<30`, and an accountant's `(12)`. A table's
            cell may hold those, but a reply that does has not given one number.
        currency: Its currency's sign or code, in lower case, if it has one.
    """

    text: str
    with_point: float
    with_comma: float
    scale: int | None = None
    is_plain: bool = True
    currency: str = ""

    @property
    def is_ambiguous(self) -> bool:
        """Return whether it has a value under each mark, and the two differ."""
        return abs(self.with_point - self.with_comma) > 0

    def value(self, mark: DecimalMark) -> float:
        """Return its value under `mark`, or under the other mark if only that one fits."""
        if math.isnan(self.with_comma):
            return self.with_point
        if math.isnan(self.with_point) or mark == "comma":
            return self.with_comma
        return self.with_point


@lru_cache(maxsize=65_536)
def parse_number(text: str) -> Number | None:
    """Return the number that the whole of `text` is, or None if it is no number.

    Example:
        >>> parse_number("1.165 €")[1:3]
        (1.165, 1165.0)
        >>> rating = parse_number("**7.5 out of 10**")
        >>> rating.value("point"), rating.scale
        (7.5, 10)
        >>> parse_number("8/10/2024") is None
        True
    """
    if len(text) > _LONGEST_TEXT:
        return None
    plain = " ".join(unicodedata.normalize("NFKC", text).lower().replace("−", "-").split())
    plain = _DRESSING.sub("", plain).rstrip(".,。").strip()
    plain = _GROUPING_SPACE.sub("", plain)
    number = _amount(plain) or _rating(plain) or _in_brackets(plain) or _band(plain)
    return number._replace(text=text) if number else None


def decimal_mark_of(numbers: Collection[Number], *, expect_comma: bool = False) -> DecimalMark:
    """Return the decimal mark that all the numbers of one column or outcome are written with.

    A number that fits only one mark, such as `7.5` or `1.200.000`, settles it for the others. With
    no such number it is a point, unless something casts doubt on that.

    Args:
        numbers: The distinct numbers.
        expect_comma: Whether their source is of a kind that often has decimal commas.

    Raises:
        Ambiguous: The mark is in doubt, and it would change a value.

    Example:
        >>> decimal_mark_of([parse_number("1.165"), parse_number("965,50")])
        'comma'
    """
    needs_point = any(math.isnan(number.with_comma) for number in numbers)
    needs_comma = any(math.isnan(number.with_point) for number in numbers)
    if needs_point != needs_comma:
        return "point" if needs_point else "comma"
    sizes = [abs(number.with_point) for number in numbers if not number.is_ambiguous]
    largest_whole = max(sizes, default=0.0)
    for number in numbers:
        has_both_marks = needs_point and needs_comma
        if number.is_ambiguous and (
            has_both_marks or _casts_doubt(number.text, largest_whole, expect_comma)
        ):
            raise Ambiguous(
                f"in {number.text!r} the mark could be a decimal one or stand for thousands."
            )
    return "point"


def require_one_scale(numbers: Collection[Number]) -> None:
    """Raise `Ambiguous` unless the ratings share a scale, on which the other numbers fit too."""
    rating = next((number for number in numbers if number.scale), None)
    if rating is None:
        return
    for number in numbers:
        if not fits_scale(number, rating.scale):
            raise Ambiguous(f"{rating.text!r} and {number.text!r} are not on one scale.")


def require_one_currency(numbers: Iterable[Number]) -> None:
    """Raise `Ambiguous` if two of the numbers are in different currencies."""
    by_spelling = {number.currency: number for number in numbers if number.currency}
    by_currency = {
        currency: number
        for spelling, number in by_spelling.items()
        for currency in _CURRENCIES
        if re.fullmatch(currency, spelling)
    }
    if len(by_currency) > 1:
        first, second, *_ = by_currency.values()
        raise Ambiguous(f"{first.text!r} and {second.text!r} are in different currencies.")


def fits_scale(number: Number, scale: int | None) -> bool:
    """Return whether `number` could be a rating out of `scale`. With no scale, any number can."""
    if scale is None:
        return True
    if number.scale:
        return number.scale == scale
    if re.search(PERCENT, number.text):
        return scale == 100
    return number.with_point <= scale or number.with_comma <= scale


def numbers_among(texts: Iterable[str]) -> list[Number]:
    """Return the number in each text that is one."""
    return [number for number in map(parse_number, texts) if number]


def read_numbers(
    cells: pd.Series,
    *,
    in_doubt: bool = False,
    decimal_point: bool = False,
    mark: DecimalMark | None = None,
) -> pd.Series:
    """Return the number in each cell of a column, or NaN where there is none.

    A band gives its middle, and a rating its first number. Ratings that share no scale, such as
    the days `8/10` and `9/12`, are no numbers.

    Args:
        cells: The column's text.
        in_doubt: Whether the file is of a kind that often has decimal commas.
        decimal_point: Whether some of the cells are known to have a decimal point.
        mark: The decimal mark, if the user has stated it.

    Raises:
        Ambiguous: The column does not settle its decimal mark.

    Example:
        >>> read_numbers(pd.Series(["950", "1.050", "1.200.000", "n/a"])).tolist()
        [950.0, 1050.0, 1200000.0, nan]
    """
    texts = cells.astype("string[pyarrow]").fillna("")
    is_bare = texts.str.fullmatch(_BARE) & ~texts.str.fullmatch(_BARE_BUT_AMBIGUOUS)
    values = texts.where(is_bare).astype("float64[pyarrow]").astype(float)
    if is_bare.all():
        return values
    layouts = Layouts(texts[~is_bare].to_numpy(object).tolist())
    parsed = [parse_number(text) for text in layouts.examples]
    evidence = [*filter(None, parsed), *_telling_examples(texts[is_bare], values[is_bare])]
    if decimal_point:  # a made-up number that only a point can explain stands for that knowledge
        evidence.append(Number("0.5", 0.5, math.nan))
    try:
        mark = mark or decimal_mark_of(evidence, expect_comma=in_doubt)
    except Ambiguous as doubt:
        advice = "Write the column without thousands marks, or with two decimals."
        raise Ambiguous(f"{doubt} {advice}") from None
    try:
        require_one_scale(evidence)
    except Ambiguous:
        parsed = [None if number and number.scale else number for number in parsed]
    of_examples = [number.value(mark) if number else math.nan for number in parsed]
    values[~is_bare] = layouts.values(of_examples)
    return values


def _telling_examples(bare_texts: pd.Series, values: pd.Series) -> list[Number]:
    """Return the few bare numbers that say as much about the mark and the scale as all of them."""
    if bare_texts.empty:
        return []
    extremes = bare_texts.iloc[[values.argmin(), values.argmax()]]
    first_with_point = bare_texts[bare_texts.str.contains(".", regex=False)].head(1)
    return numbers_among([*extremes, *first_with_point])


def _casts_doubt(ambiguous: str, largest_whole: float, expect_comma: bool) -> bool:
    """Return whether a number such as `1.050` or `6,125` may have a decimal comma after all.

    `largest_whole` is the largest of the numbers beside it that have no mark, or 0.
    """
    text = ambiguous.lower()
    if expect_comma and not re.search("[$£]", text):
        return True
    is_money = bool(re.search(CURRENCY, text))
    if not re.search(r"\d\.\d", text):
        # A percentage is seldom in the thousands, and nor is a number beside 6 and 7.
        among_small = 0 < largest_whole < _THREE_DIGITS and not is_money
        return among_small or bool(re.search(PERCENT, text))
    # A program that writes 7 for 7.000 would not write the last zero of 1.050.
    is_padded = largest_whole > 0 and bool(re.search(r"\.\d\d0", text))
    # Money seldom has three decimals, and 1.050 beside 950 is likelier to mean 1050.
    return is_money or is_padded or largest_whole >= _THREE_DIGITS


def _amount(text: str) -> Number | None:
    """Read one number with its sign and unit, as in `-$1,200`, `7.5% apr` or `<30`."""
    parts = _AMOUNT.fullmatch(text)
    if parts is None:
        return None
    sign = "-" if "-" in (parts["sign"], parts["late_sign"]) else ""
    currency = parts["currency"] or parts["late_currency"] or ""
    if parts["power"] == "m" and not currency:  # it may be metres or months
        return None
    exponent = int(parts["exponent"] or 0) + _POWERS.get(parts["power"], 0)

    def value_with_point(digits: str) -> float:
        if not _WITH_DECIMAL_POINT.fullmatch(digits):
            return math.nan
        value = float(f"{sign}{digits.replace(',', '')}e{exponent}")
        return value if abs(value) < _LARGEST_VALUE else math.nan

    with_point = value_with_point(parts["digits"])
    with_comma = value_with_point(parts["digits"].translate(_EXCHANGE_MARKS))
    if math.isnan(with_point) and math.isnan(with_comma):
        return None
    is_plain = not (parts["bound"] or parts["or_more"])
    return Number(text, with_point, with_comma, is_plain=is_plain, currency=currency)


def _rating(text: str) -> Number | None:
    """Read `8/10` or `7.5 out of 10`."""
    parts = _RATING.fullmatch(text)
    if parts is None or (number := _amount(parts["value"])) is None:
        return None
    scale = int(parts["scale"])
    if scale > _LARGEST_SCALE or not fits_scale(number, scale):
        return None
    # The 7.125 of `7.125/10` cannot be in the thousands.
    with_point = number.with_point if number.with_point <= scale else math.nan
    with_comma = number.with_comma if number.with_comma <= scale else math.nan
    return Number(text, with_point, with_comma, scale)


def _in_brackets(text: str) -> Number | None:
    """Read an accountant's negative number, such as `(12)` or `$(1,200)`."""
    parts = re.fullmatch(r"([^\d(]*)\(([^()-]+)\)([^\d)]*)", text)
    number = parts and _amount("".join(parts.groups()).strip())
    if not number:
        return None
    return number._replace(
        with_point=-number.with_point, with_comma=-number.with_comma, is_plain=False
    )


def _band(text: str) -> Number | None:
    """Read a band such as `20%-<30%` or `50 to 60k` as its middle."""
    ends = _BAND.fullmatch(text)
    if ends is None:
        return None
    low, high = _amount(ends["low"].strip()), _amount(ends["high"])
    if low is None or high is None:
        return None
    # In `50 to 60k`, the word after the second number holds for the first too.
    low_power, high_power = _power_of(low), _power_of(high)
    shares_power = not low_power and low.value("point") < 1000
    factor = 10**high_power if shares_power else 1
    with_point = (factor * low.with_point + high.with_point) / 2
    with_comma = (factor * low.with_comma + high.with_comma) / 2
    if math.isnan(with_point) and math.isnan(with_comma):
        return None
    currency = low.currency or high.currency
    return Number(text, with_point, with_comma, is_plain=False, currency=currency)


def _power_of(amount: Number) -> int:
    """Return the power of ten of the word after an amount, such as 3 for `60k`, or else 0."""
    parts = _AMOUNT.fullmatch(amount.text)
    assert parts
    return _POWERS.get(parts["power"], 0)
