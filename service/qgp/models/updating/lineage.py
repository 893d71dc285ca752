"""What a model hands on to its updates: its rows, its plan, and its latest errors."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from qgp.core import methods
from qgp.core.config import AutoConfig
from qgp.core.data import Bools, Floats, Ints, Progress, StalePlanError, silent
from qgp.core.methods import Plan
from qgp.core.methods.auto.widening import Shortfall, widened
from qgp.core.preprocessing.repeats import row_keys
from qgp.core.state import State, stored
from qgp.errors import InputError
from qgp.models.description.events import check_takes_event
from qgp.models.migrations.versions import qgp_version, restored, stamped
from qgp.models.model import Model
from qgp.models.training.fitting import fit, search_and_fit
from qgp.models.training.training_set import TrainingSet
from qgp.models.updating.growth import grown, has_group
from qgp.models.updating.monitor import Sequenced, scores_of
from qgp.models.updating.outcomes import SCORED, NewRows, Outcomes, Scored
from qgp.tables.limits import DEFAULT_LIMITS, Limits
from qgp.tables.notices import Notice, counted, listed
from qgp.tables.schema.inference import is_constant

_GROWTH = 1.5  # of the rows since the last tuning, at which the next is due. Then tuning costs little in all.
_REGIME_ROWS = 20  # fewer tell too little of a new level and spread
_WATCHED_ROWS = 20_000  # the latest errors, in which a jump is looked for
_REPEATED_SHARE = 0.5  # of the new rows. If more are old ones, the whole table was probably sent again.


@stored("lineage")
@dataclass(frozen=True)
class Lineage:
    """A job's input, and once it is `fitted`, what is kept beside the model.

    plan: from a search on `tuned_rows` rows. With none, the next fit searches.
    regimes: where each regime after the first begins: at a time, or else at a row.
    errors: the bytes of the last rows, as `Scored` by the models that had not seen them.
    shortfall: how far the ranges of those models fell short.
    new_rows, reason: in an update, how many rows it adds, and why it searches, if it does.
    """

    training: TrainingSet
    plan: Plan | None = None
    tuned_rows: int = 0
    regimes: tuple[float, ...] = ()
    errors: Ints = field(default_factory=lambda: np.empty(0, np.uint8))
    shortfall: Shortfall = field(default_factory=Shortfall)
    new_rows: int = 0
    reason: str | None = None

    @property
    def version(self) -> str:
        """That of the qgp which fits it."""
        return qgp_version()

    def to_state(self) -> State:
        return stamped(self)

    @classmethod
    def from_state(cls, state: State) -> "Lineage":
        return restored(cls, state)

    def extended(self, batches: Sequence[Outcomes], limits: Limits = DEFAULT_LIMITS) -> "Lineage":
        """The input of an update, or the `InputError` that says why there can be none."""
        old = self.training
        rows, scored, warnings = _usable(old, batches)
        limits.check_shape(old.rows + len(scored), len(old.features))
        methods.check(old.method, old.settings, old.rows + len(scored), old.encoder.levels)
        training = grown(old, rows)
        if training.seen is not None:
            check_takes_event(old.method)
        warnings += _repeat_warnings(training, old.rows) + _ignored_warnings(training)
        warnings += _step_warnings(old, training)

        errors = np.concatenate([self.errors.view(SCORED), scored])[-_WATCHED_ROWS - len(scored) :]
        start, of_jump = self._jump(training, errors)
        regimes = self.regimes if start is None else (*self.regimes, start)
        reason = self._reason(training, start is not None)
        return replace(
            self,
            training=replace(training, warnings=(*warnings, *of_jump)),
            plan=None if reason else self.plan,
            regimes=regimes,
            errors=errors[-_WATCHED_ROWS if start is None else len(errors) :].view(np.uint8),
            shortfall=self.shortfall.after(scores_of(scored)) if old.method == "auto" else self.shortfall,
            new_rows=len(scored),
            reason=reason,
        )

    def fitted(self, progress: Progress = silent) -> tuple[Model, "Lineage"]:
        """The model, and the lineage to keep with it."""
        regime, reason = self._regimes_of(self.training, self.regimes), self.reason
        if self.plan:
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
        if not self.new_rows:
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


def _usable(training: TrainingSet, batches: Sequence[Outcomes]) -> tuple[list[NewRows], Scored, list[Notice]]:
    """The rows that have a group, their scores, and the warnings that concern an update."""
    kept = [has_group(training.encoder, batch.rows) for batch in batches]
    scored = np.concatenate([batch.scored[own] for batch, own in zip(batches, kept, strict=True)])
    names, dropped = listed(training.encoder.columns.group), sum(int((~own).sum()) for own in kept)
    if not len(scored):
        raise InputError(f"No new row has a value of {names}, so there is nothing to learn.", "no_outcomes")
    # What an answer would be warned of, such as a new level, is just what an update learns.
    learned = {"extrapolation", "unseen_category", "missing_value", "new_series", "beyond_horizon"}
    warnings = [each for batch in batches for each in batch.warnings if each["code"] not in learned]
    if dropped:
        message = f"Dropped {counted(dropped, 'row')} with no value of {names}."
        warnings.append(Notice(code="dropped_rows", message=message, count=dropped))
    return [_taken(batch.rows, own) for batch, own in zip(batches, kept, strict=True)], scored, warnings


def _taken(rows: NewRows, kept: Bools) -> NewRows:
    return replace(rows, x=rows.x[kept], y=rows.y[kept], weight=rows.weight[kept], seen=rows.seen[kept])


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


def _repeat_warnings(training: TrainingSet, old: int) -> list[Notice]:
    """If most new rows repeat old ones, in a table whose rows are otherwise distinct."""
    keys = row_keys(np.c_[training.x, training.y])
    distinct = np.unique(keys[:old])
    repeated = int(np.isin(keys[old:], distinct).sum())
    if repeated <= _REPEATED_SHARE * (len(keys) - old) or len(distinct) <= (1 - _REPEATED_SHARE / 2) * old:
        return []
    message = (
        f"The model already had {repeated:,} of these rows, which now count twice. "
        "Send only the new rows to an update, or train again on the whole table."
    )
    return [Notice(code="repeated_rows", message=message, count=repeated)]
