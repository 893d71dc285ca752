"""One member of the stack: a warp, a GP mean, a scale and tables of the residual shape."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from qgp.core.auto.kernel import Rows
from qgp.core.auto.local import Local
from qgp.core.auto.ridge import Additive
from qgp.core.auto.shape import SCORES, Table
from qgp.core.auto.surface import Surface
from qgp.core.auto.warps import Warp
from qgp.core.data import Bools, Floats, Ints


def summarise(mean: Floats, variance: Floats, nearby: Floats | None = None) -> Floats:
    """What the GPs know of each row: the mean, the log variance, then the local GP's measures."""
    if nearby is None:
        return np.array([mean, np.log(variance)]).T
    shift = nearby[:, 0]
    return np.column_stack([mean + shift, np.log(variance), nearby[:, 1:], np.arcsinh(10 * shift)])


@dataclass(frozen=True)
class Scale:
    """s(x): the GP's own deviation, times a regression on the summary and on `columns` of x, up to `cap`."""

    columns: Ints
    regression: Additive
    cap: float

    def __call__(self, summary: Floats, x: Floats) -> Floats:
        inputs = np.concatenate([summary, x.take(self.columns, axis=1)], axis=1)
        return np.minimum(np.exp(self.regression(inputs) + summary[:, 1] / 2), self.cap)


@dataclass(frozen=True)
class Member:
    """Offers a candidate for each table of Z in `shapes`, and for `raw`: y's own quantiles by the mean."""

    warp: Warp
    surface: Surface
    local: Local | None
    scale: Scale
    shapes: tuple[Table, ...]
    raw: Table | None

    def candidates(self, mean: Floats, scale: Floats) -> list[Floats]:
        z = np.empty((len(self.shapes), len(mean), len(SCORES)))
        for own, shape in zip(z, self.shapes, strict=True):
            own[:] = shape(mean)
        found = list(self.warp.backward(mean[:, None] + scale[:, None] * z))
        return [*found, self.raw(mean)] if self.raw else found

    def keeping(self, wanted: Bools) -> "Member":
        """With only the `wanted` candidates."""
        return replace(
            self, shapes=tuple(compress(self.shapes, wanted)), raw=self.raw if wanted[-1] else None
        )

    def __call__(self, rows: Rows) -> list[Floats]:
        summary = summarise(*self.surface(rows), self.local(rows.x) if self.local else None)
        return self.candidates(summary[:, 0], self.scale(summary, rows.x))
