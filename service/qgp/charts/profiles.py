"""Where along a feature to ask for quantiles, and the training rows to draw under them."""

import re
from dataclasses import dataclass, field

import numpy as np

from qgp.core.data import Bools, Floats
from qgp.errors import InputError
from qgp.models import Model
from qgp.tables import Feature
from qgp.tables.dates import DAY
from qgp.tables.inference import MAX_LEVELS
from qgp.tables.notices import listed, shown
from qgp.tables.sentinels import date_sentinel, number_sentinel
from qgp.tables.table import Cell

_STEPS = 120
_MOST_LEVELS = 20
_GROUP_RELEVANCE = 0.1


@dataclass(frozen=True)
class FeatureRange:
    """What training saw of a feature. Numbers and dates have `low` and `high`; categories have `levels`."""

    name: str
    type: str
    typical: Cell
    low: Cell
    high: Cell
    levels: list[str]


@dataclass(frozen=True)
class Profile:
    """`grid` spans `feature`, `x` and `y` sample the training rows, and `features` are those in use.

    A fan for girls looks wrong over the dots of boys. So if another feature is a category that
    matters much, `group` names it, and `groups` holds its value in each sampled row.
    """

    feature: str | None
    grid: list[Cell]
    x: list[Cell]
    y: list[float]
    features: list[FeatureRange]
    group: str | None = None
    groups: list[Cell] = field(default_factory=list)


def profile(model: Model, feature: str | None = None) -> Profile:
    """The profile along the named feature, or else the most relevant. It is empty if the model uses none."""
    used = {item.name: item for item in model.features if item.type != "ignored"}
    ranges = [_range(item) for item in used.values()]
    if feature is None and not used:
        return Profile(None, [], [], [], ranges)
    relevance = model.diagnostics["relevance"]
    if feature is None:
        feature = max(used, key=relevance.get)
    if feature not in used:
        names = listed(list(used)) or "none"
        raise InputError(
            f"The model does not use a feature {shown(feature)}. It uses {names}.", "missing_column"
        )

    chosen = used[feature]
    sample = {item.name: column for item, column in zip(model.features, model.sample_x.T, strict=True)}
    x, y = sample[feature], model.sample_y
    if chosen.type == "category":
        grid = _common_levels(chosen)
        drawn = np.isin(x, grid)
    else:
        low, high = _span(chosen, x[~np.isnan(x)])
        grid = _steps(chosen, max(chosen.low, low), min(chosen.high, high))
        drawn = _within(x, low, high)
    drawn &= _within(y, *_fences(y))
    least = _GROUP_RELEVANCE * sum(relevance.values())
    others = [name for name, item in used.items() if item.type == "category" and name != feature]
    group = max((name for name in others if relevance[name] > least), key=relevance.get, default=None)
    groups = [] if group is None else _cells(used[group], sample[group][drawn])
    points = _cells(chosen, x[drawn]), y[drawn].tolist()
    return Profile(feature, _cells(chosen, grid), *points, ranges, group, groups)


def _cells(feature: Feature, positions: Floats) -> list[Cell]:
    return [feature.cell(position) for position in positions]


def _range(feature: Feature) -> FeatureRange:
    ends = [None if feature.type == "category" else feature.cell(end) for end in (feature.low, feature.high)]
    typical = feature.cell(feature.typical)
    return FeatureRange(
        feature.name, feature.type, typical, ends[0], ends[1], list(feature.levels[:MAX_LEVELS])
    )


def _span(feature: Feature, x: Floats) -> tuple[float, float]:
    """The stretch to draw. A code such as -999 or 9999-12-31 would squeeze the real values into a line."""
    code = date_sentinel(x) if feature.type == "datetime" else number_sentinel(x)
    if code is None:
        return _fences(x)
    real = x[x != code]
    low, high = _fences(real)
    return max(low, real.min()), min(high, real.max())


def _fences(values: Floats) -> tuple[float, float]:
    """Beyond these lie values so wild that a chart with them would show nothing else."""
    low, high = np.quantile(values, [0.05, 0.95], method="nearest") if len(values) else (0, 0)
    return (low - 3 * (high - low), high + 3 * (high - low)) if high > low else (-np.inf, np.inf)


def _within(values: Floats, low: float, high: float) -> Bools:
    return (values >= low) & (values <= high)


def _common_levels(feature: Feature) -> Floats:
    """The most frequent levels, in the order that a reader expects: "zone 2" before "zone 10"."""
    common = feature.levels[:_MOST_LEVELS]
    padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), level.casefold()) for level in common]
    return np.argsort(padded, kind="stable").astype(float)


def _steps(feature: Feature, low: float, high: float) -> Floats:
    if feature.type == "datetime" and high > low:
        # Even steps would land on arbitrary hours and weekdays, and draw their cycles as noise.
        # Whole weeks or days from the typical moment hold them still.
        whole_days = low % DAY == high % DAY == feature.typical % DAY
        unit = 7 * DAY if high - low > 140 * DAY else DAY if high - low > 10 * DAY or whole_days else 1.0
        step = unit * max(np.ceil((high - low) / _STEPS / unit), 1)
        first, last = np.ceil((low - feature.typical) / step), np.floor((high - feature.typical) / step)
        return np.asarray(feature.typical + step * np.arange(first, last + 1))
    return np.unique(np.linspace(low, high, _STEPS + 1))
