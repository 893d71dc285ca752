"""Refitting a pilot in full: on more rows, each with its own noise."""

from dataclasses import replace

import numpy as np

from qgp.core.data import Floats, Progress, silent, span
from qgp.core.ensemble.members import Fitted
from qgp.core.gp.conditioning import Solver
from qgp.core.gp.exact import ExactGP
from qgp.core.gp.nearest import NearestNeighbourGP, fit_nearest_neighbour_gp
from qgp.core.gp.observations import Observations
from qgp.core.gp.patches import patches
from qgp.core.gp.posterior import Conditioned, Moments, Posterior
from qgp.core.gp.priors import Hyperprior
from qgp.core.gp.sparse import SparseGP
from qgp.core.gp.tuning import Tuned, tune
from qgp.core.learners.problem import Problem
from qgp.core.learners.warped_gp.kept import FORMS, KeptGP, RowNotes, with_rows, without_rows
from qgp.core.learners.warped_gp.member import summarise
from qgp.core.learners.warped_gp.pilot import Pilot, warped_rows
from qgp.core.learners.warped_gp.residuals import Mean, fit_residuals
from qgp.core.numerics.arrays import TINY
from qgp.core.preprocessing.warps import Warp
from qgp.core.validation import Validation

_IDLE_PARAMETER = 1 / 20  # what a parameter that the prior seems to fix still costs, in degrees of freedom
# New rows are worth conditioning again if their noise must grow by this factor, and their squared errors are
# this share of all rows'. A row passes on about a twentieth of its own. Lesser ones wait for the next update.
_WILD_FACTOR, _WILD_SHARE = 9, 0.25
_MEAN_SIZE_PER_MEDIAN = 1.18  # of a normal error


def refit(pilot: Pilot, progress: Progress) -> list[Fitted]:
    """A member for each of the problem's validations. They share one posterior."""
    problem, solver = pilot.problem, _solver(pilot.problem, pilot.unexplained)
    learning, tuning, checking, solving, validating, refining = _stages(progress, solver, len(problem))
    varying, outlying = pilot.row_noise(learning)
    data = _with_noise(pilot.data, varying, outlying)

    tuned, untuned_mean = _tune(pilot, data, tuning), None
    if solver.inducing is None and _overfits(pilot):
        tuned, untuned_mean = _cross_tune(pilot, data, tuned, checking)
    gp = _condition(problem, solver, pilot.prior, tuned.parameters, data, solving)
    held_out, flattery = gp.held_out(problem.validation, validating), np.zeros(len(data))
    if untuned_mean is not None:
        flattery[: len(untuned_mean)] = held_out.mean - untuned_mean
        held_out = held_out._replace(mean=untuned_mean)

    nearest = None
    if isinstance(gp, SparseGP) and data.groups is None:  # in a new group, a row has no near neighbours
        residuals = _residuals(
            problem, data, varying, outlying, gp.posterior, held_out, span(refining, 0, 0.4)
        )
        nearest = _refine(problem, residuals, gp, span(refining, 0.4, 1))

    form = next(
        name for name in FORMS if problem.hyperprior(getattr(problem.config, name)).form == pilot.prior.form
    )
    kept = KeptGP(
        form=form,
        power=pilot.warp.power,
        unexplained=pilot.unexplained,
        is_exact=solver.inducing is None,
        parameters=tuned.parameters,
        degrees_of_freedom=tuned.degrees_of_freedom,
        notes=RowNotes.of(problem, varying, outlying, flattery),
    )
    return _members(problem, kept, Mean(pilot.warp, gp.posterior, nearest), gp, held_out)


def carry_on(problem: Problem, kept: KeptGP, progress: Progress) -> list[Fitted]:
    """As `refit`, with no pilot and no tuning: the GP of an earlier fit, on the rows as they are now."""
    prior, solver = problem.hyperprior(getattr(problem.config, kept.form)), _solver(problem, kept.unexplained)
    warp = Warp.fit(problem.target.y, kept.power)
    plain, solving = warped_rows(problem, warp), span(progress, 0, 0.7, "fitting the mean")
    columns = prior.kernel(kept.parameters).leading_columns(problem.config.regression_columns)
    is_new, varying, outlying, flattery = kept.notes.recalled(problem, columns)
    outlying = np.maximum(outlying, plain.noise)
    for report in (solving, silent):
        data = _with_noise(plain, varying, outlying)
        gp = _condition(problem, solver, prior, kept.parameters, data, report)
        held_out = gp.held_out(problem.validation)
        before, outlying = outlying, np.maximum(outlying, is_new * _outlying(problem, data, held_out))
        wild = (outlying / before)[outlying >= _WILD_FACTOR * before]
        if problem.config.outlier_scales**2 * wild.sum() < _WILD_SHARE * len(problem):
            break
    held_out = held_out._replace(mean=held_out.mean - flattery[: len(held_out.mean)])

    nearest, refining = None, span(progress, 0.7, 1, "fitting local detail")
    if isinstance(gp, SparseGP) and data.groups is None and (kept.nearest or kept.is_exact):
        residuals = _residuals(
            problem, data, varying, outlying, gp.posterior, held_out, span(refining, 0, 0.4)
        )
        if kept.nearest:
            nearest = with_rows(kept.nearest, residuals, problem.memory.columns)
        else:  # the table has outgrown an exact GP, so neighbours have yet to be tried
            nearest = _refine(problem, residuals, gp, span(refining, 0.4, 1))
    notes = RowNotes.of(problem, varying, outlying, flattery)
    kept = replace(kept, is_exact=solver.inducing is None, notes=notes)
    return _members(problem, kept, Mean(warp, gp.posterior, nearest), gp, held_out)


def _with_noise(data: Observations, varying: Floats, outlying: Floats) -> Observations:
    return replace(data, noise=varying * outlying, group_scale=np.sqrt(varying))


def _condition(
    problem: Problem,
    solver: Solver,
    prior: Hyperprior,
    parameters: Floats,
    data: Observations,
    progress: Progress,
) -> Conditioned:
    weighted = data.weighted(problem.weight).under(problem.validations[-1])
    return solver.condition(prior, parameters, weighted, progress)


def _outlying(problem: Problem, data: Observations, held_out: Moments) -> Floats:
    """As `Pilot.row_noise` has it, for the rows that were held out; 0 for the others."""
    rows = slice(len(held_out.mean))
    assert data.group_scale is not None
    size = np.abs(data.t[rows] - held_out.mean) / (np.sqrt(held_out.variance) * data.group_scale[rows])
    scale = _MEAN_SIZE_PER_MEDIAN * np.median(size) + TINY
    return np.pad((size / (problem.config.outlier_scales * scale)) ** 2, (0, len(data) - len(size)))


def _members(problem: Problem, kept: KeptGP, mean: Mean, gp: Conditioned, held_out: Moments) -> list[Fitted]:
    made = problem.memory.made
    made["warped_gps"] = (*made.get("warped_gps", ()), replace(kept, nearest=without_rows(mean.nearest)))

    correction = None
    if mean.nearest:
        assert isinstance(gp, SparseGP)
        correction = mean.nearest.held_out(problem.x, problem.validation, gp.influence)
    means: list[tuple[Validation, Mean, Floats]] = [
        (problem.validation, mean, summarise(held_out, correction))
    ]
    if (forward := problem.forward) and (horizon := problem.horizon):
        summary = np.c_[summarise(gp.held_out(forward)), horizon.of(forward.horizon)]
        means.append((forward, Mean(mean.warp, gp.posterior, horizon=horizon), summary))

    fitted, optimism = [], kept.degrees_of_freedom / len(problem)
    for validation, own, summary in means:
        member, quantiles = fit_residuals(problem, validation, own, summary)
        fitted.append(Fitted(member, validation, quantiles, optimism, name=kept.name))
    return fitted


def _solver(problem: Problem, unexplained: float) -> Solver:
    config = problem.config
    exact_rows = config.noise_free_exact_rows if unexplained < config.noise_free else config.exact_rows
    inducing = config.noisy_inducing_points if unexplained > config.noisy else config.inducing_points
    return Solver(None if len(problem) <= exact_rows else inducing, config.variance_rank)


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
    rows = config.noisy_tuning if pilot.unexplained > config.noisy else config.tuning
    sample = patches(data, rows, pilot.prior.kernel(pilot.tuned.parameters).sensitivity)
    return tune(pilot.prior, sample, pilot.tuned.parameters, config.warm_steps, progress)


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
        found.append(tune(prior, [sample], prior.mean, config.cold_steps, report).parameters)
        gp = ExactGP(prior.kernel(found[-1]), data.weighted(problem.weight), config.variance_rank)
        means[fold.held] = gp.held_out(validation).mean[fold.held]
    return Tuned(np.mean(found, axis=0), 0.0, tuned.loss), means


def _residuals(
    problem: Problem,
    data: Observations,
    varying: Floats,
    outlying: Floats,
    posterior: Posterior,
    held_out: Moments,
    progress: Progress,
) -> Observations:
    """For a nearest-neighbour GP, at as many rows as the member may store."""
    # Neighbours share much of their noise level, so only its root is left to tell them apart.
    data = replace(data, noise=np.sqrt(varying) * outlying**0.5).weighted(problem.weight)
    numbers_per_row = min(data.x.shape[1], problem.config.metric_dimensions) + 2
    data = data[: problem.storable_rows(numbers_per_row)]
    # Past the held-out rows, one row has too little say in the mean for it to matter.
    of_rest = posterior.mean_at(data.x[len(held_out.mean) :], progress)
    return replace(data, t=data.t - np.r_[held_out.mean, of_rest][: len(data)])


def _refine(
    problem: Problem, residuals: Observations, gp: SparseGP, progress: Progress
) -> NearestNeighbourGP | None:
    return fit_nearest_neighbour_gp(
        residuals, gp.influence, gp.posterior.kernel, problem.rng, problem.config, progress
    )
