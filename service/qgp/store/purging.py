"""Taking outcomes away: on request, for their age or size, and with their name or model.

A batch whose rows are gone has a `size` of 0. What is left of it serves to know a later repeat of those
rows, and to take a withdrawn batch out of a model that has learned it.
Each function runs in its caller's transaction, which must hold the write lock.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from qgp.store import outcomes
from qgp.store.outcomes import View
from qgp.store.record import ACTIVE
from qgp.store.schema import batch_rows, batches, books, models, names

log = logging.getLogger(__name__)

_ROOM = 0.1  # of the size limit, freed at once, so that few batches pay for a purge
_has_rows = batches.c.size > 0
_oldest = sa.select(*batches.c["serial", "owner", "size", "rows", "replaced", "is_withdrawn"]).where(
    _has_rows
)


def withdraw(db: sa.Connection, of: View, serial: int) -> bool:
    """False if the view has no such batch. Its key may be used again."""
    own = batches.update().where(of.match, batches.c.serial == serial, ~batches.c.is_withdrawn, _has_rows)
    owner = db.scalar(own.values(is_withdrawn=True, key_digest=None).returning(batches.c.owner))
    if owner is not None:
        _tidy(db, owner)
    return owner is not None


def make_room(db: sa.Connection, owner: str, latest: int, most: int) -> tuple[int, int]:
    """Past `most` bytes, purge batches before the `latest`. Returns their rows, and the unlearned ones."""
    excess, purged = sum(book.size for book in outcomes.view(db, owner).books) - most, []
    if excess <= 0:
        return 0, 0
    earlier = _oldest.where(batches.c.owner == owner, batches.c.serial < latest)
    for batch in db.execute(earlier.order_by(batches.c.serial)).all():
        if excess + _ROOM * most > 0:
            purged.append(batch)
            excess -= batch.size
    return _purge(db, owner, purged)


def forget_before(db: sa.Connection, moment: float, limit: int) -> None:
    is_old, purged = batches.c.recorded_at < moment, defaultdict(list)
    for batch in db.execute(_oldest.where(is_old).order_by(batches.c.recorded_at).limit(limit)):
        purged[batch.owner].append(batch)
    for owner, own in purged.items():
        _purge(db, owner, own)
    spent = batches.delete().where(is_old, batches.c.is_withdrawn, ~_has_rows)
    if owners := set(db.scalars(spent.returning(batches.c.owner))):
        outcomes.renew(db, owners)


def forget_orphans(db: sa.Connection) -> None:
    """The books of models and names that are gone. A name whose job is under way is not."""
    is_awaited = sa.exists().where(models.c.name == books.c.owner, models.c.status.in_(ACTIVE))
    is_there = sa.exists().where(models.c.id == books.c.owner) | sa.exists().where(
        names.c.name == books.c.owner
    )
    db.execute(books.delete().where(~is_there, ~is_awaited))


def forget_some(db: sa.Connection, model_id: str, limit: int) -> bool:
    """Remove so many of the batches that would go with a model. False if there are none."""
    others = names.alias()
    has_others = sa.exists().where(others.c.name == names.c.name, others.c.model_id != model_id)
    is_awaited = sa.exists().where(models.c.name == names.c.name, models.c.status.in_(ACTIVE))
    owners = [
        model_id,
        *db.scalars(sa.select(names.c.name).filter_by(model_id=model_id).where(~has_others, ~is_awaited)),
    ]
    some = sa.select(batches.c.serial).where(batches.c.owner.in_(owners)).limit(limit)
    removed = db.execute(batches.delete().where(batches.c.serial.in_(some))).rowcount
    outcomes.renew(db, owners)
    return bool(removed)


def _purge(db: sa.Connection, owner: str, purged: Sequence[sa.Row[Any]]) -> tuple[int, int]:
    (book,) = outcomes.view(db, owner).books
    rows = {batch.serial: batch.rows + batch.replaced for batch in purged if not batch.is_withdrawn}
    unlearned = sum(count for serial, count in rows.items() if serial > book.learned)
    if unlearned:
        db.execute(books.update().filter_by(owner=owner).values(dropped=books.c.dropped + unlearned))
        log.warning(
            "outcomes purged before an update learned them", extra={"owner": owner, "rows": unlearned}
        )
    _drop_rows(db, [batch.serial for batch in purged])
    _tidy(db, owner)
    return sum(rows.values()), unlearned


def _tidy(db: sa.Connection, owner: str) -> None:
    """Remove what no standing batch repeats: the rows of a withdrawn batch, and all of a purged one."""
    serials, is_withdrawn = sa.select(batches.c.serial).filter_by(owner=owner), batches.c.is_withdrawn
    standing = serials.with_only_columns(batches.c.sources).where(_has_rows, ~is_withdrawn)
    needed = {
        serial for sources in db.scalars(standing.where(batches.c.sources.is_not(None))) for serial in sources
    }
    _drop_rows(db, sorted(set(db.scalars(serials.where(is_withdrawn, _has_rows))) - needed))
    for part in outcomes.in_parts(sorted(set(db.scalars(serials.where(~is_withdrawn, ~_has_rows))) - needed)):
        db.execute(batches.delete().where(batches.c.serial.in_(part)))
    outcomes.renew(db, [owner])


def _drop_rows(db: sa.Connection, serials: Sequence[int]) -> None:
    for part in outcomes.in_parts(serials):
        db.execute(batch_rows.delete().where(batch_rows.c.serial.in_(part)))
        emptied = batches.update().where(batches.c.serial.in_(part))
        db.execute(
            emptied.values(size=0, sources=None, key_digest=None, warnings=[], recorded_at=time.time())
        )
