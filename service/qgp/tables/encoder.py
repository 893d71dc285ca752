"""From a table to the matrix that a method takes, reading each column as training did."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from qgp.core.data import UNSEEN, Bools, Floats, Ints
from qgp.core.state import stored
from qgp.tables.cells import read_cells
from qgp.tables.dates import parse_dates
from qgp.tables.features import Feature
from qgp.tables.notices import Notice, about_rows, listed
from qgp.tables.numbers import read_numbers
from qgp.tables.table import Column, Table

_FEW_ROWS = 16  # up to here, plain Python beats the fixed cost of numpy's calls
_NUMBERS = (float, int)
_REACH = 1e6  # training ranges. No answer changes further out, but distances would overflow.
_MESSAGES = {
    "extrapolation": "Some rows lie outside the training range of {}; their answers are less certain.",
    "unseen_category": "Some rows have a category that training did not have, in {}.",
    "missing_value": "Some rows have no value for {}, which every training row had.",
}


@stored("table_encoder")
@dataclass(frozen=True)
class Encoder:
    """low, high: (d,), the training range of each input, in the order of the features.

    missing: the values that training was told mean "missing".
    """

    features: tuple[Feature, ...]
    low: Floats
    high: Floats
    missing: tuple[str, ...] = ()

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @cached_property
    def levels(self) -> Ints:
        """(d,), as `Dataset` takes them."""
        return np.array([each.level_count(kind) for each in self.features for kind in each.inputs], int)

    def by_name(self, table: Table) -> Table:
        """The table with the features' names, if it came with none."""
        return table if table.shape == "named" else table.named_by_position(self.names)

    def encode(self, table: Table) -> tuple[Floats, list[Notice]]:
        """The inputs (rows, d) of a table that has names, and warnings about rows unlike training's."""
        table = table.with_missing(self.missing)
        is_few = table.rows <= _FEW_ROWS and table.selected is None and not table.missing
        cells: list[Any] = []
        unusual: list[tuple[int, Feature]] = []
        for place, feature in self._used:
            if is_few and (ordinary := _ordinary(feature, table.columns.get(feature.name))):
                cells += ordinary
            else:
                cells += [0.0] * (is_few * table.rows * len(feature.inputs))
                unusual.append((place, feature))
        shape = table.rows, len(self.low)
        x = np.array(cells, float).reshape(shape, order="F").copy() if is_few else np.empty(shape)
        return x, [*table.warnings, *self._fill(x, table, unusual)] if unusual else list(table.warnings)

    def _fill(self, x: Floats, table: Table, features: list[tuple[int, Feature]]) -> list[Notice]:
        """Write the inputs of these features, each of which comes with the place of its first."""
        concerns: dict[str, tuple[list[str], Bools]] = {}
        table.require((feature.name for _, feature in features), taken=self.names)
        for first, feature in features:
            position, instant = _read(feature, table, table.find(feature.name, taken=self.names))
            odd = {"missing_value": np.isnan(position) & (not feature.has_missing)}
            if feature.type == "category":
                odd["unseen_category"] = position == UNSEEN
            elif feature.inputs == ("present",):
                odd["extrapolation"] = (position < feature.low) | (position > feature.high)
            for place, kind in enumerate(feature.inputs, first):
                values, low, high = feature.input(kind, position, instant), self.low[place], self.high[place]
                if kind in ("value", "trend"):
                    odd["extrapolation"] = (values < low) | (values > high)
                    values = np.clip(values, low - _REACH * (high - low), high + _REACH * (high - low))
                elif kind == "weekday":
                    odd["unseen_category"] = values == UNSEEN
                x[:, place] = values
            for code, rows in odd.items():
                if rows.any():
                    names, before = concerns.get(code, ([], rows))
                    concerns[code] = [*names, feature.name], before | rows
        return [
            about_rows(code, _MESSAGES[code].format(listed(names)), rows, table.selected)
            for code, (names, rows) in concerns.items()
        ]

    @cached_property
    def _used(self) -> list[tuple[int, Feature]]:
        places = accumulate((len(feature.inputs) for feature in self.features), initial=0)
        return [(place, each) for place, each in zip(places, self.features, strict=False) if each.inputs]


def _ordinary(feature: Feature, column: Column | None) -> list[Any] | None:
    """The input of a short JSON column of numbers in range, or of known levels. Otherwise None."""
    if type(column) is not list:
        return None
    if feature.inputs == ("value",):
        for cell in column:
            if type(cell) not in _NUMBERS or not feature.low <= cell <= feature.high:
                return None
        return column
    if feature.type != "category":
        return None
    codes = list(map(feature.level_index.find_exactly, column))
    return None if None in codes else codes


def _read(feature: Feature, table: Table, name: str) -> tuple[Floats, Floats]:
    """The positions and instants of a column (see `Feature.input`)."""
    if feature.type == "datetime":
        times, _ = parse_dates(read_cells(table, name), feature.date_style)
        return times.clock, times.instant
    if feature.type == "number":
        is_flag = (feature.low, feature.high) == (0, 1)
        values, _ = read_numbers(table, name, feature.number_style, booleans=is_flag)
        return values, values
    cells = read_cells(table, name)
    found = map(feature.level_index.find, cells.values)
    codes = np.array([UNSEEN if code is None else code for code in found], float)[cells.codes]
    return codes, codes
