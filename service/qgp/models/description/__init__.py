"""What a model knows of its table, which its training and its answers share."""

from dataclasses import dataclass, field
from typing import Any

from qgp.core.data import Bools, Floats
from qgp.core.methods import METHODS
from qgp.core.numerics.arrays import are_indices, have_length
from qgp.models.description.arguments import read_y
from qgp.models.description.events import read_seen
from qgp.models.description.history import History
from qgp.models.description.logs import Entries, LogRule
from qgp.tables.notices import Notice, shown
from qgp.tables.parsing.numbers import NumberStyle
from qgp.tables.schema.encoder import Encoder
from qgp.tables.schema.features import Feature
from qgp.tables.table import Table, folded


@dataclass(frozen=True)
class Description:
    """What a model knows before it is fitted.

    sample_x, sample_y: some training rows to plot, (m, features) positions and (m,).
    history: that of a model with a time.
    event: the column that said which outcomes were seen.
    sample_seen, follow_up: if some were not: which of the sample's were, and the y past which hardly any
        row was followed, if there is one.
    weight_column, weight_unit: the column of weights, and their mean as they were given.
    row_id: the column that identifies a row. With none, its series and moment do, if it `has_unique_moments`.
    ended: the values of the event column that mean that y was seen, unless those are true, yes and 1.
    log, entries: with `gaps` of zero or `sum_to`, how rows become steps, and what later ones are added to.
    """

    method: str
    target: str
    rows: int
    encoder: Encoder
    target_style: NumberStyle
    lower: float | None
    upper: float | None
    warnings: tuple[Notice, ...]
    sample_x: Floats
    sample_y: Floats
    history: History | None
    event: str | None
    sample_seen: Bools | None
    follow_up: float | None
    weight_column: str | None
    weight_unit: float
    row_id: str | None = field(default=None, kw_only=True)
    has_unique_moments: bool = field(default=False, kw_only=True)
    ended: tuple[str, ...] = field(default=(), kw_only=True)
    log: LogRule | None = field(default=None, kw_only=True)
    entries: Entries | None = field(default=None, kw_only=True)

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.encoder.features

    def summary(self) -> dict[str, Any]:
        """The fields of the model's record that are known before the fit, as JSON values."""
        columns, dated = self.encoder.columns, self.encoder.roles.clock is not None
        return {
            "method": self.method,
            "rows": self.rows,
            "target": self.target,
            "features": self.encoder.describe(),
            "warnings": [dict(warning) for warning in self.warnings],
            "time": [columns.time, *columns.time_parts] if columns.time_listed else columns.time,
            "group": list(columns.group) or None,
            "horizon": columns.horizon,
            "event": self.event,
            "row_id": self.row_id,
            "step": self.history.describe_step(dated) if self.history else None,
        }

    def read_target(self, holder: Table, column: str) -> Floats:
        """Observed values of the target (rows,), read as training read them; NaN where missing."""
        return read_y(holder.with_missing(self.encoder.missing), column, self.target_style)[0]

    def read_event(self, table: Table, column: str | None = None) -> tuple[Bools | None, list[Notice]]:
        """Which of these rows' outcomes were seen; None if all were. By default, from training's column."""
        if column is None and self.event is not None and not table.has(self.event):
            message = (
                f"The model was trained with the event column {shown(self.event)}, which the table lacks, so "
                "every y is taken as seen. If some are censored, name their column in event."
            )
            return None, [Notice(code="no_event", message=message)]
        if (column := self.event if column is None else column) is None:
            return None, []
        seen = read_seen(
            table, table.find(column, "event column"), self.ended, folded(column) != folded(self.event or "")
        )
        return None if seen.all() else seen, []

    def is_sound(self) -> bool:
        rows, roles = len(self.sample_y), self.encoder.roles
        series = 1 if roles.group is None else self.encoder.levels[roles.group]
        has_history = roles.time is None if self.history is None else len(self.history.last_time) == series
        has_sample = have_length(rows, self.sample_y) and self.sample_x.shape == (rows, len(self.features))
        is_whole = has_history and has_sample and _is_whole(self.encoder)
        is_whole = (
            is_whole and (self.log is None) == (self.entries is None) and not (self.log and not self.history)
        )
        return is_whole and self.method in METHODS and self.rows >= rows > 0


def _is_whole(encoder: Encoder) -> bool:
    categories = [each for each in encoder.features if each.type == "category"]
    has_levels = all(0 <= each.typical < len(each.levels) for each in categories)
    members = encoder.columns.members
    has_members = len(encoder.group) < 2 or (
        members is not None
        and all(
            are_indices(own, len(each.levels)) for own, each in zip(members.T, encoder.group, strict=True)
        )
    )
    return has_levels and has_members and have_length(len(encoder.sources), encoder.low, encoder.high)
