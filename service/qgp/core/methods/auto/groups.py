"""The fit for rows of new groups, which is tuned, stacked and calibrated with whole groups left out."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from qgp.core.config import AutoConfig
from qgp.core.data import Bools, Dataset, Floats, Ints, Roles
from qgp.core.fit import TAU, Fit, HeldOut
from qgp.core.methods.auto import conditional
from qgp.core.methods.auto.conditional import ConditionalPlan, Validated
from qgp.core.methods.auto.model import AutoModel, Kind, Route
from qgp.core.numerics.arrays import by_first_rows, weighted_quantiles
from qgp.core.preprocessing.dependence import Dependence
from qgp.core.preprocessing.nearness import NearSubject
from qgp.core.preprocessing.repeats import Distinct, row_keys
from qgp.core.run import Run
from qgp.core.state import stored
from qgp.core.validation import Validation

_TUNING_GROUPS = 25  # a pilot's tuning rows come from at least this many, where there are so many


@stored("new_group")
@dataclass(frozen=True)
class NewGroup:
    """Rows of a group that training did not have."""

    roles: Roles

    def holds(self, x: Floats) -> Bools:
        return self.groups(x) < 0

    def groups(self, x: Floats) -> Ints:
        return self.roles.groups(x)


@stored("new_subject")
@dataclass(frozen=True)
class NewSubject:
    """Rows whose `columns` together match no training row. `known` holds those rows' sorted `row_keys`."""

    columns: Ints
    known: Ints

    def holds(self, x: Floats) -> Bools:
        keys = self.groups(x)
        return np.asarray(self.known.take(self.known.searchsorted(keys), mode="clip") != keys)

    def groups(self, x: Floats) -> Ints:
        return row_keys(x.take(self.columns, axis=1))


@dataclass(frozen=True)
class NewGroups:
    """kind: tells their rows. data: the `distinct` rows in another `order`, without what names a group."""

    distinct: Distinct
    kind: Kind
    data: Dataset
    order: Ints
    validation: Validation

    @classmethod
    def of(cls, distinct: Distinct, dependence: Dependence, run: Run) -> "NewGroups | None":
        """None unless rows of new groups need a fit of their own."""
        data = distinct.data
        if (kind := _kind(data, dependence)) is None:
            return None
        _, groups = by_first_rows(kind.groups(data.x))  # numbered as the shuffled rows bring them
        order = _whole_groups_first(groups, run.config)
        features = data.ignoring(_names_of_groups(data, groups)).take(order)
        return cls(distinct, kind, features, order, Validation(groups[order], run.config.held_out_rows))

    def search(self, usual: Fit, run: Run) -> tuple[ConditionalPlan, Fit]:
        plan, new = conditional.search(self.data, self.validation, run)
        return plan, self._joined(usual, new)

    def fit(self, usual: Fit, plan: ConditionalPlan, run: Run) -> Fit:
        return self._joined(usual, conditional.fit(self.data, self.validation, plan, run))

    def _joined(self, usual: Fit, new: Validated) -> Fit:
        """The main scores are those of new groups only if the user has named the group."""
        model = replace(cast(AutoModel, usual.predictor), routes=(Route(self.kind, new.model),))
        first = slice(len(new.held_out))
        rows = self.distinct.rows[self.order[first]]
        scored = HeldOut(new.held_out, rows, "by_group", baseline=self._baseline()[first])
        if self.data.roles.group is None:
            return replace(usual, predictor=model, others={"new_groups": scored})
        others = {"known_groups": usual.scored}
        return Fit(model, scored, usual.relevance, new.model.describe(), others, usual.dependence)

    def _baseline(self) -> Floats:
        """As in `HeldOut`."""
        baseline = np.empty((len(self.validation.rows), len(TAU)))
        for training, held in self.validation.folds():
            baseline[held] = weighted_quantiles(self.data.y[training], self.data.weight[training], TAU)
        return baseline


def _kind(data: Dataset, dependence: Dependence) -> Kind | None:
    if data.roles.time is not None:
        return None
    if data.roles.group is not None:
        return NewGroup(data.roles)
    if not dependence.subject:
        return None
    if dependence.nearness:
        return NearSubject.fit(data.x, dependence.subject, dependence.nearness)
    columns = np.array(dependence.subject)
    return NewSubject(columns, np.unique(row_keys(data.x[:, columns])))


def _whole_groups_first(groups: Ints, config: AutoConfig) -> Ints:
    """An order in which any first few rows hold enough groups, and enough rows of each, to tune on.

    Groups take turns, with a run of rows each.
    """
    run = config.pilot_tuning.grouped // min(groups.max() + 1, _TUNING_GROUPS)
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
