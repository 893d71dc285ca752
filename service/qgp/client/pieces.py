"""A file in pieces that are files themselves, so that any size can be sent with flat memory."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, Protocol

from qgp.client.bodies import File
from qgp.errors import InputError
from qgp.tables.files import HEAD_ROWS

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
        return content, replace(whole, encoding="utf-8", delimiter=self.delimiter, header=1)


def _csv_pieces(path: Path, file: File, most_rows: int) -> Iterator[Piece]:
    """The delimiter and the header are found once, as the server finds them, and hold for every piece."""
    from qgp.tables.files import FileOptions
    from qgp.tables.readers.dialect import find_dialect  # slow to import, and a small file needs none of it
    from qgp.tables.readers.header import find_header

    options = FileOptions(file.encoding, file.delimiter, header=file.header)
    size, skipped, taken = path.stat().st_size, (file.header or 1) - 1, list[str]()

    def watched(lines: Iterator[str]) -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    def record(_: list[str]) -> str:
        """The text of the row that has just been parsed."""
        text = "".join(taken)
        taken.clear()
        return text

    with path.open("rb") as stream:
        lines = _decoded(stream, options.encoding)
        head = list(islice(lines, skipped, skipped + HEAD_ROWS))
        dialect = find_dialect(head, options.delimiter)
        above = 0 if file.header else find_header(list(dialect.split(head)))
        unread = watched(chain(head, lines))
        titles = list(map(record, islice(dialect.split(unread), above + 1)))
        before = skipped + above
        records = map(record, dialect.rows(unread, before + 2))
        while chunk := list(_up_to(islice(records, most_rows), PIECE_BYTES)):
            yield _Lines(titles[-1], dialect.delimiter, chunk, before, stream.tell() / size)
            before += len(chunk)


def _decoded(stream: Any, encoding: str | None) -> Iterator[str]:
    text = io.TextIOWrapper(stream, encoding or "utf-8")
    try:
        yield text.readline().removeprefix("\ufeff")
        yield from iter(text.readline, "")
    except UnicodeError:
        message = (
            f"The file is not CSV text in {encoding or 'UTF-8'}. Set the option encoding, such as cp1252."
        )
        raise InputError(message, "invalid_file") from None
    finally:
        if not stream.closed:
            text.detach()  # or it would close the stream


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
        import pyarrow
        from pyarrow import parquet

        content = io.BytesIO()
        parquet.write_table(pyarrow.Table.from_batches([self.rows]), content)
        return content.getvalue(), whole


def _parquet_pieces(path: Path, most_rows: int) -> Iterator[Piece]:
    import pyarrow
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path, buffer_size=PIECE_BYTES, pre_buffer=False) as reader:
            rows, done = min(most_rows, _PIECE_CELLS // reader.metadata.num_columns + 1), 0
            for batch in reader.iter_batches(rows):
                done += len(batch)
                yield _Batch(batch, done / reader.metadata.num_rows)
    except (pyarrow.ArrowException, OSError):
        raise InputError(
            "The file is not valid Parquet: it is damaged, cut short or encrypted.", "invalid_file"
        ) from None
