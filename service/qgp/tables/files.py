"""The formats of file that hold a table, and the options that say how to read one."""

import codecs
import re
from dataclasses import dataclass
from typing import Literal

from qgp.errors import InputError, LimitError
from qgp.tables.notices import shown
from qgp.tables.parsing.dates import ORDERS

FileFormat = Literal["csv", "parquet", "xlsx"]

DELIMITERS = "\t;,|"
"""Those that need no option."""

SPACE = "space"
"""The delimiter of columns that are lined up with runs of blanks."""

HEAD_ROWS = 100
"""How far down a file its header is looked for."""

LONGEST_LINE = 2**24

_LINES = re.compile(r" *([1-9][0-9]{0,11}) *[-–] *([0-9]{1,12})? *")
_LAST_LINE = 10**12  # past the end of any file


@dataclass(frozen=True)
class FileOptions:
    """What a file does not say about itself.

    encoding, delimiter: of a CSV file. The default is UTF-8, and the delimiter that the first rows show.
    decimal: "." or ",". date_order: "dmy", "mdy" or "ymd". By default, what the cells show.
    sheet: of a workbook, by name or by number from 1. The default is the first that is visible.
    header: the line or sheet row that names the columns, counted from 1. By default, it is found.
    lines: the first and last line or sheet row of the rows to read, as in "49-144", or "49-" to the end.
    """

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    date_order: str | None = None
    header: int | None = None
    lines: str | None = None

    def __post_init__(self) -> None:
        if self.delimiter in ("tab", "\\t"):  # a real tab is hard to type in a URL
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and self.delimiter != SPACE and not _is_sign(self.delimiter):
            raise InputError(
                f"delimiter is {shown(self.delimiter)}, but must be one sign, such as ';', 'tab' or 'space'."
            )
        if self.header is not None and (type(self.header) is not int or self.header < 1):
            raise InputError(f"header is {shown(self.header)}, but must be a line's number, counted from 1.")
        first, last = self.line_range
        if self.lines is not None and self.header is not None and last <= self.header:
            raise InputError(f"lines is {first}-{last}, but must lie below header, which is {self.header}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal is {shown(self.decimal)}, but must be '.' or ','.")
        if self.date_order not in (None, *ORDERS):
            raise InputError(f"date_order is {shown(self.date_order)}, but must be dmy, mdy or ymd.")
        try:
            "\n".encode(codecs.lookup("utf-8" if self.encoding is None else self.encoding).name)
        except (LookupError, ValueError):
            raise InputError(
                f"encoding is {shown(self.encoding)}, which is unknown. Try utf-8, utf-16 or cp1252."
            ) from None

    @property
    def line_range(self) -> tuple[int, int]:
        """The first and the last of `lines`."""
        if self.lines is None:
            return 1, _LAST_LINE
        match = _LINES.fullmatch(self.lines) if isinstance(self.lines, str) else None
        if not match or int(match[1]) > int(match[2] or _LAST_LINE):
            raise InputError(
                f"lines is {shown(self.lines)}, but must be a first and a last line, as in 49-144."
            )
        return int(match[1]), int(match[2] or _LAST_LINE)


def _is_sign(text: str) -> bool:
    return len(text) == 1 and text.isascii() and not text.isalnum() and text not in '"\r\n\0'


NO_OPTIONS = FileOptions()


def line_too_long() -> LimitError:
    return LimitError(f"A row of the file has more than {LONGEST_LINE:,} bytes. Is a quote left open?")
