"""Where along a feature to ask for quantiles, and the training rows to draw under them."""

import re
from dataclasses import dataclass

import numpy as np

from qgp.core.data import Bools, Floats
from qgp.errors import InputError
from qgp.models import Model
from qgp.tables import Feature
from qgp.tables.dates import DAY
from qgp.tables.notices import listed, shown
from qgp.tables.table import Cell

_STEPS = 120
_MOST_LEVELS = 20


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
    """`grid` spans `feature`, `x` and `y` sample the training rows, and `features` are those in use."""

    feature: str | None
    grid: list[Cell]
    x: list[Cell]
    y: list[float]
    features: list[FeatureRange]


def profile(model: Model, feature: str | None = None) -> Profile:
    """The profile along the named feature, or else the most relevant. It is empty if the model uses none."""
    used = {item.name: item for item in model.features if item.type != "ignored"}
    ranges = [_range(item) for item in used.values()]
    if feature is None and not used:
        return Profile(None, [], [], [], ranges)
    if feature is None:
        feature = max(used, key=model.diagnostics["relevance"].get)
    if feature not in used:
        names = listed(list(used)) or "none"
        raise InputError(
            f"The model does not use a feature {shown(feature)}. It uses {names}.", "missing_column"
        )

    chosen = used[feature]
    x, y = model.sample_x[:, [item.name for item in model.features].index(feature)], model.sample_y
    if chosen.type == "category":
        grid = _common_levels(chosen)
        drawn = np.isin(x, grid)
    else:
        low, high = _fences(x[~np.isnan(x)])
        grid = _steps(chosen, max(chosen.low, low), min(chosen.high, high))
        drawn = _within(x, low, high)
    drawn &= _within(y, *_fences(y))
    cells = [chosen.cell(position) for position in x[drawn]]
    return Profile(feature, [chosen.cell(position) for position in grid], cells, y[drawn].tolist(), ranges)


def _range(feature: Feature) -> FeatureRange:
    ends = [None if feature.type == "category" else feature.cell(end) for end in (feature.low, feature.high)]
    typical = feature.cell(feature.typical)
    return FeatureRange(feature.name, feature.type, typical, ends[0], ends[1], list(feature.levels))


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
