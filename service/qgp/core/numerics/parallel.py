"""A fit's own threads, which take whole blocks of rows.

BLAS's threads meet after every small product and spin while they wait, so one busy core slows them several
times over. Blocks need no such meetings, and their results do not depend on the number of threads.
numpy's routines let other threads run meanwhile; scipy's LAPACK and BLAS wrappers do not.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from qgp.core.data import Floats, Progress, silent
from qgp.core.numerics.arrays import blocks

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD = 2  # results that may wait, per thread; it bounds their memory
# Once glibc has freed an array this large, it reuses smaller ones' pages, and does not fault them in anew for
# every step of tuning. That saves a small fit up to a tenth of its time.
_KEPT_BYTES = 30_000_000
_pool: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("pool", default=None)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def own_threads() -> Iterator[None]:
    """Give `each` as many threads as BLAS was allowed, and BLAS one."""
    np.empty(_KEPT_BYTES, np.uint8)
    count = max((library["num_threads"] for library in _blas().info()), default=1)
    if count == 1:
        yield
        return
    with _blas().limit(limits=1), ThreadPoolExecutor(count) as executor:
        before = _pool.set((executor, count))
        try:
            yield
        finally:
            _pool.reset(before)


def threads() -> int:
    """How many `each` would use here."""
    pool = _pool.get()
    return pool[1] if pool else 1


def each(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, on the threads of `own_threads`. Within one of those threads it is plain `map`."""
    if (pool := _pool.get()) is None:
        yield from map(function, items)
        return
    executor, count = pool
    waiting: deque[Future[Result]] = deque()
    for item in items:
        waiting.append(executor.submit(function, item))
        if len(waiting) > _AHEAD * count:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


def by_blocks(
    function: Callable[[slice], Floats], shape: tuple[int, int], size: int, progress: Progress = silent
) -> Floats:
    """An array (k, n), of which `function` gives `size` columns at a time."""
    whole = np.empty(shape)
    parts = list(blocks(shape[1], size))
    for part, values in zip(parts, each(function, parts), strict=True):
        whole[:, part] = values
        progress(part.stop / shape[1], "")
    return whole
