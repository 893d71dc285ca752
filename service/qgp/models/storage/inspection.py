"""Checking a model from outside, whose checksum anyone could have made.

Each field must be of its declared type. Then the model answers trial rows of every kind, which puts its
arrays' shapes to the test. What only some rows would reach, such as a tree's nodes, has a rule of its own.
"""

from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import numpy as np

from qgp.core.data import UNSEEN, Bools, Floats, Ints
from qgp.core.gp.nearest import NearestNeighbourGP
from qgp.core.learners.forest import Forest
from qgp.core.learners.forest.trees import Trees
from qgp.core.learners.lookup import Lookup
from qgp.core.learners.neighbours import NeighbourQuantiles
from qgp.core.learners.warped_gp.shapes import ShapeTable
from qgp.core.methods import METHODS
from qgp.core.methods.auto.model import Conditional
from qgp.core.methods.auto.widening import Shortfall
from qgp.core.series.cues import Cues
from qgp.core.series.effects import Effects
from qgp.core.series.terms import Terms
from qgp.core.state import TAGS
from qgp.models.answers.future import next_moments
from qgp.models.description.history import History
from qgp.models.model import Model
from qgp.models.storage.packing import ModelFileError
from qgp.models.updating.lineage import Lineage
from qgp.models.updating.outcomes import SCORED
from qgp.tables.limits import UNLIMITED
from qgp.tables.schema.encoder import Encoder
from qgp.tables.schema.features import Feature
from qgp.tables.table import Table

_TRIAL_ROWS = 16
_TRIAL_TAU = np.array([0.001, 0.5, 0.999])
# Each costs memory for every row that is answered, and none in the file. A fit stays far below them.
_MOST_NEIGHBOURS, _MOST_HARMONICS = 256, 1000


def inspect(part: Any) -> None:
    """Raise `ModelFileError` unless this part, and each that it holds, has sound fields."""
    tag, rule = TAGS[type(part)], _RULES.get(type(part))
    for name, kind in _hints(part.__class__).items():
        if not _is_of(kind, getattr(part, name)):
            raise ModelFileError(f"The field {name!r} of the model's part {tag!r} is of the wrong type.")
        for inner in _parts_in(getattr(part, name)):
            inspect(inner)
    if rule and not rule(part):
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
    is_finite = all(
        np.isfinite(each).all() for each in (answered, quantiles, distribution.cdf(quantiles[:, 1]), draws)
    )
    if not is_finite or quantiles.shape != (len(x), len(_TRIAL_TAU)) or (np.diff(quantiles) < 0).any():
        raise ModelFileError("The model's answers to its own training rows are not finite and in order.")


def check_lineage(lineage: Lineage, model: Model) -> None:
    """Its rows must be the model's. A fault in its choices could only fail an update's job."""
    training, levels, roles = lineage.training, model.encoder.levels, model.encoder.roles
    x, codes = training.x, np.nan_to_num(training.x[:, levels > 0])
    seen = [] if training.seen is None else [training.seen]
    is_own = training.summary() | {"warnings": []} == model.summary() | {"warnings": []}
    is_own = (
        is_own
        and training.encoder.sources == model.encoder.sources
        and (training.encoder.levels == levels).all()
    )
    is_whole = x.shape == (model.rows, len(levels)) and _lists(model.rows, training.y, training.weight, *seen)
    placed = x[:, [each for each in (roles.group, roles.time, roles.clock) if each is not None]]
    is_finite = (
        all(np.isfinite(each).all() for each in (training.y, training.weight, placed))
        and not np.isinf(x).any()
    )
    is_in_range = (training.weight > 0).all() and ((codes >= 0) & (codes < levels[levels > 0])).all()
    has_errors = lineage.errors.dtype == np.uint8 and len(lineage.errors.view(SCORED)) <= model.rows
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


def _lists(length: int, *arrays: np.ndarray) -> bool:
    return all(each.shape == (length,) for each in arrays)


def _indexes(indices: Ints, length: int) -> bool:
    return bool(((indices >= 0) & (indices < length)).all())


def _sound_trees(trees: Trees) -> bool:
    """A row must come to rest: each node is a leaf that none can leave, or leads further down."""
    node = np.arange(len(trees.left))
    if not _lists(len(node), trees.left, trees.column, trees.threshold, trees.leans_above):
        return False
    is_leaf = (trees.left == node) & (trees.threshold == np.inf) & (trees.leans_above == 0)
    leads_down = (trees.left > node) & (trees.left < len(node) - 1)
    return 0 < trees.count <= len(node) and bool((is_leaf | leads_down).all())


def _sound_forest(forest: Forest) -> bool:
    nodes, rows = len(forest.trees.left), len(forest.t)
    is_whole = _lists(nodes, forest.means) and len(forest.samples) == nodes
    return is_whole and _lists(rows, forest.t, forest.residual) and _indexes(forest.samples, rows)


def _sound_conditional(conditional: Conditional) -> bool:
    forests = [member for member in conditional.ensemble.members if isinstance(member, Forest)]
    return all(_indexes(each.trees.column, len(conditional.inputs.basis.stretch)) for each in forests)


def _sound_neighbours(learner: NeighbourQuantiles) -> bool:
    rows = len(learner.search.points)
    counts_fit = all(0 < count <= rows for count in (*learner.counts, learner.searched))
    return counts_fit and _lists(rows, learner.y, learner.weight)


def _sound_nearest(gp: NearestNeighbourGP) -> bool:
    rows = len(gp.search.points)
    return 0 < gp.count <= min(rows, _MOST_NEIGHBOURS) and _lists(rows, gp.residual, gp.noise)


def _sound_history(history: History) -> bool:
    series, rows = len(history.last_time), len(history.series)
    is_whole = _lists(series, history.last_time, history.last_clock) and _lists(
        rows, history.clock, history.y
    )
    return is_whole and _indexes(history.series, series) and history.mean_gap > 0


def _sound_feature(feature: Feature) -> bool:
    return feature.type != "category" or 0 <= feature.typical < len(feature.levels)


def _sound_encoder(encoder: Encoder) -> bool:
    members = encoder.columns.members
    has_members = len(encoder.group) < 2 or (
        members is not None
        and all(_indexes(own, len(each.levels)) for own, each in zip(members.T, encoder.group, strict=True))
    )
    return has_members and _lists(len(encoder.sources), encoder.low, encoder.high)


def _sound_model(model: Model) -> bool:
    rows, roles = len(model.sample_y), model.encoder.roles
    series = 1 if roles.group is None else model.encoder.levels[roles.group]
    has_history = roles.time is None if model.history is None else len(model.history.last_time) == series
    has_sample = _lists(rows, model.sample_y) and model.sample_x.shape == (rows, len(model.features))
    return model.method in METHODS and model.rows >= rows > 0 and has_history and has_sample


def _sound_shortfall(shortfall: Shortfall) -> bool:
    sizes = np.r_[shortfall.factors, shortfall.pending]
    is_whole = len(shortfall.factors) == len(Shortfall().factors)
    return is_whole and bool((np.isfinite(sizes) & (sizes >= 0)).all())


def _few_harmonics(part: Terms | Effects | Cues) -> bool:
    counts = [np.ravel(getattr(part, name, 0)) for name in ("harmonics", "weekend", "crossed")]
    return all((each <= _MOST_HARMONICS).all() for each in counts)


_RULES: dict[type, Callable[[Any], bool]] = {
    Trees: _sound_trees,
    Forest: _sound_forest,
    Conditional: _sound_conditional,
    NeighbourQuantiles: _sound_neighbours,
    NearestNeighbourGP: _sound_nearest,
    ShapeTable: lambda table: table.keys.shape == table.values.shape[:1],
    Lookup: lambda lookup: _lists(len(lookup.keys), lookup.keys, lookup.values),
    Shortfall: _sound_shortfall,
    History: _sound_history,
    Feature: _sound_feature,
    Encoder: _sound_encoder,
    Model: _sound_model,
    **dict.fromkeys([Terms, Effects, Cues], _few_harmonics),
}
