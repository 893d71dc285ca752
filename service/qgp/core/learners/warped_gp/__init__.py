"""The warped GP: g(y) = μ(x) + s(x) · Z, so the τ-quantile of y is g⁻¹(μ(x) + s(x) · Q_Z(τ)).

The warp g is a Box-Cox power, and μ is a GP's mean. The scale s and the quantiles Q_Z of the errors' shape
are learned from that GP's held-out errors, which it gives in closed form. The kernel is a sum: a line, an
additive effect of each column, and stationary terms. As a rule those are a Matérn 5/2 on the columns' values
and a Matérn 3/2 on their ranks. The formula above is `member.WarpedGP.candidates`.

The fit has its first step in `plan`, and the others in `residuals`:

1. Condition on all rows, and take the mean and variance at each row as if it had been held out. A new row's
   mean uses all rows. For speed, its variance uses 900 or the inducing points; step 2 corrects its size.
2. s is the GP's own deviation, times a gamma regression of |error| / deviation on μ, the variance and x.
3. If the skew of error / s changes with those inputs too, another regression follows it, and Z is bent to
   suit each row. On most tables it does not.
4. Q_Z is the quantiles of what remains. It has two tables, one for all rows and one that varies with μ, and
   each is a candidate for the stack.

The search, in `searching`:

1. Run a pilot: that fit, done quickly and with equal noise, under the most promising warp. If it finds little
   noise, run more: with no warp, and with smoother kernels. Keep those to which a stack gives weight.
2. From a pilot's s, give each row a noise variance. That only weights the rows, and sets no answer's width.
   Tune the kernel again under that noise, and let its lengths lie along sums of columns if that helps.
3. Choose the solver: exact on a small table, and otherwise through inducing points. Those miss fine detail,
   so try a second GP on each row's nearest neighbours, to predict what the first has left.

Tuning takes Newton steps to the mode of the parameters' posterior, on patches of a few hundred neighbouring
rows that count as independent. That is in `qgp.core.gp.tuning`, and the priors are in `qgp.core.config`.
"""

from qgp.core.learners.warped_gp.searching import search

__all__ = ["search"]
