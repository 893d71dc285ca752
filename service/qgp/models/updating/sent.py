"""Outcomes as they were sent, which a name keeps so that any later model of it can read them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.preprocessing.repeats import row_keys
from qgp.errors import InputError
from qgp.models.answers.evaluation import read_groups
from qgp.models.description.identity import hashes, joint_hashes
from qgp.models.description.logs import Entries
from qgp.models.migrations.versions import restored, stamped
from qgp.models.packing import pack, unpack
from qgp.tables.missing import MissingCodes
from qgp.tables.notices import listed, shown
from qgp.tables.parsing.categories import level_of
from qgp.tables.parsing.cells import check_cells
from qgp.tables.parsing.numerals import bare_number
from qgp.tables.schema.encoder import Encoder
from qgp.tables.table import Cell, Column, Source, Table, cells_of, folded
from qgp.tables.writing import answer_lines

_EXACT = 2**53  # up to here, a float holds every digit of an integer


class Labels(NamedTuple):
    """A column as its different cells, and each row's index among them."""

    values: list[Cell]
    codes: Ints


@dataclass(frozen=True)
class SentRows:
    """The database holds these, so a change to the fields needs a migration.

    columns: all but the target's. Those that the model read as numbers are (n,), and the rest as they came.
    target: the name that the model had for `y`.
    event, row_id: the columns that the request or the model named.
    source, missing, zero: how the cells are to be read, as in `Table`.
    entries: of a log, the rows as they came, where `columns` has a row for each series and step.
    """

    columns: dict[str, Floats | Labels]
    y: Floats
    target: str
    event: str | None = None
    row_id: str | None = None
    source: dict[str, Any] | None = None
    missing: tuple[str, ...] = ()
    zero: tuple[str, ...] = ()
    entries: Entries | None = None

    @classmethod
    def of(cls, table: Table, encoder: Encoder, x: Floats, y: Floats, **named: Any) -> "SentRows":
        """`x` is the table as `encoder` has read it."""
        numbers = {
            table.find(name, taken=encoder.names): x[:, place]
            for place, ((name, *_), kind) in enumerate(encoder.sources)
            if kind == "value"
        }
        columns: dict[str, Floats | Labels] = {}
        for name in table.names:
            with suppress(InputError):  # in a column that the model does not use, a cell may be anything
                columns[name] = numbers[name] if name in numbers else _labels(table, name)
        # A later model may have been trained on dates that are written in another order.
        orders = {each.date_style.order for each in encoder.features} - {""}
        date_order = table.source.date_order or (orders.pop() if len(orders) == 1 else None)
        source = {"decimal": table.source.decimal, "semicolons": table.source.semicolons}
        codes: dict[str, Any] = {
            "missing": table.with_missing(encoder.missing).missing.texts,
            "zero": table.zero.texts,
        }
        return cls(columns, y, source=source | {"date_order": date_order}, **codes, **named)

    def table(self) -> Table:
        columns = {name: _column(own) for name, own in self.columns.items()}
        source, missing, zero = (
            Source(**self.source or {}),
            MissingCodes(self.missing),
            MissingCodes(self.zero),
        )
        return Table(columns, len(self.y), source=source, missing=missing, zero=zero)

    def take(self, rows: Ints) -> "SentRows":
        return replace(
            self, columns={name: _taken(own, rows) for name, own in self.columns.items()}, y=self.y[rows]
        )

    def contents(self) -> Ints:
        """A hash of each row's cells, whatever the order of the columns and the file's format."""
        named = sorted(self.columns.items(), key=lambda item: folded(item[0]))
        return joint_hashes(_cell_hashes(column) for column in (self.y, *(own for _, own in named)))

    def to_bytes(self) -> bytes:
        return pack(
            vars(self)
            | {"columns": list(self.columns.items()), "entries": self.entries and stamped(self.entries)}
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> "SentRows":
        state = unpack(content)
        columns = {name: Labels(*own) if isinstance(own, list) else own for name, own in state.pop("columns")}
        state["missing"], state["zero"] = tuple(state["missing"]), tuple(state["zero"])
        if state.get("entries"):
            state["entries"] = restored(Entries, state["entries"])
        return cls(columns, **state)


def groups_of(batches: Sequence[tuple[SentRows | None, Ints]], by: str) -> tuple[list[str | None], Ints]:
    """As `read_groups`, for these rows of these batches. A row of a batch without the column has no value."""
    names = {name: None for sent, _ in batches if sent for name in sent.columns}
    if not batches:
        return [], np.empty(0, int)
    if folded(by) not in map(folded, names):
        raise InputError(
            f"The by column {shown(by)} is not in the outcomes, which have {listed([*names])}.",
            "missing_column",
        )
    cells: list[Cell] = []
    for sent, rows in batches:
        own = [
            column for name, column in (sent.columns if sent else {}).items() if folded(name) == folded(by)
        ]
        cells += cells_of(_column(_taken(own[0], rows))) if own else [None] * len(rows)
    return read_groups(Table({by: cells}, len(cells)), by)


def csv_lines(batches: Sequence[SentRows], target: str) -> Iterator[bytes]:
    """One table, with every column that any batch has."""
    names = list({name: None for sent in batches for name in sent.columns})
    targets = list(dict.fromkeys([target, *(sent.target for sent in batches)]))
    yield from answer_lines(Table({}, 0), names, targets, np.empty((0, len(targets))))
    for sent in batches:
        table = Table({name: [None] * len(sent.y) for name in names} | sent.table().columns, len(sent.y))
        y = np.where(np.array(targets) == sent.target, sent.y[:, None], np.nan)
        yield from islice(answer_lines(table, names, targets, y), 1, None)


def _column(column: Floats | Labels) -> Column:
    return list(np.array(column.values, object)[column.codes]) if isinstance(column, Labels) else column


def _taken(column: Floats | Labels, rows: Ints) -> Floats | Labels:
    if not isinstance(column, Labels):
        return column[rows]
    used, codes = np.unique(column.codes[rows], return_inverse=True)
    return Labels([column.values[code] for code in used.tolist()], codes.astype(np.int32))


def _labels(table: Table, name: str) -> Labels:
    cells = check_cells(table, name)
    values = [str(each) if type(each) is int and abs(each) >= _EXACT else each for each in cells.values]
    return Labels(values, cells.codes.astype(np.int32))


def _cell_hashes(column: Floats | Labels) -> Ints:
    """A number has one hash, whether it was read as one or is still text."""
    if not isinstance(column, Labels):
        return row_keys(column[:, None])
    texts = ["" if cell != cell else level_of(cell) or "" for cell in column.values]
    numbers = np.array([bare_number(text) if text else np.nan for text in texts], float)
    is_text = ~(np.abs(numbers) < _EXACT) & np.array(list(map(bool, texts)), bool)
    return np.asarray(np.where(is_text, hashes(texts), row_keys(numbers[:, None]))[column.codes])
