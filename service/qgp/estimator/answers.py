"""What a fitted `QuantileGP` answers: the client's results, with warnings through Python's `warnings`."""

import warnings
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from qgp.core.data import Floats
from qgp.core.scoring.scores import pinball_loss
from qgp.errors import InputError
from qgp.estimator.arguments import (
    Columns,
    as_table,
    as_target,
    listed,
    named,
    with_column,
    with_spare_column,
)
from qgp.estimator.conventions import NotFittedError
from qgp.estimator.observed import Observed
from qgp.models import Model
from qgp.models.answers.answering import Levels
from qgp.models.answers.evaluation import Period, scored_rows
from qgp.models.answers.plans import planned_features
from qgp.models.answers.questions import OnError
from qgp.models.comparison import difference, target_warnings
from qgp.replies import Evaluation
from qgp.results import Explanation, Forecast, Intervals, Summary, Totals
from qgp.tables import Notice, Table
from qgp.tables.limits import UNLIMITED
from qgp.tables.shapes import listed_groups, python_column
from qgp.tables.table import folded
from qgp.warning import EstimatorWarning


class Answers:
    """The methods of `QuantileGP` that ask its model. `_names` are the columns that X had in `fit`."""

    quantiles: float | Sequence[float]
    n_features_in_: int
    _model: Model
    _observed: Observed
    _names: tuple[str, ...]

    def predict(
        self,
        X: Any,
        quantiles: Levels | None = None,
        groups: Any = None,
        *,
        elapsed: Any = None,
        on_error: OnError = "fail",
    ) -> Floats:
        """Quantiles (rows,) at one level, or (rows, levels) at a list of levels; NaN if one is never reached.

        groups: if `fit` had them. Without them, or a column `groups`, each row is of a new group.
        elapsed: a number, one for each row, or a column's name: answer given that y is above it.
        on_error: with "null", a row with a bad cell gets NaN, and a warning says why.
        """
        table, levels = self._rows(X, groups), self._levels(quantiles)
        elapsed = python_column(elapsed) if np.ndim(elapsed) else elapsed
        answer = self._observed.model.quantiles(
            table, np.ravel(levels), elapsed=elapsed, on_error=on_error, limits=UNLIMITED
        )
        issue(answer.warnings)
        return _shaped(answer.quantiles, levels)

    def intervals(
        self,
        X: Any,
        level: float = 0.9,
        groups: Any = None,
        *,
        elapsed: Any = None,
        on_error: OnError = "fail",
    ) -> Intervals:
        """Each row's median, and the central interval that holds y with probability `level`."""
        table, elapsed = self._rows(X, groups), python_column(elapsed) if np.ndim(elapsed) else elapsed
        answer = self._observed.model.intervals(
            table, level, elapsed=elapsed, on_error=on_error, limits=UNLIMITED
        )
        issue(answer.warnings)
        return Intervals(answer.lower, answer.median, answer.upper)

    def cdf(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        *,
        target: str | None = None,
        on_error: OnError = "fail",
    ) -> Floats:
        """P(Y ≤ y given x) for each row. Without y, it is X's column `target`, by default training's."""
        table = self._rows(X, groups)
        answer = self._observed.model.cdf(
            table, *self._outcomes(y, target), on_error=on_error, limits=UNLIMITED
        )
        issue(answer.warnings)
        return answer.cdf

    def summary(
        self, X: Any, quantiles: Levels | None = None, groups: Any = None, *, on_error: OnError = "fail"
    ) -> Summary:
        """`mean` and `deviation` (rows,), and `mean_below` and `mean_above` (rows, levels) each level."""
        table, levels = self._rows(X, groups), np.ravel(self._levels(quantiles))
        answer = self._observed.model.moments(table, levels, on_error=on_error, limits=UNLIMITED)
        issue(answer.warnings)
        return Summary(answer.tau, answer.mean, answer.deviation, answer.mean_below, answer.mean_above)

    def explain(
        self, X: Any, quantiles: Levels | None = None, groups: Any = None, *, on_error: OnError = "fail"
    ) -> Explanation:
        """Shapley `contributions` (rows, levels, features), which with `base` add up to the `quantiles`."""
        table, levels = self._rows(X, groups), np.ravel(self._levels(quantiles))
        answer = self._observed.model.explain(table, levels, on_error=on_error, limits=UNLIMITED)
        issue(answer.warnings)
        return Explanation(answer.features, answer.base, answer.contributions, answer.quantiles)

    def forecast(
        self,
        steps: int,
        quantiles: Levels | None = None,
        groups: Sequence[Any] | None = None,
        *,
        X: Any = None,
    ) -> Forecast:
        """Each series' next `steps` moments, as columns, and their quantiles. `groups` chooses the series.

        X: the plan for any other features, with a row for each series, or for each series and moment.
        """
        self._fitted()
        levels, chosen = self._levels(quantiles), None if groups is None else listed_groups(groups)
        plan = None if X is None else as_table(X)
        if plan is not None and plan.shape != "named":
            plan = plan.named_by_position(self._names)
        answer = self._observed.model.forecast(steps, np.ravel(levels), chosen, plan, limits=UNLIMITED)
        issue(answer.warnings)
        return Forecast(answer.x, _shaped(answer.quantiles, levels))

    def totals(
        self, X: Any, quantiles: Levels | None = None, by: Columns | None = None, groups: Any = None
    ) -> Totals:
        """The values of the columns `by`, or [None], and for each the quantiles of the sum of its rows' y."""
        table, levels = self._rows(X, groups), self._levels(quantiles)
        answer = self._observed.model.totals(
            table, np.ravel(levels), listed(by, table.names), limits=UNLIMITED
        )
        issue(answer.warnings)
        return Totals(answer.keys, _shaped(answer.quantiles, levels))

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
        answer = self._observed.model.samples(
            table, count, seed, joint=joint, on_error=on_error, limits=UNLIMITED
        )
        issue(answer.warnings)
        return answer.samples

    def evaluate(
        self,
        X: Any,
        y: Any = None,
        quantiles: Levels | None = None,
        groups: Any = None,
        *,
        target: str | None = None,
        by: str | int | None = None,
        period: Period | None = None,
        sample_weight: Any = None,
        event: Any = None,
        against: "Answers | None" = None,
    ) -> Evaluation:
        """Pinball loss, coverage and CRPS, overall and for each value, or `period`, of the column `by`.

        quantiles: by default the levels of `diagnostics_`. sample_weight, event: (rows,), as in `fit`.
        against: another fitted `QuantileGP`; `difference` then says which is better, and how surely.
        """
        if not isinstance(against, Answers | None):
            raise InputError("against must be another fitted QuantileGP.")
        table, outcomes = self._rows(X, groups), self._outcomes(y, target)
        by_name = None if by is None else named([by], table.names)[0]
        table, weight_name = with_spare_column(table, sample_weight, "sample_weight")
        table, event_name = with_spare_column(table, event, "event")
        answer = self._model.evaluate(
            table,
            *outcomes,
            None if quantiles is None else np.ravel(quantiles),
            by_name,
            period=period,
            weight=weight_name,
            event=event_name,
            limits=UNLIMITED,
        )
        issue(answer.warnings)
        scores = vars(answer) | {"groups": None if answer.groups is None else list(answer.groups)}
        if against is not None:
            models = self._model, against._fitted()
            found = difference(*models, table, *outcomes, answer.tau, weight=weight_name, event=event_name)
            issue(target_warnings(*models))
            scores["difference"] = {"against": "", **found}
        return Evaluation.model_validate(scores | {"model": ""})  # only a server gives ids

    def score(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> float:
        """The share of pinball loss saved at the parameter `quantiles`, against y's own constant quantiles.

        It is 1 for no loss, 0 for no gain, and negative for worse. At one level, it is D².
        """
        table, tau = self._rows(X, groups), np.ravel(self.quantiles)
        table, weight_name = with_spare_column(table, sample_weight, "sample_weight")
        table, _, target, values = self._model.scorable(table, as_target(y), None)
        kept, weights, dropped = scored_rows(table, target, values, weight_name)
        answer = self._model.quantiles(table.select(kept), tau, limits=UNLIMITED)
        issue([*answer.warnings, *dropped])
        quantiles = np.nan_to_num(answer.quantiles, nan=values[kept].max())  # where they are never reached
        constant = np.quantile(values[kept], tau, method="inverted_cdf", weights=weights)
        loss, baseline = (
            float(weights @ pinball_loss(values[kept, None], each, tau).sum(axis=1))
            for each in (quantiles, constant)
        )
        return 1 - loss / baseline if baseline else float(loss == 0)

    def _outcomes(self, y: Any, target: str | None) -> tuple[Any, str | None]:
        if y is None:
            return None, self._model.target if target is None else target
        return as_target([y] if isinstance(y, Real) else y), target

    def _levels(self, quantiles: Levels | None) -> Levels:
        return self.quantiles if quantiles is None else quantiles

    def _fitted(self) -> Model:
        if not hasattr(self, "_model"):
            raise NotFittedError("This QuantileGP is not fitted yet. Call fit first.")
        return self._model

    def _rows(self, X: Any, groups: Any) -> Table:
        """X with the names that it had in `fit`, and with the column of the groups if those came apart."""
        apart = [name for name in self._fitted().encoder.columns.group if name not in self._names]
        table = as_table(X)
        # As from `forecast`, whose columns have the model's own names even if `fit` had none.
        own = {*self._model.encoder.columns.names, *planned_features(self._model.encoder)}
        is_own = self._model.history and set(table.names) == own
        if table.shape != "named" or not (is_own or hasattr(self, "feature_names_in_")):
            if (width := len(table.names)) != self.n_features_in_:
                expected = f"QuantileGP is expecting {self.n_features_in_} features as input"
                raise InputError(f"X has {width} features, but {expected}.")
            table = table.named_by_position(self._names)
        further = {folded(name) for name in table.names if name not in self._names}
        if apart and groups is None and folded(apart[0]) in further:
            return table
        if apart:
            return with_column(table, apart[0], [None] * table.rows if groups is None else groups, "groups")
        if groups is not None:
            raise InputError("groups can only be given here if fit was given them too.")
        return table


def issue(notices: Iterable[Notice]) -> None:
    """Warn of each, at the line that called the caller."""
    for notice in notices:
        warnings.warn(EstimatorWarning(**notice), stacklevel=3)


def _shaped(quantiles: Floats, levels: Levels) -> Floats:
    return quantiles if np.ndim(levels) else quantiles[:, 0]
