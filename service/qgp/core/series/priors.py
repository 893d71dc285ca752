"""Newton steps toward the most probable variances, under log-normal priors that tie like ones together."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats

_LONGEST_STEP = 3.0  # in log variance. The likelihood is far from quadratic over more.


@dataclass(frozen=True)
class VariancePrior:
    """names: (terms,), each a kind and a number, by which a plan knows a term again.

    centre, covariance: of the log variances that the series have in common.
    between: the covariance of one series' departure from those.
    """

    names: tuple[str, ...]
    centre: Floats
    covariance: Floats
    between: Floats

    def step(
        self, logs: Floats, gradient: Floats, information: Floats, common: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The next log variances (series, terms), and what the series have in `common`, unless that is held.

        gradient, information: of each series' log likelihood. The second is minus its Hessian, or near it.
        """
        # Far from the peak the information is too small, and a term that does nothing has none.
        damping = np.abs(gradient) / _LONGEST_STEP + 1e-4
        doubt = np.linalg.inv(information + damping[..., None] * np.eye(len(self.names)))
        wanted = logs + _times(doubt, gradient)
        # A lone series has nothing to differ from.
        between = self.between * (len(logs) > 1 or common is not None)
        precisions = np.linalg.inv(between + doubt)
        if common is None:
            pull = _times(precisions, wanted - self.centre).sum(axis=0)
            precision = np.linalg.inv(self.covariance) + precisions.sum(axis=0)
            common = self.centre + np.linalg.solve(precision, pull)
        stepped = common + _times(precisions, wanted - common) @ between
        return np.clip(stepped, logs - _LONGEST_STEP, logs + _LONGEST_STEP), common

    def start(self, names: tuple[str, ...], logs: Floats) -> Floats:
        """From the `logs` of terms with those `names`. A new one lies as far from its centre as its kind.

        At the centre it could be many times what the rows bear, and a fit takes too few steps to undo that.
        """
        places = np.array([names.index(name) if name in names else -1 for name in self.names])
        kinds, is_known = np.array([name.rpartition(" ")[0] for name in self.names]), places >= 0
        departure = (logs[..., places] - self.centre) * is_known
        for term in np.flatnonzero(~is_known):
            if (kin := is_known & (kinds == kinds[term])).any():
                departure[..., term] = np.median(departure[..., kin], axis=-1)
        return np.asarray(self.centre + departure)


def numbered(kinds: list[str]) -> tuple[str, ...]:
    """Each with its place among those of its kind."""
    return tuple(f"{kind} {kinds[:place].count(kind)}" for place, kind in enumerate(kinds))


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[..., None])[..., 0]
