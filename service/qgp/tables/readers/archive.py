"""What the workbook reader cannot be trusted with, found by a pass over the XML before it starts.

It holds a sheet as one rectangle, with a copy of each cell's text. So two far corners, or one long
text in every cell, make a small file ask for more memory than there is. It also takes an error cell,
or a formula that was never calculated, for an empty one, and a percentage for a bare fraction.
"""

import io
import re
import zlib
from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from string import digits
from typing import BinaryIO
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile, ZipInfo

from qgp.errors import InputError
from qgp.tables.files import HEAD_ROWS
from qgp.tables.limits import Limits
from qgp.tables.notices import Notice
from qgp.tables.readers.percentages import percent_styles, sheet_parts

_CHUNK = 2**17
_ERROR_TYPE = re.compile(rb"""(<(?:\w+:)?c\s(?:[^<>]*\s)?t=["'])e(?=["'])""")


Percentages = Mapping[int, Sequence[int]]
"""The rows of a sheet's percentages, by their column. Both count from 1."""


def open_workbook(file: BinaryIO, limits: Limits) -> tuple[bytes, dict[str, Percentages], list[Notice]]:
    """A workbook within the limits, with its error cells as text; each sheet's percentages; its warnings."""
    try:
        with ZipFile(file) as archive:
            parts = archive.infolist()
            limits.check_unpacked(sum(part.file_size for part in parts))
            texts = _SharedTexts()
            for part in filter(_is_shared, parts):
                with archive.open(part) as xml:
                    _parser(texts).ParseFile(xml)
            others = [part for part in parts if not _is_shared(part)]
            styles = percent_styles(archive)
            sheets = {
                part: _scan_sheet(archive, part, _Sheet(texts.lengths, styles), limits) for part in others
            }
            of_part = {part.filename: sheet.percentages for part, sheet in sheets.items()}
            percentages: dict[str, Percentages] = {
                name: of_part.get(part, {}) for name, part in sheet_parts(archive).items()
            }
            with_errors = [part for part, sheet in sheets.items() if sheet.has_errors]
            file.seek(0)
            content = _errors_as_text(archive, with_errors) if with_errors else file.read()
    except InputError:
        raise
    except (
        BadZipFile,
        EOFError,
        OSError,
        LookupError,
        OverflowError,
        RuntimeError,
        ValueError,
        zlib.error,
        expat.ExpatError,
    ):
        raise not_a_workbook() from None
    warnings = [
        Notice(
            code="uncalculated_formulas",
            message=f"The workbook has formulas with no saved value, as in {sheet.uncalculated}. "
            "They count as missing. Open it in a spreadsheet and save it to calculate them.",
        )
        for sheet in sheets.values()
        if sheet.uncalculated
    ]
    return content, percentages, warnings[:1]


def not_a_workbook() -> InputError:
    return InputError(
        "The file is not an xlsx workbook, or is damaged. Save it as xlsx, without a password. "
        "If it is an archive, unpack it and send the table inside.",
        "invalid_file",
    )


class _SharedTexts:
    """The length of each text that cells refer to by its number."""

    def __init__(self) -> None:
        self.lengths: list[int] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag.rpartition(":")[2] == "si":
            self.lengths.append(0)

    def text(self, text: str) -> None:
        if self.lengths:
            self.lengths[-1] += len(text.encode())


class _Sheet:
    """The furthest value and the amount of text. A row or cell with no address follows the one before."""

    def __init__(self, shared_lengths: list[int], percent_styles: set[str]) -> None:
        self.percentages: dict[int, array[int]] = defaultdict(lambda: array("q"))
        self._percent_styles = percent_styles
        self.rows = self.columns = self.text_bytes = 0
        self.is_sheet = self.has_errors = False
        self.uncalculated = ""  # the address of the first formula with no value
        self._shared_lengths = shared_lengths
        self._row = self._column = 0
        self._tag = self._awaited = ""
        self._cell: dict[str, str] = {}

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._tag = tag = tag.rpartition(":")[2]
        if tag == "c":
            self._cell, address = attributes, attributes.get("r", "")
            letters = address.rstrip(digits)
            self._column = _column_number(letters) or self._column + 1
            self._row = int(address[len(letters) :] or self._row)
        elif tag in ("v", "is"):
            self.rows, self.columns = max(self.rows, self._row), max(self.columns, self._column)
            if self._cell.get("s", "0") in self._percent_styles and self._cell.get("t", "n") == "n":
                self.percentages[self._column].append(self._row)
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0
        elif tag == "sheetData":
            self.is_sheet = True
        # A formula that gives empty text has the type "str"; one that was never calculated has none.
        elif tag == "f" and not self.uncalculated and "t" not in self._cell:
            self.uncalculated = self._awaited = self._cell.get("r", "")

    def text(self, text: str) -> None:
        if self._tag != "v" or text.isspace():
            return
        kind = self._cell.get("t")
        if kind == "s":
            self.text_bytes += sum(self._shared_lengths[int(text) : int(text) + 1])
        elif kind == "e":
            self.has_errors = True
        elif self._awaited and self._awaited == self._cell.get("r"):
            self.uncalculated = self._awaited = ""


def _scan_sheet(archive: ZipFile, part: ZipInfo, sheet: _Sheet, limits: Limits) -> _Sheet:
    """Any part may be a sheet, whatever its name. Reading it to its end proves the size that it declares."""
    parser: expat.XMLParserType | None = _parser(sheet)
    with archive.open(part) as file:
        while chunk := file.read(_CHUNK):
            try:
                if parser:
                    parser.Parse(chunk)
            except (expat.ExpatError, LookupError, ValueError):
                if sheet.is_sheet or b"sheetData" in chunk:
                    raise
                parser = None  # a picture, say
            # Its names are not known yet, so any of too many columns may turn out to be days.
            rows = max(sheet.rows - HEAD_ROWS, 0)
            limits.check_wide(rows, sheet.columns, sheet.columns * (rows * sheet.columns <= limits.max_rows))
            limits.check_unpacked(sheet.text_bytes)
    return sheet


def _parser(listener: _SharedTexts | _Sheet) -> expat.XMLParserType:
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.CharacterDataHandler = listener.start, listener.text
    return parser


def _is_shared(part: ZipInfo) -> bool:
    return part.filename.lower().endswith("sharedstrings.xml")


def _errors_as_text(archive: ZipFile, sheets: list[ZipInfo]) -> bytes:
    """A copy in which "#DIV/0!" and its kind are text. One such as "#SPILL!" would stop the reader."""
    content = io.BytesIO()
    with ZipFile(content, "w") as copy:
        for name, part in {part.filename: part for part in archive.infolist()}.items():
            xml = archive.read(part)
            copy.writestr(name, _ERROR_TYPE.sub(rb"\1str", xml) if part in sheets else xml)
    return content.getvalue()


@lru_cache(maxsize=2**14)
def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters[:7].upper())))
