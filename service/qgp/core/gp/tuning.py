"""The kernel's parameters, at the mode of their posterior.

Steps use the average-information matrix of Gilmour, Thompson and Cullis (1995) as the Hessian. It
costs little beside the gradient, so each factorisation buys a Newton step.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats, Progress, silent
from qgp.core.gp.evidence import Evidence, Patch
from qgp.core.gp.kernels import Kernel
from qgp.core.gp.observations import Observations
from qgp.core.gp.priors import Hyperprior

_TOLERANCE = 0.15  # in log probability, per patch; the data cannot tell parameters this close apart
_LONGEST_STEP = 2.5  # in a log parameter; the quadratic model holds no further
# Levenberg and Marquardt's damping: at the start, and its factor after a good, a poor and a failed step.
_DAMPING = 0.3
_AFTER_GOOD, _AFTER_POOR, _AFTER_FAILED = 0.4, 3, 6


@dataclass(frozen=True)
class Tuned:
    """degrees_of_freedom: how many parameters the data fixed, not the prior. They cause optimism."""

    prior: Hyperprior
    parameters: Floats
    degrees_of_freedom: float
    loss: float
    rows: int

    @property
    def kernel(self) -> Kernel:
        return self.prior.kernel(self.parameters)

    @property
    def akaike_loss(self) -> float:
        """The loss to expect on as many new rows, by which kernels of different sizes can be compared."""
        return self.loss + self.degrees_of_freedom


def tune(
    prior: Hyperprior,
    patches: Sequence[Observations],
    start: Floats,
    steps: int,
    progress: Progress = silent,
    least_promise: float = 0.0,
) -> Tuned:
    """Take at most `steps` damped Newton steps from `start`, if the first has the `least_promise` of gain."""
    parameters, damping, tolerance = start, _DAMPING, _TOLERANCE * len(patches)
    prepared = [Patch(prior, data) for data in patches]
    evidence = Evidence(prior, parameters, *prepared)
    loss = evidence.loss
    gradient, information = evidence.derivatives()
    for done in range(1, steps + 1):
        progress(done / (steps + 1), "")
        hessian = information + prior.precision + damping * np.eye(len(start))
        step = -np.linalg.solve(hessian, gradient)
        if done == 1 and -gradient @ step / 2 < least_promise:
            break
        step *= _LONGEST_STEP / max(np.abs(step).max(), _LONGEST_STEP)
        promised = -gradient @ step / 2
        if abs(promised) < tolerance:
            break
        try:
            evidence = Evidence(prior, parameters + step, *prepared)
            gain = loss - evidence.loss
        except np.linalg.LinAlgError:
            gain = 0.0
        if gain <= 0:
            damping = _AFTER_FAILED * damping + 1
            continue
        parameters, loss = parameters + step, evidence.loss
        damping *= _AFTER_GOOD if gain > promised / 2 else _AFTER_POOR
        if done == steps or gain < tolerance:
            break
        gradient, information = evidence.derivatives()
    degrees_of_freedom = np.trace(np.linalg.solve(information + prior.precision, information))
    rows = sum(map(len, patches))
    return Tuned(prior, parameters, float(np.clip(degrees_of_freedom, 0, rows)), loss, rows)
