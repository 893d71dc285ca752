"""Tables from files. The readers are imported on first use, which JSON requests and fits never make."""

import codecs
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from qgp.errors import InputError, LimitError
from qgp.tables.dates import ORDERS
from qgp.tables.limits import DEFAULT_LIMITS, Limits
from qgp.tables.notices import listed, shown
from qgp.tables.table import Table

FileFormat = Literal["csv", "parquet", "xlsx"]

DELIMITERS = "\t;,|"
"""Those that need no option."""

HEAD_ROWS = 100
"""How far down a file its header may be."""

LONGEST_LINE = 2**24


@dataclass(frozen=True)
class FileOptions:
    """What a file does not say about itself.

    encoding, delimiter: of a CSV file. The default is UTF-8, and the delimiter that the first rows show.
    decimal: "." or ",". date_order: "dmy", "mdy" or "ymd". By default, what the cells show.
        The delimiter "space" stands for runs of blanks.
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
        mark = self.delimiter
        if (
            mark not in (None, "space")
            and mark is not None
            and (len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0')
        ):
            raise InputError(
                f"delimiter is {shown(mark)}, but must be one sign, such as ';', or 'tab' or 'space'."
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


NO_OPTIONS = FileOptions()


def read_file(
    path: str | Path, format: FileFormat, options: FileOptions = NO_OPTIONS, limits: Limits = DEFAULT_LIMITS
) -> Table:
    """Read a whole file, which may be deleted afterwards. The parsing runs outside the GIL."""
    from qgp.tables.readers import READERS

    size = Path(path).stat().st_size
    if size > limits.max_bytes:
        raise limits.exceeded("max_bytes", f"The file has {size:,} bytes")
    if not size:
        raise InputError("The file is empty.", "invalid_file")
    table = READERS[format](Path(path), options, limits)
    if not table.rows:
        raise InputError(
            f"The file has a header, {listed(table.names)}, but no rows.{table.source.hint}", "invalid_file"
        )
    return replace(
        table, source=replace(table.source, decimal=options.decimal, date_order=options.date_order)
    )


def line_too_long() -> LimitError:
    return LimitError(f"A row of the file has more than {LONGEST_LINE:,} bytes. Is a quote left open?")
