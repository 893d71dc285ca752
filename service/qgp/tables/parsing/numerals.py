"""One number as people write it: 1234.5, "1.234,5", "(12)", "$1,200", "12 kg", "3.4M"."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from qgp.tables.table import Cell

_CURRENCY = (
    r"[A-Z]{0,2}[$€£¥₹₩₽₺₪]|(?:kr|Rs|Rp|Fr|zł|Kč|RM)\.? "
    r"|(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|MXN|ZAR|AED) "
)
_WRITTEN = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>{_CURRENCY})? ?(?P<inner_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<power>[eE][-+]?\d+)?"
    r"(?P<last_sign>-?) ?(?P<after>(?:[^\W\d_]|[%‰°$€£¥₹₩₽₺₪\"'])(?:[^\d]{0,15}[^\d ])?(?:(?<=m)[23])?)?"
)
_DIGITS = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}([{other}' ])(?:\d{{2,3}}\1)*\d{{3}})(?:\{mark}\d*)?")
    for mark, other in (".,", ",.")
}
_TO_PLAIN = {mark: str.maketrans(mark, ".", other + "' ") for mark, other in (".,", ",.")}
_SIGNS = str.maketrans("−–’", "--'")
_NEARLY = re.compile(r"[<>≤≥~≈']=? ?[-+]?[\d.,]+|[\d.,]+ ?[+*]|=\"[-\d.,]+\"")
# Numbers in a dress that no label wears: ca. 5, [5], np.float64(5), 5 ± 1, 5D+01, 5 l/100km, R5.00.
_DRESSED = re.compile(
    (
        r"(?:(?:ca|approx)\.? |about )N|\[N\]|[\w.]*(?:float|int)\d*\(N\)|N ?(?:±|\+/-) ?N|ND[-+]\d+"
        r"|N ?[a-zA-Z]{1,3}/10+ ?[a-zA-Z]{1,2}|R ?N[.,]\d{2,}"
    ).replace("N", r"-?\d[\d.,]{0,40}(?:e[-+]?\d+)?")
)
INFINITY = re.compile(r"[-+]?(?:inf|infinity|∞)", re.IGNORECASE)
_POWERS = {"k": "e3", "K": "e3", "M": "e6", "B": "e9", "bn": "e9", "T": "e12"}
_MULTIPLIER = re.compile(rf"(?:(\S+) )?({'|'.join(_POWERS)}) ?([$€£¥₹₩₽₺₪])?")  # with a currency, if any
_MOST_UNITS = 5
_LONGEST = 400  # characters, in any number


class Numeral(NamedTuple):
    """One cell taken apart. `marks` are the decimal marks under which its digits are a number."""

    sign: str
    digits: str
    power: str
    unit: str
    marks: str

    def value(self, mark: str) -> float:
        return float(self.sign + self.digits.translate(_TO_PLAIN[mark]) + self.power)

    def multiplied(self) -> "Numeral":
        """The same, with a K, M, B or T in its unit read as a power of ten."""
        match = None if self.power else _MULTIPLIER.fullmatch(self.unit)
        if not match:
            return self
        return self._replace(power=_POWERS[match[2]], unit=(match[1] or "") + (match[3] or ""))

    def as_fraction(self) -> "Numeral":
        """The same, with 25% read as 0.25."""
        return self._replace(power="e-2", unit="") if self.unit == "%" and not self.power else self


def mixes_multipliers(numerals: Iterable[Numeral]) -> bool:
    """Whether K, M, B and T are multipliers here. One of them throughout is a unit, such as kelvin."""
    matches = map(_MULTIPLIER.fullmatch, {numeral.unit for numeral in numerals})
    return len({_POWERS[match[2]] for match in matches if match}) > 1


def share_of_numbers(sample: Sequence[Cell]) -> float:
    """The share of cells that a person would take for numbers.

    A word after the digits is a unit only if it follows several numbers, and few other words do:
    "1st", "2. Married" and "12 Elm St" are labels. So are "<18" and "65+", unless numbers stand beside them.
    """
    parts = {cell: take_apart(cell) for cell in sample if isinstance(cell, str)}
    if mixes_multipliers(filter(None, parts.values())):
        parts = {cell: part and part.multiplied() for cell, part in parts.items()}
    uses = Counter(part.unit for part in parts.values() if part and part.unit)
    units = {
        "",
        *(unit for unit, count in uses.most_common(1 if len(uses) > _MOST_UNITS else None) if count > 1),
    }
    numbers = nearly = 0
    for cell in sample:
        if not isinstance(cell, str):
            numbers += not isinstance(cell, bool)
        elif part := parts[cell]:
            numbers += part.unit in units
        elif _DRESSED.fullmatch(cell):
            numbers += 1
        else:
            nearly += bool(_NEARLY.fullmatch(cell) or INFINITY.fullmatch(cell))
    is_marked_up = bool(numbers) or any(str(cell).startswith(("'", "=")) for cell in sample)
    return (numbers + nearly * is_marked_up) / max(len(sample), 1)


def bare_number(text: str) -> float | None:
    """The value of text that has one reading as a number, and no unit."""
    parts = take_apart(text)
    if parts is None or parts.unit or (len(parts.marks) == 2 and "," in parts.digits):
        return None
    return parts.value(parts.marks[0])


def is_number(text: str) -> bool:
    """Whether the text is a number with no unit, under either decimal mark."""
    parts = take_apart(text)
    return parts is not None and not parts.unit


def take_apart(text: str) -> Numeral | None:
    if not 0 < len(text) <= _LONGEST:
        return None
    if not text.isascii():
        if re.search(r"\d[²³¹⁰-⁹¼-¾]", text):  # the normal form would turn 10² into 102
            return None
        text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    bracketed = text[0] == "(" and text[-1] == ")"
    match = _WRITTEN.fullmatch(text[1:-1].strip() if bracketed else text)
    if not match:
        return None
    sign, before, inner_sign, digits, power, last_sign, after = match.groups("")
    sign += inner_sign + last_sign + "-" * bracketed
    marks = "".join(mark for mark in ".," if _DIGITS[mark].fullmatch(digits))
    if power and len(marks) == 2 and not digits.isdigit():  # nobody groups thousands before an exponent
        marks = "," if "," in digits else "."
    if len(sign) > 1 or not marks or (last_sign and after.isalpha()):
        return None
    if len(after) > 3:  # "1 year" and "2 years" have one unit, but "mW" and "MW" have two
        after = after.lower().removesuffix("s")
    return Numeral(sign, digits, power, f"{before.strip()} {after}".strip(), marks)
