"""What a GP is conditioned on."""

from dataclasses import dataclass, replace

from qgp.core.data import Floats, Ints


@dataclass(frozen=True)
class Observations:
    """Encoded rows x (n, d) and standardised targets t (n,). `noise` (n,) multiplies the noise variance."""

    x: Floats
    t: Floats
    noise: Floats

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, rows: slice | Ints) -> "Observations":
        return Observations(self.x[rows], self.t[rows], self.noise[rows])

    def weighted(self, weight: Floats) -> "Observations":
        return replace(self, noise=self.noise / weight)
