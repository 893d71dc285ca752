"""Deleting a batch of outcomes. Where rows are added up to steps, later batches may have its rows in a sum.

Batches never change, so a further one then restates those sums. It goes with any batch before it.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from qgp.jobs.outcomes import Earlier, OutcomeLog, Reading, serial_of
from qgp.models import Model
from qgp.models.answers.step_rows import is_restated, summed_again
from qgp.models.updating.outcomes import Outcomes, read_outcomes
from qgp.models.updating.sent import SentRows


class _SumsHoldError(Exception):
    """There is nothing to restate."""


def withdraw(
    record: OutcomeLog, reference: str, model_id: str, batch: str, load: Callable[[str], tuple[str, Model]]
) -> None:
    """This blocks. `load` gives the id and the model behind an id."""
    serial = serial_of(batch)
    deleted = record.read(reference, model_id, lambda reading: _summed(reading, serial))
    model = load(model_id)[1] if deleted else None
    record.withdraw(reference, model_id, batch, list(deleted.keys() - {serial}))
    if model:
        with suppress(_SumsHoldError):
            record.record_steps(reference, model_id, lambda earlier: _restated(model, deleted, earlier), None)


def _summed(reading: Reading, serial: int) -> dict[int, SentRows]:
    """If this batch's rows were added up: it, and the restatements since."""
    found: dict[int, SentRows] = {}
    if serial in reading.ledger.standing:
        for later in (each for each in reading.ledger.standing if each >= serial):
            ((_, sent),) = reading.sent([later])
            if sent and sent.entries and sent.entries.sums and (later == serial or is_restated(sent.entries)):
                found[later] = sent
            elif later == serial:
                break
    return found


def _restated(model: Model, deleted: dict[int, SentRows], earlier: Earlier) -> Outcomes:
    serial, entries = min(deleted), [sent.entries for sent in reversed(deleted.values()) if sent.entries]
    if (found := summed_again(model, entries, deleted[serial].table(), earlier.entries)) is None:
        raise _SumsHoldError
    steps, is_due = found
    new = read_outcomes(replace(model, log=None, row_id=None), steps.table, steps.y, None, earlier=earlier)

    # A row that the deleted batch still holds was repeated by another, and stays.
    def needed(reading: Reading) -> Outcomes:
        held_by = reading.ledger.serials_of(new.marks["identity"])
        is_later = (held_by > serial) & np.isin(held_by, reading.ledger.standing)
        own = new.take(np.flatnonzero(is_later | (is_due & (held_by < 0))))
        return own.take(reading.ledger.compare(own.marks, own.rows.y).fresh)

    changed = earlier.record.read(earlier.reference, earlier.model_id, needed)
    if not len(changed.scored):
        raise _SumsHoldError
    return replace(changed, rows=replace(changed.rows, entries=steps.entries), warnings=())
