"""A training request once it is checked, as it waits for a worker."""

from dataclasses import dataclass

from qgp.core.data import Bools, Floats
from qgp.core.methods import MethodSettings
from qgp.core.state import State, stored
from qgp.models.description import Description
from qgp.models.migrations.versions import restored, stamped


@stored("training_set")
@dataclass(frozen=True)
class TrainingSet(Description):
    """A checked request in numbers alone: x (rows, d), y, weight and seen (rows,), as in `Dataset`."""

    x: Floats
    y: Floats
    weight: Floats
    seed: int
    settings: MethodSettings
    seen: Bools | None = None

    def to_state(self) -> State:
        return stamped(self)

    @classmethod
    def from_state(cls, state: State) -> "TrainingSet":
        return restored(cls, state)
