"""Coverage while a model is updated through a change, beside MAPIE's adaptive conformal inference (ACI).

Every method answers a batch of rows with 90% intervals, and then learns their outcomes.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

import qgp
from benchmarks.accuracy.updates.kept import Kept
from benchmarks.command import header, row
from qgp.core.data import Floats
from qgp.core.scoring.scores import pinball_loss

_ENDS = np.array([0.05, 0.95])
_TRAINED, _BATCH, _BATCHES = 600, 75, 8
_SETTLED = 2  # batches after the jump, from which on the scores count
_CHANGES = {
    "None": (0, 1),
    "Level + 1": (1, 1),
    "Level + 4": (4, 1),
    "Spread × 2": (0, 2),
    "Spread ÷ 2": (0, 0.5),
}
_ACI_STEP = 0.005  # as in Gibbs and Candès (2021)


@dataclass(frozen=True)
class Start:
    """The rows that every method is trained on. `features` gives any rows as numbers, for the peer."""

    rows: pd.DataFrame
    target: str
    time: str | None
    features: Callable[[pd.DataFrame], pd.DataFrame]

    @cached_property
    def kept(self) -> Kept:
        return Kept.trained(self.rows, target=self.target, time=self.time)


@dataclass(frozen=True)
class Stream:
    """The first `unscored` batches are learned, but do not count."""

    start: Start
    batches: list[pd.DataFrame]
    unscored: int = 0


def simulated(has_time: bool, seed: int) -> dict[str, Stream]:
    """One for each change, which comes with the first batch. Until then the noise has deviation 1."""
    rng, count = np.random.default_rng(seed), _TRAINED + _BATCH * _BATCHES
    day, x, noise = np.arange(count), rng.random((count, 2)), rng.normal(size=count)
    if has_time:
        rows, mean = pd.DataFrame({"day": day}), 20 + 3 * np.sin(2 * np.pi * day / 7)
    else:
        rows, mean = pd.DataFrame(x, columns=["a", "b"]), 20 + 3 * np.sin(6 * x[:, 0]) + 4 * x[:, 1]
    numbers = rows % 7 if has_time else rows
    first = rows.assign(y=mean + noise)[:_TRAINED]
    start, streams = Start(first, "y", "day" if has_time else None, lambda own: numbers.loc[own.index]), {}
    for name, (shift, stretch) in _CHANGES.items():
        changed = rows.assign(y=mean + shift + stretch * noise)
        batches = [changed[at : at + _BATCH] for at in range(_TRAINED, count, _BATCH)]
        streams[name] = Stream(start, batches, _SETTLED)
    return streams


def seattle(has_time: bool) -> Stream:
    """Trained on January to April, and then two weeks at a time."""
    rows = pd.read_csv(qgp.examples.path("seattle"))
    moments = pd.to_datetime(rows["departure"])
    numbers = pd.get_dummies(rows[["origin", "carrier"]])
    numbers = numbers.assign(hour=moments.dt.hour, day=moments.dt.dayofweek)
    batch = (moments - pd.Timestamp("2013-05-01")).dt.days // 14
    start = Start(
        rows[batch < 0], "minutes", "departure" if has_time else None, lambda own: numbers.loc[own.index]
    )
    return Stream(start, [rows[batch == each] for each in range(batch.max() + 1)])


def by_qgp(stream: Stream, updates: bool) -> Iterator[Floats]:
    kept = stream.start.kept
    for done, batch in enumerate(stream.batches, 1):
        yield kept.quantiles(batch, _ENDS)
        if updates and done < len(stream.batches):
            kept = kept.updated(batch)


def by_aci(stream: Stream) -> Iterator[Floats]:
    """LightGBM, with five-fold residuals. Each batch renews the residuals and adapts the level."""
    from lightgbm import LGBMRegressor
    from mapie.regression import TimeSeriesRegressor
    from sklearn.model_selection import KFold

    def arrays(rows: pd.DataFrame) -> tuple[Floats, Floats]:
        return stream.start.features(rows).to_numpy(float), rows[stream.start.target].to_numpy(float)

    booster = LGBMRegressor(n_estimators=50, num_leaves=8, n_jobs=1, verbose=-1)
    peer = TimeSeriesRegressor(booster, method="aci", cv=KFold(5, shuffle=True, random_state=0))
    with warnings.catch_warnings(action="ignore"):
        peer.fit(*arrays(stream.start.rows))
        for x, y in map(arrays, stream.batches):
            yield peer.predict(x, confidence_level=0.9, allow_infinite_bounds=True)[1][:, :, 0]
            peer.adapt_conformal_inference(x, y, gamma=_ACI_STEP)
            peer.update(x, y)


METHODS: dict[str, Callable[[Stream], Iterator[Floats]]] = {
    "No update": partial(by_qgp, updates=False),
    "Updated": partial(by_qgp, updates=True),
    "ACI": by_aci,
}


def scores(streams: list[Stream], method: str) -> str:
    """The share inside the interval, the pinball loss of its ends, and the share of infinite intervals."""
    ends = np.concatenate([each for own in streams for each in list(METHODS[method](own))[own.unscored :]])
    y = np.concatenate([each[own.start.target] for own in streams for each in own.batches[own.unscored :]])
    inside, is_finite = (ends[:, 0] <= y) & (y <= ends[:, 1]), np.isfinite(ends).all(axis=1)
    loss = np.mean(pinball_loss(y[is_finite, None], ends[is_finite], _ENDS))
    return f"{inside.mean():.1%}, {loss:.3g}" + ("" if is_finite.all() else f", {1 - is_finite.mean():.0%} ∞")


def page(seeds: int, methods: list[str]) -> Iterator[str]:
    yield header("Change", "`time`", *methods)
    for has_time in (False, True):
        worlds = [simulated(has_time, seed) for seed in range(seeds)]
        streams = {name: [world[name] for world in worlds] for name in _CHANGES}
        for name, each in (streams | {"Seattle": [seattle(has_time)]}).items():
            yield row(name, "yes" if has_time else "no", *(scores(each, method) for method in methods))
