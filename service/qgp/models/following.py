"""A model that has observed the outcomes which count in a ledger, and keeps up with that ledger."""

from collections.abc import Sequence
from dataclasses import dataclass

from qgp.models.model import Model
from qgp.models.observing import observe
from qgp.models.updating.ledger import Ledger
from qgp.models.updating.new_rows import joined, read_batches
from qgp.models.updating.outcomes import Outcomes


@dataclass(frozen=True)
class Follower:
    """`model` is the `trained` one with the live rows of the batches after `learned`, and up to `last`."""

    trained: Model
    learned: int
    model: Model
    last: int

    @classmethod
    def of(cls, trained: Model, learned: int = 0) -> "Follower":
        return cls(trained, learned, trained, learned)

    def resumable(self, ledger: Ledger) -> "Follower":
        """From where to go on. What was observed cannot be taken out, so a correction starts again."""
        return Follower.of(self.trained, self.learned) if ledger.revised > self.last else self

    def after(self, batches: Sequence[Outcomes], last: int) -> "Follower":
        """With the live rows of the next batches, up to the serial `last`. They cost only themselves."""
        rows = [each for each in read_batches(self.trained, batches, self.model)[0] if len(each.y)]
        model = observe(self.model, joined(self.trained.encoder, rows)) if rows else self.model
        return Follower(self.trained, self.learned, model, max(last, self.learned))
