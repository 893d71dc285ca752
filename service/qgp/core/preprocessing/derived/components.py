"""Principal components of many nearly equal columns, such as a spectrum.

What such columns tell lies in their small differences, which a kernel on the columns cannot see beside
all that they share. Whitened components put those differences on an equal footing.
"""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Dataset, Floats, Ints
from qgp.core.numerics.arrays import TINY, quantised
from qgp.core.preprocessing.outliers import measured
from qgp.core.state import stored

_LEAST_COLUMNS, _CORRELATION = 12, 0.99  # so many must each be this closely correlated with another
_MOST_COMPONENTS = 20
_ROWS = 2000
_LEAST_VALUES = 20  # flags and ratings that agree are no spectrum
_ROUNDING = 1e-11  # of the first component's variance


@stored("components")
@dataclass(frozen=True)
class Components:
    """(x[source] − centre) / spread, times `whitening`. A missing cell is as far off centre as its row."""

    source: Ints
    centre: Floats
    spread: Floats
    whitening: Floats

    def __call__(self, x: Floats) -> Floats:
        # Not a matrix product, whose rounding varies with the batch and would show in small components.
        return quantised(np.einsum("nd,dk->nk", self.standardised(x), self.whitening), bits=20)

    def standardised(self, x: Floats) -> Floats:
        cells = measured(x.take(self.source, axis=1), self.centre, self.spread)
        is_missing = np.isnan(cells)
        of_row = np.nansum(cells, axis=1) / np.maximum((~is_missing).sum(axis=1), 1)
        return np.where(is_missing, of_row[:, None], cells)


def find_components(data: Dataset) -> Components | None:
    """Of the columns with no gaps that nearly equal another, if there are many."""
    x = data.x[:_ROWS]
    source = np.flatnonzero((data.levels == 0) & ~np.isnan(x).any(axis=0))
    if len(source) < _LEAST_COLUMNS:
        return None
    source = source[(np.diff(np.sort(x[:, source], axis=0), axis=0) > 0).sum(axis=0) >= _LEAST_VALUES]
    centre, extent = x[:, source].mean(axis=0), np.ptp(x[:, source], axis=0)
    spread = extent * ((x[:, source] - centre) / extent).std(axis=0)  # in two steps, lest squares overflow
    cells = quantised((x[:, source] - centre) / spread)
    correlation = cells.T @ cells / len(x)
    has_twin = (np.abs(correlation) > _CORRELATION).sum(axis=0) > 1
    if has_twin.sum() < _LEAST_COLUMNS:
        return None

    variances, axes = np.linalg.eigh(correlation[np.ix_(has_twin, has_twin)])
    variances, axes = variances[::-1], axes[:, ::-1]
    count = min(_MOST_COMPONENTS, np.sum(variances > _ROUNDING * variances[0] + TINY))
    # Many separate pairs of twins span more directions than are kept, and are better left as they are.
    if variances[count:].sum() > (1 - _CORRELATION) * variances.sum():
        return None
    whitening = axes[:, :count] / np.sqrt(variances[:count])
    whitening *= np.sign(whitening[np.abs(whitening).argmax(axis=0), np.arange(count)])
    return Components(source[has_twin], centre[has_twin], spread[has_twin], whitening)
