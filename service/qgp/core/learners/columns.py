"""The encoded columns that a plan was made for, and how those of later rows line up with them."""

from dataclasses import dataclass

import numpy as np

from qgp.core.config import AutoConfig
from qgp.core.data import UNSEEN, Floats, Ints, StalePlanError
from qgp.core.gp.priors import pooled
from qgp.core.preprocessing.encoding import OneHotEncoder
from qgp.core.preprocessing.inputs import Encoded
from qgp.core.state import stored

_NUMBER = "number"


@stored("column_plan")
@dataclass(frozen=True)
class ColumnPlan:
    """For each encoded column: its source in x, which flag it is, and its `ties` as in `Hyperprior`."""

    sources: tuple[int, ...]
    flags: tuple[str, ...]
    ties: Ints

    @classmethod
    def search(cls, encoded: Encoded, y: Floats, config: AutoConfig) -> "ColumnPlan":
        encoder = encoded.inputs.encoder
        sources, flags = zip(*_columns_of(encoder), strict=True)
        return cls(sources, flags, pooled(encoder.ties, encoded.x, y, config.tuned_columns))

    def places(self, encoder: OneHotEncoder) -> Ints:
        """The place here of each of the encoder's columns. A new flag has that of the other levels."""
        known, columns = list(zip(self.sources, self.flags, strict=True)), _columns_of(encoder)
        if _kinds(known) != _kinds(columns):
            raise StalePlanError("the new rows change how its columns are encoded")
        place = {column: index for index, column in enumerate(known)}
        return np.array([place[each if each in place else (each[0], str(UNSEEN))] for each in columns])


def _columns_of(encoder: OneHotEncoder) -> list[tuple[int, str]]:
    numbers = [(source, _NUMBER) for source in encoder.numbers.source.tolist()]
    flags = zip(encoder.flag_source.tolist(), map(str, encoder.flag_value.tolist()), strict=True)
    return [*numbers, *flags] or [(-1, _NUMBER)]  # the column of zeros that stands for none


def _kinds(columns: list[tuple[int, str]]) -> set[tuple[int, bool]]:
    return {(source, flag == _NUMBER) for source, flag in columns}
