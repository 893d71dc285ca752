"""Gaussian copulas, which join rows' own distributions so that their errors go together as they really do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.numerics.arrays import TINY, blocks

_BLOCK = 1024
_LANDMARKS = 300  # a posterior's shared uncertainty lies in few directions
_NEGLIGIBLE = 1e-8  # of the largest eigenvalue


class Copula(Protocol):
    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Standard normal scores (n, count). A column is one draw of all the rows together."""
        ...


@dataclass(frozen=True)
class FactorCopula:
    """A row's score is its loadings times shared standard normal factors, plus noise of its own.

    loadings: (n, k), on factors that all rows share. With k = 0 the rows are independent.
    local: sets of rows, each with loadings on factors of its own. No row's squares sum to more than 1.
    """

    loadings: Floats
    local: Sequence[tuple[Ints, Floats]] = ()

    @classmethod
    def independent(cls, rows: int) -> "FactorCopula":
        return cls(np.empty((rows, 0)))

    @cached_property
    def _own_deviation(self) -> Floats:
        shared = np.vecdot(self.loadings, self.loadings)
        for rows, loadings in self.local:
            shared[rows] += np.vecdot(loadings, loadings)
        return np.asarray(np.sqrt(np.maximum(1 - shared, 0)))

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        scores = rng.standard_normal((len(self.loadings), count))
        scores *= self._own_deviation[:, None]
        scores += self.loadings @ rng.standard_normal((self.loadings.shape[1], count))
        for rows, loadings in self.local:
            scores[rows] += loadings @ rng.standard_normal((loadings.shape[1], count))
        return scores


@dataclass(frozen=True)
class CopulaByRow:
    """Independent sets of rows, each with its own copula. Together they hold each row once."""

    parts: Sequence[tuple[Ints, Copula]]

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        scores = np.empty((sum(len(rows) for rows, _ in self.parts), count))
        for rows, copula in self.parts:
            scores[rows] = copula.draw(count, rng)
        return scores


def low_rank(
    against: Callable[[Floats], Callable[[Floats], Floats]], x: Floats, most: int = _LANDMARKS
) -> Floats:
    """Nyström's factor F (n, k) of the covariance of rows x, FFᵀ. It is exact for at `most` that many rows.

    against(b)(a): the covariances between the rows of a and those of b.
    """
    landmarks = x[np.unique(np.linspace(0, len(x) - 1, most).astype(int))]
    with_landmarks = against(landmarks)
    values, vectors = np.linalg.eigh(with_landmarks(landmarks))
    kept = values > _NEGLIGIBLE * values[-1] + TINY
    whitening = vectors[:, kept] / np.sqrt(values[kept])
    return np.concatenate([with_landmarks(x[rows]) @ whitening for rows in blocks(len(x), _BLOCK)])


def loadings_of(factor: Floats, deviation: Floats) -> Floats:
    """A covariance's factor (n, k), as shares of the rows' whole `deviation` (n,)."""
    shared = np.sqrt(np.vecdot(factor, factor))
    return np.asarray(factor / np.maximum(deviation, shared + TINY)[:, None])
