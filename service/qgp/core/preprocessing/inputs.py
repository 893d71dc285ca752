"""All that `auto` does to x, as one step."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Dataset, Floats, Ints
from qgp.core.numerics.arrays import blocks
from qgp.core.preprocessing.basis import KNOT_ROWS, Basis
from qgp.core.preprocessing.derived import Derived, find_derived
from qgp.core.preprocessing.encoding import OneHotEncoder
from qgp.core.preprocessing.target_encoding import TargetEncoding, crowded_out, fit_target_encodings
from qgp.core.state import stored

_BASIS_FUNCTIONS = 400  # that the number columns share
_BLOCK = 65_536


@stored("inputs")
@dataclass(frozen=True)
class Inputs:
    """Maps a dataset's x to the encoded matrix that learners take, and holds the basis on that."""

    target_encodings: tuple[TargetEncoding, ...]
    encoder: OneHotEncoder
    basis: Basis
    derived: tuple[Derived, ...]

    def __call__(self, x: Floats) -> Floats:
        if further := self.derived + self.target_encodings:
            x = np.concatenate([x, *(columns(x) for columns in further)], axis=1)
        return self.encoder(x)


@stored("input_plan")
@dataclass(frozen=True)
class InputPlan:
    """The `derived` columns, those of x that they have `replaced`, and the categories with no flags."""

    derived: tuple[Derived, ...]
    replaced: tuple[int, ...]
    flagless: tuple[int, ...]


def search_inputs(data: Dataset) -> InputPlan:
    derived, replaced = find_derived(data)
    return InputPlan(derived, tuple(replaced), tuple(crowded_out(data)))


def fit_inputs(data: Dataset, plan: InputPlan, order: Ints | Floats, segments: int) -> tuple[Inputs, Floats]:
    """To shuffled rows, which it also returns encoded.

    order: (n,). A row's encoding uses the y of the rows that are higher in it, and never its own.
    segments: the most that a column gets in the piecewise-linear basis.
    """
    encodings, values = fit_target_encodings(data, order, list(plan.flagless))
    own = data.ignoring(plan.replaced + plan.flagless)
    raw = np.concatenate([own.x, *(columns(data.x) for columns in plan.derived), *values], axis=1)
    levels = np.pad(own.levels, (0, raw.shape[1] - data.x.shape[1]))
    encoder = OneHotEncoder.fit(raw, levels)
    x = np.concatenate([encoder(raw[rows]) for rows in blocks(len(raw), _BLOCK)])

    affordable = _BASIS_FUNCTIONS // (len(encoder.numbers.source) or 1)
    # The flag of a level that training lacks needs a basis function too: its prior is that level's doubt.
    sample = np.r_[encoder.with_all_flags(x[0]), x[:KNOT_ROWS]]
    basis = Basis.fit(sample, int(np.clip(affordable, 2, segments)))
    return Inputs(encodings, encoder, basis, plan.derived), x
