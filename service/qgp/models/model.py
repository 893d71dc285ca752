"""A fitted model. Each answer is a slice of the one distribution that it gives a row."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.distributions import Clipped, Distribution, Gaussian
from qgp.core.distributions.copula import FactorCopula
from qgp.core.distributions.slices import Means, moments, quantiles_above
from qgp.core.fit import Predictor
from qgp.core.scoring.diagnostics import TAU
from qgp.core.state import State, stored
from qgp.errors import InputError
from qgp.models.answers import future
from qgp.models.answers.chunks import level_blocks, row_blocks
from qgp.models.answers.evaluation import (
    GroupScores,
    Period,
    ScoreSums,
    read_groups,
    read_keys,
    read_periods,
    scored_rows,
)
from qgp.models.answers.explanation import Explainer, check_explained_rows
from qgp.models.answers.joint import Joint, check_joint_rows, draw_warnings, draws_for, quantiles_of_sums
from qgp.models.answers.questions import OnError, Question, Values, locate_elapsed, read_question
from qgp.models.answers.records import (
    Cdf,
    Evaluation,
    Explanation,
    Forecast,
    Intervals,
    Quantiles,
    Samples,
    Summary,
    Totals,
)
from qgp.models.description import Description
from qgp.models.description.arguments import (
    check_probability,
    check_reply,
    check_whole,
    checked_tau,
    locate_y,
)
from qgp.models.description.events import follow_up_warnings, unchecked_warnings
from qgp.models.migrations.versions import restored, stamped
from qgp.tables.limits import DEFAULT_LIMITS, Limits
from qgp.tables.notices import Notice, about_rows, so_many
from qgp.tables.schema.summaries import check_summaries
from qgp.tables.table import Table, folded

Levels = float | Sequence[float] | Floats

_MOMENT_ARRAYS = 8  # moments take about so many times the memory of quantiles


@stored("constant")
@dataclass(frozen=True)
class Constant:
    """The predictor of a target that never varied, whatever the method."""

    value: float

    def predict(self, x: Floats) -> Distribution:
        return Gaussian(np.full(len(x), self.value), np.zeros(len(x)))

    def copula(self, x: Floats) -> FactorCopula:
        return FactorCopula.independent(len(x))


@stored("model")
@dataclass(frozen=True)
class Model(Description):
    """It never changes, so threads may share it. Every answer raises `InputError` for bad input."""

    diagnostics: dict[str, Any]
    predictor: Predictor

    def to_state(self) -> State:
        """One dict of arrays and JSON values."""
        return stamped(self)

    @classmethod
    def from_state(cls, state: State) -> "Model":
        return restored(cls, state)

    def quantiles(
        self,
        table: Table,
        tau: Levels,
        *,
        elapsed: Any = None,
        on_error: OnError = "fail",
        limits: Limits = DEFAULT_LIMITS,
    ) -> Quantiles:
        """With `elapsed`, a number, one for each row or a column's name: given that Y is above it."""
        levels = checked_tau(tau, limits)
        table = self._by_name(table, elapsed if isinstance(elapsed, str) else None)
        check_reply(table.rows * len(levels), limits)
        asked = self._question(
            table, on_error, None if elapsed is None else locate_elapsed(self, table, elapsed)
        )
        warnings = asked.warnings + self._tau_warnings(levels)
        if asked.values is None:
            quantiles = self._quantiles(asked.x, levels)
            warnings += self._follow_up_warnings(quantiles, levels.max(), asked.kept)
        else:
            quantiles, passed = self._quantiles_above(asked.x, levels, asked.values)
            warnings += self._elapsed_warnings(passed, levels, asked.kept)
            warnings += self._follow_up_warnings(quantiles, passed + (1 - passed) * levels.max(), asked.kept)
        return Quantiles(levels, asked.in_place(quantiles), warnings)

    def moments(
        self,
        table: Table,
        tau: Levels | None = None,
        *,
        on_error: OnError = "fail",
        limits: Limits = DEFAULT_LIMITS,
    ) -> Summary:
        """The mean, the deviation, and the means below and above each τ; by default, the diagnostics' τ."""
        levels, table = TAU if tau is None else checked_tau(tau, limits), self.encoder.by_name(table)
        check_reply(table.rows * (2 + 2 * len(levels)), limits)
        asked = self._question(table, on_error)
        mean, deviation = np.empty((2, len(asked.x)))
        below, above = np.empty((2, len(asked.x), len(levels)))
        for rows, distribution in self.distributions(asked.x):
            for block in level_blocks(len(levels), _MOMENT_ARRAYS * len(distribution)):
                found = moments(distribution, levels[block])
                mean[rows], deviation[rows], below[rows, block], above[rows, block] = found
        warnings = asked.warnings + ([] if tau is None else self._tau_warnings(levels))
        if self.sample_seen is not None:  # a mean takes in the upper tail, whatever τ was asked for
            reach = np.c_[above, self._quantiles(asked.x, TAU[-1:])]
            warnings += self._follow_up_warnings(reach, max(levels.max(), TAU[-1]), asked.kept)
        placed = Means(*map(asked.in_place, (mean, deviation, below, above)))
        return Summary(levels, *placed, warnings)

    def explain(
        self, table: Table, tau: Levels, *, on_error: OnError = "fail", limits: Limits = DEFAULT_LIMITS
    ) -> Explanation:
        """Shapley values of the columns, against a fixed sample of the training rows."""
        levels, table = checked_tau(tau, limits), self.encoder.by_name(table)
        check_explained_rows(table.rows, limits)
        check_reply(table.rows * len(levels) * (len(self.features) + 1), limits)
        asked = self._question(table, on_error)
        base, contributions, quantiles = Explainer(self, self._quantiles).explain(asked.x, levels)
        return Explanation(
            levels,
            list(self.encoder.names),
            base,
            asked.in_place(contributions),
            asked.in_place(quantiles),
            asked.warnings
            + self._tau_warnings(levels)
            + self._follow_up_warnings(quantiles, levels.max(), asked.kept),
        )

    def forecast(
        self, steps: int, tau: Levels, groups: Sequence[Any] | None = None, *, limits: Limits = DEFAULT_LIMITS
    ) -> Forecast:
        """Each series goes on from its own last row. A group of several columns is a list of their values."""
        check_whole("steps", steps, 1)
        levels, history = checked_tau(tau, limits), future.check_forecastable(self.encoder, self.history)
        cells, series = future.chosen_series(self.encoder, groups, limits)
        rows = int(steps) * len(series)
        check_reply(rows * (len(levels) + len(cells) + 1), limits)
        limits.check_shape(rows, len(cells) + 1)
        x = {str(self.encoder.columns.time): future.next_moments(self.encoder, history, series, steps)}
        x |= {name: [cell for cell in column for _ in range(steps)] for name, column in cells.items()}
        answer = self.quantiles(Table(dict(x), rows, limits=limits), levels, limits=limits)
        warnings = answer.warnings + future.ended_warnings(history, series, steps)
        return Forecast(x, levels, answer.quantiles, warnings)

    def totals(
        self,
        table: Table,
        tau: Levels,
        by: str | Sequence[str] | None = None,
        *,
        limits: Limits = DEFAULT_LIMITS,
    ) -> Totals:
        """From joint draws with a fixed seed. A key with one row gets that row's quantiles."""
        levels, table = checked_tau(tau, limits), self.encoder.by_name(table)
        check_joint_rows(table.rows)
        keys, key = read_keys(table, by)
        check_reply(len(keys) * len(levels), limits)
        x, warnings = self.encode(table)
        quantiles, alone = np.empty((len(keys), len(levels))), np.bincount(key)[key] == 1
        quantiles[key[alone]] = self._quantiles(x[alone], levels)
        if not alone.all():
            draws, (summed, own) = draws_for(table.rows), np.unique(key[~alone], return_inverse=True)
            quantiles[summed] = quantiles_of_sums(x[~alone], own, levels, draws, self._joint)
            warnings += draw_warnings(levels, draws)
        if self.sample_seen is not None:
            highest = levels.max(keepdims=True)
            warnings += self._follow_up_warnings(self._quantiles(x, highest), highest, table.selected)
        return Totals(keys, levels, quantiles, warnings + self._tau_warnings(levels))

    def intervals(
        self,
        table: Table,
        level: float = 0.9,
        *,
        elapsed: Any = None,
        on_error: OnError = "fail",
        limits: Limits = DEFAULT_LIMITS,
    ) -> Intervals:
        check_probability("level", level)
        # Rounding makes 0.9 give exactly the τ that a user would write, 0.05 and 0.95.
        ends = [round((1 + sign * level) / 2, 15) for sign in (-1, 1)]
        tau = [max(ends[0], 2.0**-54), 0.5, min(ends[1], 1 - 2.0**-53)]
        limits = replace(limits, max_tau=len(tau))
        answer = self.quantiles(table, tau, elapsed=elapsed, on_error=on_error, limits=limits)
        lower, median, upper = answer.quantiles.T.copy()
        return Intervals(float(level), lower, median, upper, answer.warnings)

    def cdf(
        self,
        table: Table,
        y: Any = None,
        target: str | None = None,
        *,
        on_error: OnError = "fail",
        limits: Limits = DEFAULT_LIMITS,
    ) -> Cdf:
        table = self._by_name(table, target)
        check_reply(table.rows, limits)
        measured = Values(self, *locate_y(table, y, target), "a centile needs a measurement")
        asked = self._question(table, on_error, measured)
        assert asked.values is not None
        levels = np.empty(len(asked.x))
        for rows, distribution in self.distributions(asked.x):
            levels[rows] = distribution.cdf(asked.values[rows])
        beyond = self._follow_up_warnings(asked.values[:, None], levels, asked.kept)
        return Cdf(asked.in_place(levels), asked.warnings + beyond)

    def samples(
        self,
        table: Table,
        count: int = 1,
        seed: int | None = None,
        *,
        joint: bool = False,
        on_error: OnError = "fail",
        limits: Limits = DEFAULT_LIMITS,
    ) -> Samples:
        """With no seed, the rows give one: the same rows repeat their draws, and others are independent."""
        check_whole("count", count, 1)
        if seed is not None:
            check_whole("seed", seed, 0)
        table = self.encoder.by_name(table)
        check_reply(table.rows * int(count), limits)
        if joint:
            check_joint_rows(table.rows)
        asked = self._question(table, on_error)
        rng = np.random.default_rng(_seed_of(asked.x) if seed is None else seed)
        if joint and len(asked.x):
            samples = self._joint(asked.x).samples(count, rng)
        else:
            samples = np.empty((len(asked.x), count))
            for rows, distribution in self.distributions(asked.x):
                for block in level_blocks(count, len(distribution)):
                    samples[rows, block] = distribution.samples(block.stop - block.start, rng)
        beyond = self._follow_up_warnings(samples, 0.0, asked.kept)
        return Samples(asked.in_place(samples), asked.warnings + beyond)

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
        table, holder, column, values = self.observed(table, y, target)
        warnings = check_summaries(holder, column, values)
        kept, weights, dropped = scored_rows(table, column, values, weight)
        table = table.select(kept)
        seen, unmarked = self.read_event(table, event)
        names, group = self._groups(table, by, period)
        check_reply(len(names) * (2 * len(levels) + 2), limits)
        x, of_rows = self.encode(table)
        sums = self.scores(x, values[kept], levels, None if by is None else group, weight=weights, event=seen)
        warnings = [*of_rows, *dropped, *warnings, *unmarked, *unchecked_warnings(sums.means(), levels)]
        return Evaluation(
            **sums.means(),
            tau=levels.tolist(),
            groups=None if by is None else GroupScores(names, sums, len(levels)),
            warnings=warnings + self._tau_warnings(levels),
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

    @property
    def checked_steps(self) -> int:
        """With a time: how far ahead the furthest forecast behind the diagnostics looked."""
        return int(self.diagnostics["by_horizon"][-1]["last_step"])

    def _by_name(self, table: Table, further: str | None) -> Table:
        """Rows that hold a further column are laid out as in training, which named them x1, x2, ..."""
        return table if further in table.columns else self.encoder.by_name(table)

    def _groups(self, table: Table, by: str | None, period: Period | None) -> tuple[list[str | None], Ints]:
        if period is None:
            return read_groups(table, by)
        if by is None:
            raise InputError("period groups the dates in a column, so it needs by, that column's name.")
        dates = {folded(each.name): each.date_style for each in self.features if each.type == "datetime"}
        return read_periods(table.with_missing(self.encoder.missing), by, period, dates.get(folded(by)))

    def _question(self, table: Table, on_error: OnError, values: Values | None = None) -> Question:
        asked = read_question(self, table, on_error, values)
        if not self.history or not len(asked.x):
            return asked
        numbering = table.selected if asked.kept is None else asked.kept
        ahead = future.ahead_warnings(self.encoder, self.history, asked.x, self.checked_steps, numbering)
        return replace(asked, warnings=asked.warnings + ahead)

    def encode(self, table: Table) -> tuple[Floats, list[Notice]]:
        asked = self._question(table, "fail")
        return asked.x, asked.warnings

    def _quantiles(self, x: Floats, levels: Floats) -> Floats:
        if len(x) == 1:
            return self._distribution(x).quantiles(levels)
        quantiles = np.empty((len(x), len(levels)))
        for rows, distribution in self.distributions(x):
            for block in level_blocks(len(levels), len(distribution)):
                quantiles[rows, block] = distribution.quantiles(levels[block])
        return quantiles

    def _quantiles_above(self, x: Floats, levels: Floats, floor: Floats) -> tuple[Floats, Floats]:
        """Quantiles given that Y is above each row's `floor`, and the probability that it is not."""
        quantiles, passed = np.empty((len(x), len(levels))), np.empty(len(x))
        for rows, distribution in self.distributions(x):
            passed[rows] = distribution.cdf(floor[rows])
            for block in level_blocks(len(levels), len(distribution)):
                quantiles[rows, block] = quantiles_above(distribution, floor[rows], levels[None, block])
        return quantiles, passed

    def _joint(self, x: Floats) -> Joint:
        return Joint(x, self._distribution, self.predictor.copula(x))

    def distributions(self, x: Floats) -> Iterator[tuple[slice, Distribution]]:
        return ((rows, self._distribution(x[rows])) for rows in row_blocks(len(x)))

    def _distribution(self, x: Floats) -> Distribution:
        distribution = self.predictor.predict(x)
        if self.lower is None and self.upper is None:
            return distribution
        lower = -np.inf if self.lower is None else self.lower
        return Clipped(distribution, lower, np.inf if self.upper is None else self.upper)

    def observed(self, table: Table, y: Any, target: str | None) -> tuple[Table, Table, str, Floats]:
        """The table by name; the table and column that hold y; and y, with NaN where it is missing."""
        table = self._by_name(table, target)
        holder, column = locate_y(table, y, target)
        return table, holder, column, self.read_target(holder, column)

    def _tau_warnings(self, tau: Floats) -> list[Notice]:
        levels, least = tau.tolist(), 1 / (self.rows + 1)
        if least <= min(levels) and max(levels) <= 1 - least:
            return []
        worst = min(levels, key=lambda level: min(level, 1 - level))
        message = (
            f"tau {worst!r} is beyond what {self.rows:,} training rows can show, which is {least:.2g} from "
            "either end. Such a quantile rests on the assumed shape of the tail."
        )
        return [Notice(code="extreme_tau", message=message)]

    def _follow_up_warnings(
        self, values: Floats, level: Floats | float, numbering: Ints | None
    ) -> list[Notice]:
        """About rows whose answers `values` (rows, k), which reach this `level`, training could not see."""
        if self.sample_seen is None:
            return []
        levels, highest = np.broadcast_to(level, len(values)), self.diagnostics.get("highest_tau", 1.0)
        return follow_up_warnings(self.follow_up, highest, values.max(axis=1), levels, numbering)

    def _elapsed_warnings(self, passed: Floats, tau: Floats, numbering: Ints | None) -> list[Notice]:
        """About rows whose highest quantile is extreme only because so much has `passed`."""
        beyond, least = 1 - tau.max(), 1 / (self.rows + 1)
        rare = (beyond * (1 - passed) < least) & (beyond >= least)
        message = (
            f"{so_many(rare, 'have')} already lasted so long that {self.rows:,} training rows can show "
            "little of what follows. Such quantiles rest on the assumed shape of the tail."
        )
        return [about_rows("extreme_elapsed", message, rare, numbering)] if rare.any() else []


def _seed_of(x: Floats) -> int:
    """A digest of encoded rows, so the same for a table in any shape or file."""
    digest = hashlib.sha256(str(x.shape).encode())
    for rows in row_blocks(len(x)):
        digest.update(np.nan_to_num(x[rows], nan=np.inf).tobytes())  # NaN has many bit patterns
    return int.from_bytes(digest.digest())
