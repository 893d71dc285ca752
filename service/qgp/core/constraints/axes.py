"""The axes along which answers are put in order. Each is one ordered column, or an index of several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from qgp.core.data import Dataset, Floats, Ints
from qgp.core.fit import Predictor
from qgp.core.numerics.arrays import blocks, have_length, normal_scores
from qgp.core.numerics.linalg import ridge
from qgp.core.state import stored

_TAU = np.array([0.1, 0.5, 0.9])
_TRACED_ROWS = 16  # whose answers are followed along an axis
_PLACES = 160  # on each such trace, at even steps in rank; a jump is placed to within one
_LEAST_GAIN = 0.004  # what a knot must save in squared error, over y's variance: about 0.2% of loss
_LEAST_WEIGHT = 1e-3  # of a knot, however unusual it is for a row
_LEAST_SPREAD = 0.1  # of an axis's normal score, given the other columns
_TILT = 1e-3  # a slope in rank that each column gets, so that an index has no flat stretch
_BLOCK = 2048


@stored("axis")
@dataclass(frozen=True)
class Axis:
    """An index, which is the sum of some `columns`' effects, and the knots at which a model is asked.

    values, effects: (columns, places), each column's increasing values and its monotone effect at them.
    knots: (k, columns), cells whose index increases.
    edges: (k - 1,), the normal scores of the index between the knots.
    slopes, spread: the regression of that score on the encoded columns that are not ordered.
    """

    columns: Ints
    values: Floats
    effects: Floats
    knots: Floats
    edges: Floats
    slopes: Floats
    spread: float

    def index(self, cells: Floats) -> Floats:
        """Of cells (..., columns). One that is missing adds nothing."""
        curves = zip(np.moveaxis(cells, -1, 0), self.values, self.effects, strict=True)
        return np.asarray(sum(np.nan_to_num(np.interp(*each)) for each in curves))

    def knots_of(self, x: Floats) -> Floats:
        """(n, k, columns). A cell that is missing stays so."""
        return np.where(np.isnan(x[:, None, self.columns]), np.nan, self.knots)

    def weights(self, others: Floats) -> Floats:
        """(n, k): how usual each knot is beside these other columns. Elsewhere a model knows little."""
        below = special.ndtr((self.edges - self._usual_score(others)[:, None]) / self.spread)
        return np.asarray(np.diff(below, prepend=0, append=1) + _LEAST_WEIGHT / len(self.knots))

    def usual(self, x: Floats, others: Floats) -> Floats:
        """(n, columns), the cells that are most usual beside these other columns, unless they are missing."""
        rank = special.ndtr(self._usual_score(others)[:, None] * _signs(self.effects).T)
        places = np.rint(rank * (self.values.shape[1] - 1)).astype(int)
        return np.where(np.isnan(x[:, self.columns]), np.nan, np.take_along_axis(self.values.T, places, 0))

    def _usual_score(self, others: Floats) -> Floats:
        return np.asarray(np.sum(others * self.slopes[1:], axis=1) + self.slopes[0])

    def is_sound(self) -> bool:
        return self.values.shape == self.effects.shape and have_length(len(self.knots) - 1, self.edges)


@dataclass(frozen=True)
class Tracer:
    """Follows a model's answers along the ordered columns of shuffled rows.

    others: (n, width), the encoded columns that are not ordered. noise: the size of y's errors.
    """

    predictor: Predictor
    data: Dataset
    others: Floats
    noise: float

    def column(self, column: int, sign: int) -> Axis:
        """With a knot at each place, and with the column's monotone effect on y's normal score."""
        values = np.nanquantile(self.data.x[:, column], np.linspace(0, 1, _PLACES), method="inverted_cdf")
        plain = self._axis(np.array([column]), values[None], sign * values[None])
        y = np.sort(self.data.y)
        curve = np.interp(self._traces(plain), y, normal_scores(y)).mean(axis=(0, 2))
        rising = optimize.isotonic_regression(curve).x + _TILT * np.linspace(0, 1, len(curve))
        effects = np.interp(sign * values, sign * plain.knots[:, 0], rising - rising.mean())
        return replace(plain, effects=effects[None])

    def axis(self, columns: Sequence[Axis], most_knots: int) -> Axis:
        """One for all these, with the knots that it needs. A single column is its own index."""
        values = np.concatenate([each.values for each in columns])
        effects = np.concatenate([each.effects for each in columns])
        if len(columns) == 1:
            effects = values * _signs(effects)
        fine = self._axis(np.concatenate([each.columns for each in columns]), values, effects)
        kept = self._needed_knots(fine, most_knots)
        return self._with_knots(fine, fine.knots[kept])

    def _axis(self, columns: Ints, values: Floats, effects: Floats) -> Axis:
        """Its knots take all the columns through their ranks together, each in its own direction."""
        knots = np.where(_signs(effects) > 0, values, values[:, ::-1]).T
        axis = Axis(columns, values, effects, knots, np.empty(0), np.empty(0), 1.0)
        score = normal_scores(axis.index(self.data.x[:, columns]))
        design = np.c_[np.ones(len(score)), self.others]
        slopes = ridge(design.T @ design, score @ design, np.ones(design.shape[1]))[0]
        axis = replace(axis, slopes=slopes, spread=max(float(np.std(score - design @ slopes)), _LEAST_SPREAD))
        return self._with_knots(axis, knots[np.unique(axis.index(knots), return_index=True)[1]])

    def _with_knots(self, axis: Axis, knots: Floats) -> Axis:
        index, of_rows = axis.index(knots), np.sort(axis.index(self.data.x[:, axis.columns]))
        below = of_rows.searchsorted((index[1:] + index[:-1]) / 2)
        return replace(axis, knots=knots, edges=special.ndtri((below + 0.5) / (len(of_rows) + 1)))

    def _traces(self, axis: Axis) -> Floats:
        """Quantiles (rows, knots, τ)."""
        x = self.data.x[:_TRACED_ROWS, None].repeat(len(axis.knots), axis=1)
        x[..., axis.columns] = axis.knots
        return quantiles_at(self.predictor, x, _TAU)

    def _needed_knots(self, axis: Axis, most: int) -> list[int]:
        """The ends, and then each time the knot that most lessens the error of straight lines."""
        traces, index = self._traces(axis) / self.noise, axis.index(axis.knots)
        weight = axis.weights(self.others[:_TRACED_ROWS]) / len(traces)

        def error(low: int, high: int) -> float:
            along = (index[low:high, None] - index[low]) / (index[high] - index[low])
            line = traces[:, [low]] + along * (traces[:, [high]] - traces[:, [low]])
            return float(np.sum(weight[:, low:high] * np.mean((traces[:, low:high] - line) ** 2, axis=2)))

        def best_cut(low: int, high: int) -> tuple[float, int]:
            cuts = [(error(low, cut) + error(cut, high), cut) for cut in range(low + 1, high)]
            left, cut = min(cuts, default=(np.inf, low))
            return error(low, high) - left, cut

        last = len(index) - 1
        spans = {(0, last): best_cut(0, last)}
        while len(spans) + 1 < most and max(spans.values())[0] > _LEAST_GAIN:
            low, high = max(spans, key=lambda span: spans[span])
            cut = spans.pop((low, high))[1]
            spans |= {span: best_cut(*span) for span in ((low, cut), (cut, high))}
        return sorted({end for span in spans for end in span})


def quantiles_at(predictor: Predictor, x: Floats, tau: Floats) -> Floats:
    """(..., τ), for rows (..., d)."""
    rows = x.reshape(-1, x.shape[-1])
    found = [predictor.predict(rows[block]).quantiles(tau) for block in blocks(len(rows), _BLOCK)]
    return np.concatenate(found).reshape(*x.shape[:-1], len(tau))


def _signs(effects: Floats) -> Floats:
    return np.asarray(np.sign(effects[:, -1:] - effects[:, :1]))
