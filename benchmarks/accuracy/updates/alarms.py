"""The monitor on simulated outcomes: its false alarms, and how soon it finds a change.

Models are fitted for real, so their own errors count against them. The monitor looks after every row.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import signal, stats

from benchmarks.accuracy.updates.kept import Kept
from benchmarks.command import header, row
from qgp.core.data import Floats
from qgp.core.distributions import Distribution
from qgp.core.distributions.copula import Copula
from qgp.core.fit import Predictor
from qgp.models import Model
from qgp.models.following import Follower
from qgp.models.updating.judging import Sequenced
from qgp.models.updating.outcomes import read_outcomes
from qgp.tables import from_python

_TRAINED, _WATCHED = 1000, 10_000
_SHIFT_ROWS = 0, 1000  # the outcomes before a shift
_AFTER = 1000
_RUNS_PER_FIT = 20
_BATCH_MOMENTS = 10  # with a time, those that are recorded together
_TOGETHER = 5  # the rows of a subject, or of a moment

Noise = Callable[[Generator, int, float], Floats]
"""So many values of deviation 1, which go on from the last one of training."""


def _independent(rng: Generator, count: int, last: float) -> Floats:
    return rng.normal(size=count)


def _lasting(correlation: float) -> Noise:
    def noise(rng: Generator, count: int, last: float) -> Floats:
        shocks = rng.normal(size=count) * np.sqrt(1 - correlation**2)
        return np.asarray(signal.lfilter([1], [1, -correlation], shocks, zi=[correlation * last])[0])

    return noise


def _shared(rng: Generator, count: int, last: float) -> Floats:
    common = rng.normal(size=count // _TOGETHER).repeat(_TOGETHER)
    return np.asarray((common + rng.normal(size=count)) / np.sqrt(2))


def _wandering(rng: Generator, count: int, last: float) -> Floats:
    level = _lasting(0.98)(rng, count, rng.normal())
    return np.asarray(np.sqrt(0.3) * level + np.sqrt(0.7) * rng.normal(size=count))


@dataclass(frozen=True)
class World:
    """`time`, `group` and `event` are training's."""

    noise: Noise = _independent
    time: str | None = None
    group: str | None = None
    event: str | None = None
    counts: bool = False

    def rows(self, rng: Generator, x: Floats, noise: Floats, first: int) -> pd.DataFrame:
        x, step = x[: len(noise)], first + np.arange(len(noise))
        mean = 3 * np.sin(6 * x)
        y = stats.poisson.ppf(stats.norm.cdf(noise), 0.3 + 2 * x) if self.counts else mean + noise
        columns = {"x": x, "y": y}
        if role := self.time or self.group:
            columns[role] = step // _TOGETHER if self.noise is _shared else step
        if self.event:
            followed = mean + 0.75 + rng.normal(size=len(y))
            columns |= {"y": np.minimum(y, followed), self.event: y <= followed}
        return pd.DataFrame(columns)


WORLDS = {
    "Independent": World(),
    "Heavy tails": World(lambda rng, count, last: rng.standard_t(3, count) / np.sqrt(3)),
    "Small counts": World(counts=True),
    "30% censored": World(event="seen"),
    "Five rows per new subject": World(_shared, group="subject"),
    "Neighbours correlated 0.5": World(_lasting(0.5)),
    "Neighbours correlated 0.9": World(_lasting(0.9)),
    "Slow wandering under noise": World(_wandering),
}
IN_TIME = {
    "Independent": World(time="step"),
    "Five rows per moment": World(_shared, time="step"),
    "Neighbours correlated 0.9": World(_lasting(0.9), time="step"),
    "Slow wandering under noise": World(_wandering, time="step"),
    "Random walk": World(lambda rng, count, last: last + rng.normal(size=count).cumsum(), time="step"),
}


class _Remembering:
    """The runs of one fit have the same x, so their distributions are worked out once."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self._known = predictor, dict[bytes, Distribution]()

    def predict(self, x: Floats) -> Distribution:
        if (key := x.tobytes()) not in self._known:
            self._known[key] = self._predictor.predict(x)
        return self._known[key]

    def copula(self, x: Floats) -> Copula:
        return self._predictor.copula(x)


def first_alarm(model: Model, rows: pd.DataFrame) -> float:
    """After how many outcomes it comes, if ever."""
    scored = read_outcomes(model, from_python(rows), None, None).scored
    alarm = Sequenced.of(model, scored).test.alarm()
    return np.inf if alarm is None else alarm.found + 1


def runs_of_one_fit(world: World, rng: Generator) -> Iterator[list[float]]:
    """The first alarm with no shift, and each shift's delay."""
    past = world.noise(rng, _TRAINED, rng.normal())
    training = world.rows(rng, rng.random(_TRAINED), past, 0)
    model = Kept.trained(training, target="y", group=world.group, event=world.event).model
    model, x = replace(model, predictor=_Remembering(model.predictor)), rng.random(_WATCHED)

    def alarm_with(shift: Floats) -> float:
        noise = world.noise(rng, len(shift), past[-1]) + shift
        return first_alarm(model, world.rows(rng, x, noise, _TRAINED))

    for _ in range(_RUNS_PER_FIT):
        delays = [alarm_with(np.r_[np.zeros(start), np.ones(_AFTER)]) - start for start in _SHIFT_ROWS]
        yield [alarm_with(np.zeros(_WATCHED)), *delays]


def page(fits: int, worlds: Iterable[str] = WORLDS) -> Iterator[str]:
    yield header("Errors", "Alarms in 10,000", "Shift at once", "Shift after 1,000")
    for name in worlds:
        rng = np.random.default_rng(0)
        unshifted, *delays = np.transpose(
            [run for _ in range(fits) for run in runs_of_one_fit(WORLDS[name], rng)]
        )
        yield row(name, f"{np.mean(unshifted < np.inf):.1%}", *(_delay(each[each > 0]) for each in delays))


def followed(model: Model, rows: pd.DataFrame) -> Sequenced:
    """As under a name: each batch is scored against the forecast from the batches before it."""
    follower, scored = Follower.of(model), []
    for number, (_, own) in enumerate(rows.groupby(rows.step // _BATCH_MOMENTS), 1):
        batch = read_outcomes(follower.model, from_python(own), None, None)
        follower = follower.after([batch], number)
        scored.append(batch.scored)
    return Sequenced.of(model, np.concatenate(scored))


def in_time_page(fits: int, runs: int, outcomes: int, worlds: Iterable[str] = IN_TIME) -> Iterator[str]:
    yield header("Errors", f"Runs with an alarm in {outcomes:,}", "The 90% range held")
    for name in worlds:
        world, rng, alarms, held = IN_TIME[name], np.random.default_rng(0), [], []
        for _ in range(fits):
            past = world.noise(rng, _TRAINED, rng.normal())
            training = world.rows(rng, rng.random(_TRAINED), past, 0)
            model = Kept.trained(training, target="y", time=world.time, horizon=_BATCH_MOMENTS).model
            for _ in range(runs):
                rows = world.rows(rng, rng.random(outcomes), world.noise(rng, outcomes, past[-1]), _TRAINED)
                watched = followed(model, rows)
                alarms.append(watched.test.alarm() is not None)
                held.append(np.mean(np.abs(watched.scores) < stats.norm.ppf(0.95)))
        yield row(name, f"{sum(alarms)} of {len(alarms)}", f"{np.mean(held):.1%}")


def _delay(rows: Floats) -> str:
    """The share found within 100 outcomes, and the median, of the runs that had no alarm before the shift."""
    median = np.median(rows)
    return f"{np.mean(rows <= 100):.0%}, {f'{median:.0f}' if median < np.inf else 'over 1,000'}"
