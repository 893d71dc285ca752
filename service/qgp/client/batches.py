"""Asking about more rows than one request should hold, and joining the replies."""

import hashlib
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from qgp.client.bodies import Rows
from qgp.client.records import ServerWarning
from qgp.client.transport import Body
from qgp.errors import InputError, LimitError
from qgp.replies import Evaluation, Group, Notice, Scores
from qgp.tables.notices import counted

Reply = dict[str, Any]

_NUMBERS = 500_000  # cells sent plus numbers returned, per request: a few megabytes of JSON


def ask(
    rows: Rows, options: Mapping[str, Any], width: int, post: Callable[[Body], Reply]
) -> tuple[list[Reply], list[Notice]]:
    """The replies and warnings for all rows, in order. Batches halve until they pass the server's limits."""
    total, start = rows.table.rows, 0
    size = max(_NUMBERS // (len(rows.table.columns) + max(width, 0)), 1)
    replies, notices = list[Reply](), list[Notice]()
    while start < total:
        stop = min(start + size, total)
        seed = {"seed": _seed(rows, options["seed"], start, stop)} if start and "seed" in options else {}
        try:
            reply = post(rows.body({**options, **seed}, start, stop))
        except InputError as error:
            if isinstance(error, LimitError) and stop - start > 1:
                size = (stop - start + 1) // 2
                continue
            # Rows that still await their outcomes may fill a batch, but they are not the whole table.
            if error.code == "no_outcomes" and (replies or stop < total):
                notices.append(_shifted(_dropped(stop - start), start, stop))
                start = stop
                continue
            place = f"In the batch whose row 0 is the table's row {start:,}: " if start else ""
            raise type(error)(place + error.detail, error.code) from None
        found = [Notice(**notice) for notice in reply["warnings"]]
        notices += found if stop - start == total else [_shifted(notice, start, stop) for notice in found]
        replies.append(reply)
        start = stop
    return replies, notices


def width_for(rows: int) -> int:
    """The `width` with which a batch has at most so many rows."""
    return _NUMBERS // rows


def _seed(rows: Rows, seed: int | None, start: int, stop: int) -> int:
    """A later batch's own seed. With the first one's, or with none for equal rows, draws would repeat."""
    if seed is None:
        content = rows.body({}, start, stop).content
        assert isinstance(content, bytes)
        seed = int.from_bytes(hashlib.sha256(content).digest())
    return int(np.random.default_rng([seed, start]).integers(2**63))


def _dropped(count: int) -> Notice:
    message = f"Dropped {counted(count, 'row')} with no outcome."
    return Notice(code="dropped_rows", message=message, count=count, rows=list(range(min(count, 100))))


def _shifted(notice: Notice, start: int, stop: int) -> Notice:
    """A batch's warning, with its rows counted from the start of the whole table."""
    if not notice.rows:
        return notice
    message = f"Among rows {start:,} to {stop - 1:,}: {notice.message}"
    return notice.model_copy(update={"message": message, "rows": [start + row for row in notice.rows]})


def warn(notices: Sequence[Notice], stacklevel: int) -> None:
    """Issue each different warning once, `stacklevel` calls above the caller."""
    for notice in {notice.message: notice for notice in notices}.values():
        warnings.warn(ServerWarning(notice), stacklevel=stacklevel + 1)


def pooled(parts: Sequence[Evaluation]) -> Evaluation:
    """The evaluation of all the parts' rows together."""
    if len(parts) == 1:
        return parts[0]
    by_value: dict[str | None, list[Scores]] = {}
    for part in parts:
        for group in part.groups or ():
            by_value.setdefault(group.value, []).append(group)
    groups = [Group(value=value, **_means(scores)) for value, scores in by_value.items()]
    return Evaluation(model=parts[0].model, tau=parts[0].tau, groups=groups or None, **_means(parts))


def _means(parts: Sequence[Scores]) -> dict[str, Any]:
    rows = [part.rows for part in parts]
    return {"rows": sum(rows)} | {
        score: np.average([getattr(part, score) for part in parts], axis=0, weights=rows).tolist()
        for score in ("pinball", "coverage", "crps")
    }
