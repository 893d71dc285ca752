"""A file's answers as CSV, asked for piece by piece."""

import csv
import io
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import httpx
import orjson

from qgp.client.bodies import File, file_body
from qgp.client.pieces import PIECE_BYTES, Piece, pieces_of
from qgp.client.transport import Body
from qgp.core.data import Progress
from qgp.errors import InputError, LimitError
from qgp.replies import Notice
from qgp.tables.notices import counted

# How the server names a cell's place, after its column's name.
_PLACE = re.compile(r"(?<=['\"…], row )(\d+)(?: \(line (\d+)\))?(?=: | has )")
_PIECES_WITH_CAUSES = 4  # each names up to five bad cells, and more would fill the screen


class CsvStream:
    """Iterating gives the reply in chunks of whole lines. `notices` then has the warnings, one for each code.

    most_rows: in a request, if they must be few. post: sends one.
    """

    def __init__(
        self,
        file: File,
        options: Mapping[str, Any],
        most_rows: int | None,
        post: Callable[[Body], httpx.Response],
        report: Progress,
    ) -> None:
        self._file, self._options, self._post, self._report = file, options, post, report
        self._most_rows, self._rows = most_rows, 0
        self._found: dict[str, list[Notice]] = {}

    def __iter__(self) -> Iterator[bytes]:
        with _on_disk(Path(self._file.path).expanduser()) as path:
            whole = file_body(replace(self._file, path=path), self._options)
            pieces = pieces_of(path, self._file, self._most_rows or PIECE_BYTES)
            if pieces is None or (path.stat().st_size <= PIECE_BYTES and not self._most_rows):
                try:
                    yield self._ask(whole, 0)
                    return
                except LimitError:
                    if pieces is None:
                        raise
            self._report(0.0, "")
            for piece in pieces:
                yield from self._answer(piece)
                self._report(piece.done, counted(self._rows, "row"))
            if not self._rows:
                yield self._ask(whole, 0)  # the server says what the file lacks

    @property
    def notices(self) -> list[Notice]:
        return [_joined(found) for found in self._found.values()]

    def _answer(self, piece: Piece) -> Iterator[bytes]:
        """Requests halve until they pass the server's limits, and then stay so."""
        start = 0
        while start < len(piece):
            part = piece.part(start, start + (self._most_rows or len(piece)))
            content, file = part.as_file(self._file)
            try:
                if content:
                    yield self._ask(file_body(file, self._options, content), part.lines_before)
                start += len(part)
            except LimitError:
                if len(part) == 1:
                    raise
                self._most_rows = len(part) // 2

    def _ask(self, body: Body, lines_before: int) -> bytes:
        try:
            response = self._post(body)
        except InputError as error:
            raise type(error)(self._in_file(error.detail, lines_before), error.code) from None
        # A reply and its stream refer to each other, so pieces would pile up between garbage collections.
        response.stream = httpx.ByteStream(b"")
        for notice in orjson.loads(response.headers.get("QGP-Warnings", "[]")):
            notice["message"] = self._in_file(notice["message"], lines_before)
            self._found.setdefault(notice["code"], []).append(Notice(**notice))
        text = io.StringIO(response.content.decode(), newline="")
        rows = csv.reader(text)
        next(rows)
        start = text.tell() if self._rows else 0  # only the first reply keeps its header
        self._rows += sum(1 for _ in rows)
        return text.getvalue()[start:].encode()

    def _in_file(self, message: str, lines_before: int) -> str:
        """With the rows and lines of a piece counted from the start of the file."""

        def moved(place: re.Match[str]) -> str:
            line = f" (line {int(place[2]) + lines_before})" if place[2] else ""
            return f"{int(place[1]) + self._rows}{line}"

        message = re.sub(
            r"(^Line |the first on line )(\d+)", lambda at: f"{at[1]}{int(at[2]) + lines_before}", message
        )
        return _PLACE.sub(moved, message)


def _joined(found: list[Notice]) -> Notice:
    first, count = found[0], sum(each.count or 0 for each in found)
    if len(found) == 1 or not count:
        return first
    if first.code == "bad_rows":  # whose first sentence counts the rows, and whose others give causes
        causes = [each.message.partition(". ")[2] for each in found[:_PIECES_WITH_CAUSES]]
        message = " ".join([f"No answer for {counted(count, 'row')} with a bad cell.", *causes])
    else:
        message = f"{counted(count, 'row')} in all. In the first piece that had any: {first.message}"
    return first.model_copy(update={"message": message, "count": count})


@contextmanager
def _on_disk(path: Path) -> Iterator[Path]:
    """A pipe is copied to a temporary file, which has a length and can be read again."""
    if path.is_file():
        yield path
        return
    with path.open("rb") as pipe, NamedTemporaryFile(suffix=path.suffix) as copy:
        shutil.copyfileobj(pipe, copy)
        copy.flush()
        yield Path(copy.name)
