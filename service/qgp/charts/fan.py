"""The SVG fan chart."""

import io
import re
import threading
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.dates import DateFormatter
from matplotlib.figure import Figure
from numpy.typing import NDArray

from qgp.charts.outlooks import Outlook
from qgp.charts.profiles import Profile
from qgp.core.data import Floats
from qgp.errors import InputError
from qgp.models import Model
from qgp.tables import from_python
from qgp.tables.parsing.dates import DAY
from qgp.tables.table import Cell

Positions = NDArray[Any]  # numbers or times

_TAU = [0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95]
_BANDS = {"90%": 0.16, "80%": 0.29, "Middle 50%": 0.45}  # from the outside in, with each one's tint
_BLUE, _INK, _GREY, _RULE = "#2457d6", "#172033", "#586479", "#e0e4ec"
_HALF_BOX = 0.34
_HEADROOM = 1.12  # of a chart that bands run off, so that its note stands clear of the rows
# matplotlib fails if a margin or a tick leaves the years 1 to 9999. Beyond these, the axis counts years.
_DRAWN_DATES = np.array(["1000", "8000"], "datetime64[s]")

# matplotlib's settings and fonts are global, so one chart is drawn at a time.
_LOCK = threading.Lock()
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text, in the reader's fonts
    "svg.hashsalt": "qgp",  # the same chart is the same bytes
    "text.parse_math": False,  # "$ per $100" is a name, not a formula
    "text.color": _GREY,
    "axes.labelcolor": _INK,
    "axes.edgecolor": _RULE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.formatter.limits": (-5, 10),
    "axes.xmargin": 0.01,
    "axes.axisbelow": True,
    "date.converter": "concise",
    "legend.frameon": False,
    "legend.fontsize": 9,
    "xtick.color": _GREY,
    "ytick.color": _GREY,
    "ytick.major.size": 0,
}


def draw(model: Model, profile: Profile) -> str:
    if profile.feature is None:
        raise InputError("The model uses no feature, so there is nothing to plot its quantiles against.")
    columns = {item.name: [item.typical] * len(profile.grid) for item in profile.features}
    quantiles = model.quantiles(from_python(columns | {profile.feature: profile.grid}), _TAU).quantiles
    kind = next(item.type for item in profile.features if item.name == profile.feature)

    def paint(axes: Axes) -> str:
        fan = quantiles
        if kind == "category" or len(profile.grid) == 1:
            grid, fan, x = _boxes(axes, profile, quantiles)
        elif kind == "datetime":
            grid, x = _drawable(_moments(profile.grid), _moments(profile.x))
            if "-" not in str(profile.grid[0]):
                axes.xaxis.set_major_formatter(DateFormatter("%H:%M"))  # type: ignore[no-untyped-call]
        else:
            grid, x = np.array(profile.grid, float), np.array(profile.x, float)
        _fan(axes, grid, fan, model.follow_up)
        if profile.y:
            _dots(axes, x, profile)
        still = profile.held and f" {profile.held}"
        others = {item.name: item.typical for item in profile.features if item.name != profile.feature}
        return _label(str(profile.feature), 24 if still else 40) + still + _held(others)

    return _svg(model, paint)


def draw_outlook(model: Model, outlook: Outlook) -> str:
    time = str(model.encoder.columns.time)
    columns = {name: [cell] * len(outlook.cells) for name, cell in (outlook.series | outlook.held).items()}
    quantiles = model.quantiles(from_python(columns | {time: outlook.cells}), _TAU).quantiles
    past, ahead = outlook.past, outlook.ahead
    if len(ahead) == 1:  # a band needs a width
        ahead, quantiles = ahead + (ahead - outlook.end) * np.array([-0.3, 0.3]), quantiles.repeat(2, axis=0)
    if model.encoder.roles.clock is not None:
        ahead, past = _drawable(*((days * DAY * 1000).astype("datetime64[ms]") for days in (ahead, past)))

    def paint(axes: Axes) -> str:
        if len(past) and outlook.is_line:
            axes.plot(past, outlook.y, color=_INK, lw=0.9, label="History")
        elif len(past):
            axes.scatter(past, outlook.y, 6, _INK, alpha=0.4, lw=0, label="History")
        _fan(axes, ahead, quantiles, model.follow_up)
        series = ", ".join(map(str, outlook.series.values()))
        axes.set_title(_label(series, 28), loc="left", color=_INK, fontsize=10)
        return _label(time, 40) + _held(outlook.held)

    return _svg(model, paint)


def _svg(model: Model, paint: Callable[[Axes], str]) -> str:
    """The chart that `paint` draws. That returns the label of the x axis."""
    with _LOCK, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # matplotlib's font only measures the text here, so a glyph that it lacks is no loss.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((8, 3.6), layout="constrained")
        axes = figure.add_subplot()
        axes.set(xlabel=paint(axes), ylabel=_label(model.target, 36))
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=6, columnspacing=1.2, handletextpad=0.5)
        svg = io.StringIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return svg.getvalue()


def _fan(axes: Axes, grid: Positions, quantiles: Floats, follow_up: float | None) -> None:
    """A band whose top is never reached runs off the chart, and such a median has no line."""
    median = quantiles[:, _TAU.index(0.5)]
    if (is_never := np.isnan(quantiles)).any():
        top = _HEADROOM * np.nanmax(np.append(quantiles, follow_up or 1.0))
        quantiles = np.where(is_never, top, quantiles)
        axes.set_ylim(0, top)
        axes.text(0.01, 0.98, "Some cases never end", transform=axes.transAxes, va="top", fontsize=9)
    for index, (label, tint) in enumerate(_BANDS.items()):
        colour = tuple(1 - tint * (1 - part) for part in to_rgb(_BLUE))
        axes.fill_between(
            grid, quantiles[:, index], quantiles[:, -1 - index], color=colour, lw=0, label=label
        )
    axes.plot(grid, median, color=_BLUE, lw=1.8, label="Median")
    axes.grid(axis="y", color=_RULE)


def _dots(axes: Axes, x: Positions, profile: Profile) -> None:
    """The training rows. Those of another group than the fan's, or another weekday or hour, are hollow."""
    y = np.array(profile.y)
    own, label = np.ones(len(y), bool), "Training rows"
    if profile.group is not None:
        level = next(item.typical for item in profile.features if item.name == profile.group)
        own = np.array([cell == level for cell in profile.groups], bool)
        label = f"Rows of {_label(str(level), 20)}"
    if profile.held:
        own, label = own & np.array(profile.alike, bool), "Rows like these"
    size, alpha = _dot_style(int(own.sum()))
    axes.scatter(x[own], y[own], size, _INK, alpha=alpha, lw=0, label=label)
    if not own.all():
        size, alpha = _dot_style(len(y))
        axes.scatter(
            x[~own], y[~own], size, "none", edgecolors=_GREY, alpha=alpha, lw=0.5, label="Other rows"
        )


def _dot_style(dots: int) -> tuple[float, float]:
    """The size and the opacity that leave the fan visible."""
    return (5, 0.25) if dots > 400 else (11, 0.55)


def _held(others: dict[str, Cell]) -> str:
    """The values at which the other features stand, if they fit on the axis."""
    cells = {name: f"{cell:.6g}" if isinstance(cell, float) else cell for name, cell in others.items()}
    text = ", ".join(f"{name} = {cell}" for name, cell in cells.items())
    if len(text) > 45:
        return " (other features at typical values)"
    return f" (for {_label(text, 45)})" if others else ""


def _boxes(axes: Axes, profile: Profile, quantiles: Floats) -> tuple[Positions, Floats, Positions]:
    """Each category as a short flat fan of its own, parted from the next by a NaN."""
    labels = [_label(str(level), 32) for level in profile.grid]
    slanted = max(map(len, labels)) * len(labels) > 80
    places = np.arange(len(labels))
    axes.set_xticks(places, labels, rotation=35 * slanted, ha="right" if slanted else "center")
    axes.set_xlim(-0.5, len(labels) - 0.5)
    jitter = np.random.default_rng(0).uniform(-0.85, 0.85, len(profile.x)) * _HALF_BOX
    x = np.array([profile.grid.index(cell) for cell in profile.x]) + jitter
    return np.add.outer(places, [-_HALF_BOX, _HALF_BOX, np.nan]).ravel(), quantiles.repeat(3, axis=0), x


def _moments(cells: list[Cell]) -> Positions:
    """numpy's times for ISO dates, or for times of day that have no date."""
    dated = [cell if "-" in str(cell) else f"1970-01-01T{cell}" for cell in cells]
    return np.array(dated, "datetime64[s]")


def _drawable(grid: Positions, x: Positions) -> tuple[Positions, Positions]:
    if np.r_[grid, x].min() < _DRAWN_DATES[0] or np.r_[grid, x].max() > _DRAWN_DATES[1]:
        return _years(grid), _years(x)
    return grid, x


def _years(moments: Positions) -> Floats:
    return np.asarray(1970 + moments.astype("datetime64[s]").astype(float) / (365.2425 * DAY))


def _label(text: str, length: int) -> str:
    """One line of characters that XML can hold, cut in the middle if it is long."""
    text = re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", " ", text)
    return text if len(text) <= length else f"{text[: length - 11]}…{text[-10:]}"
