"""What a model hands on to its updates: its rows, its plan, and its latest errors."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from qgp.core import methods
from qgp.core.config import AutoConfig
from qgp.core.data import Bools, Floats, Ints, Progress, StalePlanError, silent
from qgp.core.methods import Plan
from qgp.core.methods.auto.widening import Shortfall, widened
from qgp.core.state import State, stored
from qgp.errors import InputError
from qgp.models.description.dependent_rows import check_groups, check_moments
from qgp.models.description.events import check_takes_event
from qgp.models.migrations.versions import qgp_version, restored, stamped
from qgp.models.model import Model
from qgp.models.training.fitting import fit, search_and_fit
from qgp.models.training.preparation import MIN_ROWS
from qgp.models.training.training_set import TrainingSet
from qgp.models.updating.growth import as_new_rows, grown, reduced
from qgp.models.updating.judging import Sequenced, scores_of
from qgp.models.updating.merging import Candidates
from qgp.models.updating.new_rows import NewRows, read_batches, read_since
from qgp.models.updating.outcomes import SCORED, Outcomes, Scored
from qgp.tables.limits import DEFAULT_LIMITS, Limits
from qgp.tables.notices import Notice, counted, listed
from qgp.tables.schema.inference import is_constant
from qgp.tables.table import Cell

_GROWTH = 1.5  # of the rows since the last tuning, at which the next is due. Then tuning costs little in all.
_REGIME_ROWS = 20  # fewer tell too little of a new level and spread
_WATCHED_ROWS = 20_000  # the latest errors, in which a jump is looked for


@stored("lineage")
@dataclass(frozen=True)
class Lineage:
    """A job's input, and once it is `fitted`, what is kept beside the model.

    plan: from a search on `tuned_rows` rows. With none, the next fit searches.
    regimes: where each regime after the first begins: at a time, or else at a row.
    errors: the bytes of the last rows, as `Scored` by the models that had not seen them.
    shortfall: how far the ranges of those models fell short.
    new_rows, removed_rows, reason: in an update, the rows that it adds and takes out, and why it searches.
    origin, arrived, trained_at: as in `Candidates`. A table that no update has added to has none.
    displaced, displaced_at: rows of a table that outcomes have corrected, and when those rows arrived.
    since: the time before which rows are forgotten.
    """

    training: TrainingSet
    plan: Plan | None = None
    tuned_rows: int = 0
    regimes: tuple[float, ...] = ()
    errors: Ints = field(default_factory=lambda: np.empty(0, np.uint8))
    shortfall: Shortfall = field(default_factory=Shortfall)
    new_rows: int = 0
    reason: str | None = None
    removed_rows: int = 0
    origin: Ints | None = None
    arrived: Floats | None = None
    trained_at: float = 0.0
    displaced: NewRows | None = None
    displaced_at: Floats | None = None
    since: float | None = None

    @property
    def origins(self) -> Ints:
        return np.zeros(self.training.rows, np.int64) if self.origin is None else self.origin

    def dated(self, trained_at: float) -> "Lineage":
        """With this as the Unix time of its table, unless it knows better."""
        if self.arrived is not None:
            return self
        return replace(self, arrived=np.full(self.training.rows, trained_at), trained_at=trained_at)

    def as_table(self) -> "Lineage":
        """For another server, whose outcomes have nothing to do with these rows."""
        return replace(self, origin=None, arrived=None, displaced=None, displaced_at=None)

    @property
    def version(self) -> str:
        """That of the qgp which fits it."""
        return qgp_version()

    def to_state(self) -> State:
        return stamped(self)

    @classmethod
    def from_state(cls, state: State) -> "Lineage":
        return restored(cls, state)

    def extended(
        self,
        batches: Sequence[Outcomes],
        limits: Limits = DEFAULT_LIMITS,
        dead: Ints | None = None,
        since: Cell = None,
    ) -> "Lineage":
        """The input of an update, or the `InputError` that says why there can be none.

        dead: the origins of outcomes that no longer count. since: a cell of the time column.
        """
        old, start = self.training, self.since if since is None else read_since(self.training, since)
        rows, batches, warnings = read_batches(old, batches)
        offered = self._candidates(rows, batches)
        is_dead = np.isin(offered.origin, [] if dead is None else dead)
        is_wanted = ~is_dead if start is None else ~is_dead & (_order_keys(offered.rows) >= start)
        is_kept, is_displaced = offered.merged(is_wanted)
        training = _checked(offered.rows, is_kept, limits)

        # Errors are those of the last rows, so a displaced row that comes back cuts off the earlier ones.
        errors = np.concatenate([np.empty(0, SCORED), *(batch.scored for batch in batches)])
        first = len(is_kept) - len(errors)
        scored, earlier = errors[is_kept[first:]], self.errors.view(SCORED)
        earlier = earlier[is_kept[old.rows - len(earlier) : old.rows] & ~is_kept[old.rows : first].any()]
        child = replace(
            self._without(is_kept, is_dead, offered.rows),
            origin=offered.origin[is_kept],
            arrived=offered.arrived[is_kept],
            displaced=as_new_rows(offered.rows).take(is_displaced) if is_displaced.any() else None,
            displaced_at=offered.arrived[is_displaced],
            since=start,
            new_rows=int(is_kept[old.rows :].sum()),
        )
        if child.displaced:  # weights are relative to the mean, which has changed
            weight = child.displaced.weight * offered.rows.weight_unit / training.weight_unit
            child = replace(child, displaced=replace(child.displaced, weight=weight))
        is_repeated = (is_wanted & ~is_kept & (offered.origin == 0))[first:]
        warnings += (
            _repeat_warnings(is_repeated) + _ignored_warnings(training) + _step_warnings(old, training)
        )
        return child._learning(replace(training, warnings=tuple(warnings)), earlier, scored)

    def _candidates(self, rows: list[NewRows], batches: Sequence[Outcomes]) -> Candidates:
        old, now = self.training, time.time()
        origin, arrived = [self.origins], [np.zeros(old.rows) if self.arrived is None else self.arrived]
        if self.displaced and self.displaced_at is not None:
            rows = [self.displaced, *rows]
            origin.append(np.zeros(len(self.displaced_at), np.int64))
            arrived.append(self.displaced_at)
        edges = sum(map(len, origin)) + np.cumsum([0, *(len(batch.scored) for batch in batches)])
        for batch in batches:
            origin.append(np.zeros(len(batch.scored), np.int64) if batch.origin is None else batch.origin)
            arrived.append(np.full(len(batch.scored), batch.arrived or now))
        slices = [slice(*ends) for ends in pairwise(edges.tolist())]
        return Candidates(
            grown(old, rows),
            old.rows,
            np.concatenate(origin),
            np.concatenate(arrived),
            self.trained_at,
            slices,
        )

    def _without(self, is_kept: Bools, is_dead: Bools, offered: TrainingSet) -> "Lineage":
        """What was learned from rows that are gone is forgotten with them. The flags are for `offered`."""
        old, keys = self.training, _order_keys(offered)
        regimes = [
            start if old.history else float(is_kept[: int(start)].sum())
            for start in self.regimes
            if not is_dead[np.flatnonzero(keys >= start)[:_REGIME_ROWS]].any()
            and is_kept[keys < start].any()
            and is_kept[keys >= start].sum() >= _REGIME_ROWS
        ]
        tuned_rows, reason = int(is_kept[: self.tuned_rows].sum()), self.reason
        if is_dead[: self.tuned_rows].any() or len(regimes) < len(self.regimes):
            reason = "rows that it was tuned on were taken back"
        elif _GROWTH * tuned_rows < self.tuned_rows:
            reason = "many of the rows that it was tuned on are gone"
        removed_rows = int((~is_kept[: old.rows]).sum())
        return replace(
            self, regimes=tuple(regimes), tuned_rows=tuned_rows, reason=reason, removed_rows=removed_rows
        )

    def _learning(self, training: TrainingSet, earlier: Scored, scored: Scored) -> "Lineage":
        """With these rows, the last of which showed the errors `scored`."""
        errors = np.concatenate([earlier[-_WATCHED_ROWS:], scored])
        start, of_jump = self._jump(training, errors) if len(scored) else (None, [])
        reason = self.reason or self._reason(training, start is not None)
        # Forecasts set their own width.
        is_widened = training.method == "auto" and training.history is None and len(scored)
        return replace(
            self,
            training=replace(training, warnings=(*training.warnings, *of_jump)),
            plan=None if reason else self.plan,
            regimes=self.regimes if start is None else (*self.regimes, start),
            errors=errors[-_WATCHED_ROWS if start is None else len(errors) :].view(np.uint8),
            shortfall=self.shortfall.after(scores_of(scored)) if is_widened else self.shortfall,
            reason=reason,
        )

    def fitted(self, progress: Progress = silent) -> tuple[Model, "Lineage"]:
        """The model, and the lineage to keep with it."""
        regime, reason = self._regimes_of(self.training, self.regimes), self.reason
        if self.plan and not is_constant(self.training.y):
            try:
                return self._as_update(
                    fit(self.training, self.plan, regime, progress), None, self.tuned_rows
                ), self
            except StalePlanError as error:
                reason = str(error)
        model, plan = search_and_fit(self.training, regime, progress)
        kept = replace(self, plan=plan, tuned_rows=self.training.rows, reason=None)
        if plan and not reason:
            reason = "it was last tuned by a version of qgp that made another kind of plan"
        return self._as_update(model, reason, kept.tuned_rows), kept

    def _as_update(self, model: Model, reason: str | None, tuned_rows: int) -> Model:
        if not self.new_rows and self.origin is None:
            return model
        factor, warnings = self.shortfall.factor, list(model.warnings)
        if reason:
            warnings.append(Notice(code="retuned", message=f"The model was tuned afresh, since {reason}."))
        if factor > 1:
            message = (
                f"Ranges kept falling short on new rows, so they are now about {factor - 1:.0%} wider than "
                "the fit and its diagnostics have them."
            )
            warnings.append(Notice(code="widened", message=message))
            model = replace(model, predictor=widened(model.predictor, factor))
        update = {
            "new_rows": self.new_rows,
            "removed_rows": self.removed_rows,
            "retuned": reason is not None,
            "reason": reason,
            "tuned_rows": tuned_rows,
            "jumps": len(self.regimes),
            "widening": factor,
        }
        return replace(model, diagnostics=model.diagnostics | {"update": update}, warnings=tuple(warnings))

    def _reason(self, training: TrainingSet, has_jumped: bool) -> str | None:
        if has_jumped:
            return "its outcomes have jumped"
        if training.rows > _GROWTH * self.tuned_rows:
            return f"its rows have grown from {self.tuned_rows:,} to {training.rows:,} since the last tuning"
        pairs = zip(self.training.features, training.features, strict=True)
        if (
            any(new.levels[: len(old.levels)] != old.levels for old, new in pairs)
            or (training.encoder.levels < self.training.encoder.levels).any()
        ):
            return "some of its categories or groups are gone"
        if is_constant(self.training.y) and not is_constant(training.y):
            return "its target has begun to vary"
        return None

    def _jump(self, training: TrainingSet, errors: Scored) -> tuple[float | None, list[Notice]]:
        """Where a new regime begins, if the errors have drifted. They are those of the table's last rows."""
        sequenced = Sequenced.of(self.training, errors)
        if (alarm := sequenced.test.alarm()) is None:
            return None, []
        keys = _order_keys(training)
        start = float(keys[len(keys) - len(errors) + sequenced.order[alarm.since]])
        latest, begun = keys[keys >= start], max(self.regimes, default=keys.min())
        found = f"Outcomes have drifted ({alarm.cause}) in the last {counted(len(latest), 'row')}"
        if start <= begun:  # as rows that were sent late may have
            return None, []
        if len(latest) < _REGIME_ROWS or len(np.unique(latest)) < AutoConfig.least_moments:
            message = f"{found}, which are too few to learn from. Ranges may not hold until a later update."
            return None, [Notice(code="drift_pending", message=message)]
        message = f"{found}. Level, spread and diagnostics now follow those rows."
        return start, [Notice(code="jump", message=message)]

    @staticmethod
    def _regimes_of(training: TrainingSet, regimes: tuple[float, ...]) -> Ints | None:
        return np.searchsorted(regimes, _order_keys(training), side="right") if regimes else None


def _order_keys(training: TrainingSet) -> Floats:
    time = training.encoder.roles.time
    return np.arange(float(training.rows)) if time is None else training.x[:, time]


def _checked(offered: TrainingSet, is_kept: Bools, limits: Limits) -> TrainingSet:
    """The kept rows, if they pass training's checks."""
    if (rows := int(is_kept.sum())) < MIN_ROWS:
        message = f"The update would leave {counted(rows, 'row')}, but a fit needs at least {MIN_ROWS}."
        raise InputError(message, "too_few_rows")
    limits.check_shape(rows, len(offered.features))
    if offered.history:
        check_moments(str(offered.encoder.columns.time), _order_keys(offered)[is_kept])
    training = reduced(offered, is_kept)
    check_groups(training.x, training.encoder.roles, training.encoder.columns.group)
    methods.check(training.method, training.settings, rows, training.encoder.levels)
    if training.seen is not None:
        check_takes_event(training.method)
    return training


def _ignored_warnings(training: TrainingSet) -> list[Notice]:
    names = [feature.name for feature in training.features if feature.type == "ignored"]
    message = f"As in training, the model does not use {listed(names)}. To change that, train it again."
    return [Notice(code="ignored_column", message=message)] if names else []


def _step_warnings(old: TrainingSet, new: TrainingSet) -> list[Notice]:
    before, after = old.summary()["step"], new.summary()["step"]
    if before in (None, after):
        return []
    effect = "its moments are irregular, and forecast is refused" if after is None else f"its step is {after}"
    message = f"Some new rows lie off the model's steps of {before}. So {effect}."
    return [Notice(code="step_changed", message=message)]


def _repeat_warnings(is_repeated: Bools) -> list[Notice]:
    count = int(is_repeated.sum())
    message = f"Of the rows that were sent, {count:,} were there already. Each counts once."
    return [Notice(code="repeated_rows", message=message, count=count)] if count else []
