"""How large a request may be. The defaults sit above real use."""

import re
import sys
from collections.abc import Collection
from dataclasses import dataclass, fields

from qgp.errors import LimitError

DAY_NAME = r"(?<![\w./-])(?:\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}|(?:19|20)\d\d[01]\d[0-3]\d(?!\d)|d_\d+)"
"""A column name that is plainly a day. Only days come in such numbers that they could pass the limit."""

_DAYS_PER_COLUMN = (
    20  # so that by default a table may have a century of them, each of which takes time to read
)


@dataclass(frozen=True)
class Limits:
    """Each field is also a setting of the service: `max_rows` is `QGP_MAX_ROWS`."""

    max_bytes: int = 2**31
    max_json_bytes: int = 2**30
    max_rows: int = 5_000_000
    max_columns: int = 2_000
    max_cells: int = 60_000_000
    max_cell_length: int = 32_767  # as in a spreadsheet
    max_nesting: int = 8
    max_unpacked_bytes: int = 2**31
    max_tau: int = 10_000
    max_reply_numbers: int = 20_000_000

    def exceeded(self, limit: str, what: str) -> LimitError:
        """The error that states a limit and the setting that raises it."""
        return LimitError(f"{what}; the limit is {getattr(self, limit):,} (QGP_{limit.upper()}).")

    def check_shape(self, rows: int, columns: int) -> None:
        if columns > self.max_columns:
            raise self.exceeded("max_columns", f"The table has {columns:,} columns or more")
        if rows > self.max_rows:
            raise self.exceeded("max_rows", f"The table has {rows:,} rows or more")
        if rows * columns > self.max_cells:
            raise self.exceeded("max_cells", f"The table has {rows * columns:,} cells or more")

    def check_named(self, rows: int, names: Collection[str]) -> None:
        """Of a table as it is read, which may yet be stacked."""
        is_many = len(names) > self.max_columns
        days = sum(
            isinstance(name, str) and bool(re.match(DAY_NAME, name.strip())) for name in names if is_many
        )
        self.check_wide(rows, len(names), days)

    def check_wide(self, rows: int, columns: int, days: int) -> None:
        """Where there would be too many columns, those that are `days` count as rows."""
        if columns <= self.max_columns or not 2 < days <= _DAYS_PER_COLUMN * self.max_columns:
            self.check_shape(rows, columns)
        else:
            self.check_shape(rows * days, max(columns - days, 0) + 2)

    def check_unpacked(self, size: int) -> None:
        if size > self.max_unpacked_bytes:
            raise self.exceeded("max_unpacked_bytes", f"The file unpacks to {size:,} bytes or more")


DEFAULT_LIMITS = Limits()

UNLIMITED = Limits(**{field.name: sys.maxsize for field in fields(Limits)})
"""The limits protect a shared server. In a user's own process, the memory is theirs to spend."""
