"""A fitted `qgp`, `hqgp` or `sparse_qgp`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qgp.core.data import Floats
from qgp.core.distributions import Gaussian
from qgp.core.distributions.copula import FactorCopula, loadings_of, low_rank
from qgp.core.gp.ard.noise import NoiseField
from qgp.core.gp.ard.points import PointEncoder
from qgp.core.gp.ard.posterior import ArdPosterior
from qgp.core.numerics.parallel import by_blocks
from qgp.core.preprocessing.target import TargetScaler
from qgp.core.state import stored

BLOCK = 1024
"""Rows at a time, wherever rows meet a whole basis."""


@stored("paper")
@dataclass(frozen=True)
class PaperModel:
    """y | x ~ N(μ(x), σ²(x)), where σ² is the latent function's variance plus the noise's."""

    encoder: PointEncoder
    scaler: TargetScaler
    posterior: ArdPosterior
    noise_variance: float
    field: NoiseField | None = None

    def predict(self, x: Floats) -> Gaussian:
        points = self.encoder(x)
        latent = by_blocks(lambda rows: np.array(self.posterior.predict(points[rows])), (2, len(x)), BLOCK)
        return self.distribution(points, *latent)

    def copula(self, x: Floats) -> FactorCopula:
        """Rows share the error of the latent function."""
        factor = low_rank(self.posterior.covariance_against, self.encoder(x))
        return FactorCopula(loadings_of(factor, self.predict(x).deviation / self.scaler.unit))

    def distribution(self, points: Floats, mean: Floats, variance: Floats) -> Gaussian:
        """From the standardised latent function at `points` to y."""
        noise = np.full(len(mean), self.noise_variance)
        if self.field is not None:
            # Beyond the data the noise stays as at its edge. The GP's own mean would fall back
            # to the level, and so promise more far away than nearby.
            noise *= np.exp(self.field(self.encoder.within_range(points)))
        return Gaussian(self.scaler.backward(mean), self.scaler.unit * np.sqrt(variance + noise))

    def hyperparameters(self) -> dict[str, Any]:
        """JSON values, named and scaled as in `MethodSettings` and `Hyperparameters`."""
        kernel = self.posterior.kernel
        shown = {
            "kernel": kernel.name,
            "lengths": [_tidy(length) for length in kernel.lengths],
            "signal_variance": _tidy(kernel.variance),
            "noise_variance": _tidy(self.noise_variance),
        }
        if self.posterior.inner is not None:
            shown["support_points"] = len(self.posterior.basis)
        if self.field is not None:
            shown["noise_locations"] = len(self.field.locations)
            shown["noise_lengths"] = [_tidy(length) for length in self.field.kernel.lengths]
            shown["noise_signal_variance"] = _tidy(self.field.kernel.variance)
        return shown


def _tidy(value: float) -> float:
    """Without the trace of exp(log(value)), so that a fixed value is shown as it was given."""
    return float(f"{value:.12g}")
