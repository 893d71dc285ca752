"""Answers for rows. Each reads its question, has a `Slicer` find the numbers, and adds `Cautions`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qgp.core.data import Floats
from qgp.core.distributions import Distribution
from qgp.core.distributions.slices import Means, levels_above
from qgp.core.fit import Predictor
from qgp.core.scoring.diagnostics import TAU
from qgp.models.answers import future
from qgp.models.answers.cautions import (
    NO_DRAW,
    NO_MEAN,
    NO_QUANTILE,
    Cautions,
    stand_in_warnings,
    unending_total_warnings,
)
from qgp.models.answers.evaluation import (
    read_keys,
)
from qgp.models.answers.explanation import Explainer, check_explained_rows
from qgp.models.answers.joint import check_joint_rows, draw_warnings, draws_for
from qgp.models.answers.questions import (
    OnError,
    Question,
    Values,
    locate_elapsed,
    read_question,
    without_infinity,
)
from qgp.models.answers.records import (
    Cdf,
    Explanation,
    Intervals,
    Quantiles,
    Samples,
    Summary,
    Totals,
)
from qgp.models.answers.slicing import Slicer
from qgp.models.description import Description
from qgp.models.description.arguments import (
    check_probability,
    check_reply,
    check_whole,
    checked_tau,
    locate_y,
)
from qgp.tables.limits import DEFAULT_LIMITS, Limits
from qgp.tables.notices import Notice
from qgp.tables.table import Table

Levels = float | Sequence[float] | Floats


@dataclass(frozen=True)
class Answering(Description):
    """The part of a `Model` that answers. Every answer raises `InputError` for bad input."""

    diagnostics: dict[str, Any]
    predictor: Predictor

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
        cautions, passed, reached = self._cautions, None, levels
        warnings = asked.warnings + cautions.of_tau(levels)
        if asked.values is None:
            quantiles = self._slicer.quantiles(asked.x, levels)
        else:
            quantiles, passed = self._slicer.quantiles_above(asked.x, levels, asked.values)
            reached = levels_above(passed, levels[None])
            warnings += cautions.of_elapsed(asked, quantiles, passed, levels)
        warnings += cautions.of_follow_up(quantiles, reached, asked.kept)
        warnings += cautions.of_never(asked, quantiles, NO_QUANTILE, passed)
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
        means = self._slicer.means(asked.x, levels)
        warnings = asked.warnings + ([] if tau is None else self._cautions.of_tau(levels))
        if self.sample_seen is not None:  # a mean takes in the upper tail, whatever τ was asked for
            reach = np.c_[means.mean_above, self._slicer.quantiles(asked.x, TAU[-1:])]
            warnings += self._cautions.of_follow_up(reach, np.r_[levels, TAU[-1]], asked.kept)
            warnings += self._cautions.of_never(asked, means.mean_above, NO_MEAN)
        return Summary(levels, *Means(*map(asked.in_place, means)), warnings)

    def explain(
        self, table: Table, tau: Levels, *, on_error: OnError = "fail", limits: Limits = DEFAULT_LIMITS
    ) -> Explanation:
        """Shapley values of the columns, against a fixed sample of the training rows."""
        levels, table = checked_tau(tau, limits), self.encoder.by_name(table)
        check_explained_rows(table.rows, limits)
        check_reply(table.rows * len(levels) * (len(self.features) + 1), limits)
        asked = self._question(table, on_error)
        base, contributions, quantiles, stand_in = Explainer(self, self._slicer.quantiles).explain(
            asked.x, levels
        )
        warnings = asked.warnings + self._cautions.of_tau(levels)
        warnings += self._cautions.of_follow_up(quantiles, levels, asked.kept)
        warnings += self._cautions.of_never(asked, quantiles, NO_QUANTILE) + stand_in_warnings(stand_in)
        names = list(self.encoder.names)
        return Explanation(
            levels, names, base, asked.in_place(contributions), asked.in_place(quantiles), warnings
        )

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
        draws = draws_for(table.rows)
        quantiles = self._slicer.totals(x, key, levels, draws)
        warnings += draw_warnings(levels, draws) if len(keys) < table.rows else []
        if self.sample_seen is not None:
            highest = levels.max(keepdims=True)
            warnings += self._cautions.of_follow_up(
                self._slicer.quantiles(x, highest), highest, table.selected
            )
        warnings += unending_total_warnings(quantiles) + self._cautions.of_tau(levels)
        return Totals(keys, levels, without_infinity(quantiles), warnings)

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
        levels = self._slicer.cdf(asked.x, asked.values)
        beyond = self._cautions.of_follow_up(asked.values[:, None], levels[:, None], asked.kept)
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
        samples = self._slicer.samples(asked.x, count, seed, joint)
        warnings = asked.warnings + self._cautions.of_follow_up(samples, 0.0, asked.kept)
        return Samples(asked.in_place(samples), warnings + self._cautions.of_never(asked, samples, NO_DRAW))

    @property
    def checked_steps(self) -> int:
        """With a time: how far ahead the furthest forecast behind the diagnostics looked."""
        return int(self.diagnostics["by_horizon"][-1]["last_step"])

    def _by_name(self, table: Table, further: str | None) -> Table:
        """Rows that hold a further column are laid out as in training, which named them x1, x2, ..."""
        return table if further in table.columns else self.encoder.by_name(table)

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

    def distributions(self, x: Floats) -> Iterator[tuple[slice, Distribution]]:
        return self._slicer.distributions(x)

    @property
    def _slicer(self) -> Slicer:
        return Slicer(self.predictor, self.lower, self.upper)

    @property
    def _cautions(self) -> Cautions:
        return Cautions(self, self._slicer, self.diagnostics.get("highest_tau", 1.0))
