"""The warped GP: g(y) = μ(x) + s(x) · Z, with the scale s and the shape of Z learned from held-out errors.

Quick pilots try a few warps and kernels, and the most promising are refitted in full.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from qgp.core.data import Floats, Progress, span
from qgp.core.ensemble.members import Fitted
from qgp.core.ensemble.stacking import stacking_weights
from qgp.core.gp.priors import Hyperprior
from qgp.core.learners.problem import Problem
from qgp.core.learners.warped_gp.pilot import Pilot
from qgp.core.learners.warped_gp.refit import carry_on, refit
from qgp.core.preprocessing.warps import Warp, promising_powers

_MOST_PILOTS = 5  # two warps, and three more kernels


def fit(problem: Problem, earlier: Sequence[Fitted], progress: Progress) -> list[Fitted]:
    """Members from the best pilot first."""
    if kept := problem.memory.earlier.get("warped_gps"):
        # The other learners build on a GP, so the best stays even if the stack has no use for it.
        wanted = [each for each in kept if problem.memory.wants(each.name)] or kept[:1]
        ends = np.linspace(0, 1, len(wanted) + 1)
        return [
            each
            for k, gp in enumerate(wanted)
            for each in carry_on(problem, gp, span(progress, *ends[k : k + 2]))
        ]
    piloted = 0.1 + 0.3 * 1000 / (1000 + len(problem))  # the pilots' cost is capped, and a refit's is not
    pilots = _worth_refitting(
        problem, _pilots(problem, span(progress, 0, piloted, "trying warps and kernels"))
    )
    ends = np.linspace(piloted, 1, len(pilots) + 1)
    return [each for k, pilot in enumerate(pilots) for each in refit(pilot, span(progress, *ends[k : k + 2]))]


def _pilots(problem: Problem, progress: Progress) -> list[Pilot]:
    config, y = problem.config, problem.target.y
    ends = np.linspace(0, 1, _MOST_PILOTS + 1)
    reports = (span(progress, start, end) for start, end in pairwise(ends))

    def pilot(prior: Hyperprior, warp: Warp, start: Floats | None = None) -> Pilot:
        return Pilot(problem, prior, warp, prior.mean if start is None else start, next(reports))

    general = problem.hyperprior(config.general_kernel)
    first, *others = (Warp.fit(y, power) for power in promising_powers(problem.x, y, config))
    pilots = [pilot(general, first)]
    # Another warp changes the kernel's parameters little.
    pilots += [pilot(general, warp, pilots[0].tuned.parameters) for warp in others]
    best = _ranked(problem, pilots, least_gain=0)[0][1]
    if best.unexplained >= config.smooth_kernels_below:
        return pilots

    smooth = pilot(problem.hyperprior(config.smooth_kernel), best.warp)
    pilots += [smooth, pilot(problem.hyperprior(config.paper_kernel), Warp.fit(y, 1))]
    prior = problem.hyperprior(config.layered_kernel)
    layered = pilot(prior, best.warp, prior.with_last_term(smooth.tuned.parameters))
    adds_something = layered.tuned.akaike_loss < smooth.tuned.akaike_loss - config.layer_evidence
    return [*pilots, layered] if adds_something else pilots


def _worth_refitting(problem: Problem, pilots: list[Pilot]) -> list[Pilot]:
    config = problem.config
    if len(problem) <= config.refit_all_rows:
        # These weights are for rows like the training rows, and say little of later ones.
        return [
            pilot for weight, pilot in _ranked(problem, pilots, least_gain=0) if weight or problem.forward
        ]
    useful = [pilot for weight, pilot in _ranked(problem, pilots, config.pilot_gain) if weight]
    return useful[: 1 if len(problem) > config.refit_one_rows else 2]


def _ranked(problem: Problem, pilots: list[Pilot], least_gain: float) -> list[tuple[float, Pilot]]:
    """Each pilot with its stacking weight, the heaviest first."""
    fitted = [pilot.fitted for pilot in pilots]
    weights = stacking_weights(fitted, problem.outcomes(fitted[0].validation), least_gain)
    totals = [float(each.sum()) for each in weights]
    return sorted(zip(totals, pilots, strict=True), key=lambda pair: -pair[0])
