"""Recorded outcomes: a book for each name or model that has any, and a batch for each request.

Each function runs in its caller's transaction, which must hold the write lock where it writes.
"""

import secrets
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from qgp.errors import InputError
from qgp.store import names
from qgp.store.record import Idempotency, Json
from qgp.store.schema import batch_rows, batches, books
from qgp.store.schema import names as name_entries

Row = sa.Row[*tuple[Any, ...]]

_SERIALS_AT_ONCE = 500  # in one statement
_LISTED = batches.c["serial", "model_id", "recorded_at", "rows", "replaced", "repeated"]


@dataclass(frozen=True)
class Book:
    """Of an `owner`, which is a name or a model's id.

    last: the serial of its latest batch. epoch: changes whenever anything but a new batch changes it.
    learned: the `last` that an update has seen. dropped: later rows that were purged since that update.
    """

    owner: str
    epoch: str
    last: int
    size: int
    learned: int
    dropped: int


@dataclass(frozen=True)
class View:
    """The batches of some books, at one moment; with `scored_by`, only those that this model scored.

    Two views with one `key` and one `revision` have the same rows. If only `last` differs, rows were added.
    """

    books: tuple[Book, ...]
    scored_by: str | None = None

    @property
    def key(self) -> tuple[str | None, ...]:
        return self.scored_by, *(book.owner for book in self.books)

    @property
    def epoch(self) -> tuple[str, ...]:
        return tuple(book.epoch for book in self.books)

    @property
    def last(self) -> int:
        return max((book.last for book in self.books), default=0)

    @property
    def revision(self) -> tuple[tuple[str, ...], int]:
        return self.epoch, self.last

    def last_learned(self, learned: dict[str, int]) -> int:
        """The serial up to which a model has learned all these books, if it has seen so much of each."""
        return min((learned.get(book.owner, 0) for book in self.books), default=0)

    @property
    def match(self) -> sa.ColumnElement[bool]:
        match = batches.c.owner.in_([book.owner for book in self.books]) & (batches.c.serial <= self.last)
        return match if self.scored_by is None else match & (batches.c.model_id == self.scored_by)


@dataclass(frozen=True)
class Batch:
    """rows, replaced, repeated: as in the reply. The bytes are those of `qgp.jobs.ledgers`.

    sources: the serials of the batches that it repeats rows of. inputs: None if rows are not kept.
    """

    rows: int
    replaced: int
    repeated: int
    warnings: list[Json]
    sources: list[int] | None
    tally: bytes
    repeats: bytes
    marks: bytes
    scored: bytes
    inputs: bytes | None

    @property
    def size(self) -> int:
        return len(self.repeats) + len(self.marks) + len(self.scored) + len(self.inputs or b"")


def view(db: sa.Connection, *owners: str) -> View:
    found = db.execute(books.select().where(books.c.owner.in_(owners)).order_by(books.c.owner))
    return View(tuple(Book(*row) for row in found))


def view_of(db: sa.Connection, reference: str, model_id: str) -> View:
    """A name has its own outcomes and those sent to its model's id. An id has all that its model scored."""
    if reference != model_id:
        return view(db, reference, model_id)
    has_scored = sa.exists().where(batches.c.model_id == model_id, batches.c.owner == books.c.owner)
    owners = db.scalars(sa.select(books.c.owner).where(has_scored)).all()
    return View(view(db, *owners).books, None if set(owners) <= {model_id} else model_id)


def views_of_names(db: sa.Connection) -> dict[str, tuple[str, View]]:
    """Each name that has outcomes, with its model's id and its view."""
    found = {row.owner: Book(*row) for row in db.execute(books.select())}
    held = db.execute(names.holders().with_only_columns(*name_entries.c["name", "model_id"]))
    return {
        name: (model_id, View(tuple(found[owner] for owner in sorted({name, model_id} & found.keys()))))
        for name, model_id in held
        if name in found or model_id in found
    }


def add(db: sa.Connection, owner: str, model_id: str, batch: Batch, request: Idempotency | None) -> int:
    """Returns its serial."""
    if not view(db, owner).books:
        db.execute(books.insert().values(vars(Book(owner, _new_epoch(), 0, 0, 0, 0))))
    fields = dict(vars(batch))
    rows = {name: fields.pop(name) for name in ("scored", "inputs")}
    fields |= {"owner": owner, "model_id": model_id, "recorded_at": time.time(), "size": batch.size}
    fields |= {"key_digest": request and request.digest, "fingerprint": request and request.fingerprint}
    entry = batches.insert().values(**fields, is_withdrawn=False)
    serial: int = db.execute(entry.returning(batches.c.serial)).scalar_one()
    db.execute(batch_rows.insert().values(serial=serial, **rows))
    db.execute(books.update().filter_by(owner=owner).values(last=serial, size=books.c.size + batch.size))
    return serial


def replay(db: sa.Connection, of: View, request: Idempotency, since: float) -> Row | None:
    """What this key recorded before among these outcomes. Another name of the same model lacks those rows."""
    earlier = sa.select(*_LISTED, batches.c.warnings, batches.c.fingerprint).where(of.match)
    first = db.execute(
        earlier.where(batches.c.key_digest == request.digest, batches.c.recorded_at >= since)
    ).first()
    if first is not None and first.fingerprint != request.fingerprint:
        detail = f"This Idempotency-Key came with other outcomes before, for {first.model_id}."
        raise InputError(detail, "idempotency_key_reused")
    return first


def entries(db: sa.Connection, of: View, after: int) -> Sequence[Row]:
    """What a ledger needs of the batches after this serial, in order."""
    columns = batches.c["owner", "size", "is_withdrawn", "tally", "repeats", "marks"]
    query = sa.select(*_LISTED, *columns).where(of.match, batches.c.serial > after)
    return db.execute(query.order_by(batches.c.serial)).all()


def page(db: sa.Connection, of: View, limit: int, before: int | None) -> Sequence[Row]:
    """The batches that stand, newest first."""
    query = sa.select(*_LISTED).where(of.match, ~batches.c.is_withdrawn, batches.c.size > 0)
    query = query if before is None else query.where(batches.c.serial < before)
    return db.execute(query.order_by(batches.c.serial.desc()).limit(limit)).all()


def read(db: sa.Connection, column: str, serials: Sequence[int]) -> Iterator[Row]:
    """The serial and the `scored` or `inputs` of each of these batches that still has its rows."""
    for part in in_parts(serials):
        yield from db.execute(
            sa.select(*batch_rows.c["serial", column]).where(batch_rows.c.serial.in_(part))
        ).all()


def scored_after(db: sa.Connection, serial: int, limit: int) -> Sequence[Row]:
    """The next batches that were sent to a name which had this one among its outcomes."""
    owner = db.scalar(sa.select(batches.c.owner).filter_by(serial=serial))
    had_it = (batches.c.owner == owner) | (batches.c.model_id == owner)
    query = sa.select(*batches.c["serial", "owner", "model_id"]).where(
        had_it, batches.c.owner != batches.c.model_id, batches.c.serial > serial, batches.c.size > 0
    )
    return db.execute(query.order_by(batches.c.serial).limit(limit)).all()


def rescore(db: sa.Connection, serial: int, scored: bytes, tally: bytes) -> None:
    """Its book must then be renewed."""
    db.execute(batch_rows.update().filter_by(serial=serial).values(scored=scored))
    db.execute(batches.update().filter_by(serial=serial).values(tally=tally))


def mark_learned(db: sa.Connection, learned: dict[str, int]) -> None:
    """For each owner, the `last` that an update has seen."""
    for owner, last in learned.items():
        behind = books.update().where(books.c.owner == owner, books.c.learned <= last)
        db.execute(behind.values(learned=last, dropped=0))


def mark_unlearned(db: sa.Connection, owner: str, last: int, learned: int) -> None:
    """Go back to `learned`, if no update has seen more than the `last` of one that is deleted."""
    db.execute(books.update().filter_by(owner=owner, learned=last).values(learned=learned))


def renew(db: sa.Connection, owners: Collection[str]) -> None:
    """Tell every process that what it knows of these books no longer holds."""
    size = sa.select(sa.func.coalesce(sa.func.sum(batches.c.size), 0)).where(batches.c.owner == books.c.owner)
    db.execute(
        books.update()
        .where(books.c.owner.in_(owners))
        .values(epoch=_new_epoch(), size=size.scalar_subquery())
    )


def in_parts(serials: Sequence[int]) -> Iterator[Sequence[int]]:
    return (serials[start : start + _SERIALS_AT_ONCE] for start in range(0, len(serials), _SERIALS_AT_ONCE))


def _new_epoch() -> str:
    return secrets.token_hex(8)
