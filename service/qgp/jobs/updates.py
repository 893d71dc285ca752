"""Putting an update together: its parent's rows, the outcomes that those lack, and the request's own."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Ints
from qgp.errors import InputError
from qgp.jobs.outcomes import OutcomeLog, dropped_warnings
from qgp.jobs.readings import Reading
from qgp.models.description.entries import learned
from qgp.models.updating.lineage import Lineage
from qgp.models.updating.outcomes import Outcomes
from qgp.store.outcomes import View
from qgp.store.record import Record
from qgp.tables import Limits
from qgp.tables.notices import Notice, counted
from qgp.tables.table import Cell


@dataclass(frozen=True)
class Update:
    """What a request asks for. `body` has its rows, if it has any. `claim` is told the bytes to be held."""

    reference: str
    name: str | None = None
    body: Outcomes | None = None
    since: Cell = None
    claim: Callable[[int], None] = lambda _: None


def extended(
    update: Update, holder: Record, parent: Record, lineage: Lineage, record: OutcomeLog, limits: Limits
) -> tuple[Lineage, dict[str, int]]:
    """The job's input, and for each book the last batch that it has seen. `lineage` is the parent's."""
    lineage = lineage.dated(parent.created_at.timestamp())
    if parent.status.active and parent.parent is None:
        lineage = replace(lineage, reason="its parent had not been fitted yet")
    known = np.sort(lineage.origins)

    def read(reading: Reading) -> tuple[View, list[Outcomes], int, Ints]:
        update.claim(parent.stored_bytes + sum(book.size for book in reading.view.books))
        return reading.view, *reading.live(known=known), reading.ledger.dead()

    view, batches, missed, dead = record.read(update.reference, holder.id, read)
    warnings = dropped_warnings(view)
    if missed:
        message = f"The cells of {counted(missed, 'outcome')} were not kept, so they cannot be learned."
        warnings.append(Notice(code="outcomes_skipped", message=message, count=missed))
    child = lineage.extended([*batches, *filter(None, [update.body])], limits, dead=dead, since=update.since)
    if not (child.new_rows or child.removed_rows or update.body or update.since is not None):
        causes = "".join(
            f" {each['message']}" for each in (*warnings, *child.training.warnings) if "count" in each
        )
        raise InputError(
            f"{update.reference} has no recorded outcomes that {parent.id} has not learned. Record some, or "
            f"send the new rows as the body.{causes}",
            "no_outcomes",
        )
    # A name's outcomes stay with it, and may yet be deleted. An id's are out of its child's sight.
    later = [update.body.rows.entries] if update.body and update.body.rows.entries else []
    if lineage.training.log and update.reference == holder.id:
        later += record.read(holder.id, holder.id, lambda reading: list(reading.entries()))
    entries = learned(lineage.training, later)
    training = replace(child.training, warnings=(*child.training.warnings, *warnings), entries=entries)
    seen = {book.owner: book.last for book in view.books if view.scored_by in (None, book.owner)}
    return replace(child, training=training), seen
