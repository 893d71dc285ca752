"""The one table of methods: what each accepts, and how to fit it."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from numbers import Integral
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from qgp.core.censoring.completion import fit_censored
from qgp.core.data import Dataset, Ints, Progress, silent
from qgp.core.fit import Fit
from qgp.core.gp.ard.tuning import Hyperparameters
from qgp.core.methods import auto
from qgp.core.methods.paper.training import fit_hqgp, fit_qgp, fit_sparse_qgp
from qgp.core.methods.settings import KernelName, MethodSettings
from qgp.errors import FitError, InputError

__all__ = [
    "KERNELS",
    "METHODS",
    "METHOD_TABLE",
    "Hyperparameters",
    "KernelName",
    "Method",
    "MethodSettings",
    "check",
    "fit",
]

MAX_EXACT_ROWS = 5000
"""An exact GP on so many rows takes minutes, and 200 MB."""


@dataclass(frozen=True)
class MethodEntry:
    """small_rows: the most with which a fit takes seconds and not minutes.
    settings: the fields of `MethodSettings` that it takes.
    """

    fit: Callable[[Dataset, MethodSettings, np.random.Generator, Progress], Fit]
    small_rows: int
    settings: tuple[str, ...] = ()
    is_exact: bool = False


def _fit_auto(data: Dataset, _: MethodSettings, rng: np.random.Generator, progress: Progress) -> Fit:
    if data.seen is None:
        return auto.fit(data, rng, progress)
    return fit_censored(auto.fit, data, rng, progress, auto.DEFAULTS)


_OF_KERNEL = "kernel", "hyperparameters"
METHOD_TABLE = {
    "auto": MethodEntry(_fit_auto, 5000),
    "qgp": MethodEntry(fit_qgp, 500, _OF_KERNEL, is_exact=True),
    "hqgp": MethodEntry(fit_hqgp, 500, (*_OF_KERNEL, "noise_locations"), is_exact=True),
    "sparse_qgp": MethodEntry(fit_sparse_qgp, 2000, (*_OF_KERNEL, "support_points")),
}
METHODS: tuple[str, ...] = tuple(METHOD_TABLE)
KERNELS: tuple[str, ...] = get_args(KernelName)

if TYPE_CHECKING:
    Method = str
else:  # from which the API's schema takes its choices
    Method = Literal[METHODS]

_MAX_COUNTS = {"support_points": 5000, "noise_locations": 500}
_FIXED_RANGE = (1e-10, 1e6)


def check(method: str, settings: MethodSettings, rows: int, levels: Ints) -> None:
    """Raise `InputError` unless `fit` can take a dataset with these rows and `Dataset.levels`."""
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    for name in (setting.name for setting in fields(settings)):
        takers = [each for each, entry in METHOD_TABLE.items() if name in entry.settings]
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
    if METHOD_TABLE[method].is_exact and rows > MAX_EXACT_ROWS:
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
        return METHOD_TABLE[method].fit(data, settings, np.random.default_rng(seed), progress)
    except np.linalg.LinAlgError as error:
        advice = "; raise hyperparameters.noise_variance" if settings.hyperparameters else ""
        raise FitError(f"method {method} could not factorise its kernel matrix ({error}){advice}") from error
