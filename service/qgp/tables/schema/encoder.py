"""From a table to the matrix that a method takes, reading each column as training did."""

from collections.abc import Container
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

import numpy as np

from qgp.core.data import UNSEEN, Bools, Floats, Ints, Roles
from qgp.core.state import stored
from qgp.tables.notices import Notice, about_rows, listed, so_many
from qgp.tables.parsing.bad_cells import ColumnReader
from qgp.tables.parsing.categories import LevelIndex
from qgp.tables.parsing.cells import read_cells
from qgp.tables.parsing.dates import DAY, parse_dates
from qgp.tables.parsing.numbers import read_numbers
from qgp.tables.schema.features import Feature
from qgp.tables.schema.roles import RoleColumns, check_exposure, group_levels
from qgp.tables.table import Cell, Column, Table

_FEW_ROWS = 16  # up to here, plain Python beats the fixed cost of numpy's calls
_NUMBERS = (float, int)
_REACH = 1e6  # training ranges. No answer changes further out, but distances would overflow.
_CALENDAR = {"day_cos", "day_sin", "weekday", "year_cos", "year_sin"}
_MESSAGES = {
    "extrapolation": ("lie", "{} outside the training range of {}, where answers are less certain."),
    "unseen_category": ("have", "{} a category that training did not have, in {}."),
    "missing_value": ("have", "{} no value for {}, which every training row had."),
}


@stored("table_encoder")
@dataclass(frozen=True)
class Encoder:
    """low, high: (d,), the training range of each input, in the order of `sources`.

    missing: the values that training was told mean "missing".
    columns: the features that are the time and the group.
    """

    features: tuple[Feature, ...]
    low: Floats
    high: Floats
    missing: tuple[str, ...] = ()
    columns: RoleColumns = field(default_factory=RoleColumns)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    def index_of(self, feature: Feature) -> LevelIndex:
        """How its levels are told apart: a group's by their spelling, and a category's by their meaning."""
        return feature.group_index if feature.name in self.columns.group else feature.level_index

    @cached_property
    def levels(self) -> Ints:
        """(d,), as `Dataset` takes them."""
        counts = [each.level_count(kind) for each in self.features for kind in each.inputs]
        groups = 0 if self.columns.members is None else len(self.columns.members)
        return np.array(counts + [groups * (kind == "group") for _, kind in self.sources[len(counts) :]], int)

    @cached_property
    def sources(self) -> list[tuple[tuple[str, ...], str]]:
        """Each input's features and kind. After the features' own come a joint "group" and a "clock"."""
        sources: list[tuple[tuple[str, ...], str]] = []
        sources += [((each.name,), kind) for each in self.features for kind in each.inputs]
        if len(self.columns.group) > 1:
            sources.append((self.columns.group, "group"))
        if self.time and self.time.type == "datetime":
            sources.append(((self.time.name,), "clock"))
        return sources

    @cached_property
    def roles(self) -> Roles:
        """As `Dataset` takes them."""

        def places(kinds: Container[str], of: tuple[str, ...] | None) -> tuple[int, ...]:
            sources = enumerate(self.sources)
            return tuple(place for place, (names, kind) in sources if kind in kinds and of in (None, names))

        (group,) = places({"level", "group"}, self.columns.group) or (None,)
        if self.time is None:
            roles = Roles(group, calendar=places(_CALENDAR, None), dates=self._dates)
            return replace(roles, **self._known_roles())
        own = (self.time.name,)
        (time,), (clock,) = places({"value", "trend"}, own), places({"clock"}, own) or (None,)
        roles = Roles(group, time, clock, places(_CALENDAR, own), horizon=self.columns.horizon)
        return replace(roles, **self._known_roles())

    @cached_property
    def time(self) -> Feature | None:
        return next((each for each in self.features if each.name == self.columns.time), None)

    @cached_property
    def group(self) -> tuple[Feature, ...]:
        return tuple(self.features[self.names.index(name)] for name in self.columns.group)

    def group_cells(self, groups: Ints) -> list[list[Cell]]:
        """For each group column, the cells of these known groups."""
        levels = self.columns.levels_of(groups)
        return [[each.levels[code] for code in levels[:, at].tolist()] for at, each in enumerate(self.group)]

    def group_codes(self, table: Table) -> Floats:
        """Each row's group. New groups are −1, −2 and so on, and a row with none is a group of its own."""
        cells = [read_cells(table, table.find(each.name, taken=self.names)) for each in self.group]
        return self.columns.group_codes(list(map(group_levels, self.group, cells)))

    def by_name(self, table: Table) -> Table:
        """The table with the features' names, if it came with none."""
        return table if table.shape == "named" else table.named_by_position(self.names)

    def encode(self, table: Table) -> tuple[Floats, list[Notice]]:
        """The inputs (rows, d) of a table that has names, and warnings about rows unlike training's."""
        table = table.with_missing(self.missing)
        is_few = table.rows <= _FEW_ROWS and table.selected is None and not table.missing
        is_few = is_few and not self.columns.names and not table.zero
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

    def readers(self, table: Table) -> list[ColumnReader]:
        """For each column that `encode` reads, a reader that refuses the same cells."""
        table, used = table.with_missing(self.missing), [each for _, each in self._used]
        table.require((each.name for each in used), taken=self.names)
        features = {table.find(each.name, taken=self.names): each for each in (*used, *self.group)}
        parts = tuple(table.find(name) for name in self.columns.time_parts if table.has(name))
        return [
            ColumnReader(table, name, partial(self._read, each, name), parts if each is self.time else ())
            for name, each in features.items()
        ]

    def times(self, table: Table) -> tuple[Floats, Floats]:
        """The time and the clock of a table's rows, as their inputs have them."""
        assert self.time is not None
        name = table.find(self.time.name, taken=self.names)
        position, instant = self._read(self.time, name, table.with_missing(self.missing))
        if self.roles.clock is None:
            return position, position
        return instant / DAY, instant / DAY + (position - instant) / DAY

    def as_sent(self, columns: dict[str, list[Cell]]) -> dict[str, list[Cell]]:
        """Columns with whole moments as their time, with that as training wrote it."""
        if self.time is None or self.time.form is None or self.time.date_style.summed:
            return columns
        moments = columns[self.time.name]
        written = self.time.form.write(DAY * self.times(Table({self.time.name: moments}, len(moments)))[1])
        return written | {name: cells for name, cells in columns.items() if name not in written}

    def describe(self) -> list[dict[str, Any]]:
        """The features in JSON values. A time's parts are those of its first, last and typical moment."""
        described = {feature.name: feature.describe() for feature in self.features}
        if self.time and self.time.form and self.columns.time_parts:
            moments = np.array([self.time.low, self.time.high, self.time.typical])
            for name, (low, high, typical) in self.time.form.write(moments).items():
                described[name] |= {"type": "datetime", "low": low, "high": high, "typical": typical}
        return list(described.values())

    def _known_roles(self) -> dict[str, Any]:
        values = {names[0]: place for place, (names, kind) in enumerate(self.sources) if kind == "value"}
        return {
            "increasing": tuple(values[name] for name in self.columns.increasing if name in values),
            "decreasing": tuple(values[name] for name in self.columns.decreasing if name in values),
            "exposure": None if self.columns.exposure is None else values[self.columns.exposure],
        }

    def _read(self, feature: Feature, name: str, table: Table) -> tuple[Floats, Floats]:
        position, instant = _positions(feature, table, name, self.names)
        if feature is self.time and not feature.has_missing and (missing := np.isnan(position)).any():
            complaint = "is missing, but a model with a time needs one in every row"
            raise table.refusal(int(missing.argmax()), name, complaint)
        if feature.name == self.columns.exposure:
            check_exposure(table, name, position)
        return position, instant

    def _fill(self, x: Floats, table: Table, features: list[tuple[int, Feature]]) -> list[Notice]:
        """Write the inputs of these features, each of which comes with the place of its first."""
        concerns: dict[str, tuple[list[str], Bools]] = {}
        table.require((feature.name for _, feature in features), taken=self.names)
        for first, feature in features:
            name = table.find(feature.name, taken=self.names)
            position, instant = self._read(feature, name, table)
            odd = {"missing_value": np.isnan(position) & (not feature.has_missing)}
            if feature.type == "category" and feature.name not in self.columns.group:
                odd["unseen_category"] = position == UNSEEN
            elif feature.inputs == ("present",):
                odd["extrapolation"] = (position < feature.low) | (position > feature.high)
            for place, kind in enumerate(feature.inputs, first):
                values, low, high = feature.input(kind, position, instant), self.low[place], self.high[place]
                if kind in ("value", "trend"):
                    odd["extrapolation"] = (values < low) | ((values > high) & (feature is not self.time))
                    reach = _REACH * (high if place == self.roles.exposure else high - low)
                    values = np.clip(values, low - reach, high + reach)
                elif kind == "weekday":
                    odd["unseen_category"] = values == UNSEEN
                x[:, place] = values
            if feature is self.time and self.roles.clock is not None:
                x[:, self.roles.clock] = x[:, self.roles.time] + (position - instant) / DAY
            for code, rows in odd.items():
                if rows.any():
                    names, before = concerns.get(code, ([], rows))
                    concerns[code] = [*names, feature.name], before | rows
        if self.group:
            x[:, self.roles.group] = self.group_codes(table)
        return [_warning(code, names, rows, table) for code, (names, rows) in concerns.items()]

    @property
    def _dates(self) -> tuple[int, ...]:
        """The trends of the dates. A time of day alone orders nothing."""
        return tuple(place for place, each in self._used if "trend" in each.inputs and each.date_style.dated)

    @cached_property
    def _used(self) -> list[tuple[int, Feature]]:
        places = accumulate((len(feature.inputs) for feature in self.features), initial=0)
        return [(place, each) for place, each in zip(places, self.features, strict=False) if each.inputs]


def _warning(code: str, names: list[str], rows: Bools, table: Table) -> Notice:
    verb, sentence = _MESSAGES[code]
    return about_rows(code, sentence.format(so_many(rows, verb), listed(names)), rows, table.selected)


def _ordinary(feature: Feature, column: Column | None) -> list[Any] | None:
    """The input of a short JSON column of numbers in range, or of known levels. Otherwise None."""
    if type(column) is not list or feature.number_style.zero:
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


def _positions(feature: Feature, table: Table, name: str, taken: Container[str]) -> tuple[Floats, Floats]:
    """The positions and instants of a column (see `Feature.input`)."""
    if feature.form:
        times, _ = feature.form.read(table, feature.date_style, taken)
        return times.clock, times.instant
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
