"""Predictive distributions. A model maps rows to one, and every answer is a slice of it."""

from qgp.core.distributions.atoms import Clipped, PointMass, Rounded
from qgp.core.distributions.base import Distribution
from qgp.core.distributions.by_row import ByRow
from qgp.core.distributions.counts import NegativeBinomial
from qgp.core.distributions.gaussian import Gaussian
from qgp.core.distributions.spliced import Spliced
from qgp.core.distributions.table import QuantileTable

__all__ = [
    "ByRow",
    "Clipped",
    "Distribution",
    "Gaussian",
    "NegativeBinomial",
    "PointMass",
    "QuantileTable",
    "Rounded",
    "Spliced",
]
