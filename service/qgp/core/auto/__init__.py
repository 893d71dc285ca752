"""The default method: q(τ | x) = g⁻¹(μ(x) + s(x) · Z(τ)), learned on leave-one-out errors and stacked."""

from qgp.core.auto.model import AutoModel
from qgp.core.auto.training import fit

__all__ = ["AutoModel", "fit"]
