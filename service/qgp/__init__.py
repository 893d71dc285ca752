"""Conditional quantiles that never cross."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qgp import examples
from qgp.errors import (
    ConflictError,
    FitError,
    InputError,
    LimitError,
    NotFoundError,
    QgpError,
    QueueFullError,
    UnavailableError,
)
from qgp.warning import EstimatorWarning, QgpWarning

if TYPE_CHECKING:
    from qgp.client import Client, File, ServerWarning
    from qgp.core.scoring.scores import bayes_risk, pinball_loss, regret_bound
    from qgp.estimator import QuantileGP
    from qgp.offline import load

__all__ = [
    "Client",
    "ConflictError",
    "EstimatorWarning",
    "File",
    "FitError",
    "InputError",
    "LimitError",
    "NotFoundError",
    "QgpError",
    "QgpWarning",
    "QuantileGP",
    "QueueFullError",
    "ServerWarning",
    "UnavailableError",
    "bayes_risk",
    "examples",
    "load",
    "pinball_loss",
    "regret_bound",
]

# Every process of the service imports this package, so the heavy names load on first use.
_HOMES = {
    "Client": "qgp.client",
    "File": "qgp.client",
    "QuantileGP": "qgp.estimator",
    "ServerWarning": "qgp.client",
    "bayes_risk": "qgp.core.scoring.scores",
    "load": "qgp.offline",
    "pinball_loss": "qgp.core.scoring.scores",
    "regret_bound": "qgp.core.scoring.scores",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'qgp' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
