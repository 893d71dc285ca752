"""Fitting the `Axis` of each ordered column, from how the free model's answers move along it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, stats

from qgp.core.constraints.neighbours import Neighbours
from qgp.core.constraints.ordered import Axis
from qgp.core.constraints.tables import pooled, quantiles_at
from qgp.core.data import Dataset, Floats, Ints
from qgp.core.fit import TAU, Predictor
from qgp.core.preprocessing import support

_TRACED_ROWS = 16  # whose answers are followed along a column
_EVEN_VALUES = 33  # on such a trace, at even steps in rank
_HALVINGS, _HALVED = 7, 6  # so many times, so many of the steepest steps are halved, to place any jump
_TILT = 0.01  # of the noise: a lift and a rise that keep a curve off y's floor, and leave it no flat stretch
_KNOWN_ROWS, _PROBED_ROWS = 2000, 400  # that may be neighbours; that show how many a column needs
_NEIGHBOURS = 32, 1  # how few rows may show a column's usual values, if all rows show them poorly
_CLEARLY_NEARER = 0.7  # of the error that more neighbours make
_MOST_KNOTS, _MOST_POINTS = 24, 48  # on an axis, and on the lattice
_CLOSE_ENOUGH = 0.02  # of the noise: an error between knots that is not worth another


@dataclass(frozen=True)
class Trace:
    """Some rows' `answers` (rows, τ, values) as a column takes increasing `values`, which have these `ranks`.

    A value is a cell times the `sign`.
    """

    column: int
    sign: int
    values: Floats
    ranks: Floats
    answers: Floats

    @classmethod
    def follow(cls, predictor: Predictor, x: Floats, column: int, sign: int) -> "Trace":
        """For the first of the shuffled rows x."""
        cells = np.sort(sign * x[~np.isnan(x[:, column]), column])

        def asked(values: Floats) -> Floats:
            rows = x[:_TRACED_ROWS, None].repeat(len(values), axis=1)
            rows[..., column] = sign * values
            return quantiles_at(predictor, rows, TAU).swapaxes(1, 2)

        values = np.unique(np.quantile(cells, np.linspace(0, 1, _EVEN_VALUES), method="inverted_cdf"))
        answers = asked(values)
        for _ in range(_HALVINGS):
            first, last = cells.searchsorted(values[:-1], "right"), cells.searchsorted(values[1:])
            blurred = (last - first) * np.diff(answers.mean(axis=(0, 1)))
            steps = np.argsort(-blurred)[: min(_HALVED, np.sum(blurred > 0))]
            if not len(steps):
                break
            middles = cells[(first + last)[steps] // 2]
            values = np.insert(values, steps + 1, middles)
            answers = np.insert(answers, steps + 1, asked(middles), axis=2)
        return cls(column, sign, values, stats.percentileofscore(cells, values, "mean") / 100, answers)

    def values_of(self, x: Floats) -> Floats:
        """With the median for a missing cell."""
        return np.nan_to_num(self.sign * x[:, self.column], nan=np.interp(0.5, self.ranks, self.values))

    @property
    def weight(self) -> Floats:
        """The share of the rows that each value stands for."""
        return np.diff((self.ranks[1:] + self.ranks[:-1]) / 2, prepend=0, append=1)

    def disorder(self) -> tuple[float, float]:
        """How far the rows' mean answers lie from the nearest that never fall, and from level ones."""
        means = self.answers.mean(axis=1)
        level = (means @ self.weight)[:, None]
        return self._size(means - pooled(means, self.weight, 1)), self._size(means - level)

    def misfit(self, axis: Axis) -> float:
        """The error that the axis's curve would make with a single knot, at the median."""
        knot, answers = np.abs(self.ranks - 0.5).argmin(), self.answers
        return self._size(answers - axis.followed(answers[..., [knot]], axis.curve[knot], axis.curve))

    def _size(self, errors: Floats) -> float:
        return float(np.sqrt(np.mean(errors**2 @ self.weight)))


def fit_axes(traces: list[Trace], data: Dataset, noise: float) -> tuple[tuple[Axis, ...], Neighbours]:
    """From shuffled rows, whose errors are about as large as the `noise`."""
    floor, data = support.limits(data.y)[0], data.take(slice(_KNOWN_ROWS))
    cells = np.array([trace.values_of(data.x) for trace in traces])
    rest = data.ignoring([data.roles.clock, *(trace.column for trace in traces)])
    neighbours = Neighbours.fit(rest, cells)
    nearest = neighbours(data.x[:_PROBED_ROWS])
    others = nearest[nearest != np.arange(len(nearest))[:, None]].reshape(len(nearest), -1)

    axes, misfits = [], []
    for trace, known in zip(traces, cells, strict=True):
        curve = optimize.isotonic_regression(trace.answers.mean(axis=(0, 1)), weights=trace.weight).x
        curve = np.maximum(curve, floor) + _TILT * noise * (1 + trace.ranks)
        count, freedom = _neighbours_needed(known, others)
        multiplying = Axis(trace.column, trace.sign, trace.values, curve, floor, known, count, 1)
        axes.append(min(multiplying, replace(multiplying, floor=-np.inf), key=trace.misfit))
        misfits.append(trace.misfit(axes[-1]) * freedom / noise)
    most = np.array([min(_MOST_KNOTS, len(axis.values), axis.neighbours) for axis in axes])
    sizes = _shared_out(np.array(misfits), most).tolist()
    return tuple(replace(axis, size=size) for axis, size in zip(axes, sizes, strict=True)), neighbours


def _neighbours_needed(known: Floats, nearest: Ints) -> tuple[int, float]:
    """How few other rows foretell a row's cell best, and the share of its variation that they leave."""
    ranks = stats.rankdata(known)

    def error(count: int) -> float:
        return float(np.abs(ranks[nearest[:, :count]].mean(axis=1) - ranks[: len(nearest)]).mean())

    best = len(known)
    for count in _NEIGHBOURS:
        if error(count) < _CLEARLY_NEARER * error(best):
            best = count
    return best, error(best) / (error(len(known)) or 1)


def _shared_out(misfits: Floats, most: Ints) -> Ints:
    """Each knot goes to the axis with the largest error, which falls with the square of its knots."""
    sizes = np.ones(len(misfits), int)
    while True:
        has_room = (sizes < most) & (sizes.prod() / sizes * (sizes + 1) <= _MOST_POINTS)
        errors = has_room * misfits / sizes**2
        if errors.max() < _CLOSE_ENOUGH:
            return sizes
        sizes[errors.argmax()] += 1
