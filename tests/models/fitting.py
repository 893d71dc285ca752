"""Short ways to fit and ask."""

import numpy as np

from qgp.models import TrainOptions, prepare, train
from qgp.models.storage.inspection import inspect
from qgp.tables import from_python

TAU = [0.05, 0.25, 0.5, 0.75, 0.95]


def fit(x, y=None, method="qgp", **options):
    y = None if y is None else list(y)
    model = train(prepare(from_python(x), y, TrainOptions(method=method, **options)))
    inspect(model)  # so that every test's model would pass an import's checks
    return model


def ask(model, x, tau=TAU):
    return model.quantiles(from_python(x), tau).quantiles


def wave(rows=80, seed=0):
    """x in [0, 1], and a sine with noise of deviation 0.2."""
    rng = np.random.default_rng(seed)
    x = rng.random(rows)
    return x, np.sin(6 * x) + 0.2 * rng.normal(size=rows)


def shops(rows=80, seed=0):
    """A number, a category and an id; y depends on the first two."""
    x, y = wave(rows, seed)
    big = np.arange(rows) % 2
    columns = {"size": x.tolist(), "shop": np.where(big, "big", "small").tolist()}
    return {**columns, "id": [f"r{n}" for n in range(rows)]}, y + 3 * big


def warning(warnings, code):
    (found,) = [each for each in warnings if each["code"] == code]
    return found


def is_sound(quantiles):
    return np.isfinite(quantiles).all() and (np.diff(quantiles) >= 0).all()


def days(count, first="2024-01-01"):
    return (np.datetime64(first) + np.arange(count)).astype(str).tolist()


def walks(length=80, shops=("north", "south"), seed=0):
    """Columns `day` and `shop`, and for each shop a random walk with steps of deviation 1."""
    y = 100 + np.random.default_rng(seed).normal(size=(len(shops), length)).cumsum(axis=1)
    return {"day": days(length) * len(shops), "shop": np.repeat(shops, length).tolist()}, y.ravel()
