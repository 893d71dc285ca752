"""What a GP is conditioned on."""

from dataclasses import dataclass, replace

from qgp.core.data import Floats, Ints
from qgp.core.validation import Validation


@dataclass(frozen=True)
class Observations:
    """Encoded rows x (n, d) and standardised targets t (n,). `noise` (n,) multiplies the noise variance.

    groups: (n,), for a kernel with group terms.
    group_scale: (n,), what multiplies the deviation of those terms; by default, 1.
    parts: (n,), sets of whole groups, which a sparse GP keeps apart so that it can leave each out.
    """

    x: Floats
    t: Floats
    noise: Floats
    groups: Ints | None = None
    group_scale: Floats | None = None
    parts: Ints | None = None

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, rows: slice | Ints) -> "Observations":
        return replace(self, **{name: each[rows] for name, each in vars(self).items() if each is not None})

    def group_scales(self, rows: slice | Ints) -> Floats | float:
        """What multiplies the group terms' covariances (..., m, m) among `rows` (..., m)."""
        if self.group_scale is None:
            return 1.0
        scale = self.group_scale[rows]
        return scale[..., :, None] * scale[..., None, :]

    def under(self, validation: Validation) -> "Observations":
        """With what a GP must know of the rows to hold them out in this way."""
        if not validation.by_group:
            return self
        return replace(self, groups=validation.groups, parts=validation.parts)

    def weighted(self, weight: Floats) -> "Observations":
        return replace(self, noise=self.noise / weight)
