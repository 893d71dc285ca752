"""The index: one number that rises with every ordered column, as a model's answers do.

It is a small network with no negative weight on those columns. A row's other cells set the units' biases and
heights, so effects may interact, and a jump may move. It learns only how answers differ between rows whose
other cells are equal, so its level means nothing.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import optimize

from qgp.core.data import Floats
from qgp.core.preprocessing.ordered_columns import OrderedColumns
from qgp.core.state import stored
from qgp.stopping import carry_on

_BENDS = np.tile([0, 0, 1, -1], 4)  # of the units: S-shaped, convex or concave
_BENT_SLOPE = 0.3  # which makes such a unit about as large as an S-shaped one
_STEPS = 600  # of L-BFGS; half as many serve, unless y has next to no noise
_PULL = 1e-4  # toward the start, for weights on which the answers have no say
_CLOSE_ENOUGH = 1e-6  # of the answers' variance
_LOG_REACH = 10  # no weight is larger, so that none overflows


class _Layers(NamedTuple):
    """For n rows, each with k sets of cells."""

    slopes: Floats  # (ramps, columns)
    curves: Floats  # (n, k, columns)
    mixing: Floats  # (columns, units)
    steepness: Floats  # (n, k, units), the units' derivatives
    features: Floats  # (n, k, units + columns): the units, and the curves themselves
    heights: Floats  # (n, units + columns)
    output: Floats  # (n, k)


@stored("index")
@dataclass(frozen=True)
class Index:
    """The ramps of the `columns` sum to a rising curve for each, and the curves mix into each unit.

    biases, log_heights: linear in the encoded other cells, and in a constant, which comes last.
    """

    columns: OrderedColumns
    scale: float
    log_slopes: Floats
    log_mixing: Floats
    biases: Floats
    log_heights: Floats

    def __call__(self, cells: Floats, others: Floats) -> Floats:
        """(n, k), for cells (n, k, columns) beside encoded other cells (n, width)."""
        return self.scale * self.layers(*_inputs(self.columns, cells, others)).output

    def layers(self, ramps: Floats, others: Floats) -> _Layers:
        slopes = self.columns.membership * _positive(self.log_slopes)[:, None]
        curves, mixing = ramps @ slopes, _positive(self.log_mixing)
        units, steepness = _activated(curves @ mixing + (others @ self.biases)[:, None])
        features, heights = np.concatenate([units, curves], axis=2), _positive(others @ self.log_heights)
        output = (features @ heights[..., None])[..., 0]
        return _Layers(slopes, curves, mixing, steepness, features, heights, output)


def fit_index(
    columns: OrderedColumns, cells: Floats, others: Floats, answers: Floats, rng: np.random.Generator
) -> Index:
    """To `answers` (n, k) at `cells` (n, k, columns), beside `others` (n, width)."""
    scale = float(_within(answers).std())
    target, (ramps, others) = _within(answers) / (scale or 1), _inputs(columns, cells, others)
    start = _start(ramps.shape[2], cells.shape[2], others.shape[1], rng)
    flat_start, ends = np.concatenate(start, axis=None), np.cumsum([each.size for each in start])

    def index(flat: Floats) -> Index:
        parts = zip(np.split(flat, ends[:-1]), start, strict=True)
        return Index(columns, scale, *(part.reshape(like.shape) for part, like in parts))

    def loss(flat: Floats) -> tuple[float, Floats]:
        """The log of the error, so that the pull fades where a close fit can be had."""
        carry_on()
        layers, moved = index(flat).layers(ramps, others), flat - flat_start
        errors = _within(layers.output) - target
        error = np.mean(errors**2) + _CLOSE_ENOUGH
        gradient = _backward(layers, ramps, others, 2 * errors / (errors.size * error))
        return np.log(error) + _PULL * moved @ moved, gradient + 2 * _PULL * moved

    found = optimize.minimize(loss, flat_start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS})
    return index(found.x)


def _inputs(columns: OrderedColumns, cells: Floats, others: Floats) -> tuple[Floats, Floats]:
    """The ramps (n, k, ramps), and the other cells with their constant."""
    ramps = columns.ramps(np.concatenate(cells)).reshape(*cells.shape[:2], -1)
    return ramps, np.column_stack([others, np.ones(len(others))])


def _start(ramps: int, columns: int, width: int, rng: np.random.Generator) -> list[Floats]:
    """Units that face all ways and bend all along the curves, and do not yet heed the other cells."""
    units = len(_BENDS)
    biases, log_heights = np.zeros((width, units)), np.zeros((width, units + columns))
    biases[-1] = rng.permutation(np.linspace(-1.5, 1.5, units))
    log_heights[-1] = np.log(np.repeat([2 / units, 0.3 / columns], [units, columns]))
    return [np.zeros(ramps), rng.normal(-np.log(columns) / 2, 0.7, (columns, units)), biases, log_heights]


def _backward(layers: _Layers, ramps: Floats, others: Floats, of_output: Floats) -> Floats:
    """The gradient in all the weights of `Index`, from that in the output."""
    units = len(_BENDS)
    of_features = of_output[..., None] * layers.heights[:, None]
    of_sums = of_features[..., :units] * layers.steepness
    of_curves = of_sums @ layers.mixing.T + of_features[..., units:]
    of_slopes = np.sum(np.tensordot(ramps, of_curves, ([0, 1], [0, 1])) * layers.slopes, axis=1)
    of_mixing = np.tensordot(layers.curves, of_sums, ([0, 1], [0, 1])) * layers.mixing
    of_heights = (of_output[:, None] @ layers.features)[:, 0] * layers.heights
    return np.concatenate(
        [of_slopes, of_mixing, others.T @ of_sums.sum(axis=1), others.T @ of_heights], axis=None
    )


def _activated(sums: Floats) -> tuple[Floats, Floats]:
    """The units, which all rise, and their derivatives."""
    root = np.sqrt(1 + sums**2)
    sigmoid, is_bent = sums / root, _BENDS != 0
    units = np.where(is_bent, _BENT_SLOPE * (sums + _BENDS * root), sigmoid)
    return units, np.where(is_bent, _BENT_SLOPE * (1 + _BENDS * sigmoid), 1 / (root * root * root))


def _within(values: Floats) -> Floats:
    return np.asarray(values - values.mean(axis=1, keepdims=True))


def _positive(logs: Floats) -> Floats:
    return np.asarray(np.exp(np.minimum(logs, _LOG_REACH)))
