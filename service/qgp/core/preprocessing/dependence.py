"""Finding rows that depend on each other, where the user named no time or group.

The tests look at what a quick additive model leaves of y. A GP's own leave-one-out errors would not do:
it has already used the dependence, which is just why they flatter it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.spatial import KDTree

from qgp.core.data import Dataset, Floats, Ints
from qgp.core.numerics.arrays import TINY, normal_scores
from qgp.core.preprocessing.additive import Design
from qgp.core.preprocessing.encoding import OneHotEncoder
from qgp.core.preprocessing.nearness import LEAST_SUBJECTS, subject_weights
from qgp.core.preprocessing.repeats import row_keys, shuffled_originals
from qgp.core.state import stored

_ROWS = 50_000  # that are looked at; neighbours in time or in a subject must both be among them
_SCORE = 4.5  # standard errors. Many columns are tried, and a false alarm costs trust.
_SERIAL_CORRELATION, _SUBJECT_CORRELATION = 0.05, 0.1  # weaker ones hardly change a range
_ROWS_PER_SUBJECT = 3.0  # times their number; with more, they are categories that new rows will share
_FITTED_ROWS = 3000  # that fit the additive model
_SOLVES = 3  # each moves its penalties
_COLUMNS = 60  # that are looked at, in a wide table
_ANCHORS = 6  # the columns with the most values, from which a subject's key is grown
_SERIES_COLUMNS = 4
_LAGS = range(1, 11)  # the first shows a quick decay best, and all together a slow drift
_KEY_FALL = 0.9  # a key's next column must agree at least this share as well as its last


@stored("dependence")
@dataclass(frozen=True)
class Dependence:
    """Columns of x: a date along which errors persist, and those that together identify subjects.

    nearness: if those are no exact key, the weight of each in the distance between two rows.
    """

    time: int | None = None
    subject: tuple[int, ...] = ()
    nearness: tuple[float, ...] = ()


class _Evidence(NamedTuple):
    """A correlation between the residuals of pairs of rows, and its size in standard errors."""

    correlation: float
    score: float


def find_dependence(data: Dataset) -> Dependence:
    """In shuffled, distinct rows. Subjects are not looked for if a group is named."""
    # The tests depend on the order of the rows. Under one fixed shuffle, the same rows get one verdict.
    rows = np.arange(min(len(data.y), _ROWS))
    data = data.take(rows)
    data = data.take(shuffled_originals(data, rows, np.random.default_rng(0)))
    dates = [column for column in data.roles.dates if _persists_along(data, column)]
    time = dates[0] if dates else None
    if data.roles.group is not None:
        return Dependence(time)
    if key := _subject_columns(data):
        return Dependence(time, key)
    weights = subject_weights(data.x[:, :_COLUMNS], _encoder(data), _residuals(data))
    return Dependence(time, tuple(weights), tuple(weights.values()))


def _encoder(data: Dataset) -> OneHotEncoder:
    return OneHotEncoder.fit(data.x[:_FITTED_ROWS, :_COLUMNS], data.levels[:_COLUMNS])


def _residuals(data: Dataset) -> Floats:
    """Normal scores of what an additive model leaves of y's ranks."""
    encoded = _encoder(data)(data.x[:, :_COLUMNS])
    t, design = normal_scores(data.y), Design(encoded[:_FITTED_ROWS])
    gram, moment = design.matrix.T @ design.matrix, t[:_FITTED_ROWS] @ design.matrix
    noise = 1.0
    for _ in range(_SOLVES):
        weights = design.solve(gram / noise, moment / noise)[0]
        noise = max(float(np.var(t[:_FITTED_ROWS] - design.matrix @ weights)), 1e-3)
    return normal_scores(t - design.additive(weights)(encoded))


def _persists_along(data: Dataset, date: int) -> bool:
    """Whether neighbours in time have like residuals: among all rows, or within a category's levels.

    The model has the date's cycles but not its trend, since a level that moves is what misleads.
    """
    known = ~np.isnan(data.x[:, date])
    data = data.take(known)
    time, residual = data.x[:, date], _residuals(data.ignoring([date]))
    categories = np.argsort(-data.levels, kind="stable")[
        : min(_SERIES_COLUMNS, np.count_nonzero(data.levels))
    ]
    for series in [np.zeros(len(time)), *data.x[:, categories].T]:
        order = np.lexsort((time, series))
        # Only a series' own moves count: levels that differ by a constant are no matter of time.
        centred, ordered = _centred_within(residual, row_keys(series[:, None]))[order], series[order]
        centred /= centred.std() + TINY
        by_lag = [(centred[lag:] * centred[:-lag])[ordered[lag:] == ordered[:-lag]] for lag in _LAGS]
        for evidence in _evidence(by_lag[0]), _evidence(np.concatenate(by_lag)):
            if evidence.score > _SCORE and evidence.correlation > _SERIAL_CORRELATION:
                return True
    return False


def _centred_within(values: Floats, labels: Ints) -> Floats:
    group = np.unique(labels, return_inverse=True)[1]
    return values - (np.bincount(group, values) / np.bincount(group))[group]


def _evidence(products: Floats) -> _Evidence:
    """From products of standardised residuals, whose deviation is 1 if those are independent."""
    correlation = float(products.sum() / max(len(products), 1))
    return _Evidence(correlation, correlation * len(products) ** 0.5)


def _subject_columns(data: Dataset) -> tuple[int, ...]:
    """The key whose rows share the most of their residuals, if any is convincing."""
    of_dates = {*data.roles.dates, *data.roles.calendar}
    columns = [column for column in range(min(data.x.shape[1], _COLUMNS)) if column not in of_dates]
    labels = {column: np.unique(row_keys(data.x[:, [column]]), return_inverse=True)[1] for column in columns}
    repeating = [column for column in columns if _has_subjects(labels[column])]
    anchors = sorted(repeating, key=lambda column: -labels[column].max())[:_ANCHORS]
    keys = list(dict.fromkeys(_grown_key(anchor, labels) for anchor in anchors))
    keys = [key for key in keys if _looks_like_subjects(row_keys(data.x[:, key]), len(key))]
    if not keys:
        return ()
    residual = _residuals(data.ignoring(np.flatnonzero(data.levels >= LEAST_SUBJECTS).tolist()))
    found = {key: _shared_within(data, key, residual) for key in keys}
    best = max(keys, key=lambda key: found[key].score)
    convincing = found[best].score > _SCORE and found[best].correlation > _SUBJECT_CORRELATION
    return best if convincing else ()


def _has_subjects(labels: Ints) -> bool:
    """Whether there are enough distinct labels, and most rows share theirs with another."""
    sizes = np.unique(labels, return_counts=True)[1]
    return bool(len(sizes) >= LEAST_SUBJECTS and sizes[sizes > 1].sum() > len(labels) / 2)


def _looks_like_subjects(labels: Ints, columns: int) -> bool:
    """One column with few values and many rows of each is an ordinary feature, which new rows will share."""
    subjects = len(np.unique(labels))
    is_feature = columns == 1 and len(labels) / subjects > _ROWS_PER_SUBJECT * subjects
    return _has_subjects(labels) and not is_feature


def _grown_key(anchor: int, labels: Mapping[int, Ints]) -> tuple[int, ...]:
    """The anchor, and the columns on which rows with the same key agree far more often than by chance.

    As the key comes to name one subject, the columns that are constant within one agree ever better.
    """
    by_chance = {column: np.sum((np.bincount(each) / len(each)) ** 2) for column, each in labels.items()}
    key, label, last = [anchor], labels[anchor], 0.0
    while others := [column for column in labels if column not in key and by_chance[column] < 1]:
        order = np.argsort(label, kind="stable")
        paired = np.diff(label[order]) == 0
        first, second = order[:-1][paired], order[1:][paired]
        chance = np.array([by_chance[column] for column in others])
        agreement = np.array([np.mean(labels[column][first] == labels[column][second]) for column in others])
        kappa = (agreement - chance) / (1 - chance)  # Cohen's
        score = (agreement - chance) / np.sqrt((chance * (1 - chance) + 1 / len(first)) / len(first))
        best = int(np.argmax(np.where(score > _SCORE, kappa, -1)))
        joined = np.unique(
            label * (labels[others[best]].max() + 1) + labels[others[best]], return_inverse=True
        )[1]
        if score[best] <= _SCORE or kappa[best] < _KEY_FALL * last or not _has_subjects(joined):
            break
        key, label, last = [*key, others[best]], joined, kappa[best]
    return tuple(sorted(key))


def _shared_within(data: Dataset, key: tuple[int, ...], residual: Floats) -> _Evidence:
    """How much more alike the residuals are within a subject than between it and the most similar one.

    The difference tells a subject's own level from a smooth effect that the additive model missed.
    """
    _, first, subject = np.unique(row_keys(data.x[:, key]), return_index=True, return_inverse=True)
    size, total = np.bincount(subject), np.bincount(subject, residual)
    # A subject of m rows counts as m − 1 pairs, each with the mean product of all its pairs.
    products = (total**2 - np.bincount(subject, residual**2)) / size
    within = _evidence(np.repeat(products / np.maximum(size - 1, 1), size - 1))
    numbers = [column for column in key if not data.levels[column]]
    if not numbers or within.correlation <= 0:
        return within
    places = stats.rankdata(np.nan_to_num(data.x[first][:, numbers], nan=np.inf), axis=0)
    two_nearest = KDTree(places).query(places, 2, eps=1)[1]
    nearest = np.where(two_nearest[:, 0] == np.arange(len(first)), two_nearest[:, 1], two_nearest[:, 0])
    mean = total / size
    between = max(float(np.average(mean * mean[nearest], weights=size)), 0)
    excess = within.correlation - between
    return _Evidence(excess, within.score * excess / within.correlation)
