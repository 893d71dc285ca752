"""`QuantileGP`: the service's models with no server, in scikit-learn's conventions."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from qgp.core.data import Floats
from qgp.core.methods import Hyperparameters, MethodSettings
from qgp.errors import InputError
from qgp.models import Explanation, Forecast, Model, Quantiles, Summary, Totals, TrainOptions, prepare, train
from qgp.models.answers.questions import OnError
from qgp.models.model import Levels
from qgp.tables import Notice, Table, from_python, is_frame
from qgp.tables.limits import UNLIMITED
from qgp.tables.notices import shown
from qgp.tables.shapes import category_columns, listed_groups, python_column, unmasked

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.exceptions import DataConversionWarning, NotFittedError
except ImportError:
    # Without the extra, `fit` and `predict` work; cloning, `score` and pipelines need it anyway.
    BaseEstimator, RegressorMixin = type("BaseEstimator", (), {}), type("RegressorMixin", (), {})
    DataConversionWarning, NotFittedError = UserWarning, InputError

Columns = str | int | Sequence[str | int]

_PASSED_ON = {
    "unseen_category",
    "new_series",
    "ended_series",
    "bad_rows",
    "beyond_follow_up",
    "extreme_elapsed",
}


class QuantileGP(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Conditional quantiles that never cross, at any levels, from one fit.

    X is a data frame, a two-dimensional array, or records or columns as in JSON. Its cells may be
    numbers, text, booleans, dates or missing. Columns are matched by name if they have names.

    Parameters
    ----------
    method : "auto", "qgp", "hqgp" or "sparse_qgp".
    quantiles : the level or levels that `predict` gives when it is not told; the median by default.
    features, categorical : the columns to use, and the number columns to treat as categories,
        by name or by position from 0. By default, a frame's columns of the type "category" are categories.
    lower, upper : bounds that every answer respects.
    seed : the same data and seed give the same model.
    kernel, hyperparameters, support_points, noise_locations : settings of the paper's methods.
    missing : further cell values that mean "missing", such as -200.
    time, group : the column that orders the rows, and the column or columns that name a row's subject
        or series, by name or by position. Ranges and diagnostics are then for later rows, or new groups.
    horizon : with `time`, how many steps ahead the diagnostics are pooled.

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
        seed: int = 0,
        kernel: str | None = None,
        hyperparameters: Mapping[str, Any] | None = None,
        support_points: int | None = None,
        noise_locations: int | None = None,
        missing: Sequence[str | float] | None = None,
        time: str | int | None = None,
        group: Columns | None = None,
        horizon: int | None = None,
    ) -> None:
        self.method = method
        self.quantiles = quantiles
        self.features = features
        self.categorical = categorical
        self.lower = lower
        self.upper = upper
        self.seed = seed
        self.kernel = kernel
        self.hyperparameters = hyperparameters
        self.support_points = support_points
        self.noise_locations = noise_locations
        self.missing = missing
        self.time = time
        self.group = group
        self.horizon = horizon

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, event: Any = None) -> Self:
        """Fit to y (rows,). Weights are relative importances, not counts; a row with no y is dropped.

        groups: (rows,), each row's subject or series, where that is no column of X.
        event: (rows,), true where y was seen, and false where the true value is only known to be above y.
        """
        table = _table(X)
        if y is None:
            raise InputError("QuantileGP requires y to be passed, but the target y is None.")
        if isinstance(y, str):
            raise InputError(f"y is {shown(y)}, but must be the values, one for each row of X.")
        if np.shape(y := y if isinstance(y, list) else unmasked(y))[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=2)
            y = np.ravel(y)
        if table.rows == 1:
            raise InputError("X has 1 sample, which is too few to fit.", "too_few_rows")
        options, names, has_names = self._options(table.names), table.names, table.shape == "named"
        if self.categorical is None:
            categories = [name for name in category_columns(X, names) if name != options.time]
            options = replace(options, categorical=categories)
        if sample_weight is not None:
            options = replace(options, weight=_spare_name("sample_weight", names))
            table = _with_column(table, options.weight, sample_weight, "sample_weight")
        if groups is not None:
            if options.group:
                raise InputError("Give either the parameter group, which names columns of X, or groups.")
            options = replace(options, group=_spare_name("groups", names))
            table = _with_column(table, options.group, groups, "groups")
        if event is not None:
            options = replace(options, event=_spare_name("event", names))
            table = _with_column(table, options.event, event, "event")
        self._model = train(prepare(table.with_missing(self.missing), python_column(y), options))
        self._names = names
        self.diagnostics_, self.warnings_ = self._model.diagnostics, list(self._model.warnings)
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if has_names:
            self.feature_names_in_ = np.array(names, object)
        return self

    def predict(
        self,
        X: Any,
        quantiles: Levels | None = None,
        groups: Any = None,
        *,
        elapsed: Any = None,
        on_error: OnError = "fail",
    ) -> Floats:
        """Quantiles (rows,) at one level, or (rows, levels) at a list of levels.

        groups: if `fit` had them. Without them, or a column `groups`, each row is of a new group.
        elapsed: a number, one for each row, or a column's name: answer given that y is above it.
        on_error: with "null", a row with a bad cell gets NaN, and a warning says why.
        """
        table, levels = self._rows(X, groups), self._levels(quantiles)
        elapsed = python_column(elapsed) if np.ndim(elapsed) else elapsed
        answer = self._model.quantiles(
            table, np.ravel(levels), elapsed=elapsed, on_error=on_error, limits=UNLIMITED
        )
        return _shaped(answer, levels)

    def summary(
        self, X: Any, quantiles: Levels | None = None, groups: Any = None, *, on_error: OnError = "fail"
    ) -> Summary:
        """`mean` and `deviation` (rows,), and `mean_below` and `mean_above` (rows, levels) each level."""
        table, levels = self._rows(X, groups), np.ravel(self._levels(quantiles))
        answer = self._model.moments(table, levels, on_error=on_error, limits=UNLIMITED)
        _pass_on(answer.warnings, stacklevel=3)
        return answer

    def explain(
        self, X: Any, quantiles: Levels | None = None, groups: Any = None, *, on_error: OnError = "fail"
    ) -> Explanation:
        """Shapley `contributions` (rows, levels, features), which with `base` add up to the `quantiles`."""
        table, levels = self._rows(X, groups), np.ravel(self._levels(quantiles))
        answer = self._model.explain(table, levels, on_error=on_error, limits=UNLIMITED)
        _pass_on(answer.warnings, stacklevel=3)
        return answer

    def forecast(
        self, steps: int, quantiles: Levels | None = None, groups: Sequence[Any] | None = None
    ) -> tuple[dict[str, list[Any]], Floats]:
        """Each series' next `steps` moments, as columns, and their quantiles. `groups` chooses the series."""
        levels, chosen = self._levels(quantiles), None if groups is None else listed_groups(groups)
        answer = self._fitted().forecast(steps, np.ravel(levels), chosen, limits=UNLIMITED)
        return answer.x, _shaped(answer, levels)

    def totals(
        self, X: Any, quantiles: Levels | None = None, by: Columns | None = None, groups: Any = None
    ) -> tuple[list[Any], Floats]:
        """The values of the columns `by`, or [None], and for each the quantiles of the sum of its rows' y."""
        table, levels = self._rows(X, groups), self._levels(quantiles)
        answer = self._model.totals(table, np.ravel(levels), _listed(by, table.names), limits=UNLIMITED)
        return answer.keys, _shaped(answer, levels)

    def samples(
        self,
        X: Any,
        count: int = 1,
        *,
        seed: int | None = None,
        joint: bool = False,
        groups: Any = None,
        on_error: OnError = "fail",
    ) -> Floats:
        """Draws (rows, count). With `joint`, a column is one draw of all rows, with their shared errors."""
        table = self._rows(X, groups)
        answer = self._model.samples(table, count, seed, joint=joint, on_error=on_error, limits=UNLIMITED)
        _pass_on(answer.warnings, stacklevel=3)
        return answer.samples

    def __getstate__(self) -> dict[str, Any]:
        """Pickles hold the versioned state rather than the project's classes, so they outlive upgrades."""
        return {key: value.to_state() if key == "_model" else value for key, value in vars(self).items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(vars(QuantileGP()) | state)  # an older pickle lacks the newer parameters
        if "_model" in state:
            self._model = Model.from_state(state["_model"])
            self.diagnostics_ = self._model.diagnostics

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _levels(self, quantiles: Levels | None) -> Levels:
        return self.quantiles if quantiles is None else quantiles

    def _fitted(self) -> Model:
        if not hasattr(self, "_model"):
            raise NotFittedError("This QuantileGP is not fitted yet. Call fit first.")
        return self._model

    def _rows(self, X: Any, groups: Any) -> Table:
        """X with the names that it had in `fit`, and with the column of the groups if those came apart."""
        apart = [name for name in self._fitted().encoder.columns.group if name not in self._names]
        table = _table(X)
        # As from `forecast`, whose columns have the model's own names even if `fit` had none.
        is_own = self._model.history and set(table.names) == set(self._model.encoder.columns.names)
        if table.shape != "named" or not (is_own or hasattr(self, "feature_names_in_")):
            if (width := len(table.names)) != self.n_features_in_:
                expected = f"QuantileGP is expecting {self.n_features_in_} features as input"
                raise InputError(f"X has {width} features, but {expected}.")
            table = table.named_by_position(self._names)
        if apart and groups is None and table.has(apart[0]):
            return table
        if apart:
            return _with_column(table, apart[0], [None] * table.rows if groups is None else groups, "groups")
        if groups is not None:
            raise InputError("groups can only be given here if fit was given them too.")
        return table

    def _options(self, names: Sequence[str]) -> TrainOptions:
        known = [field.name for field in fields(Hyperparameters)]
        for name in set(self.hyperparameters or ()) - set(known):
            raise InputError(f"hyperparameters has {shown(name)}, but takes only {', '.join(known)}.")
        fixed = None if self.hyperparameters is None else Hyperparameters(**self.hyperparameters)
        kernel: Any = self.kernel
        return TrainOptions(
            method=self.method,
            features=_named(self.features, names),
            categorical=_named(self.categorical, names),
            lower=self.lower,
            upper=self.upper,
            seed=self.seed,
            time=None if self.time is None else _named([self.time], names)[0],
            group=_listed(self.group, names),
            horizon=self.horizon,
            settings=MethodSettings(kernel, fixed, self.support_points, self.noise_locations),
        )


def _named(columns: Sequence[str | int] | None, names: Sequence[str]) -> Any:
    if columns is None or isinstance(columns, str):
        return columns
    for column in columns:
        if isinstance(column, bool | np.bool_):
            raise InputError("Give columns by name or by position, not as a mask of booleans.")
        if not isinstance(column, str) and column not in range(-len(names), len(names)):
            raise InputError(f"X has no column at position {shown(column)}; it has {len(names):,}.")
    return [column if isinstance(column, str) else names[column] for column in columns]


def _listed(columns: Any, names: Sequence[str]) -> Any:
    """The names of one column or of several."""
    return None if columns is None else _named(columns if np.ndim(columns) else [columns], names)


def _spare_name(name: str, taken: Sequence[str]) -> str:
    return name + "_" * max(map(len, taken)) * (name in taken)


def _with_column(table: Table, name: Any, values: Any, argument: str) -> Table:
    column = python_column(values)
    if len(column) != table.rows:
        raise InputError(f"{argument} has {len(column):,} values, but X has {table.rows:,} rows.")
    return replace(table, columns={**table.columns, name: column})


def _shaped(answer: Quantiles | Forecast | Totals, levels: Levels) -> Floats:
    _pass_on(answer.warnings, stacklevel=4)
    return answer.quantiles if np.ndim(levels) else answer.quantiles[:, 0]


def _pass_on(notices: list[Notice], stacklevel: int) -> None:
    """Not extrapolation or a far horizon, which nearly every fold of a cross-validation has."""
    for notice in notices:
        if notice["code"] in _PASSED_ON:
            warnings.warn(notice["message"], stacklevel=stacklevel)


def _table(X: Any) -> Table:
    """The wording of these errors is scikit-learn's, which its checks and its users look for."""
    if sparse.issparse(X):
        raise InputError("X is sparse, but QuantileGP needs dense data. Use X.toarray().")
    if not isinstance(X, list | tuple | Mapping) and not is_frame(X):
        X = unmasked(X)
        if X.dtype.kind == "c":
            raise InputError("Complex data not supported.")
        if X.ndim == 2 and not X.shape[1]:
            raise InputError(f"X has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    table = from_python(X, UNLIMITED)
    if table.shape == "flat":
        raise InputError("X has one dimension. Reshape your data with X.reshape(-1, 1) if it is one feature.")
    return table
