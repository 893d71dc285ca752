"""The paper's figures, redrawn. Each has a row per table and a column per method."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.datasets import Table
from benchmarks.paper import toys
from benchmarks.paper.experiments import MODELS, REAL_TAU
from benchmarks.protocol import crossing
from qgp.core.data import Floats

_DECILES = np.arange(1, 10) / 10
_LABELS = {
    "motorcycle": ("time after impact (ms)", "acceleration (g)"),
    "bmd": ("age (years)", "relative change in bone density"),
}


def against_truth(tables: Sequence[Table], models: Sequence[str]) -> Figure:
    """Fits to draws of the toys, over their true quantiles."""
    figure = Figure()
    for axes, table, model in _panels(figure, tables, models):
        grid, truth = toys.TOYS[table.name].truth()
        _curves(axes, table, model, toys.TAU)
        axes.plot(grid.x, truth, "k--", linewidth=0.7)[0].set_label("true quantiles")
        axes.set_ylim(truth.min() - 0.25 * np.ptp(truth), truth.max() + 0.25 * np.ptp(truth))
    return _with_legend(figure)


def real_fits(tables: Sequence[Table], models: Sequence[str]) -> Figure:
    """Fits to tables of one feature."""
    figure = Figure()
    for axes, table, model in _panels(figure, tables, models):
        _curves(axes, table, model, REAL_TAU)
    return _with_legend(figure)


def crossings(tables: Sequence[Table], models: Sequence[str]) -> Figure:
    """The nine deciles, shaded wherever they are out of order."""
    figure = Figure()
    for axes, table, model in _panels(figure, tables, models):
        x, quantiles = _curves(axes, table, model, _DECILES)
        crossed = (np.diff(quantiles) < 0).any(axis=1).tolist()
        full_height = axes.get_xaxis_transform()
        axes.fill_between(x, 0, 1, crossed, transform=full_height, fc="#fbdcd9", zorder=0, label="crossed")
        axes.set_title(f"{model}: crossed over {crossing(quantiles):.0%} of the range")
    return _with_legend(figure)


def _panels(
    figure: Figure, tables: Sequence[Table], models: Sequence[str]
) -> Iterator[tuple[Axes, Table, str]]:
    figure.set_size_inches(4 * len(models), 3.2 * len(tables) + 0.5)
    figure.set_layout_engine("constrained")
    grid = figure.subplots(len(tables), len(models), sharex="row", sharey="row", squeeze=False)
    for table, row in zip(tables, grid, strict=True):
        across, up = _LABELS.get(table.name, ("x", "y"))
        row[0].set_ylabel(up)
        for model, axes in zip(models, row, strict=True):
            axes.set(title=f"{model} on {table.name}", xlabel=across)
            axes.scatter(table.x.iloc[:, 0], table.y, s=7, color="0.65", linewidths=0)
            yield axes, table, model


def _curves(axes: Axes, table: Table, model: str, tau: Floats) -> tuple[Floats, Floats]:
    """Draws the quantiles over the table's one feature, and returns that grid and them."""
    (feature,) = table.x
    x = np.linspace(table.x[feature].min(), table.x[feature].max(), 400)
    quantiles = MODELS[model](table.x, table.y, tau)(pd.DataFrame({feature: x}))
    for level, curve in zip(tau, quantiles.T, strict=True):
        axes.plot(x, curve, color=colormaps["viridis"](0.95 * level), linewidth=1.4, label=f"τ = {level:g}")
    return x, quantiles


def _with_legend(figure: Figure) -> Figure:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(
        handles, labels, loc="outside lower center", ncols=len(labels), frameon=False, columnspacing=1
    )
    return figure
