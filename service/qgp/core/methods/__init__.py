"""The one table of methods: what each accepts, and its search and its fit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from qgp.core.constraints.ordering import in_order
from qgp.core.data import Dataset, Ints, Progress, StalePlanError, silent
from qgp.core.fit import Fit
from qgp.core.forecasting.strays import without_typos
from qgp.core.gp.ard.tuning import Hyperparameters as Hyperparameters
from qgp.core.methods import auto, durations, exposed
from qgp.core.methods.paper import training as paper
from qgp.core.methods.settings import KernelName as KernelName
from qgp.core.methods.settings import MethodSettings as MethodSettings
from qgp.core.run import Run
from qgp.core.state import stored
from qgp.errors import FitError, InputError

PLAN_VERSION = 1
"""Raise it when a part of a plan changes its fields or their meaning, as it does with a kernel's form.

A stored plan of another version is dropped unread, so plans need no migrations.
"""

MAX_EXACT_ROWS = 5000
"""An exact GP on so many rows takes minutes, and 200 MB."""


@stored("plan")
@dataclass(frozen=True)
class Plan:
    """All that was chosen or tuned. With the rows, it fixes the model."""

    version: int
    method: str
    settings: MethodSettings
    seed: int
    found: auto.AutoPlan | durations.CensoredPlan | exposed.ExposedPlan | paper.PaperPlan


@dataclass(frozen=True)
class MethodEntry:
    """`fit` takes what `search` has found.

    small_rows: the most with which training takes seconds and not minutes.
    settings: the fields of `MethodSettings` that it takes.
    """

    search: Callable[[Dataset, MethodSettings, Run], tuple[Any, Fit]]
    fit: Callable[[Dataset, Any, Run], Fit]
    small_rows: int
    settings: tuple[str, ...] = ()
    is_exact: bool = False


def _search_auto(data: Dataset, _: MethodSettings, run: Run) -> tuple[Any, Fit]:
    """An exposure, censored rows and ordered columns are each dealt with around a fit of `auto`."""
    if data.roles.exposure is not None:
        return exposed.search(data, run)
    data = without_typos(data)
    if data.seen is not None:
        return durations.search(data, run)
    plan, found = auto.search(data, run)
    return plan, in_order(found, data, run)


def _fit_auto(data: Dataset, plan: Any, run: Run) -> Fit:
    if data.roles.exposure is not None:
        return exposed.fit(data, plan, run)
    data = without_typos(data)
    was_censored = isinstance(plan, durations.CensoredPlan)
    if data.seen is None:
        return in_order(auto.fit(data, plan.completed if was_censored else plan, run), data, run)
    if not was_censored:
        raise StalePlanError("these are its first censored rows that may yet end")
    return durations.fit(data, plan, run)


def _paper(method: str, small_rows: int, *settings: str, is_exact: bool) -> MethodEntry:
    settings = "kernel", "hyperparameters", *settings
    return MethodEntry(partial(paper.search, method), paper.fit, small_rows, settings, is_exact)


METHOD_TABLE = {
    "auto": MethodEntry(_search_auto, _fit_auto, 5000),
    "qgp": _paper("qgp", 500, is_exact=True),
    "hqgp": _paper("hqgp", 500, "noise_locations", is_exact=True),
    "sparse_qgp": _paper("sparse_qgp", 2000, "support_points", is_exact=False),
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


def search(
    method: str,
    data: Dataset,
    settings: MethodSettings | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> tuple[Plan, Fit]:
    """The plan, and its fit to these rows. The same arguments give the same of both."""
    settings = settings or MethodSettings()
    check(method, settings, len(data.y), data.levels)
    with _naming_failures(method, settings):
        found, its_fit = METHOD_TABLE[method].search(data, settings, Run(seed, progress=progress))
    return Plan(PLAN_VERSION, method, settings, seed, found), its_fit


def fit(data: Dataset, plan: Plan, progress: Progress = silent) -> Fit:
    """To the rows that were searched, or to more of their kind. Raises `StalePlanError` if it cannot."""
    check(plan.method, plan.settings, len(data.y), data.levels)
    with _naming_failures(plan.method, plan.settings):
        return METHOD_TABLE[plan.method].fit(data, plan.found, Run(plan.seed, progress=progress))


@contextmanager
def _naming_failures(method: str, settings: MethodSettings) -> Iterator[None]:
    try:
        yield
    except np.linalg.LinAlgError as error:
        advice = "; raise hyperparameters.noise_variance" if settings.hyperparameters else ""
        raise FitError(f"method {method} could not factorise its kernel matrix ({error}){advice}") from error
