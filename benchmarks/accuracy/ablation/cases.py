"""The tables of the ablation, cut down so that hundreds of fits take minutes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from benchmarks.datasets import Source, Table
from benchmarks.protocol import splits
from qgp.core.data import Floats

_TRAINING_ROWS, _TEST_ROWS = 3000, 4000
_SMALL = 700  # rows; such a table has too few in one fold to test on, and its fits are quick


@dataclass(frozen=True)
class Case:
    """`splits` gives training and test rows. The loss is taken on y's `scale`."""

    splits: Callable[[], Iterator[tuple[Table, Table]]]
    scale: Callable[[Floats], Floats] = np.asarray


def of_source(source: Source) -> dict[str, Case]:
    """Of the development suite, every second table is enough, and halves the time."""
    step = 2 if source.suite == "development" else 1
    return {name: Case(partial(_cut_down, source, name)) for name in list(source.entries)[::step]}


def _cut_down(source: Source, name: str) -> Iterator[tuple[Table, Table]]:
    table = source.load(name)
    rows, is_small = len(table.y), len(table.y) <= _SMALL
    if table.design.group:
        yield from islice(splits(table), 5 if is_small else 2)
    else:
        place = np.random.RandomState(0).permutation(rows)
        for third in range(3 if is_small else 1):
            turn, count = (place + third * rows // 3) % rows, min(2 * rows // 3, _TRAINING_ROWS)
            yield table.take(turn < count), table.take((turn >= count) & (turn < count + _TEST_ROWS))
