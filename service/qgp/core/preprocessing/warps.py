"""The warp g, from y to the standardised scale t that a GP works on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from qgp.core.data import Floats
from qgp.core.numerics.arrays import TINY, quantised
from qgp.core.numerics.linalg import ridge
from qgp.core.preprocessing.additive import Design
from qgp.core.preprocessing.outliers import winsorised
from qgp.core.state import stored

POWERS = 0.5, 0.25, 0.0
"""The Box-Cox powers that are tried beside 1."""

_FITTED_ROWS = 3000  # in the additive fit that chooses among them
_LEAST_ROWS = 15  # fewer values other than 0 cannot choose
_LEAST_GAIN = 0.003  # in log likelihood per row, beyond the power's own penalty, that pays for a warp
# A y that comes within a thousandth of its first decile is shifted by that decile, lest its log run away.
_SMALL_LEVEL = 0.1
_NEAR_ZERO = 1 / 1000
_MOST_LEVERAGE = 0.95
_POWER_PENALTY = 2  # in log likelihood, for choosing a parameter


@stored("box_cox")
@dataclass(frozen=True)
class Warp:
    """t = (sign · boxcox(sign · y + shift, power) − centre) / spread; with power 1, y is only standardised.

    Below `knee` and above `cap`, both values of sign · y, the warp goes on as a straight line, so it maps
    all numbers to all numbers and its inverse cannot explode.
    """

    power: float
    shift: float
    knee: float
    cap: float
    sign: float
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def fit(cls, y: Floats, power: float) -> "Warp":
        """A y with negative values is measured from its shorter tail's end, and any other y from 0."""
        has_negatives = y.min() < 0
        is_mirrored = has_negatives and np.quantile(y, [0.05, 0.95]).mean() < np.median(y)
        sign = -1.0 if is_mirrored else 1.0
        origin = float((sign * y).min()) if has_negatives else 0.0
        size = sign * y - origin
        small = float(np.quantile(size[size > 0], _SMALL_LEVEL)) if size.any() else 1.0
        shift = (small if size.min() < _NEAR_ZERO * small else 0.0) - origin
        knee, cap = origin + float(size.min() / 2), origin + float(2 * size.max())
        unscaled = cls(power, shift, knee, cap, sign)
        t = unscaled.forward(y)
        tame = t[winsorised(t) == t]
        return replace(unscaled, centre=float(tame.mean()), spread=float(tame.std()) or 1.0)

    def forward(self, y: Floats) -> Floats:
        if self.power != 1:
            inside = np.clip(self.sign * y, self.knee, self.cap)
            base, beyond = inside + self.shift, self.sign * y - inside
            y = self.sign * (special.boxcox(base, self.power) + beyond * base ** (self.power - 1))
        return quantised((y - self.centre) / self.spread)

    @cached_property
    def _ends(self) -> Floats:
        return np.asarray(special.boxcox([self.knee + self.shift, self.cap + self.shift], self.power))

    def backward(self, t: Floats) -> Floats:
        t = self.centre + self.spread * t
        if self.power == 1:
            return t
        t *= self.sign
        inside = np.minimum(np.maximum(t, self._ends[0]), self._ends[1])
        if self.power:
            root = 1 + self.power * inside
            base = np.square(root) ** (0.5 / self.power)  # for the `POWERS`, numpy then needs no slow power
            return np.asarray(self.sign * (base - self.shift + (t - inside) * base / root))
        return np.asarray(self.sign * (np.exp(inside) * (1 + t - inside) - self.shift))


def promising_power(x: Floats, y: Floats) -> float:
    """The Box-Cox power that best suits a quick additive fit, if it clearly beats no warp; or else 1."""
    if np.count_nonzero(y) < _LEAST_ROWS:
        return 1.0
    sample = y[:_FITTED_ROWS]
    design = Design(x[:_FITTED_ROWS]).matrix
    root = ridge(design.T @ design, design[0], np.ones(design.shape[1]))[1]
    hat_root = design @ root.T
    leverage = np.minimum(np.vecdot(hat_root, hat_root), _MOST_LEVERAGE)

    def misfit(power: float) -> float:
        """The negative log likelihood of a row of y, if the warped leave-one-out errors are Laplace."""
        warp = Warp.fit(y, power)
        t = winsorised(warp.forward(sample))
        errors = (t - hat_root @ (t @ hat_root)) / (1 - leverage)
        log_jacobian = (power - 1) * np.log(warp.sign * sample + warp.shift).mean()
        return float(np.log(np.abs(errors).mean() * warp.spread + TINY) - log_jacobian)

    least, best = min((misfit(power), power) for power in POWERS)
    gain = misfit(1.0) - least - _POWER_PENALTY / len(y)
    return best if gain > _LEAST_GAIN else 1.0
