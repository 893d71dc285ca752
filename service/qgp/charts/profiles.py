"""Where along a feature to ask for quantiles, and the training rows to draw under them."""

import math
import re
from dataclasses import dataclass, field, replace

import numpy as np

from qgp.charts.dates import Along, anchor_of, directions, slice_along
from qgp.core.data import Bools, Floats
from qgp.errors import InputError
from qgp.models import Model
from qgp.tables import Feature
from qgp.tables.notices import listed, shown
from qgp.tables.parsing.categories import MAX_LEVELS
from qgp.tables.parsing.sentinels import date_sentinel, number_sentinel
from qgp.tables.table import Cell

_STEPS = 120
_MOST_LEVELS = 20
_GROUP_RELEVANCE = 0.1


@dataclass(frozen=True)
class FeatureRange:
    """What training saw of a feature. Numbers and dates have `low` and `high`; categories have `levels`.

    `decimal` is the mark with which training wrote its numbers, if any had one.
    """

    name: str
    type: str
    typical: Cell
    low: Cell
    high: Cell
    levels: list[str]
    decimal: str = ""


@dataclass(frozen=True)
class Profile:
    """`grid` spans `feature`, `x` and `y` sample the training rows, and `features` are those in use.

    A fan for girls looks wrong over the dots of boys. So if another feature is a category that
    matters much, `group` names it, and `groups` holds its value in each sampled row.

    A date has `directions`, of which this is `along` one. `held` says which weekday and time of day all of
    `grid` shares, and `alike` which sampled rows share them too.

    With an `event`, `seen` is false for the sampled rows whose true value lies above their `y`.
    """

    feature: str | None
    grid: list[Cell]
    x: list[Cell]
    y: list[float]
    features: list[FeatureRange]
    group: str | None = None
    groups: list[Cell] = field(default_factory=list)
    directions: list[Along] = field(default_factory=list)
    along: Along | None = None
    held: str = ""
    alike: list[bool] = field(default_factory=list)
    seen: list[bool] | None = None

    def without_rows(self) -> "Profile":
        return replace(self, x=[], y=[], groups=[], alike=[], seen=None)


def profile(
    model: Model, feature: str | None = None, *, along: Along | None = None, at: str | None = None
) -> Profile:
    """The profile along the named feature, or else the most relevant. It is empty if the model uses none.

    For a date, `along` is the part of it that runs, and `at` a moment that has the other parts.
    """
    used = {item.name: item for item in model.features if item.inputs}
    if feature is None and not used:
        return Profile(None, [], [], [], [])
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
        drawn = _within(x, low, high)
        grid = _steps(max(chosen.low, low), min(chosen.high, high), x[drawn])
    drawn &= _within(y, *_fences(y))
    x, y = x[drawn], y[drawn]
    least = _GROUP_RELEVANCE * sum(relevance.values())
    others = [name for name, item in used.items() if item.type == "category" and name != feature]
    others = [name for name in others if relevance[name] > least and name not in model.encoder.columns.group]
    group = max(others, key=relevance.get, default=None)
    groups = [] if group is None else _cells(used[group], sample[group][drawn])
    ranges = [_range(item) for item in used.values()]
    seen = None if model.sample_seen is None else model.sample_seen[drawn].tolist()
    points = _cells(chosen, x), y.tolist()
    plain = Profile(feature, _cells(chosen, grid), *points, ranges, group, groups, seen=seen)
    if chosen.type == "datetime":
        return _sliced(plain, chosen, x, grid[[0, -1]], along or "dates", at)
    if along or at:
        raise InputError(f"along and at apply to a date, but {shown(feature)} is a {chosen.type}.")
    return plain


def _sliced(plain: Profile, date: Feature, x: Floats, span: Floats, along: Along, at: str | None) -> Profile:
    offered = directions(date, x, np.array(plain.y))
    if along not in offered:
        raise InputError(f"The model makes no use of the {along} of {shown(date.name)}.")
    found = slice_along(along, date, x, span, anchor_of(date, at), _STEPS)
    return replace(
        plain,
        grid=_cells(date, found.grid),
        x=_cells(date, found.x),
        directions=offered,
        along=along,
        held=found.held,
        alike=found.alike.tolist() if found.held else [],
    )


def _cells(feature: Feature, positions: Floats) -> list[Cell]:
    return [feature.cell(position) for position in positions]


def _range(feature: Feature) -> FeatureRange:
    ends = [None if feature.type == "category" else feature.cell(end) for end in (feature.low, feature.high)]
    typical = feature.cell(feature.typical)
    levels, decimal = list(feature.levels[:MAX_LEVELS]), feature.number_style.decimal
    return FeatureRange(feature.name, feature.type, typical, ends[0], ends[1], levels, decimal)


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


def _steps(low: float, high: float, seen: Floats) -> Floats:
    """The ends, and round values between, which a readout can show exactly. Whole ones, if `seen` are."""
    if high == low:
        return np.array([low])
    rough = (high - low) / _STEPS
    power = math.floor(math.log10(rough))
    factor = min((1, 2, 5, 10), key=lambda each: abs(math.log(each * 10.0**power / rough)))
    if power < 0 and not (np.r_[seen, low, high] % 1).any():
        factor, power = 1, 0
    step = factor * 10.0**power
    # By way of text, since 3 × 0.1 is not the float that 0.3 names.
    counts = range(math.ceil(low / step), math.floor(high / step) + 1)
    multiples = [float(f"{count * factor}e{power}") for count in counts]
    return np.unique(np.clip([low, *multiples, high], low, high))
