"""`QuantileGP`: the service's models with no server, in scikit-learn's conventions."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import orjson

from qgp.core.methods import Hyperparameters, MethodSettings
from qgp.errors import ConflictError, InputError
from qgp.estimator.answers import Answers, issue
from qgp.estimator.arguments import (
    Columns,
    as_table,
    as_target,
    listed,
    named,
    with_column,
    with_spare_column,
)
from qgp.estimator.conventions import BaseEstimator, RegressorMixin
from qgp.estimator.observed import Observed
from qgp.models import Model, TrainOptions, prepare
from qgp.models.answers.answering import Levels
from qgp.models.description.arguments import checked_tau
from qgp.models.storage import Export, Signature
from qgp.models.updating.held_out import held_out_rows
from qgp.models.updating.lineage import Lineage
from qgp.results import Backtest
from qgp.tables.limits import UNLIMITED
from qgp.tables.notices import shown
from qgp.tables.shapes import category_columns, listed_groups

_UNKNOWN_ORIGIN = {"options": None, "version": None, "parent": None, "fit_seconds": 0.0}


class QuantileGP(Answers, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Conditional quantiles that never cross, at any levels, from one fit.

    X is a data frame, a two-dimensional array, or records or columns as in JSON. Its cells may be
    numbers, text, booleans, dates or missing. Columns are matched by name if they have names.
    The warnings of training and of answers are issued as `qgp.EstimatorWarning`.

    Parameters
    ----------
    method : "auto", "qgp", "hqgp" or "sparse_qgp".
    quantiles : the level or levels that `predict` gives when it is not told; the median by default.
    features, categorical : the columns to use, and the number columns to treat as categories,
        by name or by position from 0. By default, a frame's columns of the type "category" are categories.
    lower, upper : bounds that every answer respects.
    increasing, decreasing : number columns, by name or by position, that no quantile ever moves against.
    exposure : a positive column over which y accumulates. The mean is proportional to it.
    seed : the same data and seed give the same model.
    kernel, hyperparameters, support_points, noise_locations : settings of the paper's methods.
    missing, zero : further cell values that mean "missing", such as -200, or that mean 0, such as "T".
    time, group : the column that orders the rows, and the column or columns that name a row's subject
        or series, by name or by position. Ranges and diagnostics are then for later rows, or new groups.
    horizon : with `time`, how many steps ahead the diagnostics are pooled.
        `time` may be several columns that make one moment, such as a year and a week.
    gaps, sum_to : with `time`: "zero" or "unknown" for moments with no row, and a step to add rows up to.
    ended : the values of `fit`'s event that mean that y was seen, such as "closed".
    row_id : the column that identifies a row, and is no feature. A later row replaces an earlier one.

    Attributes
    ----------
    diagnostics_ : held-out loss and coverage, the kind of "validation", and each feature's relevance.
    warnings_ : what training dropped or ignored, as dicts with "code" and "message".
    n_features_in_, feature_names_in_ : the columns of X; the names only if it had them.
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        quantiles: float | Sequence[float] = 0.5,
        features: Sequence[str | int] | None = None,
        categorical: Sequence[str | int] | None = None,
        lower: float | None = None,
        upper: float | None = None,
        increasing: Columns | None = None,
        decreasing: Columns | None = None,
        exposure: str | int | None = None,
        seed: int = 0,
        kernel: str | None = None,
        hyperparameters: Mapping[str, Any] | None = None,
        support_points: int | None = None,
        noise_locations: int | None = None,
        missing: Sequence[str | float] | None = None,
        time: Columns | None = None,
        group: Columns | None = None,
        horizon: int | None = None,
        gaps: str | None = None,
        sum_to: str | None = None,
        ended: Sequence[str | float] | str | float | None = None,
        zero: Sequence[str | float] | None = None,
        row_id: str | int | None = None,
    ) -> None:
        self.method = method
        self.quantiles = quantiles
        self.features = features
        self.categorical = categorical
        self.lower = lower
        self.upper = upper
        self.increasing = increasing
        self.decreasing = decreasing
        self.exposure = exposure
        self.seed = seed
        self.kernel = kernel
        self.hyperparameters = hyperparameters
        self.support_points = support_points
        self.noise_locations = noise_locations
        self.missing = missing
        self.time = time
        self.group = group
        self.horizon = horizon
        self.gaps = gaps
        self.sum_to = sum_to
        self.ended = ended
        self.zero = zero
        self.row_id = row_id

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, event: Any = None) -> Self:
        """Fit to y (rows,). Weights are relative importances, not counts; a row with no y is dropped.

        groups: (rows,), each row's subject or series, where that is no column of X.
        event: (rows,), true where y was seen, and false where the true value is only known to be above y.
        """
        table = as_table(X)
        y = as_target(y)
        if table.rows == 1:
            raise InputError("X has 1 sample, which is too few to fit.", "too_few_rows")
        options, names, has_names = self._options(table.names), table.names, table.shape == "named"
        if self.categorical is None:
            categories = [
                name
                for name in category_columns(X, names)
                if name not in (*np.ravel(options.time or []), options.row_id)
            ]
            options = replace(options, categorical=categories)
        if groups is not None and options.group:
            raise InputError("Give either the parameter group, which names columns of X, or groups.")
        table, weight_name = with_spare_column(table, sample_weight, "sample_weight")
        table, group_name = with_spare_column(table, groups, "groups")
        table, event_name = with_spare_column(table, event, "event")
        options = replace(options, weight=weight_name, group=group_name or options.group, event=event_name)
        training = prepare(table.with_missing(self.missing).with_zero(self.zero), y, options)
        started = time.perf_counter()
        self._model, lineage = Lineage(training).fitted()
        self._lineage: Lineage | None = lineage
        self._observed = Observed(self._model)
        self._origin: dict[str, Any] = _UNKNOWN_ORIGIN | {
            "options": _as_given(options, self.missing, self.zero),
            "version": lineage.version,
            "fit_seconds": time.perf_counter() - started,
        }
        self._names = names
        self.diagnostics_, self.warnings_ = self._model.diagnostics, list(self._model.warnings)
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if has_names:
            self.feature_names_in_ = np.array(names, object)
        issue(self.warnings_)
        return self

    def observe(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, event: Any = None
    ) -> Self:
        """Forecast from these later rows too, with no new fit. It needs a `time`, and `fit` forgets them.

        A row that is given again counts once, and one with a known id, or series and moment, is a correction.
        `evaluate`, `score` and `export` keep to the fitted model.
        """
        model = self._fitted()
        if model.history is None:
            raise InputError(
                "observe needs a model with a time. Fit this one to all rows instead.", "no_time"
            )
        table, event_name = with_spare_column(self._rows(X, groups), event, "event")
        if sample_weight is not None:
            if model.weight_column is None:
                raise InputError("sample_weight can only be given here if fit was given it too.")
            table = with_column(table, model.weight_column, sample_weight, "sample_weight")
        issue(self._observed.add(table, as_target(y), None, event_name))
        return self

    @property
    def outcomes_(self) -> int:
        """How many observed rows the forecasts rest on."""
        self._fitted()
        return self._observed.model.outcomes

    def backtest(self, quantiles: Levels | None = None, group: Any = None) -> Backtest:
        """The held-out rows behind `diagnostics_`, or those of one `group`; by default at its levels."""
        model = self._fitted()
        if self._lineage is None:
            raise ConflictError("This model came without its training rows.", "no_training_rows")
        levels, chosen = (
            None if quantiles is None else np.ravel(quantiles),
            None if group is None else listed_groups(group),
        )
        found = held_out_rows(model, self._lineage.training, levels, chosen, UNLIMITED)
        issue(found.warnings)
        return Backtest(found.x, found.y, found.tau, found.quantiles, found.moment, found.origin, found.seen)

    def export(self, path: str | os.PathLike[str], *, training_rows: bool = True) -> Path:
        """Write the model to one file, for `qgp.load` or a server's import.

        Without `training_rows` it is smaller and cannot be updated, but it still holds some of them.
        """
        model, levels = self._fitted(), checked_tau(np.ravel(self.quantiles), UNLIMITED).tolist()
        quantiles = tuple(levels) if np.ndim(self.quantiles) else levels[0]
        signature = Signature(tuple(self._names), hasattr(self, "feature_names_in_"), quantiles)
        lineage = self._lineage if training_rows else None
        export = Export(model, **self._origin, lineage=lineage, signature=signature)
        file = Path(path).expanduser()
        file.write_bytes(export.to_bytes())
        return file

    def __getstate__(self) -> dict[str, Any]:
        """Pickles hold the versioned state rather than the project's classes, so they outlive upgrades."""
        return {
            key: value.to_state() if isinstance(value, Model | Lineage | Observed) else value
            for key, value in vars(self).items()
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(vars(QuantileGP()) | state)  # an older pickle lacks the newer parameters
        if "_model" in state:
            self._model = Model.from_state(state["_model"])
            self._lineage = Lineage.from_state(state["_lineage"]) if state.get("_lineage") else None
            self._observed = Observed(self._model, state.get("_observed", ()))
            self._origin = state.get("_origin", _UNKNOWN_ORIGIN)
            self.diagnostics_ = self._model.diagnostics

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _options(self, names: Sequence[str]) -> TrainOptions:
        known = [field.name for field in fields(Hyperparameters)]
        for name in set(self.hyperparameters or ()) - set(known):
            raise InputError(f"hyperparameters has {shown(name)}, but takes only {', '.join(known)}.")
        fixed = None if self.hyperparameters is None else Hyperparameters(**self.hyperparameters)
        kernel: Any = self.kernel
        time = listed(self.time, names)
        return TrainOptions(
            method=self.method,
            features=named(self.features, names),
            categorical=named(self.categorical, names),
            lower=self.lower,
            upper=self.upper,
            increasing=listed(self.increasing, names),
            decreasing=listed(self.decreasing, names),
            exposure=None if self.exposure is None else named([self.exposure], names)[0],
            seed=self.seed,
            time=time[0] if time and len(time) == 1 else time,
            row_id=None if self.row_id is None else named([self.row_id], names)[0],
            gaps=self.gaps,
            sum_to=self.sum_to,
            ended=self.ended,
            group=listed(self.group, names),
            horizon=self.horizon,
            settings=MethodSettings(kernel, fixed, self.support_points, self.noise_locations),
        )


def _as_given(options: TrainOptions, missing: Any, zero: Any) -> Any:
    """The training fields as a server records them: in JSON's values, and without those left out."""
    given = asdict(options) | {"missing": missing, "zero": zero}
    given |= given.pop("settings")
    given = {name: value for name, value in given.items() if value is not None}
    return orjson.loads(orjson.dumps(given, default=lambda value: np.asarray(value).tolist()))
