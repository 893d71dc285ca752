"""The ordered cells that are usual beside a row's other cells, as the training rows most like it show.

A model knows little at other values: its answers there are wide, and say nothing of the order.
"""

from dataclasses import dataclass

import numpy as np
from scipy import spatial

from qgp.core.data import Bools, Dataset, Floats, Ints
from qgp.core.numerics.arrays import TINY, normal_scores, quantised
from qgp.core.numerics.linalg import ridge
from qgp.core.preprocessing.encoding import OneHotEncoder
from qgp.core.state import stored

_EMPHASIS = 3  # the distance between two rows whose expected cells differ by their error
_LEAST_ERROR = 0.1  # of an expected cell's normal score
_TIE = 1e-9  # in squared distance, between one known row and the next


@stored("neighbours")
@dataclass(frozen=True)
class Neighbours:
    """Rows are near if their encoded other cells are, and the ordered cells that `slopes` expect from those.

    encoder: of the other cells. others, cells: of the known rows.
    is_shared: whether a known row has a cell in common with its own nearest, as two tests of one mix have.
    """

    encoder: OneHotEncoder
    slopes: Floats
    others: Floats
    cells: Floats
    is_shared: Bools

    @classmethod
    def fit(cls, data: Dataset, cells: Floats) -> "Neighbours":
        rest = data.ignoring([data.roles.clock, *data.roles.ordered])
        encoder = OneHotEncoder.fit(rest.x, rest.levels)
        others = encoder(rest.x)
        scores = np.transpose([normal_scores(each) for each in cells.T])
        centred = others - others.mean(axis=0)
        slopes = ridge(centred.T @ centred, centred.T @ scores, np.ones(others.shape[1]))[0]
        slopes *= _EMPHASIS / np.maximum(np.std(scores - centred @ slopes, axis=0), _LEAST_ERROR)
        distances = _distances(others, others, slopes)
        np.fill_diagonal(distances, np.inf)
        return cls(encoder, slopes, others, cells, cells == cells[distances.argmin(axis=1)])

    def usual(self, others: Floats, count: int, own: Floats | None = None) -> Floats:
        """Cells (n, count, columns): of the nearest rows, and then of ever fewer out to the farthest.

        A cell that a known row shares with its nearest is fixed by the other cells, so the nearest's serves.
        own: the cells of training rows that are held out, and so are not their own neighbours.
        """
        distances = _distances(others, self.others, self.slopes)
        if own is not None:
            is_like = (own[:, None] == self.cells).all(axis=2)
            itself = np.where(is_like, distances, np.inf).argmin(axis=1)
            distances[np.arange(len(own)), itself] = np.inf
        nearest = np.argsort(distances)[:, _ranks(count, len(self.cells) - 1)]
        cells = self.cells[nearest]
        return np.where(self.is_shared[nearest], cells[:, :1], cells)

    def is_sound(self) -> bool:
        return self.cells.shape == self.is_shared.shape and len(self.cells) == len(self.others) > 1


def _distances(asked: Floats, known: Floats, slopes: Floats) -> Floats:
    """Squared. Ties break alike in any batch."""
    asked, known = (np.c_[each, quantised(each @ slopes)] for each in (asked, known))
    return np.asarray(spatial.distance.cdist(asked, known, "sqeuclidean") + _TIE * np.arange(len(known)))


def _ranks(count: int, rows: int) -> Ints:
    """The first half follow each other, and the rest grow by a factor."""
    if rows <= count:
        return np.arange(count) % rows
    skipped = (rows - count + 1) ** np.linspace(-1, 1, count) - TINY
    return np.asarray(np.arange(count) + skipped.astype(int))
