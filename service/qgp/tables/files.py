"""The formats of file that hold a table, and the options that say how to read one."""

import codecs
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


@dataclass(frozen=True)
class FileOptions:
    """What a file does not say about itself.

    encoding, delimiter: of a CSV file. The default is UTF-8, and the delimiter that the first rows show.
    decimal: "." or ",". date_order: "dmy", "mdy" or "ymd". By default, what the cells show.
    sheet: of a workbook, by name or by number from 1. The default is the first that is visible.
    header: the line or sheet row that names the columns, counted from 1. By default, it is found.
    """

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    date_order: str | None = None
    header: int | None = None

    def __post_init__(self) -> None:
        if self.delimiter in ("tab", "\\t"):  # a real tab is hard to type in a URL
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and self.delimiter != SPACE and not _is_sign(self.delimiter):
            raise InputError(
                f"delimiter is {shown(self.delimiter)}, but must be one sign, such as ';', 'tab' or 'space'."
            )
        if self.header is not None and (type(self.header) is not int or self.header < 1):
            raise InputError(f"header is {shown(self.header)}, but must be a line's number, counted from 1.")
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


def _is_sign(text: str) -> bool:
    return len(text) == 1 and text.isascii() and not text.isalnum() and text not in '"\r\n\0'


NO_OPTIONS = FileOptions()


def line_too_long() -> LimitError:
    return LimitError(f"A row of the file has more than {LONGEST_LINE:,} bytes. Is a quote left open?")
