"""The rows of an update: its parent's and the new ones, each once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.preprocessing.repeats import row_keys
from qgp.models.description.identity import NO_IDENTITY, is_last, joint_hashes, moment_keys, numbered
from qgp.models.training.training_set import TrainingSet
from qgp.models.updating.repeats import repeated_rows


@dataclass(frozen=True)
class Candidates:
    """The `old` rows of the parent, and after them one batch of new rows after another.

    origin: (rows,), as in the ledger for a recorded outcome, and 0 for a row of a table or a request's body.
    arrived: (rows,), in Unix seconds. Those of the first table arrived at `trained_at`.
    batches: the rows of each new batch.
    """

    rows: TrainingSet
    old: int
    origin: Ints
    arrived: Floats
    trained_at: float
    batches: Sequence[slice]

    def merged(self, is_wanted: Bools) -> tuple[Bools, Bools]:
        """Which rows to learn, and which to set aside, since only an outcome has displaced them.

        Those come back if that outcome's batch is deleted.
        """
        rows = self.rows
        content = row_keys(np.c_[rows.x, rows.y])
        ids = np.zeros(rows.rows, np.uint64) if rows.ids is None else rows.ids
        moments = moment_keys(rows.x, rows.encoder.roles) if rows.has_unique_moments else np.zeros_like(ids)
        identity = np.where(ids == NO_IDENTITY, moments, ids)

        is_kept = is_wanted & ~self._in_table(content)
        if rows.row_id is None and not rows.has_unique_moments:
            is_kept &= ~self._repeated(content, is_kept & (ids == NO_IDENTITY))
        is_candidate = is_kept.copy()
        is_kept = self._latest(identity, content, is_candidate)
        if rows.has_unique_moments:  # a table with no ids, corrected by outcomes that have them
            has_id = is_kept & (ids != NO_IDENTITY)
            is_kept &= has_id | ~np.isin(moments, moments[has_id])

        is_own = self.origin == 0
        is_replaced_for_good = np.isin(identity, identity[is_kept & is_own])
        return is_kept, is_candidate & ~is_kept & is_own & ~is_replaced_for_good

    def _in_table(self, content: Ints) -> Bools:
        """Outcomes from before the training, which its table had too. Each of its rows stands for one."""
        is_earlier = (self.origin != 0) & (self.arrived < self.trained_at)
        is_earlier[: self.old] = False
        table = content[(self.origin == 0) & (self.arrived == self.trained_at)]
        if is_earlier.any():
            is_earlier[is_earlier] = np.isin(numbered(content[is_earlier]), numbered(table))
        return np.asarray(is_earlier)

    def _repeated(self, content: Ints, is_known: Bools) -> Bools:
        """Where a batch begins or ends with earlier rows, as a running file has the training table."""
        is_repeated = np.zeros(len(content), bool)
        edges = np.r_[0, np.flatnonzero(np.diff(self.arrived)) + 1]
        is_body = (self.origin == 0) & (self.arrived != self.trained_at)
        bounds_body = np.r_[is_body, False] | np.r_[False, is_body]
        for batch in self.batches:
            if batch.start < batch.stop:
                before = np.r_[edges[edges < batch.start], batch.start]
                # The ledger has seen all columns of two outcomes, so its word on a short batch holds.
                whole = before[bounds_body[before]] if self.origin[batch.start] else before
                known = content[: batch.start], is_known[: batch.start] & ~is_repeated[: batch.start]
                is_repeated[batch] = (
                    repeated_rows(content[batch], self.rows.y[batch], *known, before, whole) >= 0
                )
        return is_repeated

    def _latest(self, identity: Ints, content: Ints, is_candidate: Bools) -> Bools:
        """Of the rows of one identity, the last to arrive; or the parent's, if that one says the same."""
        places = np.flatnonzero(is_candidate)
        places = places[np.argsort(self.arrived[places], kind="stable")]
        is_latest = np.zeros(len(identity), bool)
        is_latest[places[is_last(identity[places])]] = True

        seen = np.ones(len(identity), bool) if self.rows.seen is None else self.rows.seen
        version = joint_hashes([identity, content, row_keys(np.c_[seen, np.log(self.rows.weight).round(6)])])
        is_old, is_identified = np.arange(len(identity)) < self.old, is_candidate & (identity != NO_IDENTITY)
        stays = is_old & is_identified & np.isin(version, version[is_latest])
        return np.asarray(stays | (is_latest & ~np.isin(version, version[stays])))
