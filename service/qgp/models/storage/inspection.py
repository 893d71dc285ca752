"""Checking a model from outside, whose checksum anyone could have made.

Each field must be of its declared type. Then the model answers trial rows of every kind, which puts its
arrays' shapes to the test. What only some rows would reach, such as a tree's nodes, the part checks itself.
"""

from collections.abc import Iterator
from dataclasses import is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import numpy as np

from qgp.core.data import UNSEEN, Bools, Floats, Ints
from qgp.core.numerics.arrays import have_length
from qgp.core.state import TAGS
from qgp.models.answers.future import next_moments
from qgp.models.model import Model
from qgp.models.packing import ModelFileError
from qgp.models.updating.lineage import Lineage
from qgp.models.updating.outcomes import SCORED
from qgp.tables.limits import UNLIMITED
from qgp.tables.table import Table

_TRIAL_ROWS = 16
_TRIAL_TAU = np.array([0.001, 0.5, 0.999])


def inspect(part: Any) -> None:
    """Raise `ModelFileError` unless this part, and each that it holds, has sound fields."""
    tag = TAGS[type(part)]
    for name, kind in _hints(part.__class__).items():
        if not _is_of(kind, getattr(part, name)):
            raise ModelFileError(f"The field {name!r} of the model's part {tag!r} is of the wrong type.")
        for inner in _parts_in(getattr(part, name)):
            inspect(inner)
    if hasattr(part, "is_sound") and not part.is_sound():
        raise ModelFileError(f"The model's part {tag!r} has a size or an index out of range.")


def try_out(model: Model) -> None:
    """Raise, with any exception, unless the model gives sound answers."""
    cells = {
        feature.name: [feature.cell(position) for position in model.sample_x[:_TRIAL_ROWS, place]]
        for place, feature in enumerate(model.features)
    }
    table = Table(dict(cells), len(model.sample_x[:_TRIAL_ROWS]), limits=UNLIMITED)
    answered = model.quantiles(table, _TRIAL_TAU).quantiles
    if model.history:
        next_moments(model.encoder, model.history, np.array([0, len(model.history.last_time) - 1]), 2)
    x = np.concatenate(list(_kinds_of_rows(model, model.encoder.encode(table)[0])))
    distribution = model.predictor.predict(x)
    quantiles = distribution.quantiles(_TRIAL_TAU)
    draws = model.predictor.copula(x).draw(2, np.random.default_rng(0))
    is_reached = 1 - distribution.never()[:, None] > _TRIAL_TAU
    numbers = (
        answered[is_reached[: len(answered)]],
        quantiles[is_reached],
        distribution.cdf(quantiles[:, 1]),
        draws,
    )
    is_finite = all(np.isfinite(each).all() for each in numbers)
    if not is_finite or quantiles.shape != is_reached.shape or (quantiles[:, 1:] < quantiles[:, :-1]).any():
        raise ModelFileError("The model's answers to its own training rows are not finite and in order.")


def check_lineage(lineage: Lineage, model: Model) -> None:
    """Its rows must be the model's. A fault in its plan could only fail an update's job."""
    training, levels, roles = lineage.training, model.encoder.levels, model.encoder.roles
    x, codes = training.x, np.nan_to_num(training.x[:, levels > 0])
    seen = [] if training.seen is None else [training.seen]
    is_own = training.summary() | {"warnings": []} == model.summary() | {"warnings": []}
    is_own = (
        is_own
        and training.encoder.sources == model.encoder.sources
        and (training.encoder.levels == levels).all()
    )
    is_whole = x.shape == (model.rows, len(levels)) and have_length(
        model.rows, training.y, training.weight, *seen
    )
    placed = x[:, [each for each in (roles.group, roles.time, roles.clock) if each is not None]]
    is_finite = (
        all(np.isfinite(each).all() for each in (training.y, training.weight, placed))
        and not np.isinf(x).any()
    )
    is_in_range = (training.weight > 0).all() and ((codes >= 0) & (codes < levels[levels > 0])).all()
    has_errors = lineage.errors.dtype == np.uint8 and len(lineage.errors.view(SCORED)) <= model.rows
    is_whole = is_whole and (training.ids is None or have_length(model.rows, training.ids))
    if not (is_own and is_whole and is_finite and is_in_range and has_errors):
        raise ModelFileError("The training rows in the file are not those of its model.")


def _kinds_of_rows(model: Model, x: Floats) -> Iterator[Floats]:
    """Training rows; those with each category's last level, or a new one; and all these at a later time."""
    levels, roles = model.encoder.levels, model.encoder.roles
    for rows in (x, np.where(levels > 0, levels - 1, x[:2]), np.where(levels > 0, UNSEEN, x[:2])):
        yield rows
        if model.history:
            later = rows[:2].copy()
            later[:, roles.time] = model.history.last_time.max() + model.history.mean_gap
            yield later


@cache
def _hints(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


def _is_of(kind: Any, value: Any) -> bool:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return any(_is_of(each, value) for each in arguments)
    if origin is Literal:
        return isinstance(value, str) and value in arguments
    if origin in (tuple, list):
        return isinstance(value, tuple | list) and all(_is_of(arguments[0], item) for item in value)
    if kind in (Floats, Ints, Bools):
        return isinstance(value, np.ndarray) and (kind != Ints or value.dtype.kind in "iu")
    if origin is dict or is_typeddict(kind):
        return isinstance(value, dict)
    if getattr(kind, "_is_protocol", False):
        methods = [name for name in vars(kind) if name == "__call__" or not name.startswith("_")]
        return is_dataclass(value) and all(hasattr(value, name) for name in methods)
    return kind is Any or isinstance(value, {float: float | int, None: NoneType}.get(kind, kind))


def _parts_in(value: Any) -> list[Any]:
    if isinstance(value, tuple | list):
        return [part for item in value for part in _parts_in(item)]
    return [value] if is_dataclass(value) else []
