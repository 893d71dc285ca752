"""The warped GP's search: which warps and kernels, each row's noise, and the kernel's parameters."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from qgp.core.config import AutoConfig
from qgp.core.data import Progress, named, silent, split
from qgp.core.ensemble.members import Fitted
from qgp.core.ensemble.stacking import stacking_weights
from qgp.core.gp.nearest import search_metric
from qgp.core.gp.observations import Observations
from qgp.core.gp.patches import patches
from qgp.core.gp.tuning import Tuned, tune
from qgp.core.learners.problem import Problem
from qgp.core.learners.warped_gp.noise import RowNoise, with_noise
from qgp.core.learners.warped_gp.pilot import Pilot, run_pilot
from qgp.core.learners.warped_gp.plan import MeanPlan, WarpedGPPlan
from qgp.core.preprocessing.warps import Warp, promising_power


def search(
    problem: Problem, earlier: Sequence[Fitted], progress: Progress
) -> Iterator[tuple[WarpedGPPlan, Fitted]]:
    """The best pilot's plan comes first."""
    share = 0.1 + 0.3 * 1000 / (1000 + len(problem))  # the pilots' cost is capped, and the rest is not
    piloting, rest = split(progress, share, 1 - share)
    pilots = _worth_tuning(problem, _pilots(problem, named(piloting, "trying warps and kernels")))
    for pilot, report in zip(pilots, split(rest, *[1] * len(pilots)), strict=True):
        yield _plan_from(problem, pilot, report)


def _pilots(problem: Problem, progress: Progress) -> list[Pilot]:
    """The general kernel under the most promising warp; then, the less noise that leaves, the more rivals."""
    of_first, of_unwarped, of_smoother = split(progress, 1, 1, 2)
    y = problem.target.y
    warp = Warp.fit(y, promising_power(problem.x, y))
    first = run_pilot(problem, "general_kernel", warp, None, of_first)
    pilots = [first, *_unwarped_pilots(problem, first, of_unwarped)]
    if problem.validation.by_group:
        return pilots  # a new group's own level is most of its error, and no other kernel would lessen that
    return pilots + _smoother_pilots(problem, pilots, of_smoother)


def _unwarped_pilots(problem: Problem, first: Pilot, progress: Progress) -> list[Pilot]:
    """An additive fit chose the warp. Where the kernel calls much of y noise, that fit has missed little."""
    if first.warp.power == 1 or first.tuned.kernel.noise > problem.config.noisy:
        return []
    # Another warp changes the kernel's parameters little.
    return [run_pilot(problem, first.form, Warp.fit(problem.target.y, 1), first.tuned.parameters, progress)]


def _smoother_pilots(problem: Problem, pilots: list[Pilot], progress: Progress) -> list[Pilot]:
    """Under the best of the pilots' warps, if the table has little noise."""
    if min(pilot.unexplained for pilot in pilots) >= problem.config.smooth_kernels_below:
        return []
    _, best = _ranked(problem, pilots, least_gain=0)[0]
    of_smooth, of_layered = split(progress, 1, 1)
    smooth = run_pilot(problem, "smooth_kernel", best.warp, None, of_smooth)
    return [smooth, *_layered_pilots(problem, smooth, of_layered)]


def _layered_pilots(problem: Problem, smooth: Pilot, progress: Progress) -> list[Pilot]:
    """The smooth kernel with a third term, if Akaike's criterion favours that."""
    start = problem.hyperprior("layered_kernel").with_last_term(smooth.tuned.parameters)
    layered = run_pilot(problem, "layered_kernel", smooth.warp, start, progress)
    gain = smooth.tuned.akaike_loss - layered.tuned.akaike_loss
    return [layered] if gain > problem.config.layer_evidence else []


def _worth_tuning(problem: Problem, pilots: list[Pilot]) -> list[Pilot]:
    config = problem.config
    if len(problem) <= config.refit_all_rows:
        return [pilot for weight, pilot in _ranked(problem, pilots, least_gain=0) if weight]
    useful = [pilot for weight, pilot in _ranked(problem, pilots, config.pilot_gain) if weight]
    return useful[: 1 if len(problem) > config.refit_one_rows else 2]


def _ranked(problem: Problem, pilots: list[Pilot], least_gain: float) -> list[tuple[float, Pilot]]:
    """Each pilot with its stacking weight, the heaviest first."""
    if len(pilots) == 1:
        return [(1.0, pilots[0])]
    fitted = [pilot.fitted for pilot in pilots]
    weights = stacking_weights(fitted, problem.outcomes(len(pilots[0].summary)), least_gain)
    totals = [float(each.sum()) for each in weights]
    return sorted(zip(totals, pilots, strict=True), key=lambda pair: -pair[0])


def _plan_from(problem: Problem, pilot: Pilot, progress: Progress) -> tuple[WarpedGPPlan, Fitted]:
    config = problem.config
    exact_rows = config.noise_free_exact_rows if pilot.unexplained < config.noise_free else config.exact_rows
    inducing = config.noisy_inducing_points if pilot.unexplained > config.noisy else config.inducing_points
    is_exact = len(problem) <= exact_rows
    learning, tuning, solving, refining = _stages(progress, len(problem), is_exact)

    varying, outlying = pilot.row_noise(problem, learning)
    data = with_noise(pilot.data, varying, outlying)
    tuned = _tuned_again(pilot, data, config, tuning)
    mean = MeanPlan(
        form=pilot.form,
        mixed=tuned.prior.mixed,
        power=pilot.warp.power,
        parameters=tuned.parameters,
        noise=RowNoise.of(problem, varying, outlying),
        inducing=None if is_exact else inducing,
        most_rows=int(config.exact_growth * exact_rows) if is_exact else None,
    )

    # A sparse GP leaves fine detail in its errors, which a row's neighbours may know.
    trial, metric = mean.condition(problem, solving), None
    if influence := trial.held_out.influence:
        metric = search_metric(trial.residuals, influence, tuned.kernel, config.regression_columns, refining)
    plan = WarpedGPPlan(mean, metric, tuned.degrees_of_freedom)
    return plan, plan.fit_around(trial)


def _tuned_again(pilot: Pilot, data: Observations, config: AutoConfig, progress: Progress) -> Tuned:
    """From the pilot's parameters, on larger patches of `data`, in which each row has its own noise."""
    is_noisy = pilot.unexplained > config.noisy
    if is_noisy and pilot.tuned.rows == len(data):
        return pilot.tuned  # only more rows would tell a noisy table's parameters any better
    rows = config.noisy_tuning if is_noisy else config.tuning
    sample = patches(data, rows, pilot.tuned.kernel.sensitivity)
    tuned = tune(pilot.tuned.prior, sample, pilot.tuned.parameters, config.warm_steps, progress)
    return tuned if is_noisy or data.groups is not None else _with_mixing(tuned, sample, config)


def _with_mixing(tuned: Tuned, sample: list[Observations], config: AutoConfig) -> Tuned:
    """With the most relevant number columns mixed, if a first step promises much and the rest deliver."""
    segments = np.bincount(tuned.prior.basis.piecewise.column, minlength=len(tuned.prior.ties))
    numbers = [int(j) for j in np.argsort(-tuned.kernel.sensitivity, kind="stable") if segments[j] > 2]
    pairs = tuned.rows / config.rows_per_share / len(tuned.kernel.terms)
    affordable = int((1 + (1 + 8 * pairs) ** 0.5) / 2)  # columns that have no more pairs than that
    prior = replace(tuned.prior, mixed=tuple(numbers[: min(affordable, config.mixed_columns)]))
    if not prior.shares:
        return tuned
    start = np.pad(tuned.parameters, (0, prior.shares))
    mixed = tune(prior, sample, start, config.warm_steps, silent, config.mixing_promise * prior.shares)
    return mixed if mixed.akaike_loss < tuned.akaike_loss else tuned


def _stages(progress: Progress, rows: int, is_exact: bool) -> Iterator[Progress]:
    """For the progress bar. Tuning costs much the same at any size, and the others grow with the rows."""
    growing = 0.1 if is_exact else rows / 5000
    shares = {
        "learning the noise": growing / 8,
        "tuning the kernel": 1,
        "fitting the mean": growing / 3,
        "fitting local detail": growing / 2,
    }
    return map(named, split(progress, *shares.values()), shares)
