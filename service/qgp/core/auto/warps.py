"""The warp g, from y to the standardised scale that a GP works on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from qgp.core.auto.numerics import fences, steady
from qgp.core.auto.ridge import Design, posterior
from qgp.core.data import Floats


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
        sign = -1.0 if y.min() < 0 and np.quantile(y, [0.05, 0.95]).mean() < np.median(y) else 1.0
        origin = float((sign * y).min()) if y.min() < 0 else 0.0
        size = sign * y - origin
        small = float(np.quantile(size[size > 0], 0.1)) if size.any() else 1.0
        shift = (small if size.min() < small / 1000 else 0.0) - origin
        raw = cls(power, shift, origin + float(size.min() / 2), origin + float(2 * size.max()), sign)
        t = raw.forward(y)
        tame = t[tamed(t) == t]
        return replace(raw, centre=float(tame.mean()), spread=float(tame.std()) or 1.0)

    def forward(self, y: Floats) -> Floats:
        if self.power != 1:
            inside = np.clip(self.sign * y, self.knee, self.cap)
            base, beyond = inside + self.shift, self.sign * y - inside
            y = self.sign * (special.boxcox(base, self.power) + beyond * base ** (self.power - 1))
        return steady((y - self.centre) / self.spread)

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
            base = root ** (1 / self.power)
            return np.asarray(self.sign * (base - self.shift + (t - inside) * base / root))
        return np.asarray(self.sign * (np.exp(inside) * (1 + t - inside) - self.shift))


def tamed(t: Floats) -> Floats:
    """t, with its wild values moved to the fences."""
    return np.clip(t, *fences(t, 0.02))


def powers(x: Floats, y: Floats) -> list[float]:
    """The Box-Cox powers worth a GP: 1, after the one that best suits a quick additive fit, if any does."""
    if np.count_nonzero(y) < 15:
        return [1.0]
    features = Design(x[:3000], 0).features
    rooted = features @ posterior(features.T @ features, features[0], np.ones(features.shape[1]))[1].T
    kept = np.maximum(1 - np.vecdot(rooted, rooted), 0.05)

    def misfit(power: float) -> float:
        """The negative log likelihood of a row of y, if the warped leave-one-out errors are Laplace."""
        warp = Warp.fit(y, power)
        t = tamed(warp.forward(y[:3000]))
        error = np.abs((t - rooted @ (t @ rooted)) / kept).mean() * warp.spread + 1e-12
        return float(np.log(error) + (1 - power) * np.log(warp.sign * y[:3000] + warp.shift).mean())

    least, best = min((misfit(power), power) for power in (0.5, 0.25, 0.0))
    return [best, 1.0] if least < misfit(1.0) - 0.003 - 2 / len(y) else [1.0]
