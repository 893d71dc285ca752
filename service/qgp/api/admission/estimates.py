"""Roughly how many bytes each stage of a request takes, for the memory budget; and how much work."""

from qgp.api.transport.media import BodyFormat
from qgp.models import Model
from qgp.tables import Table

ARRIVING_BYTES = 2**20  # an upload's buffers, on its way to the disk

_FLOAT = 8
# The peak while a body is parsed, per byte of it. Parquet and xlsx files are compressed.
_PARSING: dict[BodyFormat, int] = {"json": 12, "csv": 4, "parquet": 8, "xlsx": 24}
_LISTED_CELL = 40  # a Python object, and the pointer to it
_PACKED_CELL = 16  # a number or a short text in an array, and its offset
_COPIES = 2  # the inputs as columns, and then as one matrix
_WRITTEN_NUMBER, _UNSENT_BYTES = 20, 2**21  # a reply as text, of which only a piece or two exist at a time
_KNOTS = 48  # the most points at which a model with ordered columns predicts, for one row


def parsing_bytes(format: BodyFormat, size: int) -> int:
    return _PARSING[format] * size


def table_bytes(table: Table) -> int:
    cells = (_LISTED_CELL if isinstance(column, list) else _PACKED_CELL for column in table.columns.values())
    return table.rows * sum(cells)


def training_bytes(table: Table) -> int:
    return table_bytes(table) + _COPIES * _FLOAT * table.rows * len(table.columns)


def predictions_per_row(model: Model) -> int:
    columns = model.encoder.columns
    return _KNOTS if (columns.increasing or columns.decreasing) and columns.exposure is None else 1


def answer_bytes(model: Model, table: Table | None, numbers: int) -> int:
    reply = _FLOAT * numbers + min(_WRITTEN_NUMBER * numbers, _UNSENT_BYTES)
    if table is None:
        return reply
    return reply + table_bytes(table) + _COPIES * _FLOAT * table.rows * len(model.encoder.levels)
