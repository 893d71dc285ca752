"""What a user may choose about the paper's models."""

from dataclasses import dataclass
from typing import Literal

KernelName = Literal["squared_exponential", "matern12", "matern32", "matern52"]


@dataclass(frozen=True)
class Hyperparameters:
    """Values to hold fixed, for standardised x and y. Those left out are learned.

    lengths: one for all columns, or one for each.
    noise_variance: σn²; in `hqgp`, the level around which the noise varies.
    """

    lengths: float | list[float] | None = None
    signal_variance: float | None = None
    noise_variance: float | None = None


@dataclass(frozen=True)
class MethodSettings:
    """Each is optional, and `auto` takes none.

    support_points: for `sparse_qgp`.
    noise_locations: for `hqgp`.
    """

    kernel: KernelName | None = None
    hyperparameters: Hyperparameters | None = None
    support_points: int | None = None
    noise_locations: int | None = None
