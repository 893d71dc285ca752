"""The rows behind a model's diagnostics, as cells. Only its training rows know what they held."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats
from qgp.core.fit import TAU
from qgp.errors import ConflictError, InputError
from qgp.models.answers import future
from qgp.models.answers.answering import Levels
from qgp.models.answers.questions import without_infinity
from qgp.models.answers.records import RowMatrix, Vector
from qgp.models.backtest import LEVELS
from qgp.models.description.arguments import check_reply, checked_tau
from qgp.models.description.history import times_of
from qgp.models.model import Model
from qgp.models.training.training_set import TrainingSet
from qgp.models.updating.growth import positions_of
from qgp.tables.limits import DEFAULT_LIMITS, Limits
from qgp.tables.notices import Notice, listed
from qgp.tables.table import Cell, Table
from qgp.tables.writing import answer_lines, quantile_names


@dataclass(frozen=True)
class HeldOutRows:
    """The rows behind the diagnostics, with the `quantiles` that each got from a model that had not seen it.

    moment: with a time, each row's as ISO 8601 or a number, however `x` writes it.
    origin: with a time, the last moment that each forecast knew. A row may recur, from several origins.
    seen: with censored rows, false where the true value is above `y`.
    """

    x: dict[str, list[Cell]]
    y: Vector
    moment: list[Cell] | None
    origin: list[Cell] | None
    seen: list[bool] | None
    tau: Vector
    quantiles: RowMatrix
    warnings: list[Notice]

    def csv_lines(self) -> Iterator[bytes]:
        """A feature that has the name of one of the other columns gives way, as in any answer."""
        own = {name: cells for name in ("origin", "seen") if (cells := getattr(self, name)) is not None}
        columns = {f"input_{name}" if name in own else name: cells for name, cells in self.x.items()} | own
        answers = ["y", *quantile_names(self.tau.tolist())]
        return answer_lines(Table(columns, len(self.y)), [*columns], answers, np.c_[self.y, self.quantiles])


def held_out_rows(
    model: Model,
    training: TrainingSet,
    tau: Levels | None = None,
    group: Sequence[Cell] | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> HeldOutRows:
    """At these levels, or else the diagnostics'. `group` chooses one, by a value for each group column."""
    levels, backtest, encoder = (
        TAU if tau is None else checked_tau(tau, limits),
        model.backtest,
        model.encoder,
    )
    if backtest is None:
        raise ConflictError(
            "This model has no backtest: its target is constant, or an earlier version of qgp fitted it.",
            "no_backtest",
        )
    kept = np.arange(len(backtest.rows))
    if group:
        (code,) = future.chosen_series(encoder, [list(group)], limits)[1]
        if code < 0:
            raise InputError(f"The model has no series {listed([str(cell) for cell in group])}.")
        kept = kept[encoder.roles.groups(training.x[backtest.rows]) == code]
    check_reply(len(backtest.rows) * len(levels), limits)

    rows = backtest.rows[kept]
    x = {
        each.name: list(map(each.cell, positions_of(encoder, each, training.x[rows])))
        for each in encoder.features
        if each.inputs and each is not encoder.time
    }
    moments = None if model.history is None else _moments(model, training.x[rows])
    if moments:
        x = encoder.as_sent({str(encoder.columns.time): moments} | x)
    return HeldOutRows(
        x,
        training.y[rows],
        moments,
        None if backtest.origin is None else _moments(model, training.x[backtest.origin[kept]]),
        None if training.seen is None else training.seen[rows].tolist(),
        levels,
        without_infinity(backtest.quantiles(levels)[kept]),
        _level_warnings(levels),
    )


def _moments(model: Model, x: Floats) -> list[Cell]:
    """Each in its own zone."""
    assert model.history is not None
    time, clock = times_of(x, model.encoder.roles)
    offsets, cells = (clock - time).round(6), np.empty(len(x), object)
    for offset in np.unique(offsets).tolist():
        own = offsets == offset
        cells[own] = future.moment_cells(model.encoder, model.history, clock[own], offset)
    return list(cells)


def _level_warnings(tau: Floats) -> list[Notice]:
    message = (
        f"The backtest has only the levels from {LEVELS[0]} to {LEVELS[-1]}, which stand in for those beyond."
    )
    is_beyond = (tau < LEVELS[0]) | (tau > LEVELS[-1])
    return [Notice(code="extreme_tau", message=message)] if is_beyond.any() else []
