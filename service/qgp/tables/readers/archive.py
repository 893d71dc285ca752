"""The size of a workbook once it is open, found before the reader allocates any of it.

The reader holds a sheet as one rectangle, with a copy of each cell's text. So two far corners, or
one long text in every cell, make a small file ask for more memory than there is.
"""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from zipfile import BadZipFile, ZipFile, ZipInfo

import numpy as np

from qgp.core.data import Ints
from qgp.errors import InputError
from qgp.tables.files import HEAD_ROWS
from qgp.tables.limits import Limits
from qgp.tables.notices import Notice

_CHUNK = 2**17
_ADDRESS = re.compile(rb"r=[\"']([A-Za-z]{1,7})(\d{1,12})[^<>/]{0,200}>")  # of a cell that is not `<c ... />`
_NO_ADDRESS = re.compile(rb"<(?:\w{1,40}:)?c(?=[\s/>])(?![^<>]{0,200}\sr=[\"'][A-Za-z])")
_TAG = re.compile(
    rb"<(?:\w{1,40}:)?(row|c)(?=[\s/>])(?:[^<>]{0,200}\sr=[\"']([A-Za-z]{0,7})(\d{1,12}))?[^<>]*?(/?)>"
)
_SHARED = re.compile(rb"t=[\"']s[\"'][^<>]{0,200}>\s*<[\w:]+>(\d{1,12})<")
_END_OF_TEXT = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")
_END_OF_CELL = re.compile(rb".*(?:c|si)>", re.DOTALL)
# A formula that gives empty text has the type "str"; one that was never calculated has no type.
_UNCALCULATED = re.compile(rb'<c r="([A-Z]{1,3}\d{1,7})"(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def check_archive(path: Path, limits: Limits) -> list[Notice]:
    """Refuse a workbook past a limit, and warn of formulas that the reader will take for empty cells."""
    uncalculated: list[bytes] = []

    def watched(chunks: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            if not uncalculated and b"<f>" in chunk:
                uncalculated.extend(_UNCALCULATED.findall(chunk))
            yield chunk

    try:
        with ZipFile(path) as archive:
            parts = archive.infolist()
            size = sum(part.file_size for part in parts)
            limits.check_unpacked(size)
            shared = [part for part in parts if part.filename.lower().endswith("sharedstrings.xml")]
            lengths = _text_lengths(archive, shared)
            # Reading a part to its end also proves the size that it declares.
            for part in parts:
                if part not in shared and not _check_part(watched(_chunks(archive, part)), lengths, limits):
                    _walk_cells(_chunks(archive, part), limits)
    except InputError:
        raise
    except (BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error) as error:
        raise InputError(
            f"The file is not an xlsx workbook ({error}). Save it as xlsx, without a password.",
            "invalid_file",
        ) from None
    return [
        Notice(
            code="uncalculated_formulas",
            message=f"The workbook has formulas with no saved value, such as the one in {address.decode()}. "
            "They count as missing. Open it in a spreadsheet and save it to calculate them.",
        )
        for address in uncalculated[:1]
    ]


def _chunks(archive: ZipFile, part: ZipInfo) -> Iterator[bytes]:
    """A part's bytes, cut after a cell wherever there is one."""
    with archive.open(part) as file:
        rest = b""
        while chunk := file.read(_CHUNK):
            whole = _END_OF_CELL.match(chunk)
            end = whole.end() if whole else len(chunk)
            yield rest + chunk[:end]
            rest = chunk[end:]
        yield rest


def _text_lengths(archive: ZipFile, parts: list[ZipInfo]) -> Ints:
    """The bytes of each shared text, markup included."""
    ends, offset = [np.zeros(1, int)], 0
    for chunk in (chunk for part in parts for chunk in _chunks(archive, part)):
        ends.append(np.array([match.start() for match in _END_OF_TEXT.finditer(chunk)], int) + offset)
        offset += len(chunk)
    return np.diff(np.concatenate(ends), append=offset)


def _check_part(chunks: Iterator[bytes], lengths: Ints, limits: Limits) -> bool:
    """Whether the check is complete, as it is when every cell states its address."""
    rows = columns = text = 0
    has_addresses = True
    for chunk in chunks:
        has_addresses = has_addresses and not _NO_ADDRESS.search(chunk)
        if addresses := _ADDRESS.findall(chunk):
            letters, numbers = map(set, zip(*addresses, strict=True))
            rows, columns = max(rows, *map(int, numbers)), max(columns, *map(_column_number, letters))
            limits.check_shape(max(rows - HEAD_ROWS, 0), columns)
        text += int(lengths.take(np.array(list(map(int, _SHARED.findall(chunk))), int), mode="clip").sum())
        limits.check_unpacked(text)
    return has_addresses


def _walk_cells(chunks: Iterator[bytes], limits: Limits) -> None:
    """The slow way: a row or cell with no address follows the one before it."""
    row = column = rows = columns = 0
    for chunk in chunks:
        for tag, letters, number, is_empty in _TAG.findall(chunk):
            if tag == b"row":
                row, column = int(number or row + 1), 0
                continue
            column = _column_number(letters) or column + 1
            if not is_empty:
                rows, columns = max(rows, int(number or row)), max(columns, column)
        limits.check_shape(max(rows - HEAD_ROWS, 0), columns)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters.upper())))
