"""The monitor's false alarms when the origin moves: each batch is scored, and then observed."""

from collections.abc import Iterator

import numpy as np

from benchmarks.accuracy.rolling.runs import observed, trained
from benchmarks.accuracy.updates.alarms import WORLDS, World
from benchmarks.command import header, row
from qgp.models.updating.judging import Sequenced

_TRAINED, _HORIZON = 400, 10


def raises_alarm(world: World, outcomes: int, seed: int) -> bool:
    rng = np.random.default_rng(seed)
    rows = world.rows(rng, rng.random(_TRAINED + outcomes), world.noise(rng, _TRAINED + outcomes, 0.0), 0)
    model, _ = trained(rows[:_TRAINED], target="y", time=world.time, horizon=_HORIZON)
    live, scored, later = model, [], rows[_TRAINED:]
    for _, batch in later.groupby(later[world.time] // _HORIZON):
        live, own = observed(live, batch)
        scored.append(own.scored)
    return Sequenced.of(model, np.concatenate(scored)).test.alarm() is not None


def page(runs: int, outcomes: int) -> Iterator[str]:
    yield header("Errors", f"Runs with an alarm in {outcomes:,} outcomes")
    for name, world in WORLDS.items():
        if world.time:
            yield row(name, f"{sum(raises_alarm(world, outcomes, seed) for seed in range(runs))} of {runs}")
