"""Names. Each is a history of entries that point at ready models, and the latest entry holds.

Entries are in the order of their requests, so a slow fit cannot displace what was asked for after it.
Each function runs in its caller's transaction, which must hold the write lock where it writes.
"""

from collections import defaultdict
from collections.abc import Collection

import sqlalchemy as sa

from qgp.store.schema import names

_later = names.alias()
_is_current = ~sa.exists().where(_later.c.name == names.c.name, _later.c.serial > names.c.serial)


def holders(name: str | None = None) -> sa.Select[str]:
    """A query for the id of the model that this name points at, or of all that have a name."""
    query = sa.select(names.c.model_id).where(_is_current)
    return query if name is None else query.where(names.c.name == name)


def history(name: str) -> sa.Select[str]:
    """A query for the ids of all the models in a name's history."""
    return sa.select(names.c.model_id).where(names.c.name == name)


def latest_first(name: str) -> sa.Select[str]:
    return history(name).order_by(names.c.serial.desc())


def held_by(db: sa.Connection, model_ids: Collection[str]) -> defaultdict[str, list[str]]:
    """The names that point at each of these models now."""
    held: defaultdict[str, list[str]] = defaultdict(list)
    if model_ids:
        entries = names.select().where(names.c.model_id.in_(model_ids), _is_current)
        for entry in db.execute(entries.order_by(names.c.serial)):
            held[entry.model_id].append(entry.name)
    return held


def reserve(db: sa.Connection, name: str, model_id: str) -> int:
    """The serial of an entry made now, kept free until the model is ready: no serial is given out twice."""
    entry = names.insert().values(name=name, model_id=model_id)
    serial: int = db.execute(entry.returning(names.c.serial)).scalar_one()
    db.execute(names.delete().where(names.c.serial == serial))
    return serial


def remove(db: sa.Connection, name: str) -> bool:
    """Forget a name with all its history. False if it had none."""
    return bool(db.execute(names.delete().where(names.c.name == name)).rowcount)


def point(db: sa.Connection, name: str, model_id: str, reserved: int | None = None) -> None:
    """Enter a ready model in a name's history: at a reserved serial, or else as the latest."""
    db.execute(names.delete().where(names.c.name == name, names.c.model_id == model_id))
    entry = names.insert().values(name=name, model_id=model_id)
    db.execute(entry if reserved is None else entry.values(serial=reserved))
