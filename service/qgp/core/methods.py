"""The methods by name: what each accepts, how to fit it, and how to restore it."""

from dataclasses import asdict
from numbers import Integral
from typing import Literal, get_args

import numpy as np

from qgp.core import auto
from qgp.core.data import Dataset, Ints, Progress, silent
from qgp.core.fit import Fit, Predictor
from qgp.core.paper.model import PaperModel
from qgp.core.paper.settings import Hyperparameters, KernelName, MethodSettings
from qgp.core.paper.training import fit_hqgp, fit_qgp, fit_sparse_qgp
from qgp.core.state import State, load
from qgp.errors import FitError, InputError

__all__ = [
    "KERNELS",
    "METHODS",
    "Hyperparameters",
    "KernelName",
    "Method",
    "MethodSettings",
    "check",
    "fit",
    "restore",
]

Method = Literal["auto", "qgp", "hqgp", "sparse_qgp"]
METHODS: tuple[str, ...] = get_args(Method)
KERNELS: tuple[str, ...] = get_args(KernelName)
MAX_EXACT_ROWS = 5000

_PAPER = {"qgp": fit_qgp, "hqgp": fit_hqgp, "sparse_qgp": fit_sparse_qgp}
_TAKEN_BY = {
    "kernel": tuple(_PAPER),
    "hyperparameters": tuple(_PAPER),
    "support_points": ("sparse_qgp",),
    "noise_locations": ("hqgp",),
}
_MAX_COUNTS = {"support_points": 5000, "noise_locations": 500}
_FIXED_RANGE = (1e-10, 1e6)


def check(method: str, settings: MethodSettings, rows: int, levels: Ints) -> None:
    """Raise `InputError` unless `fit` can take a dataset with these rows and `Dataset.levels`."""
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    for name, takers in _TAKEN_BY.items():
        if getattr(settings, name) is not None and method not in takers:
            raise InputError(f"{name} is a setting of {', '.join(takers)}, not of method {method}")
    if settings.kernel not in (None, *KERNELS):
        raise InputError(f"kernel must be one of {', '.join(KERNELS)}, not {settings.kernel!r}")
    for name, most in _MAX_COUNTS.items():
        count = getattr(settings, name)
        if count is not None and not (isinstance(count, Integral) and 1 <= int(count) <= most):
            raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {count!r}")
    if settings.hyperparameters is not None:
        _check_fixed(settings.hyperparameters, len(levels))
    if method in ("qgp", "hqgp") and rows > MAX_EXACT_ROWS:
        raise InputError(
            f"method {method} is an exact GP and takes at most {MAX_EXACT_ROWS:,} rows, "
            f"but the table has {rows:,}; use auto or sparse_qgp",
            "too_many_rows",
        )


def _check_fixed(fixed: Hyperparameters, columns: int) -> None:
    if fixed.lengths is not None and (given := np.size(fixed.lengths)) not in (1, columns):
        raise InputError(
            f"hyperparameters.lengths has {given} values, but the model has {columns} input columns; "
            "give one value for each, or one for all"
        )
    low, high = _FIXED_RANGE
    for name, value in asdict(fixed).items():
        if value is not None and not all(low <= item <= high for item in np.ravel(value)):
            raise InputError(f"hyperparameters.{name} must be from {low:g} to {high:g}, not {value}")


def fit(
    method: str,
    data: Dataset,
    settings: MethodSettings | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Fit:
    """Fit a method. The same arguments give the same model."""
    settings = settings or MethodSettings()
    check(method, settings, len(data.y), data.levels)
    try:
        if method == "auto":
            return auto.fit(data, seed, progress)
        return _PAPER[method](data, settings, np.random.default_rng(seed), progress)
    except np.linalg.LinAlgError as error:
        advice = "; raise hyperparameters.noise_variance" if settings.hyperparameters else ""
        raise FitError(f"method {method} could not factorise its kernel matrix ({error}){advice}") from error


def restore(method: str, state: State) -> Predictor:
    """The predictor whose `qgp.core.state.dump` is `state`."""
    if method == "auto":
        return load(auto.AutoModel, state)
    return load(PaperModel, state)
