"""The warped GP: g(y) = μ(x) + s(x) · Z, with the scale s and the shape of Z learned from held-out errors.

`search` tries warps and kernels in quick pilots, and tunes the best in full. `WarpedGPPlan.fit` conditions on
all rows, and learns the scale and the shape.
"""

from qgp.core.learners.warped_gp.searching import search

__all__ = ["search"]
