"""Categories, matched by meaning: one format's 1 is another's 1.0 or "1", and its true is "TRUE"."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.tables.missing import is_missing
from qgp.tables.notices import Notice, shown
from qgp.tables.parsing.cells import Cells
from qgp.tables.parsing.moments import iso_moment
from qgp.tables.parsing.numerals import bare_number, take_apart
from qgp.tables.table import Cell

MAX_LEVELS = 10_000

_WHOLE = re.compile(r"(-?\d+)[.,]0{1,2}")  # three zeros may be thousands
_SHORTEST_WORD = 3
_SLIP_SHARE = 0.2
_EXPONENTS = 1e16  # from here on, a float is written with one
_TYPED_DIGITS = 12  # nobody gives a level more
_TRUTH = {"true": 1, "false": 0, "yes": 1, "no": 0}


def level_of(cell: Cell) -> str | None:
    """The name of a cell's level. Text keeps its spelling, so "007" and "7" can be two levels."""
    if isinstance(cell, str):
        text = " ".join(unicodedata.normalize("NFKC", cell).split())
        if text.lower() in ("true", "false"):
            return text.lower()
        whole = _WHOLE.fullmatch(text)
        return whole[1] if whole else text
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < _EXPONENTS:
        return str(int(cell))
    if isinstance(cell, float):
        return str(_narrowed(cell))
    return None if cell is None else str(cell).lower()


def count_levels(cells: Cells) -> tuple[list[str], Ints]:
    """The levels, the most frequent first, and each row's index among them; -1 where it has none."""
    names = [level_of(value) for value in cells.values]
    rows: Counter[str] = Counter()
    for name, count in zip(names, np.bincount(cells.codes).tolist(), strict=True):
        if name is not None:
            rows[name] += count
    levels = sorted(sorted(rows), key=rows.__getitem__, reverse=True)
    index: dict[str | None, int] = {level: place for place, level in enumerate(levels)}
    return levels, np.array([index.get(name, -1) for name in names])[cells.codes]


def reading_order(levels: Sequence[str]) -> list[int]:
    """The levels' indices in the order of their names, or by size if all are numbers."""
    numbers = [bare_number(level) for level in levels]
    keys: Sequence[Any] = levels if None in numbers else numbers
    return sorted(range(len(levels)), key=keys.__getitem__)


def merge_slips(name: str, levels: list[str], codes: Ints) -> tuple[list[str], Ints, list[Notice]]:
    """Read a rare "OSLO" or "Oslo." as the usual "Oslo". Short codes, such as "AA" and "Aa", stay apart."""
    rows = np.bincount(codes + 1)[1:]
    usual: dict[str, int] = {}
    merged, apart = list(range(len(levels))), []
    for code, level in enumerate(levels):
        first = usual.setdefault(_spelling(level), code)
        is_word = len(level) >= _SHORTEST_WORD or _spelling(level) in _TRUTH
        if first != code and is_word and rows[code] <= _SLIP_SHARE * rows[first]:
            merged[code] = first
        elif first != code:
            apart.append((first, code))
    slips = [(first, code) for code, first in enumerate(merged) if first != code]
    notices = [
        Notice(
            code="similar_categories",
            message=f"Column {shown(name)} has levels that are spelled almost alike, such as "
            f"{shown(levels[pairs[0][0]])} and {shown(levels[pairs[0][1]])}. They are {outcome}.",
        )
        for pairs, outcome in ((slips, "read as one"), (apart, "kept apart"))
        if pairs
    ]
    if not slips:
        return levels, codes, notices
    kept = sorted(set(merged), key=lambda code: levels[code])
    totals = np.bincount(merged, rows)
    kept.sort(key=lambda code: -totals[code])
    renumbered = np.full(len(levels) + 1, -1)
    renumbered[kept] = np.arange(len(kept))
    return [levels[code] for code in kept], renumbered[[*merged, -1]][codes], notices


class LevelIndex:
    """Finds a cell among a model's levels: as spelled, or else as the only level of the same meaning."""

    most_levels: int | None = MAX_LEVELS

    def __init__(self, levels: Sequence[str]) -> None:
        self._exact = {level: code for code, level in enumerate(levels)}
        meanings = [meaning(level) for level in levels]
        uses = Counter(meanings)
        self._by_meaning = {key: code for code, key in enumerate(meanings) if uses[key] == 1}

    def key(self, level: str) -> object:
        """What two new levels share if they are one."""
        return meaning(level)

    def codes(self, cells: Cells) -> tuple[Floats, tuple[str, ...]]:
        """Each row's level, with NaN where it has none and −1, −2 and so on for new ones; and their names."""
        new: dict[str, int] = {}
        of_value = np.empty(len(cells.values))
        for index, cell in enumerate(cells.values):
            code = self.find(cell)
            of_value[index] = new.setdefault(level_of(cell) or "", -1 - len(new)) if code is None else code
        return of_value[cells.codes], tuple(new)

    def find_exactly(self, cell: object) -> int | None:
        """The code of a cell that is spelled as its level, which then needs no other check."""
        if isinstance(cell, int) and abs(cell) < 2**63:
            cell = level_of(cell)
        return self._exact.get(cell) if isinstance(cell, str) else None

    def find(self, cell: Cell) -> float | None:
        """The cell's code; NaN if it is missing, and None if training did not have it."""
        level = level_of(cell) or ""
        code = self._exact.get(level)
        if code is None:
            code = self._by_meaning.get(meaning(level))
        if code is None and level.isdecimal() and _EXPONENTS <= float(level) < np.inf:
            code = self._exact.get(str(float(level)))  # a long id that training had only as a float
        return np.nan if code is None and is_missing(cell) else code


class GroupIndex(LevelIndex):
    """For groups, where "1.10" is not "1.1" and "NA" may be a name.

    Only what a program may have made of a known name is found by meaning: a date, or a number in its
    shortest form, as when a spreadsheet saves "007" as 7.
    """

    most_levels = None

    def __init__(self, levels: Sequence[str]) -> None:
        super().__init__(levels)
        self._are_numbers = all(bare_number(level) is not None for level in levels)

    def key(self, level: str) -> object:
        return level

    def find(self, cell: Cell) -> float | None:
        if cell is None or (self._are_numbers and is_missing(cell)):
            return np.nan
        level = level_of(cell) or ""
        if not isinstance(cell, str) or level == level_of(bare_number(level)) or iso_moment(level):
            return super().find(cell)
        return self._exact.get(level)


def meaning(level: str) -> object:
    """What is left of a level after another program has saved it in its own way."""
    text = _spelling(level)
    if text in ("", "na", "nan", "null"):  # how R, pandas and databases write a missing category
        return None
    if text in _TRUTH:
        return _TRUTH[text]
    if text.isdecimal() and len(text) < 100:  # long codes differ beyond a float's precision
        return int(text)
    number = bare_number(text)
    if number is not None:
        return _narrowed(number)
    if text.endswith("%") and (parts := take_apart(text)) and parts.unit == "%":  # a sheet stores 0.25
        return parts.as_fraction().value(parts.marks[0])
    return iso_moment(level) or text


def _narrowed(number: float) -> float:
    """0.1 for 0.10000000149011612, which is what a single-precision 0.1 becomes in Python and in JSON."""
    if not abs(number) < 2**24 or float(f"{number:.{_TYPED_DIGITS}g}") == number:
        return number
    single = np.float32(number)
    return float(str(single)) if float(single) == number else number


def _spelling(level: str) -> str:
    return level.casefold().removesuffix(".")
