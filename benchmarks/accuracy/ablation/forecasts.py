"""Turns off one mechanism of the forecaster at a time, and prints as Markdown what each gains.

It runs on the rolling tables. --models names the mechanisms. Losses are kept in --out, so a run resumes.
"""

import json
import pkgutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import command
from benchmarks.accuracy.ablation.measure import ALL_ON
from benchmarks.accuracy.ablation.stages import Filtered, Split
from benchmarks.accuracy.rolling import tables
from benchmarks.command import header, row
from qgp.core.series.filters import Filters
from qgp.core.series.holidays import Holidays


class Mechanism(NamedTuple):
    """It is turned off by giving the name `target`, under `qgp.core`, the value that `off` makes of its own.

    in_filters: for one of the first stage, whether these filters use it.
    """

    target: str
    off: Callable[[Any], Any]
    in_filters: Callable[[Filters], object] | None = None


def _to(value: Any) -> Callable[[Any], Any]:
    return lambda _: value


def _gives(result: Any) -> Callable[[Any], Any]:
    return _to(lambda *_: result)


def _without(*kinds: str) -> Callable[[Any], Any]:
    """For a function that yields groups of effects, or lists terms."""
    return lambda step: (
        lambda *arguments: [
            each
            for each in step(*arguments)
            if getattr(each, "kind", getattr(each, "family", "")) not in kinds
        ]
    )


def _effect(*kinds: str) -> Mechanism:
    def has_any(filters: Filters) -> bool:
        effects = filters.effects
        used = {
            "interaction": effects.frequencies.size,
            "curve": len(effects.curved),
            "crossed": len(effects.crossed),
            "weekend": effects.weekend,
            "weekdays": 0 < effects.timeline.months < 12,
        }
        return bool(used[kinds[0]])

    return Mechanism("series.effects.Effects.groups", _without(*kinds), has_any)


def _always(filters: Filters) -> bool:
    return True


_SPREAD, _CORRECTION = "forecasting.spread", "forecasting.correction"

MECHANISMS = {
    "Warps": Mechanism("forecasting.training.convex_weights", _to(lambda each, _: np.eye(len(each))[0])),
    "Features together": _effect("interaction"),
    "Features with delay": Mechanism(
        "series.fitting._MOST_DELAYED", _to(0), lambda filters: len(filters.delays.columns)
    ),
    "Curves of features": _effect("curve"),
    "Products of seasons": _effect("crossed"),
    "A weekend's own hours": _effect("weekend"),
    "Weekdays in a month": _effect("weekdays", "leap_day", "easter"),
    "Calendar days": Mechanism(
        "series.fitting.find_holidays", _gives(Holidays()), lambda filters: filters.effects.holidays.rules
    ),
    "A series' own slopes": Mechanism(
        "series.terms._OWN_SLOPES", _to(0), lambda filters: len(filters.terms.features)
    ),
    "Seasons that change": Mechanism(
        "series.terms._season", _without("season"), lambda filters: filters.terms.periods
    ),
    "Wild rows count less": Mechanism("series.fitting.OUTLIER_SCORE", _to(1e9), _always),
    "A level that has moved": Mechanism("series.track._LEAST_MOVE", _to(np.inf), _always),
    "Volatility": Mechanism(f"{_SPREAD}._LEAST_SIZE", _to(1.0)),
    "Spread by season and features": Mechanism(f"{_SPREAD}._MINOR_SPREAD", _to(1e-6)),
    "Shape of the errors": Mechanism(f"{_SPREAD}._SHAPE_TRUST", _to(1e12)),
    "Chance bias": Mechanism(f"{_SPREAD}._chance_bias", _gives(0.0)),
    "Leaves' mean": Mechanism(f"{_CORRECTION}._TRUST_PRECISION", lambda usual: np.r_[1e12, usual[1:]]),
    "Leaves' variance": Mechanism(f"{_CORRECTION}._VARIANCE_TRUST", _to(0.0)),
    "Shift by the latest errors": Mechanism(f"{_CORRECTION}._LARGEST_SHOCK", _to(0.0)),
    "Width": Mechanism(f"{_CORRECTION}._WIDTHS", _to((1.0, 1.0))),
    "Widening of short series": Mechanism("forecasting.forecaster._DOUBT", _to(0.0)),
}

_MOST_ORIGINS = 250  # of a table, the first of them


def measure(table: tables.Rolling, names: Sequence[str]) -> dict[str, float]:
    """The loss by the name of the mechanism that was off, or `ALL_ON`."""
    split = Split.of(table)
    early = split.steps < _MOST_ORIGINS * split.horizon
    split = replace(split, later=split.later.take(early), steps=split.steps[early])
    filtered = Filtered.of(split)
    losses = dict.fromkeys([ALL_ON, *names], filtered.loss(split))
    for name in names:
        target, off, in_filters = MECHANISMS[name]
        if in_filters is None or in_filters(filtered.passed[0]):
            with patch(f"qgp.core.{target}", off(pkgutil.resolve_name(f"qgp.core.{target}"))):
                losses[name] = (Filtered.of(split) if in_filters else filtered).loss(split)
    return losses


def _kept_or_measured(path: Path, table: tables.Rolling, names: Sequence[str]) -> dict[str, float]:
    kept: dict[str, float] = json.loads(path.read_bytes()) if path.exists() else {}
    if wanted := [name for name in names if name not in kept]:
        with threadpool_limits(1):
            kept |= measure(table, wanted)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(kept))
    return kept


def page(names: Sequence[str], losses: dict[str, dict[str, float]]) -> Iterator[str]:
    """A gain is the rise in loss without the mechanism."""
    yield header("Mechanism", "Mean gain", "Greatest gain", "Least gain")
    for name in names:
        ratios = {table: each[name] / each[ALL_ON] for table, each in losses.items()}
        ends = [extreme(ratios, key=ratios.__getitem__) for extreme in (max, min)]
        shown = [f"{ratios[end] - 1:z.1%} ({end})" if ratios[end] != 1 else "–" for end in ends]
        yield row(name, f"{geometric_mean(ratios.values()) - 1:z.1%}", *shown)


def main(arguments: Sequence[str] | None = None) -> None:
    options = command.parser("accuracy.ablation.forecasts", __doc__).parse_args(arguments)
    suite = tables.DEVELOPMENT | (tables.in_folder(options.data) if options.data else {})
    names = command.choose("--models", options.models, MECHANISMS)
    losses = {
        name: _kept_or_measured(options.out / f"{name}.json", suite[name], names)
        for name in command.choose("--tables", options.tables, suite)
    }
    print(*page(names, losses), sep="\n")


if __name__ == "__main__":
    main()
