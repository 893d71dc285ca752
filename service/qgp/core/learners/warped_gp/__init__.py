"""The warped GP: g(y) = μ(x) + s(x) · Z, so the τ-quantile of y is g⁻¹(μ(x) + s(x) · Q_Z(τ)).

The warp g is a Box-Cox power, and μ is a GP's mean. The scale s and the quantiles Q_Z of the errors' shape
are learned from that GP's held-out errors, which it gives in closed form. The kernel is a sum: a line, an
additive effect of each column, a Matérn 5/2 term on the columns' values, and a Matérn 3/2 term on their
ranks.

The search, in `searching`:

1. Run a pilot, a quick GP with equal noise, under the most promising warp. If it finds little noise, run
   more: with no warp, and with smoother kernels. Keep those to which a stack gives weight.
2. From a pilot's errors, give each row a noise variance of its own. Tune the kernel again under that noise.
3. Choose the solver: exact on a small table, and otherwise through inducing points. Those miss fine detail,
   so try a second GP on each row's nearest neighbours, to predict what the first has left.

The fit, in `plan`:

4. Condition on all rows, and take the mean and variance at each row as if it had been held out.
5. Regress the size of those errors on x, which gives s. Tabulate the errors over s, which gives Q_Z. Both are
   in `residuals`.

Tuning takes Newton steps to the mode of the parameters' posterior, on patches of a few hundred neighbouring
rows that count as independent. That is in `qgp.core.gp.tuning`, and the priors are in `qgp.core.config`.
"""

from qgp.core.learners.warped_gp.searching import search

__all__ = ["search"]
