"""Each original column's share in a row's quantiles."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qgp.core import shapley
from qgp.core.data import Floats
from qgp.errors import LimitError
from qgp.models.answers.chunks import level_blocks, row_blocks
from qgp.models.description import Description
from qgp.tables.limits import UNLIMITED, Limits
from qgp.tables.table import Column, Table

MOST_ROWS = 1000
"""In one request. A row takes as long as the quantiles of up to 10,000."""

Quantiles = Callable[[Floats, Floats], Floats]
"""From encoded rows (n, d) and levels (k,) to quantiles (n, k)."""


def check_explained_rows(rows: int, limits: Limits) -> None:
    if rows > MOST_ROWS and limits is not UNLIMITED:
        raise LimitError(f"The table has {rows:,} rows, but at most {MOST_ROWS:,} can be explained at once.")


class Explained(NamedTuple):
    """The base (τ,), the contributions (rows, τ, features) and the quantiles (rows, τ).

    stand_in: what a compared row's quantile counted as where it is never reached, if there was one.
    """

    base: Floats
    contributions: Floats
    quantiles: Floats
    stand_in: float | None


class Explainer:
    """A player is a column with all its inputs. A group's columns are one player, and share its value."""

    def __init__(self, model: Description, quantiles: Quantiles) -> None:
        encoder, group = model.encoder, model.encoder.columns.group
        owners = [group if names[0] in group else names for names, _ in encoder.sources]
        players = list(dict.fromkeys(owners))
        self._player = np.array([players.index(owner) for owner in owners], int)
        self._shares = np.zeros((len(players), len(encoder.names)))
        for shares, names in zip(self._shares, players, strict=True):
            shares[[encoder.names.index(name) for name in names]] = 1 / len(names)
        self._background = _background(model, shapley.background_rows(len(players), len(model.sample_y)))
        self._quantiles = quantiles
        self._stand_in = model.follow_up or float(model.sample_y.max())

    def explain(self, x: Floats, tau: Floats) -> Explained:
        quantiles, of_background = self._quantiles(x, tau), self._quantiles(self._background, tau)
        contributions = np.zeros((*quantiles.shape, self._shares.shape[1]))
        is_reached, has_stood_in = np.isfinite(quantiles), np.isinf(of_background).any()
        of_background = self._finite(of_background)
        if len(self._shares):
            recipe = shapley.Blends.of(len(self._shares), len(self._background))
            for row, block in ((row, block) for row in range(len(x)) for block in _levels(tau)):
                blends = self._blends(recipe, x[row], tau[block])
                has_stood_in |= (np.isinf(blends) & is_reached[row, block]).any()
                own = self._finite(quantiles[row, block])
                values = recipe.values(self._finite(blends), of_background[:, block], own)
                contributions[row, block] = values.T @ self._shares
        contributions[~is_reached] = np.nan
        stand_in = self._stand_in if has_stood_in else None
        return Explained(of_background.mean(axis=0), contributions, quantiles, stand_in)

    def _finite(self, quantiles: Floats) -> Floats:
        return np.where(np.isinf(quantiles), self._stand_in, quantiles)

    def _blends(self, recipe: shapley.Blends, row: Floats, tau: Floats) -> Floats:
        quantiles = np.empty((len(recipe.source), len(tau)))
        for block in row_blocks(len(quantiles)):
            x = np.where(recipe.known[block][:, self._player], row, self._background[recipe.source[block]])
            quantiles[block] = self._quantiles(x, tau)
        return quantiles


def _levels(tau: Floats) -> list[slice]:
    return list(level_blocks(len(tau), shapley.PREDICTIONS))


def _background(model: Description, count: int) -> Floats:
    """Encoded training rows, from the middle of each of `count` equal bands of y."""
    by_y = np.argsort(model.sample_y, kind="stable")
    sample = model.sample_x[by_y[((np.arange(count) + 0.5) * len(by_y) / count).astype(int)]]
    columns: dict[str, Column] = {
        feature.name: [feature.cell(position) for position in positions.tolist()]
        for feature, positions in zip(model.features, sample.T, strict=True)
        if feature.name not in model.encoder.columns.time_parts  # the time's own cell is the whole moment
    }
    return model.encoder.encode(Table(columns, count))[0]
