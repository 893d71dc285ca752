"""Parquet files. The footer gives the size before anything is unpacked."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, BinaryIO, NoReturn

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from qgp.core.data import Ints
from qgp.errors import InputError
from qgp.tables.files import FileOptions
from qgp.tables.limits import Limits
from qgp.tables.missing import MissingCodes
from qgp.tables.notices import Notice, shown
from qgp.tables.readers.column import ArrowColumn, seconds_in
from qgp.tables.readers.layout import check_lengths
from qgp.tables.table import Column, Table, check_name

_BATCH = 2**14
_BUFFER = 2**21  # bytes of a column to read at once


def read_parquet(file: BinaryIO, options: FileOptions, limits: Limits) -> Table:
    if options.lines is not None:
        raise InputError("lines applies to CSV files and workbooks, and this file is Parquet.")
    with _refusing_damage():
        table = _read(file, limits)
    for name in table.names:
        check_lengths(table, name)
    return table


def parquet_batches(file: BinaryIO, most_rows: int, most_cells: int) -> Iterator[tuple[Any, float]]:
    """A file's rows in Arrow's batches, with flat memory, and the share of the rows that each one ends."""
    with _refusing_damage(), _opened(file, buffer_size=_BUFFER, pre_buffer=False) as reader:
        done = 0
        for batch in reader.iter_batches(min(most_rows, most_cells // reader.metadata.num_columns + 1)):
            done += len(batch)
            yield batch, done / reader.metadata.num_rows


def parquet_bytes(batch: Any) -> bytes:
    """One of those batches as a file of its own."""
    content = pa.BufferOutputStream()
    pyarrow.parquet.write_table(pa.Table.from_batches([batch]), content)
    return bytes(content.getvalue())


def _opened(file: BinaryIO, **settings: Any) -> Any:
    # In nanoseconds, an old kind of timestamp after 2262 would wrap round.
    return pyarrow.parquet.ParquetFile(file, coerce_int96_timestamp_unit="us", **settings)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):  # Arrow's MemoryError is an ArrowException too
        raise
    except (pa.ArrowException, OSError, ValueError):
        message = "The file is not valid Parquet: it is of another kind, damaged, cut short or encrypted."
        raise InputError(message, "invalid_file") from None


def _read(file: Any, limits: Limits) -> Table:
    footer = pyarrow.parquet.read_metadata(file)
    schema = footer.schema.to_arrow_schema()
    groups = [footer.row_group(place) for place in range(footer.num_row_groups)]
    limits.check_named(max(footer.num_rows, sum(group.num_rows for group in groups)), schema.names)
    limits.check_unpacked(sum(group.total_byte_size for group in groups))
    names = [name.strip() for name in schema.names]
    counts = Counter(names)
    for name in names:
        check_name(name, limits)
        if counts[name] > 1:
            raise InputError(f"Two columns are named {shown(name)}.", "invalid_file")

    flat = [field.name for field in schema if not _is_nested(field.type)]
    if not flat:
        raise InputError("The file has no column of numbers, text or dates.", "invalid_file")
    batches, size = [], 0
    reader = _opened(file, metadata=footer, read_dictionary=_coded(groups, flat))
    for batch in reader.iter_batches(_BATCH, columns=flat):
        unpacked = sum(map(_unpacked_bytes, batch.columns))
        limits.check_unpacked(size := size + unpacked)
        # Codes that would swell stay codes until the whole file is known to pass.
        batches.append(batch if unpacked > batch.nbytes else _plain(batch))
    if not batches:
        return Table({}, 0)
    data = pa.Table.from_batches(list(map(_plain, batches)))
    columns: dict[str, Column] = {
        # A nested column is never read. It stands as lists, which are refused if it is used.
        name: _column(name, data[stored]) if stored in data.schema.names else [[]] * data.num_rows
        for name, stored in zip(names, schema.names, strict=True)
    }
    return Table(columns, data.num_rows, "named", limits, warnings=_period_warnings(schema))


def _period_warnings(schema: Any) -> tuple[Notice, ...]:
    """pandas stores a period as a count of months, or of whatever its unit is."""
    return tuple(
        Notice(
            code="serial_dates",
            message=f"Column {shown(field.name)} holds pandas periods, which were read as numbers. "
            "Convert them with to_timestamp() to get weekday and season.",
        )
        for field in schema
        if "pandas.period" in f"{field.type} {field.metadata}"  # in the type only once pandas is imported
    )


def _coded(groups: list[Any], names: list[str]) -> list[str]:
    """The columns that store each different text once. As codes, they can be sized before they swell."""
    coded = set(names)
    for chunk in (group.column(place) for group in groups for place in range(group.num_columns)):
        # Arrow cannot read a delta encoding as codes.
        if not chunk.has_dictionary_page or any("DELTA" in encoding for encoding in chunk.encodings):
            coded.discard(chunk.path_in_schema)
    return list(coded)


def _is_nested(kind: Any) -> bool:
    """An extension type, such as a tensor, is whatever it is stored as."""
    return bool(pa.types.is_nested(getattr(kind, "storage_type", kind)))


def _is_coded(array: Any) -> bool:
    return bool(pa.types.is_dictionary(array.type))


def _plain(batch: Any) -> Any:
    columns = [each.dictionary_decode() if _is_coded(each) else each for each in batch.columns]
    return pa.record_batch(columns, batch.schema.names)


def _unpacked_bytes(array: Any) -> int:
    if not _is_coded(array):
        return int(array.nbytes)
    return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)


def _column(name: str, array: Any) -> Column:
    try:
        return ArrowColumn(_simple(array))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        if zone := getattr(array.type, "tz", None):
            cause = (
                f"is in the time zone {shown(zone)}, which this machine does not know. Save it in UTC or in "
                "a zone such as America/New_York, or install the system's older names (tzdata-legacy)"
            )
        else:
            cause = "holds binary data, not numbers, text or dates. Leave it out of features"
        return _Unreadable(len(array), f"Column {shown(name)} {cause}.")


def _simple(array: Any) -> Any:
    """The column as JSON would hold it: numbers, booleans, or text with dates in ISO 8601."""
    kind = array.type
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_float64(kind):
        return array
    if pa.types.is_duration(kind):
        return seconds_in(array)
    if getattr(kind, "extension_name", "") == "arrow.uuid":
        ids = [None if each is None else str(each) for each in array.to_pylist()]
        return pa.chunked_array([ids], pa.string())
    if pa.types.is_decimal(kind) and (whole := _whole_numbers(array)) is not None:
        return whole
    text = array.cast(pa.string())
    text.validate(full=True)
    # By way of text, a single-precision 0.1 becomes the 0.1 that another format would give.
    return text.cast(pa.float64()) if pa.types.is_floating(kind) or pa.types.is_decimal(kind) else text


def _whole_numbers(decimals: Any) -> Any:
    """Decimals that may be ids, with every digit: as integers or as text. None if one has a fraction."""
    with suppress(pa.ArrowInvalid):
        return decimals.cast(pa.int64())
    with suppress(pa.ArrowInvalid):
        return decimals.cast(pa.decimal256(76, 0)).cast(pa.string())
    return None


@dataclass(frozen=True)
class _Unreadable:
    """A `PackedColumn` that has no cells to give, and says why if it is used."""

    rows: int
    complaint: str

    def take(self, rows: Ints) -> "_Unreadable":
        return _Unreadable(len(rows), self.complaint)

    def cells(self) -> list[Any]:
        return [None] * self.rows

    def distinct(self) -> NoReturn:
        raise InputError(self.complaint, "invalid_cell")

    def plain_numbers(self, decimal: str, missing: MissingCodes) -> None:
        return None
