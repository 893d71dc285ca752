"""The pieces in which a large request is answered. They bound its memory, and it can stop between any two."""

from collections.abc import Iterator

from qgp.stopping import carry_on as carry_on

# Never a function of the number of τ: BLAS rounds by the shape of its matrices, and
# quantiles must keep their order across requests that send the same rows.
_ROWS = 2048
_NUMBERS = 2**19
_JOINT_NUMBERS = 2**22  # more, since each joint draw of many rows has a high fixed cost
_JOINT_DRAWS = 2**15  # a series' draw also holds its filter's state, however few its rows


def row_blocks(rows: int) -> Iterator[slice]:
    return _blocks(rows, _ROWS)


def level_blocks(levels: int, rows: int) -> Iterator[slice]:
    """Blocks of τ, or of draws, for one block of rows."""
    return _blocks(levels, _NUMBERS // rows)


def draw_blocks(draws: int, rows: int) -> Iterator[slice]:
    """Blocks of joint draws, each of all the rows."""
    return _blocks(draws, drawn_at_once(rows))


def drawn_at_once(rows: int) -> int:
    return min(max(_JOINT_NUMBERS // rows, 1), _JOINT_DRAWS)


def _blocks(total: int, size: int) -> Iterator[slice]:
    for start in range(0, total, size):
        carry_on()
        yield slice(start, min(start + size, total))
