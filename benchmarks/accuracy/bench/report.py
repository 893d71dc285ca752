"""The results as Markdown and as a chart. Every table here has at least one peer."""

from collections.abc import Iterator
from statistics import fmean, geometric_mean

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from benchmarks.accuracy.bench.models import MODELS
from benchmarks.accuracy.bench.peers import GPBOOST_STEPS
from benchmarks.accuracy.bench.results import Result, Results
from benchmarks.command import header, row

_MARKS = {
    "auto": ("o", "#0b57d0"),
    "lightgbm": ("s", "#e69f00"),
    "catboost": ("D", "#009e73"),
    "quantile-forest": ("^", "#cc79a7"),
    "gpboost": ("v", "#777777"),
}
_LARGE = 5000  # rows, above which batch prediction is more than a call's overhead
_MB = 1e6


def _best_peer(scores: dict[str, Result]) -> str:
    return min((model for model in scores if model != "auto"), key=lambda model: scores[model].pinball)


def _relative_loss(scores: dict[str, Result], model: str) -> float:
    return scores[model].pinball / scores[_best_peer(scores)].pinball


def _models(results: Results) -> list[str]:
    return [model for model in MODELS if any(model in scores for scores in results.values())]


def page(results: Results, chart_file: str | None) -> Iterator[str]:
    yield from _summary(results)
    if chart_file:
        yield f"![Each model's loss and fit time, by table]({chart_file})\n"
    yield from _accuracy(results)
    yield from _speed(results)


def _summary(results: Results) -> Iterator[str]:
    yield "### Summary\n"
    yield "Loss is pinball loss over that of the table's best peer, so below 1 beats them all."
    yield "Surprise is the real loss over the one that the model's diagnostics claimed.\n"
    yield header(
        "Model",
        "Tables run",
        "Won",
        "Loss, geometric mean",
        "Loss, worst table",
        "Mean miss of 90% coverage",
        "Surprise",
        "Rows that cross",
    )
    for model in _models(results):
        ran = [scores for scores in results.values() if model in scores]
        loss = [_relative_loss(scores, model) for scores in ran]
        surprises = [surprise for scores in ran if (surprise := scores[model].surprise)]
        yield row(
            model if model == "auto" else f"{model} {ran[0][model].identity.version}",
            len(ran),
            sum(scores[model].pinball == min(one.pinball for one in scores.values()) for scores in ran),
            f"{geometric_mean(loss):.3f}",
            f"{max(loss):.3f}",
            f"{fmean(scores[model].miss for scores in ran):.3f}",
            f"{geometric_mean(surprises):.2f}" if surprises else "–",
            f"{fmean(scores[model].crossing for scores in ran):.1%}",
        )
    lost = [
        f"{name} (by {excess:.1%}, to {_best_peer(scores)})"
        for name, scores in results.items()
        if "auto" in scores and (excess := _relative_loss(scores, "auto") - 1) > 0
    ]
    yield ""
    if "auto" in _models(results):
        yield f"`auto` loses on {', '.join(lost) or 'none of these tables'}.\n"


def _accuracy(results: Results) -> Iterator[str]:
    models = _models(results)
    yield "### Accuracy by table\n"
    yield "Pinball loss in deviations of y, the best in bold, and in brackets the 90% interval's coverage."
    yield "A dash is a model that was not run."
    if "gpboost" in models:
        yield f"GPBoost stops after {GPBOOST_STEPS} steps, converged or not."
    yield ""
    yield header("Table", "Rows", *models, "`auto` over the best peer", "Surprise")
    for name, scores in results.items():
        least = min(one.pinball for one in scores.values())
        cells = dict.fromkeys(models, "–")
        for model, one in scores.items():
            bold = "**" if one.pinball == least else ""
            cells[model] = f"{bold}{one.pinball:.4f}{bold} ({one.coverage:.1%})"
        rows = scores[_best_peer(scores)].identity.rows
        loss = f"{_relative_loss(scores, 'auto'):.3f}" if "auto" in scores else "–"
        surprise = scores["auto"].surprise if "auto" in scores else None
        yield row(name, f"{rows:,}", *cells.values(), loss, f"{surprise:.2f}" if surprise else "–")
    yield ""


def _speed(results: Results) -> Iterator[str]:
    pairs = {
        name: (one["auto"], one["lightgbm"])
        for name, one in results.items()
        if {"auto", "lightgbm"} <= set(one)
    }
    if not pairs:
        return
    fit = {name: auto.fit_seconds / peer.fit_seconds for name, (auto, peer) in pairs.items()}
    predict = {name: auto.predict_seconds / peer.predict_seconds for name, (auto, peer) in pairs.items()}
    yield "### Speed and size\n"
    yield "CPU seconds per fold on one thread, from the data frame to seven quantiles.\n"
    yield header(
        "Table",
        "`auto` fit",
        "LightGBM fit",
        "Fit ratio",
        "`auto` predict",
        "LightGBM predict",
        "Predict ratio",
        "Stored model, MB",
        "Table as CSV, MB",
    )
    for name, (auto, peer) in pairs.items():
        fits = f"{auto.fit_seconds:.2f}", f"{peer.fit_seconds:.2f}", f"{fit[name]:.2f}"
        predictions = f"{auto.predict_seconds:.3f}", f"{peer.predict_seconds:.3f}", f"{predict[name]:.2f}"
        yield row(
            name, *fits, *predictions, f"{auto.model_bytes / _MB:.2f}", f"{auto.identity.csv_bytes / _MB:.2f}"
        )
    means = [f"**{geometric_mean(ratios.values()):.2f}**" for ratios in (fit, predict)]
    yield row("**Geometric mean**", "", "", means[0], "", "", means[1], "", "")
    yield ""
    missed: dict[str, list[str]] = {}
    for name, (auto, peer) in pairs.items():
        for target, met in {
            "A fit within 3 times LightGBM's, or 2 s": auto.fit_seconds <= max(3 * peer.fit_seconds, 2),
            f"Prediction no slower above {_LARGE:,} rows": auto.identity.rows <= _LARGE or predict[name] <= 1,
            "A model within 25 MB plus its table": auto.model_bytes <= 25 * _MB + auto.identity.csv_bytes,
        }.items():
            missed.setdefault(target, []).extend([] if met else [name])
    yield header("Target", "Missed on")
    yield from (row(target, ", ".join(names) or "no table") for target, names in missed.items())
    yield ""


def can_chart(results: Results) -> bool:
    """The chart is for rows split at random, where every model's work is in its fit."""
    return all("auto" in scores and set(scores) <= set(_MARKS) for scores in results.values())


def chart(results: Results) -> Figure:
    """A line per table, `auto`'s best first, with each model's loss and fit time."""
    names = sorted(results, key=lambda name: _relative_loss(results[name], "auto"))
    figure = Figure(figsize=(11, 1.6 + 0.27 * len(names)), layout="constrained")
    loss, time = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    for model in _models(results):
        ran = [(line, results[name]) for line, name in enumerate(names) if model in results[name]]
        lines, (marker, colour) = [line for line, _ in ran], _MARKS[model]
        for axes, values in (
            (loss, [_relative_loss(scores, model) for _, scores in ran]),
            (time, [scores[model].fit_seconds for _, scores in ran]),
        ):
            size, depth = (8, 3) if model == "auto" else (5, 2)
            axes.plot(values, lines, marker, color=colour, markersize=size, zorder=depth, label=model)
    loss.axvline(1, color="black", linewidth=0.8, zorder=1)
    loss.set(xscale="log", xlabel="pinball loss over the best peer's (lower is better)")
    loss.set(yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.5, -0.5))
    loss.xaxis.set_major_locator(LogLocator(subs=(1, 1.2, 1.5, 2, 3, 5, 7, 8, 9)))
    time.set(xscale="log", xlabel="CPU seconds to fit")
    time.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    for axes in loss, time:
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid(axis="y", color="0.92")
    figure.legend(*loss.get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
    return figure
