"""The fit for rows of new groups, which is tuned, stacked and calibrated with whole groups left out."""

import numpy as np

from qgp.core.config import AutoConfig
from qgp.core.data import Dataset, Ints, Progress
from qgp.core.fit import HeldOut
from qgp.core.methods.auto.reports import held_out
from qgp.core.methods.auto.training import Training, Validated
from qgp.core.validation import ByGroup


def fit_new_groups(
    data: Dataset, labels: Ints, rng: np.random.Generator, config: AutoConfig, progress: Progress
) -> tuple[Validated, HeldOut]:
    """From shuffled rows, whose `labels` are equal within a group."""
    distinct, groups = np.unique(labels, return_inverse=True)
    groups = rng.permutation(len(distinct))[groups]
    order = _whole_groups_first(groups, config)
    features = data.ignoring(_names_of_groups(data, groups)).take(order)
    validation = ByGroup(groups[order], config.held_out_rows)
    (validated,) = Training(features, validation, None, rng, config).run(progress)
    return validated, held_out(validated, features, order)


def _whole_groups_first(groups: Ints, config: AutoConfig) -> Ints:
    """An order in which any first few rows hold enough groups, and enough rows of each, to tune on.

    Groups take turns, with a run of rows each.
    """
    run = config.pilot_tuning.grouped // min(groups.max() + 1, config.tuning_groups)
    by_group = np.argsort(groups, kind="stable")
    place = np.empty(len(groups), int)
    place[by_group] = np.arange(len(groups)) - groups[by_group].searchsorted(groups[by_group])
    return np.lexsort((groups, place // run))


def _names_of_groups(data: Dataset, groups: Ints) -> list[int]:
    """The categories whose levels seldom occur in two groups, and so say nothing of a new one."""
    names = []
    for column in np.flatnonzero(data.levels):
        level = np.nan_to_num(data.x[:, column], nan=data.levels[column]).astype(np.int64)
        level_of_pair = np.unique(level * (groups.max() + 1) + groups) // (groups.max() + 1)
        is_shared = np.bincount(level_of_pair)[level] > 1
        if is_shared.mean() < 0.5:
            names.append(int(column))
    return names
