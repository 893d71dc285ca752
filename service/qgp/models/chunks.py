"""The pieces in which a large request is answered, which bound its memory."""

# Never a function of the number of τ: BLAS rounds by the shape of its matrices, and
# quantiles must keep their order across requests that send the same rows.
_ROWS = 2048
_NUMBERS = 2**19


def row_blocks(rows: int) -> list[slice]:
    return [slice(start, start + _ROWS) for start in range(0, rows, _ROWS)]


def level_blocks(levels: int, rows: int) -> list[slice]:
    """Blocks of τ, or of draws, for one block of rows."""
    size = _NUMBERS // rows
    return [slice(start, min(start + size, levels)) for start in range(0, levels, size)]
