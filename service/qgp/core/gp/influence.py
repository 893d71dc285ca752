"""What one row's y did to the other rows' held-out errors, so that it can be undone.

A row with a high y lifts the mean around it, and so lowers its neighbours' errors. A new row has not done so.
"""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats, Ints

DIRECTIONS = 48
"""Of the random projection. It errs by about 1 / √48 of a leverage, as often up as down."""


@dataclass(frozen=True)
class Influence:
    """Without row i, row j's held-out error would be higher by `pull`[i] · `reach`[j], to first order.

    That product is the hat matrix's entry (j, i), times row i's error, over one minus row j's leverage.
    Both are (n, directions), for the first rows. Later rows are of a table in which no row has much say.
    """

    pull: Floats
    reach: Floats

    def undone(self, errors: Floats, rows: Ints, neighbours: Ints) -> Floats:
        """The `errors` (b, m) of the `neighbours` (b, m), as they would be without each of the rows (b,)."""
        known = len(self.pull)
        reach, pull = self.reach.take(neighbours, 0, mode="clip"), self.pull.take(rows, 0, mode="clip")
        both_known = np.maximum(neighbours, rows[:, None]) < known
        return np.asarray(errors + both_known * np.vecdot(reach, pull[:, None]))

    def over(self, unit: float) -> "Influence":
        """For errors in multiples of that unit."""
        return Influence(self.pull / unit, self.reach)
