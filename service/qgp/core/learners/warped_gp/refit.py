"""Refitting a pilot in full: on more rows, each with its own noise."""

from dataclasses import replace

import numpy as np

from qgp.core.data import Floats, Progress, span
from qgp.core.ensemble.members import Fitted
from qgp.core.gp.conditioning import Solver
from qgp.core.gp.exact import ExactGP
from qgp.core.gp.nearest import NearestNeighbourGP, fit_nearest_neighbour_gp
from qgp.core.gp.observations import Observations
from qgp.core.gp.posterior import Moments, Posterior
from qgp.core.gp.tuning import Tuned, tune
from qgp.core.learners.problem import Problem
from qgp.core.learners.warped_gp.member import Horizon, summarise
from qgp.core.learners.warped_gp.pilot import Pilot
from qgp.core.learners.warped_gp.residuals import Mean, fit_residuals
from qgp.core.validation import Forward, Validation

_IDLE_PARAMETER = 1 / 20  # what a parameter that the prior seems to fix still costs, in degrees of freedom


def refit(pilot: Pilot, progress: Progress) -> list[Fitted]:
    """A member for each of the problem's validations. They share one posterior."""
    problem, solver = pilot.problem, _solver(pilot)
    learning, tuning, checking, solving, validating, refining = _stages(progress, solver, len(problem))
    varying, outlying = pilot.row_noise(learning)
    data = replace(pilot.data, noise=varying * outlying, group_scale=np.sqrt(varying))

    tuned, untuned_mean = _tune(pilot, data, tuning), None
    if solver.inducing is None and _overfits(pilot):
        tuned, untuned_mean = _cross_tune(pilot, data, tuned, checking)
    weighted = data.weighted(problem.weight).under(problem.validations[-1])
    gp = solver.condition(pilot.prior, tuned.parameters, weighted, solving)
    held_out = gp.held_out(problem.validation, validating)
    if untuned_mean is not None:
        held_out = held_out._replace(mean=untuned_mean)

    nearest = None
    if solver.inducing and data.groups is None:  # in a new group, a row has no near neighbours
        # Neighbours share much of their noise level, so only its root is left to tell them apart.
        noisy = replace(data, noise=np.sqrt(varying) * outlying**0.5).weighted(problem.weight)
        nearest = _refine(problem, noisy, gp.posterior, held_out, refining)

    summary = summarise(held_out, nearest.held_out(data.x, problem.validation) if nearest else None)
    means: list[tuple[Validation, Mean, Floats]] = [
        (problem.validation, Mean(pilot.warp, gp.posterior, nearest), summary)
    ]
    if forward := problem.forward:
        horizon = _horizon(problem, forward)
        summary = np.c_[summarise(gp.held_out(forward)), horizon.of(forward.horizon)]
        means.append((forward, Mean(pilot.warp, gp.posterior, horizon=horizon), summary))

    fitted = []
    for validation, mean, summary in means:
        member, quantiles = fit_residuals(problem, validation, mean, summary)
        fitted.append(Fitted(member, validation, quantiles, tuned.degrees_of_freedom / len(problem)))
    return fitted


def _horizon(problem: Problem, forward: Forward) -> Horizon:
    column, moments = problem.data.roles.time, np.unique(forward.time)
    assert column is not None
    return Horizon(column, float(moments[-1]), float(np.median(np.diff(moments))))


def _solver(pilot: Pilot) -> Solver:
    config = pilot.problem.config
    exact_rows = config.noise_free_exact_rows if pilot.unexplained < config.noise_free else config.exact_rows
    inducing = config.noisy_inducing_points if pilot.unexplained > config.noisy else config.inducing_points
    return Solver(None if len(pilot.data) <= exact_rows else inducing, config.variance_rank)


def _stages(progress: Progress, solver: Solver, rows: int) -> list[Progress]:
    """Tuning costs much the same at any size, and the other stages grow with the rows."""
    tuning = 0.9 if solver.inducing is None else 5000 / (5000 + rows)
    shares = {
        "learning the noise": 0.08 * (1 - tuning),
        "tuning the kernel": 0.7 * tuning,
        "checking the kernel": 0.3 * tuning,
        "fitting the mean": 0.25 * (1 - tuning),
        "leaving rows out": 0.1 * (1 - tuning),
        "fitting local detail": 0.55 * (1 - tuning),
    }
    ends = np.cumsum([0, *shares.values()])
    return [span(progress, ends[k], ends[k + 1], stage) for k, stage in enumerate(shares)]


def _tune(pilot: Pilot, data: Observations, progress: Progress) -> Tuned:
    config = pilot.problem.config
    if pilot.unexplained > config.noisy:
        rows = config.noisy_tuning_rows
    else:
        rows = config.tuning_rows if len(data) <= config.large_table_rows else config.large_tuning_rows
    steps = config.long_warm_steps if pilot.unexplained < config.long_tuning_below else config.warm_steps
    return tune(pilot.prior, data[:rows], pilot.tuned.parameters, steps, progress)


def _overfits(pilot: Pilot) -> bool:
    """Whether there are so many parameters for the rows that only `_cross_tune` can judge the errors."""
    parameters = pilot.tuned.degrees_of_freedom + _IDLE_PARAMETER * len(pilot.tuned.parameters)
    return parameters > len(pilot.data) / pilot.problem.config.rows_per_parameter


def _cross_tune(pilot: Pilot, data: Observations, tuned: Tuned, progress: Progress) -> tuple[Tuned, Floats]:
    """Tune afresh without each fold, for held-out means that owe nothing to the row's own target.

    Returns those means after the average of all the tunings, which is steadier than any one of them.
    """
    problem, prior = pilot.problem, pilot.prior
    config, validation = problem.config, problem.validation
    folds, means, found = list(validation.folds()), np.empty(len(validation.rows)), [tuned.parameters]
    for k, fold in enumerate(folds):
        report = span(progress, k / len(folds), (k + 1) / len(folds))
        sample = data[fold.training[: config.fold_tuning_rows]]
        found.append(tune(prior, sample, prior.mean, config.cold_steps, report).parameters)
        gp = ExactGP(prior.kernel(found[-1]), data.weighted(problem.weight), config.variance_rank)
        means[fold.held] = gp.held_out(validation).mean[fold.held]
    return Tuned(np.mean(found, axis=0), 0.0, tuned.loss), means


def _refine(
    problem: Problem, data: Observations, posterior: Posterior, held_out: Moments, progress: Progress
) -> NearestNeighbourGP | None:
    """A nearest-neighbour GP of the residuals, on as many rows as the member may store."""
    numbers_per_row = min(data.x.shape[1], problem.config.metric_dimensions) + 2
    data = data[: problem.storable_rows(numbers_per_row)]
    # Past the held-out rows, one row has too little say in the mean for it to matter.
    of_rest = posterior.at(data.x[len(held_out.mean) :], span(progress, 0, 0.4))
    residuals = replace(data, t=data.t - held_out.followed_by(of_rest).mean[: len(data)])
    return fit_nearest_neighbour_gp(
        residuals, posterior.kernel, problem.rng, problem.config, span(progress, 0.4, 1)
    )
