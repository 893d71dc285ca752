"""A fitted model. Each answer is a slice of the one distribution that it gives a row."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qgp.core.copula import FactorCopula
from qgp.core.data import Floats
from qgp.core.diagnostics import TAU
from qgp.core.distributions import Clipped, Distribution, Gaussian
from qgp.core.fit import Predictor
from qgp.core.state import State, stored
from qgp.errors import InputError
from qgp.models.answers import Cdf, Evaluation, Intervals, Quantiles, Samples
from qgp.models.arguments import check_probability, check_reply, check_whole, checked_tau, locate_y
from qgp.models.chunks import level_blocks, row_blocks
from qgp.models.evaluation import GroupScores, Totals, read_groups
from qgp.models.preparation import Description
from qgp.models.versions import restored, stamped
from qgp.tables.limits import DEFAULT_LIMITS, Limits
from qgp.tables.notices import Notice, about_rows, counted, shown
from qgp.tables.summaries import check_summaries
from qgp.tables.table import Table

Levels = float | Sequence[float] | Floats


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

    def quantiles(self, table: Table, tau: Levels, *, limits: Limits = DEFAULT_LIMITS) -> Quantiles:
        levels, table = checked_tau(tau, limits), self.encoder.by_name(table)
        check_reply(table.rows * len(levels), limits)
        x, warnings = self.encoder.encode(table)
        warnings += self._tau_warnings(levels)
        if table.rows == 1:
            return Quantiles(levels, self._distribution(x).quantiles(levels), warnings)
        quantiles = np.empty((table.rows, len(levels)))
        for rows, distribution in self._distributions(x):
            for block in level_blocks(len(levels), len(distribution)):
                quantiles[rows, block] = distribution.quantiles(levels[block])
        return Quantiles(levels, quantiles, warnings)

    def intervals(self, table: Table, level: float = 0.9, *, limits: Limits = DEFAULT_LIMITS) -> Intervals:
        check_probability("level", level)
        # Rounding makes 0.9 give exactly the τ that a user would write, 0.05 and 0.95.
        ends = [round((1 + sign * level) / 2, 15) for sign in (-1, 1)]
        tau = [max(ends[0], 2.0**-54), 0.5, min(ends[1], 1 - 2.0**-53)]
        answer = self.quantiles(table, tau, limits=replace(limits, max_tau=len(tau)))
        lower, median, upper = answer.quantiles.T.copy()
        return Intervals(float(level), lower, median, upper, answer.warnings)

    def cdf(
        self, table: Table, y: Any = None, target: str | None = None, *, limits: Limits = DEFAULT_LIMITS
    ) -> Cdf:
        table, holder, column, values = self._observed(table, y, target)
        check_reply(table.rows, limits)
        if (missing := np.isnan(values)).any():
            raise holder.refusal(
                int(missing.argmax()), column, "is missing, but a centile needs a measurement"
            )
        x, warnings = self.encoder.encode(table)
        return Cdf(
            np.concatenate([each.cdf(values[rows]) for rows, each in self._distributions(x)]), warnings
        )

    def samples(
        self, table: Table, count: int = 1, seed: int | None = None, *, limits: Limits = DEFAULT_LIMITS
    ) -> Samples:
        """With no seed, the rows give one: the same rows repeat their draws, and others are independent."""
        check_whole("count", count, 1)
        if seed is not None:
            check_whole("seed", seed, 0)
        table = self.encoder.by_name(table)
        check_reply(table.rows * int(count), limits)
        x, warnings = self.encoder.encode(table)
        rng = np.random.default_rng(_seed_of(x) if seed is None else seed)
        samples = np.empty((table.rows, count))
        for rows, distribution in self._distributions(x):
            for block in level_blocks(count, len(distribution)):
                samples[rows, block] = distribution.samples(block.stop - block.start, rng)
        return Samples(samples, warnings)

    def evaluate(
        self,
        table: Table,
        y: Any = None,
        target: str | None = None,
        tau: Levels | None = None,
        by: str | None = None,
        *,
        limits: Limits = DEFAULT_LIMITS,
    ) -> Evaluation:
        levels = TAU if tau is None else checked_tau(tau, limits)
        table, holder, column, values = self._observed(table, y, target)
        summaries = check_summaries(holder, column, values)
        missing = np.isnan(values)
        if missing.all():
            message = f"No row has a value of {shown(column)}, so there is nothing to evaluate."
            raise InputError(message, "no_outcomes")
        kept = np.flatnonzero(~missing)
        table = table.select(kept)
        names, group = read_groups(table, by)
        check_reply(len(names) * (2 * len(levels) + 2), limits)
        x, warnings = self.encoder.encode(table)
        if missing.any():
            message = f"Dropped {counted(holder.rows - len(kept), 'row')} with no value of {shown(column)}."
            warnings.append(about_rows("dropped_rows", message, missing))
        totals = Totals(self._distributions(x), values[kept], levels, group)
        return Evaluation(
            **totals.means(slice(None)),
            tau=levels.tolist(),
            groups=None if by is None else GroupScores(names, totals, len(levels)),
            warnings=warnings + summaries + self._tau_warnings(levels),
        )

    def _distributions(self, x: Floats) -> Iterator[tuple[slice, Distribution]]:
        return ((rows, self._distribution(x[rows])) for rows in row_blocks(len(x)))

    def _distribution(self, x: Floats) -> Distribution:
        distribution = self.predictor.predict(x)
        if self.lower is None and self.upper is None:
            return distribution
        lower = -np.inf if self.lower is None else self.lower
        return Clipped(distribution, lower, np.inf if self.upper is None else self.upper)

    def _observed(self, table: Table, y: Any, target: str | None) -> tuple[Table, Table, str, Floats]:
        """The table by name; the table and column that hold y; and y, with NaN where it is missing."""
        # Rows that hold their target are laid out as in training, which named them x1, x2, ...
        if target is None or target not in table.columns:
            table = self.encoder.by_name(table)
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


def _seed_of(x: Floats) -> int:
    """A digest of encoded rows, so the same for a table in any shape or file."""
    digest = hashlib.sha256(str(x.shape).encode())
    for rows in row_blocks(len(x)):
        digest.update(np.nan_to_num(x[rows], nan=np.inf).tobytes())  # NaN has many bit patterns
    return int.from_bytes(digest.digest())
