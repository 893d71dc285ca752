"""Tables from files. The readers are imported on first use, which JSON requests and fits never make."""

import io
from dataclasses import replace
from pathlib import Path

from qgp.errors import InputError
from qgp.tables.files import NO_OPTIONS, FileFormat, FileOptions
from qgp.tables.limits import DEFAULT_LIMITS, Limits
from qgp.tables.notices import listed
from qgp.tables.table import Table


def read_file(
    file: str | Path | bytes,
    format: FileFormat,
    options: FileOptions = NO_OPTIONS,
    limits: Limits = DEFAULT_LIMITS,
) -> Table:
    """Read a whole file, from its bytes or from its path. It may be deleted afterwards."""
    from qgp.tables.readers import READERS

    size = len(file) if isinstance(file, bytes) else Path(file).stat().st_size
    if size > limits.max_bytes:
        raise limits.exceeded("max_bytes", f"The file has {size:,} bytes")
    if not size:
        raise InputError("The file is empty.", "invalid_file")
    with io.BytesIO(file) if isinstance(file, bytes) else open(file, "rb") as stream:
        table = READERS[format](stream, options, limits)
    if not table.rows:
        raise InputError(
            f"The file has a header, {listed(table.names)}, but no rows.{table.source.hint}", "invalid_file"
        )
    return replace(
        table, source=replace(table.source, decimal=options.decimal, date_order=options.date_order)
    )
