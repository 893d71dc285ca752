"""Reading rows whose y is known, and scoring the answers for them."""

from dataclasses import replace
from typing import Any

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.scoring.diagnostics import TAU
from qgp.errors import InputError
from qgp.models.answers.answering import Answering, Levels
from qgp.models.answers.evaluation import (
    GroupScores,
    Period,
    ScoreSums,
    read_groups_or_periods,
    scored_rows,
)
from qgp.models.answers.records import (
    Evaluation,
)
from qgp.models.answers.step_rows import step_rows
from qgp.models.description.arguments import (
    check_reply,
    checked_tau,
    locate_y,
)
from qgp.models.description.events import unchecked_warnings
from qgp.tables.limits import DEFAULT_LIMITS, Limits
from qgp.tables.schema.summaries import check_summaries
from qgp.tables.table import Table
from qgp.tables.wide import is_wide, stacked


class Scoring(Answering):
    """The part of a `Model` that is checked against outcomes."""

    def evaluate(
        self,
        table: Table,
        y: Any = None,
        target: str | None = None,
        tau: Levels | None = None,
        by: str | None = None,
        *,
        period: Period | None = None,
        weight: str | None = None,
        event: str | None = None,
        limits: Limits = DEFAULT_LIMITS,
    ) -> Evaluation:
        """weight, event: columns, as in training. The model's own event column is used if it is there."""
        levels = TAU if tau is None else checked_tau(tau, limits)
        table, holder, column, values = self.scorable(table, y, target)
        warnings = check_summaries(holder, column, values)
        kept, weights, dropped = scored_rows(table, column, values, weight)
        table = table.select(kept)
        seen, unmarked = self.read_event(table, event)
        names, group = read_groups_or_periods(self.encoder, table, by, period)
        check_reply(len(names) * (2 * len(levels) + 2), limits)
        x, of_rows = self.encode(table)
        sums = self.scores(x, values[kept], levels, None if by is None else group, weight=weights, event=seen)
        warnings = [*of_rows, *dropped, *warnings, *unmarked, *unchecked_warnings(sums.means(), levels)]
        return Evaluation(
            **sums.means(),
            tau=levels.tolist(),
            groups=None if by is None else GroupScores(names, sums, len(levels)),
            warnings=warnings + self._cautions.of_tau(levels),
        )

    def scores(
        self,
        x: Floats,
        y: Floats,
        tau: Floats,
        group: Ints | None = None,
        *,
        weight: Floats | None = None,
        event: Bools | None = None,
    ) -> ScoreSums:
        """Of encoded rows, perhaps in groups numbered from 0. `event` is False where y is censored."""
        weight = np.ones(len(y)) if weight is None else weight
        return ScoreSums(lambda: self.distributions(x), y, tau, group, weight, event)

    def observed(self, table: Table, y: Any, target: str | None) -> tuple[Table, Table, str, Floats]:
        """The table by name; the table and column that hold y; and y, with NaN where it is missing."""
        if target is not None and (time := self.encoder.columns.time) and is_wide(table, time, target):
            table = stacked(table, time, target)
        table = self._by_name(table, target)
        holder, column = locate_y(table, y, target)
        return table, holder, column, self.read_target(holder, column)

    def scorable(self, table: Table, y: Any, target: str | None) -> tuple[Table, Table, str, Floats]:
        """As `observed`, but a log has become a row for each series and whole step."""
        table, holder, column, values = self.observed(table, y, target)
        if self.log is None or np.isnan(values).all():
            return table, holder, column, values
        steps = step_rows(self, table, values, None, lambda *_: None)
        if not steps.table.rows:
            raise InputError("The table has no whole step to score.", "too_few_rows")
        table = replace(steps.table, warnings=(*table.warnings, *steps.warnings))
        return table, table, column, steps.y
