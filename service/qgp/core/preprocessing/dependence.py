"""Finding rows that depend on each other, where the user named no time or group.

The tests look at what a quick additive model leaves of y. A GP's own leave-one-out errors would not do:
it has already used the dependence, which is just why they flatter it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from qgp.core.data import Dataset, Floats, Ints
from qgp.core.numerics.arrays import TINY, labels_of, normal_scores, ranks_of
from qgp.core.preprocessing.nearness import LEAST_SUBJECTS, subject_weights
from qgp.core.preprocessing.repeats import row_keys
from qgp.core.preprocessing.screening import COLUMNS, residuals
from qgp.core.state import stored

_ROWS = 50_000  # that are looked at; neighbours in time or in a subject must both be among them
_SCORE = 4.5  # standard errors. Many columns are tried, and a false alarm costs trust.
_SERIAL_CORRELATION = 0.05  # a weaker one hardly changes a range
_SUBJECT_CORRELATION = 0.2  # with less, a known subject's 90% range holds 86% or more of a new one's rows
_SERIES_COLUMNS = 4  # the categories with the most levels, which may each name a series
_LAGS = range(1, 11)  # the first shows a quick decay best, and all together a slow drift
_ANCHORS = 6  # the columns with the most values, from which a subject's key is grown
_KEY_FALL = 0.9  # a key's next column must agree at least this share as well as its last
_ROWS_PER_SUBJECT = 3.0  # times their number; one column with more is a feature that new rows will share


@stored("dependence")
@dataclass(frozen=True)
class Dependence:
    """Columns of x: a date along which errors persist, and those that together identify subjects.

    nearness: if those are no exact key, the weight of each in the distance between two rows.
    """

    time: int | None = None
    subject: tuple[int, ...] = ()
    nearness: tuple[float, ...] = ()


def find_dependence(data: Dataset) -> Dependence:
    """In shuffled, distinct rows. Subjects are not looked for if a group is named."""
    data = data.take(slice(_ROWS))
    time = next((date for date in data.roles.dates if _persists_along(data, date)), None)
    if data.roles.group is not None:
        return Dependence(time)
    # A category of many levels may name the subjects, so their own levels must stay in the residuals.
    features = data.ignoring(np.flatnonzero(data.levels >= LEAST_SUBJECTS))
    residual = normal_scores(residuals(features))
    # A key comes first, since it tells a known subject's row from a new one's without fail.
    if key := _subject_key(data, residual):
        return Dependence(time, key)
    weights = subject_weights(features.x[:, :COLUMNS], residual)
    return Dependence(time, tuple(weights), tuple(weights.values()))


def _score(correlation: float, pairs: int, least: float) -> float:
    """The standard errors of a correlation between so many pairs of residuals; 0 if it is not convincing."""
    score: float = correlation * pairs**0.5
    return score if score > _SCORE and correlation > least else 0.0


def _persists_along(data: Dataset, date: int) -> bool:
    """Whether neighbours in time have like residuals: among all rows, or within a category's levels.

    The model has the date's cycles but not its trend, since a level that moves is what misleads.
    """
    data = data.take(~np.isnan(data.x[:, date]))
    residual = normal_scores(residuals(data.ignoring([date])))
    widest = np.argsort(-data.levels, kind="stable")[:_SERIES_COLUMNS]
    for cells in [np.zeros(len(residual)), *data.x[:, widest[data.levels[widest] > 0]].T]:
        order = np.lexsort((data.x[:, date], cells))
        series, moves = labels_of(cells[order]), residual[order]
        # Only a series' own moves count: levels that differ by a constant are no matter of time.
        moves -= (np.bincount(series, moves) / np.bincount(series))[series]
        moves /= moves.std() + TINY
        by_lag = [(moves[lag:] * moves[:-lag])[series[lag:] == series[:-lag]] for lag in _LAGS]
        for products in by_lag[0], np.concatenate(by_lag):
            if len(products) and _score(products.mean(), len(products), _SERIAL_CORRELATION):
                return True
    return False


def _subject_key(data: Dataset, residual: Floats) -> tuple[int, ...]:
    """The columns whose equal rows share the most of their residuals, if that is convincing."""
    x = data.ignoring([*data.roles.dates, *data.roles.calendar]).x[:, :COLUMNS]
    labels = np.array([labels_of(cells) for cells in x.T])
    repeating = [column for column, own in enumerate(labels) if _has_subjects(own)]
    anchors = sorted(repeating, key=lambda column: -labels[column].max())[:_ANCHORS]
    keys = dict.fromkeys(_grown_key(anchor, labels) for anchor in anchors)
    scores = {key: _shared_within(data, key, residual) for key in keys}
    return max(filter(scores.get, keys), key=lambda key: scores[key], default=())


def _has_subjects(labels: Ints) -> bool:
    """Whether there are enough distinct labels, and most rows share theirs with another."""
    sizes = np.bincount(labels)
    return bool(len(sizes) >= LEAST_SUBJECTS and sizes[sizes > 1].sum() > len(labels) / 2)


def _grown_key(anchor: int, labels: Ints) -> tuple[int, ...]:
    """The anchor, and the columns on which rows with the same key agree far more often than by chance.

    As the key comes to name one subject, the columns that are constant within one agree ever better.
    labels: (columns, n).
    """
    chance = np.array([np.sum((np.bincount(own) / len(own)) ** 2) for own in labels])
    key, subject, last = [anchor], labels[anchor], 0.0
    while True:
        order = np.argsort(subject, kind="stable")
        paired = np.diff(subject[order]) == 0
        first, second = order[:-1][paired], order[1:][paired]
        excess = np.mean(labels[:, first] == labels[:, second], axis=1) - chance
        error = np.sqrt((chance * (1 - chance) + 1 / len(first)) / len(first))
        kappa = np.where(excess > _SCORE * error, excess / (1 - chance + TINY), -1)  # Cohen's
        kappa[key] = -1
        best = int(kappa.argmax())
        joined = labels_of(subject * len(subject) + labels[best])
        if kappa[best] < _KEY_FALL * last or not _has_subjects(joined):
            return tuple(sorted(key))
        key, subject, last = [*key, best], joined, kappa[best]


def _shared_within(data: Dataset, key: tuple[int, ...], residual: Floats) -> float:
    """The `_score` by which residuals are more alike within a subject than between it and the most similar.

    The difference tells a subject's own level from a smooth effect that the additive model missed.
    """
    _, first, subject = np.unique(row_keys(data.x[:, key]), return_index=True, return_inverse=True)
    if len(key) == 1 and len(subject) > _ROWS_PER_SUBJECT * len(first) ** 2:
        return 0.0
    size, total = np.bincount(subject), np.bincount(subject, residual)
    # A subject of m rows counts as m − 1 pairs, each with the mean product of all its pairs.
    pairs = len(subject) - len(first)
    correlation = float(np.sum((total**2 - np.bincount(subject, residual**2)) / size) / pairs)
    if numbers := [column for column in key if not data.levels[column]]:
        places = np.column_stack([ranks_of(data.x[first, column]) for column in numbers])
        nearest, second = KDTree(places).query(places, 2, eps=1)[1].T
        other, mean = np.where(nearest == np.arange(len(first)), second, nearest), total / size
        correlation -= max(float(np.average(mean * mean[other], weights=size)), 0)
    return _score(correlation, pairs, _SUBJECT_CORRELATION)
