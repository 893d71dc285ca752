"""The columns that say how rows depend on each other: a time, and those that name a row's group."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.state import stored
from qgp.tables.parsing.cells import Cells
from qgp.tables.schema.features import Feature
from qgp.tables.table import Table


@stored("role_columns")
@dataclass(frozen=True)
class RoleColumns:
    """time, group: names of features. horizon: as the user gave it.

    members: (groups, columns), each group's level in each of its columns, if it has several.
        With one column, the groups are its levels.
    time_parts: the further columns that make one moment with the time.
    time_listed: whether the user named them.
    """

    time: str | None = None
    group: tuple[str, ...] = ()
    horizon: int | None = None
    members: Ints | None = None
    time_parts: tuple[str, ...] = ()
    time_listed: bool = False
    increasing: tuple[str, ...] = ()
    decreasing: tuple[str, ...] = ()
    exposure: str | None = None

    @property
    def known(self) -> tuple[str, ...]:
        """The features along which the user knows how y moves."""
        return *self.increasing, *self.decreasing, *([] if self.exposure is None else [self.exposure])

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.group if self.time is None else (self.time, *self.time_parts, *self.group)

    def group_codes(self, levels: Sequence[Ints]) -> Floats:
        """Each row's group, from its `group_levels` in each column. New ones are −1, −2 and so on."""
        first, label = combinations(levels)
        found = np.column_stack(levels)[first]
        if self.members is None:
            codes = found[:, 0]
        else:
            codes = np.array([self._code_of.get(tuple(each), -1) for each in found.tolist()])
        # In order of appearance, which is the same for a table in any shape or file.
        new = np.flatnonzero(codes < 0)
        codes[new[np.argsort(first[new])]] = -1 - np.arange(len(new))
        return codes[label].astype(float)

    def levels_of(self, groups: Ints) -> Ints:
        """(groups, columns), the level of each known group in each of its columns."""
        return groups[:, None] if self.members is None else self.members[groups]

    @cached_property
    def _code_of(self) -> dict[tuple[int, ...], int]:
        assert self.members is not None
        return {tuple(each): code for code, each in enumerate(self.members.tolist())}


def check_exposure(table: Table, name: str, values: Floats) -> None:
    if (wrong := ~(values > 0)).any():
        raise table.refusal(int(wrong.argmax()), name, "is not an exposure, which is a number above 0")


def group_levels(feature: Feature, cells: Cells) -> Ints:
    """Each row's level. Each new value has a negative code of its own, and so has each row with no value."""
    levels, new = feature.group_index.codes(cells)
    return np.where(np.isnan(levels), -1 - len(new) - np.arange(len(levels)), levels).astype(np.int64)


def combinations(columns: Sequence[Ints]) -> tuple[Ints, Ints]:
    """The first row of each different combination of codes, in sorted order, and each row's combination."""
    first = label = np.zeros(len(columns[0]), np.int64)
    for codes in columns:
        joined = label * (np.ptp(codes) + 1) + (codes - codes.min())
        _, first, label = np.unique(joined, return_index=True, return_inverse=True)
    return first, label
