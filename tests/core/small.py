"""A small GP problem, and finite differences."""

from dataclasses import replace

import numpy as np

from qgp.core import methods
from qgp.core.config import AutoConfig
from qgp.core.gp.observations import Observations
from qgp.core.gp.priors import Hyperprior
from qgp.core.preprocessing.basis import Basis
from qgp.core.validation import Validation

CONFIG = AutoConfig()
_RNG = np.random.default_rng(0)
_X = _RNG.normal(size=(50, 3))
DATA = Observations(_X, np.sin(2 * _X[:, 0]) + 0.3 * _RNG.normal(size=50), _RNG.uniform(0.5, 2, 50))
BASIS, TIES = Basis.fit(_X, 4), np.array([0, 1, 1])
GENERAL = Hyperprior(CONFIG.general_kernel, BASIS, TIES)
KERNEL = GENERAL.kernel(GENERAL.mean)


def differences(function, point):
    steps = 1e-5 * np.eye(point.size).reshape(-1, *point.shape)
    return np.reshape(
        [(function(point + step) - function(point - step)) / 2e-5 for step in steps], point.shape
    )


GROUPED = Hyperprior(CONFIG.general_kernel._replace(group_terms=CONFIG.group_terms), BASIS, TIES)
BY_GROUP = Validation(np.arange(50) % 7, 50)
GROUPED_DATA = replace(DATA, group_scale=_RNG.uniform(0.5, 2, 50)).under(BY_GROUP)


def trained(*arguments, **options):
    """The fit, without its plan."""
    return methods.search(*arguments, **options)[1]
