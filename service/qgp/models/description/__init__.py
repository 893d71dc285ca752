"""What a model knows of its table, which its training and its answers share."""

from dataclasses import dataclass, field
from typing import Any

from qgp.core import methods as methods
from qgp.core.data import Bools, Floats
from qgp.core.data import Ints as Ints
from qgp.core.methods import MethodSettings as MethodSettings
from qgp.core.scoring.censored import follow_up as follow_up
from qgp.core.state import State as State
from qgp.core.state import stored as stored
from qgp.errors import InputError as InputError
from qgp.models.description.arguments import check_whole as check_whole
from qgp.models.description.arguments import locate_y as locate_y
from qgp.models.description.arguments import read_y
from qgp.models.description.dependent_rows import check_groups as check_groups
from qgp.models.description.dependent_rows import check_moments as check_moments
from qgp.models.description.dependent_rows import find_roles as find_roles
from qgp.models.description.dependent_rows import infer_role as infer_role
from qgp.models.description.dependent_rows import unplaced_rows as unplaced_rows
from qgp.models.description.dependent_rows import with_members as with_members
from qgp.models.description.events import check_seen as check_seen
from qgp.models.description.events import check_takes_event as check_takes_event
from qgp.models.description.events import read_seen
from qgp.models.description.history import History
from qgp.models.migrations.versions import restored as restored
from qgp.models.migrations.versions import stamped as stamped
from qgp.tables.notices import Notice, shown
from qgp.tables.notices import about_rows as about_rows
from qgp.tables.notices import counted as counted
from qgp.tables.notices import listed as listed
from qgp.tables.notices import so_many as so_many
from qgp.tables.parsing.cells import spread as spread
from qgp.tables.parsing.dates import DAY as DAY
from qgp.tables.parsing.numbers import LARGEST as LARGEST
from qgp.tables.parsing.numbers import NumberStyle
from qgp.tables.parsing.numbers import read_numbers as read_numbers
from qgp.tables.parsing.sentinels import sentinel_warnings as sentinel_warnings
from qgp.tables.schema.encoder import Encoder
from qgp.tables.schema.features import Feature
from qgp.tables.schema.inference import infer as infer
from qgp.tables.schema.inference import is_constant as is_constant
from qgp.tables.schema.inference import unit_warnings as unit_warnings
from qgp.tables.schema.roles import RoleColumns as RoleColumns
from qgp.tables.schema.summaries import check_summaries as check_summaries
from qgp.tables.schema.summaries import numbering_warnings as numbering_warnings
from qgp.tables.table import Table


@dataclass(frozen=True)
class Description:
    """What a model knows before it is fitted.

    sample_x, sample_y: some training rows to plot, (m, features) positions and (m,).
    history: that of a model with a time.
    event: the column that said which outcomes were seen.
    sample_seen, follow_up: if some were not: which of the sample's were, and the y past which hardly any
        row was followed, if there is one.
    weight_column, weight_unit: the column of weights, and their mean as they were given.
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
    history: History | None = field(default=None, kw_only=True)
    event: str | None = field(default=None, kw_only=True)
    sample_seen: Bools | None = field(default=None, kw_only=True)
    follow_up: float | None = field(default=None, kw_only=True)
    weight_column: str | None = field(default=None, kw_only=True)
    weight_unit: float = field(default=1.0, kw_only=True)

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
            "features": [feature.describe() for feature in self.features],
            "warnings": [dict(warning) for warning in self.warnings],
            "time": columns.time,
            "group": list(columns.group) or None,
            "horizon": columns.horizon,
            "event": self.event,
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
        seen = read_seen(table, table.find(column, "event column"))
        return None if seen.all() else seen, []
