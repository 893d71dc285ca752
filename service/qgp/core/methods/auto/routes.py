"""Which kind a row is, and so which conditional distribution answers it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from qgp.core.data import Bools, Floats, Ints, Roles
from qgp.core.preprocessing.repeats import row_keys
from qgp.core.state import stored


class Kind(Protocol):
    def holds(self, x: Floats) -> Bools:
        """Which rows are of this kind."""
        ...

    def groups(self, x: Floats) -> Ints:
        """A label for each row, which is equal within a group."""
        ...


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
