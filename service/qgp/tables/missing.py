"""Cells that stand for "no value": the usual words, and the codes named in `missing` or `zero`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

from qgp.errors import InputError
from qgp.tables.notices import shown

MISSING_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "<na>", "\\n", "-", "–", "—", ".", "?"}
    | {"*" * count for count in range(1, 17)}  # as Minitab and NASA write a gap, and Fortran fills a field
    | {"--", "---", "..", "...", "…"}
)
"""What stands for a missing number or date, in lower case. Among categories, "None" or "NA" is a level."""

_LONGEST_WORD = max(map(len, MISSING_WORDS))
_MOST_CODES = 100
_LONGEST_CODE = 200


def is_missing(cell: object) -> bool:
    if isinstance(cell, str):
        return len(cell) <= _LONGEST_WORD and cell.lower() in MISSING_WORDS
    return cell is None


@dataclass(frozen=True)
class MissingCodes:
    """The values of `missing`, or of `zero`. Text matches in any case, and a number however it is written."""

    texts: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.texts)

    def __contains__(self, cell: object) -> bool:
        if isinstance(cell, str):
            return cell.lower() in self.words or (bool(self.numbers) and _number(cell) in self.numbers)
        return str(cell).lower() in self.words if isinstance(cell, bool) else cell in self.numbers

    def including(
        self, values: Sequence[str | float] | str | float, option: str = "missing"
    ) -> "MissingCodes":
        """These codes and more. A lone value counts as a list of one."""
        several = [values] if isinstance(values, str | Real) else values
        texts = tuple(dict.fromkeys([*self.texts, *(_text(each, option) for each in several)]))  # type: ignore[union-attr]
        if len(texts) > _MOST_CODES:
            raise InputError(f"{option} has {len(texts):,} values, but may have {_MOST_CODES}.")
        return MissingCodes(texts)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(text.lower() for text in self.texts)

    @cached_property
    def numbers(self) -> frozenset[float]:
        return frozenset(number for number in map(_number, self.texts) if number is not None)


NO_CODES = MissingCodes()


def _text(value: object, option: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | Real):
        raise InputError(f"{option} holds {shown(value)}, but takes numbers and text, such as -999 or 'tbd'.")
    text = str(value).strip()
    if len(text) > _LONGEST_CODE or not text.isprintable():
        raise InputError(f"{option} holds {shown(value)}, but takes short, printable text.")
    return text


def _number(text: str) -> float | None:
    with suppress(ValueError):
        return float(text.replace("−", "-"))
    return None
