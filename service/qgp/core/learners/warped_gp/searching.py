"""The warped GP's search: which warps and kernels, each row's noise, and the kernel's parameters."""

from collections.abc import Iterator, Sequence

from qgp.core.config import KernelForm
from qgp.core.data import Floats, Progress, named, split
from qgp.core.ensemble.members import Fitted
from qgp.core.ensemble.stacking import stacking_weights
from qgp.core.gp.nearest import search_metric
from qgp.core.gp.patches import patches
from qgp.core.gp.tuning import tune
from qgp.core.learners import optimism
from qgp.core.learners.problem import Problem
from qgp.core.learners.warped_gp.noise import RowNoise, with_noise
from qgp.core.learners.warped_gp.pilot import Pilot, run_pilot
from qgp.core.learners.warped_gp.plan import MeanPlan, WarpedGPPlan
from qgp.core.preprocessing.warps import Warp, promising_powers

_MOST_PILOTS = 5  # two warps, and three more kernels


def search(problem: Problem, earlier: Sequence[Fitted], progress: Progress) -> Iterator[WarpedGPPlan]:
    """The best pilot's plan comes first."""
    share = 0.1 + 0.3 * 1000 / (1000 + len(problem))  # the pilots' cost is capped, and the rest is not
    piloting, rest = split(progress, share, 1 - share)
    pilots = _worth_tuning(problem, _pilots(problem, named(piloting, "trying warps and kernels")))
    for pilot, report in zip(pilots, split(rest, *[1] * len(pilots)), strict=True):
        yield _plan_from(problem, pilot, report)


def _pilots(problem: Problem, progress: Progress) -> list[Pilot]:
    config, y = problem.config, problem.target.y
    reports = iter(split(progress, *[1] * _MOST_PILOTS))

    def pilot(form: KernelForm, warp: Warp, start: Floats | None = None) -> Pilot:
        return run_pilot(problem, form, warp, start, next(reports))

    first, *others = (Warp.fit(y, power) for power in promising_powers(problem.x, y, config))
    pilots = [pilot("general_kernel", first)]
    # Another warp changes the kernel's parameters little.
    pilots += [pilot("general_kernel", warp, pilots[0].tuned.parameters) for warp in others]
    best = _ranked(problem, pilots, least_gain=0)[0][1]
    if best.unexplained >= config.smooth_kernels_below:
        return pilots

    smooth = pilot("smooth_kernel", best.warp)
    pilots += [smooth, pilot("paper_kernel", Warp.fit(y, 1))]
    start = problem.hyperprior("layered_kernel").with_last_term(smooth.tuned.parameters)
    layered = pilot("layered_kernel", best.warp, start)
    adds_something = layered.tuned.akaike_loss < smooth.tuned.akaike_loss - config.layer_evidence
    return [*pilots, layered] if adds_something else pilots


def _worth_tuning(problem: Problem, pilots: list[Pilot]) -> list[Pilot]:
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
    if len(pilots) == 1:
        return [(1.0, pilots[0])]
    fitted = [pilot.fitted for pilot in pilots]
    weights = stacking_weights(fitted, problem.outcomes(fitted[0].validation), least_gain)
    totals = [float(each.sum()) for each in weights]
    return sorted(zip(totals, pilots, strict=True), key=lambda pair: -pair[0])


def _plan_from(problem: Problem, pilot: Pilot, progress: Progress) -> WarpedGPPlan:
    config, prior, is_noisy = problem.config, pilot.prior, pilot.unexplained > problem.config.noisy
    exact_rows = config.noise_free_exact_rows if pilot.unexplained < config.noise_free else config.exact_rows
    is_exact = len(problem) <= exact_rows
    # Tuning costs much the same at any size, and the other steps grow with the rows.
    growing = 0.1 if is_exact else len(problem) / 5000
    learning, tuning, checking, solving, refining = split(
        progress, growing / 8, 0.7, 0.3, growing / 3, growing / 2
    )

    # The pilot's errors give each row its own noise, and the kernel is tuned again under that.
    varying, outlying = pilot.row_noise(problem, named(learning, "learning the noise"))
    data = with_noise(pilot.data, varying, outlying)
    start = pilot.tuned.parameters
    sample = patches(
        data, config.noisy_tuning if is_noisy else config.tuning, prior.kernel(start).sensitivity
    )
    tuned = tune(prior, sample, start, config.warm_steps, named(tuning, "tuning the kernel"))

    crossed = None
    if is_exact and optimism.needs_measuring(pilot.tuned, problem):
        crossed = optimism.cross_tune(problem, prior, data, tuned, named(checking, "checking the kernel"))
    inducing = config.noisy_inducing_points if is_noisy else config.inducing_points
    mean = MeanPlan(
        form=pilot.form,
        power=pilot.warp.power,
        parameters=crossed.parameters if crossed else tuned.parameters,
        noise=RowNoise.of(problem, varying, outlying),
        inducing=None if is_exact else inducing,
        most_rows=int(config.exact_growth * exact_rows) if is_exact else None,
    )

    # The rest is learned from the errors of that GP.
    trial = problem.run.trials.keep(mean, mean.condition(problem, solving))
    freedom = (
        crossed.degrees_of_freedom(problem, data, trial.held_out.mean)
        if crossed
        else tuned.degrees_of_freedom
    )
    metric = None
    if influence := trial.held_out.influence:
        kernel, rng = trial.gp.posterior.kernel, problem.run.rng("metric")
        metric = search_metric(
            trial.residuals, influence, kernel, rng, config, named(refining, "fitting local detail")
        )
    return WarpedGPPlan(mean, metric, freedom)
