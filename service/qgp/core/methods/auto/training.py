"""Fitting one conditional distribution: the learners, their stack, its calibration and the hurdles."""

from dataclasses import replace

import numpy as np

from qgp.core import learners
from qgp.core.config import AutoConfig
from qgp.core.data import Bools, Dataset, Floats, Progress, span
from qgp.core.distributions import Distribution
from qgp.core.ensemble.calibration import calibrate
from qgp.core.ensemble.members import Fitted
from qgp.core.ensemble.stacking import assemble, stacking_weights
from qgp.core.gp.priors import pooled
from qgp.core.learners.hurdle import Events, fit_hurdle
from qgp.core.learners.problem import Problem
from qgp.core.methods.auto.model import Conditional
from qgp.core.preprocessing.inputs import fit_inputs
from qgp.core.preprocessing.support import point_masses
from qgp.core.preprocessing.target import fit_target
from qgp.core.validation import LeaveOneOut

_HURDLE_TIME = 0.06  # of a fit
_FLOAT32_BYTES = 4


def fit_conditional(
    data: Dataset, rng: np.random.Generator, config: AutoConfig, progress: Progress
) -> tuple[Conditional, Distribution]:
    """The model of shuffled, distinct rows, and its held-out distribution at the first of them."""
    inputs, x = fit_inputs(data, config)
    masses = point_masses(data.y, config)
    rest = ~np.isin(data.y, masses)
    scaler, target = fit_target(data.y, rest, rng, config)
    validation = LeaveOneOut(int(rest.sum()), config.held_out_rows)
    problem = Problem(
        x=x if rest.all() else x[rest],
        target=target,
        weight=data.weight[rest] / data.weight[rest].mean(),
        basis=inputs.basis,
        ties=pooled(inputs.encoder.ties, x, data.y, config.tuned_columns),
        validations=(validation,),
        storage=config.storage_bytes + _FLOAT32_BYTES * (data.x.size + len(data.y)),
        config=config,
        rng=rng,
    )

    learned = 1 - _HURDLE_TIME * len(masses)
    fitted = fit_learners(problem, span(progress, 0, learned))
    progress(learned, "stacking")
    outcomes = problem.outcomes(validation)
    weights = stacking_weights(fitted, outcomes, config.member_gain)
    ensemble, quantiles = assemble(fitted, weights, len(problem))
    calibration = calibrate(quantiles, outcomes, config)

    hurdles, held_out, among = [], [(rest, quantiles)], rest
    for k, value in enumerate(masses[::-1]):
        among = among | (data.y == value)
        report = span(
            progress, learned + _HURDLE_TIME * k, learned + _HURDLE_TIME * (k + 1), "fitting spikes"
        )
        is_value = (data.y[among] == value).astype(float)
        validation = LeaveOneOut(len(is_value), config.scored_rows)
        events = Events(float(value), x[among], is_value, data.weight[among], validation)
        hurdle, log_odds = fit_hurdle(events, problem.hyperprior(config.general_kernel), config, report)
        hurdles.append(hurdle)
        held_out.append((among, log_odds))

    model = Conditional(inputs, ensemble, calibration, scaler, tuple(hurdles))
    optimism = sum(each.optimism * own.sum() for each, own in zip(fitted, weights, strict=True))
    distribution = _held_out(model, x[: config.scored_rows], held_out)
    # Tuning saw the rows that were left out, so new rows miss by a little more.
    return replace(model, calibration=calibration.widened(optimism)), distribution


def fit_learners(problem: Problem, progress: Progress) -> list[Fitted]:
    ends = np.cumsum([0, *(time for _, time in learners.LEARNERS)])
    ends = ends / ends[-1]
    fitted: list[Fitted] = []
    for k, (learner, _) in enumerate(learners.LEARNERS):
        fitted += learner(problem, fitted, span(progress, ends[k], ends[k + 1]))
    return fitted


def _held_out(model: Conditional, x: Floats, known: list[tuple[Bools, Floats]]) -> Distribution:
    """`known` has the quantiles, then each hurdle's log odds, each with the rows that trained that part.

    The other rows had no say in the part, so a plain prediction is held out too.
    """
    quantiles = np.empty((len(x), len(model.calibration.scores)))
    log_odds = np.empty((len(model.hurdles), len(x)))
    on_mass = ~known[0][0][: len(x)]
    quantiles[on_mass], log_odds[:, on_mass] = model.parts(x[on_mass])
    for part, (trained, values) in zip([quantiles, *log_odds], known, strict=True):
        rows = np.flatnonzero(trained[: len(x)])
        part[rows] = values[: len(rows)]
    return model.distribution(quantiles, log_odds)
