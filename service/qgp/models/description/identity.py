"""What makes two rows the same row: an id, or their series and moment. Both are kept as 64-bit hashes."""

import hashlib
from collections.abc import Iterable

import numpy as np

from qgp.core.data import Bools, Floats, Ints, Roles
from qgp.core.preprocessing.repeats import row_keys
from qgp.tables.parsing.categories import level_of
from qgp.tables.parsing.cells import read_cells
from qgp.tables.schema.encoder import Encoder
from qgp.tables.table import Table

NO_IDENTITY = 0


def hashes(texts: Iterable[str]) -> Ints:
    """The same on every machine. The database holds these, so a change here needs a migration."""
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")


def joint_hashes(columns: Iterable[Ints]) -> Ints:
    """One hash for each row, from those of its parts."""
    return _keys(*(half for each in columns for half in np.divmod(each, 2**32)))


def read_ids(table: Table, column: str) -> Ints:
    """7, 7.0 and "7" are one id, as programs save it in their own ways. "007" is another."""
    cells = read_cells(table, column)
    if None in cells.values:
        raise cells.refusal(cells.values.index(None), "is missing, but row_id needs a value in every row")
    return np.asarray(hashes(level_of(cell) or "" for cell in cells.values)[cells.codes])


def moment_keys(x: Floats, roles: Roles) -> Ints:
    """Equal for the rows of one series and moment, among those that one encoder has read."""
    return _keys(roles.groups(x), x[:, roles.time])


def is_last(identity: Ints) -> Bools:
    """Which rows no later one replaces."""
    last = identity == NO_IDENTITY
    last[len(identity) - 1 - np.unique(identity[::-1], return_index=True)[1]] = True
    return np.asarray(last)


def _keys(*columns: Floats | Ints) -> Ints:
    """A row of zeros alone would hash to `NO_IDENTITY`."""
    return row_keys(np.column_stack([np.ones(len(columns[0])), *columns]))


def group_hashes(encoder: Encoder, table: Table) -> tuple[Ints, Bools]:
    """A hash of each row's group, which is the same for any batch and model; and which rows have a group."""
    table = table.with_missing(encoder.missing)
    columns: list[Ints] = [np.zeros(table.rows, np.uint64)]
    has_group = np.ones(table.rows, bool)
    for feature in sorted(encoder.group, key=lambda each: each.name):
        cells = read_cells(table, table.find(feature.name, taken=encoder.names))
        codes = list(map(feature.group_index.find, cells.values))
        names = [
            level_of(cell) if code is None else feature.cell(code)
            for cell, code in zip(cells.values, codes, strict=True)
        ]
        columns.append(hashes(map(str, names))[cells.codes])
        has_group &= np.array([name is not None for name in names])[cells.codes]
    return joint_hashes(columns), has_group


def numbered(keys: Ints) -> Ints:
    """Hashes that tell the first of some equal keys from the second, and so on."""
    order = np.argsort(keys, kind="stable")
    count = np.empty(len(keys), np.uint64)
    count[order] = np.arange(len(keys)) - keys[order].searchsorted(keys[order])
    return joint_hashes([keys, count])
