"""A file in pieces that are files themselves, so that any size can be sent with flat memory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from qgp.client.bodies import File
from qgp.tables.files import FileOptions
from qgp.tables.limits import UNLIMITED

PIECE_BYTES = 2**21
_PIECE_CELLS = 500_000  # of Parquet, whose rows have no length in bytes


class Piece(Protocol):
    """Some of a file's rows. `done` is the share of the file that ends with them."""

    @property
    def done(self) -> float: ...

    @property
    def lines_before(self) -> int:
        """What to add to a line's number in the piece for its number in the file."""
        ...

    def __len__(self) -> int: ...

    def part(self, start: int, stop: int) -> "Piece": ...

    def as_file(self, whole: File) -> tuple[bytes, File]:
        """Its content, which is empty if it has no rows, and how to read that."""
        ...


def pieces_of(path: Path, file: File, most_rows: int) -> Iterator[Piece] | None:
    """None for what is not CSV or Parquet. A workbook has at most a million rows, and goes whole."""
    with path.open("rb") as stream:
        start = stream.read(4)
    if start == b"PAR1":
        return _parquet_pieces(path, most_rows)
    is_packed = start.startswith((b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0"))
    return None if is_packed else _csv_pieces(path, file, most_rows)


@dataclass(frozen=True)
class _Lines:
    header: str
    delimiter: str
    records: list[str]
    lines_before: int
    done: float

    def __len__(self) -> int:
        return len(self.records)

    def part(self, start: int, stop: int) -> "_Lines":
        return replace(self, records=self.records[start:stop], lines_before=self.lines_before + start)

    def as_file(self, whole: File) -> tuple[bytes, File]:
        rows = "".join(self.records)
        is_blank = not rows.strip(' \t\n"' + self.delimiter * (len(self.delimiter) == 1))
        content = b"" if is_blank else (self.header + rows).encode()
        return content, replace(whole, encoding="utf-8", delimiter=self.delimiter, header=1, lines=None)


def _csv_pieces(path: Path, file: File, most_rows: int) -> Iterator[Piece]:
    """The delimiter and the header are found once, as the server finds them, and hold for every piece."""
    from qgp.tables.readers.head import file_lines, read_head  # slow to import, and a small file needs none

    options = FileOptions(file.encoding, file.delimiter, header=file.header, lines=file.lines)
    head = read_head(lambda: file_lines(path.open("rb"), options), options, UNLIMITED)
    header, size = "".join(head.written), path.stat().st_size
    before = head.header.first_row - 1 - sum(1 for _ in head.dialect.split(head.written))
    with path.open("rb") as stream:
        lines = islice(file_lines(stream, options), head.above, head.stop)
        records = ("".join(text) for _, text in head.dialect.records(lines, head.header.first_row))
        while chunk := list(_up_to(islice(records, most_rows), PIECE_BYTES)):
            done = 1.0 if stream.closed else stream.tell() / size
            yield _Lines(header, head.dialect.delimiter, chunk, before, done)
            before += len(chunk)


def _up_to(records: Iterator[str], length: int) -> Iterator[str]:
    for each in records:
        yield each
        if (length := length - len(each)) <= 0:
            return


@dataclass(frozen=True)
class _Batch:
    rows: Any
    done: float
    lines_before: int = 0

    def __len__(self) -> int:
        return len(self.rows)

    def part(self, start: int, stop: int) -> "_Batch":
        return replace(self, rows=self.rows[start:stop])

    def as_file(self, whole: File) -> tuple[bytes, File]:
        from qgp.tables.readers.parquet import parquet_bytes

        return parquet_bytes(self.rows), whole


def _parquet_pieces(path: Path, most_rows: int) -> Iterator[Piece]:
    from qgp.tables.readers.parquet import parquet_batches

    with path.open("rb") as stream:
        for batch, done in parquet_batches(stream, most_rows, _PIECE_CELLS):
            yield _Batch(batch, done)
