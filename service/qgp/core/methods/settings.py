"""What a user may choose about the paper's models."""

from dataclasses import dataclass

from qgp.core.config import Correlation
from qgp.core.gp.ard.tuning import Hyperparameters
from qgp.core.state import stored

KernelName = Correlation


@stored("method_settings")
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
