"""What a search and a fit are given besides their rows."""

from dataclasses import dataclass, field, replace

import numpy as np

from qgp.core.config import AutoConfig
from qgp.core.data import Progress, silent, split


@dataclass(frozen=True)
class Run:
    seed: int = 0
    config: AutoConfig = field(default_factory=AutoConfig)
    progress: Progress = silent

    def rng(self, purpose: str = "") -> np.random.Generator:
        """A stream for each purpose, so that a step draws the same numbers whichever steps came before it."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    def split(self, *shares: float) -> list["Run"]:
        """The same run for steps that follow each other, and take these shares of the progress bar."""
        return [replace(self, progress=each) for each in split(self.progress, *shares)]
