"""Fitting a conditional distribution for each validation: the learners, their stack, and the hurdles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from qgp.core import learners
from qgp.core.choices import Memory, open_memory
from qgp.core.config import AutoConfig
from qgp.core.data import Bools, Dataset, Floats, Ints, Progress, span
from qgp.core.distributions import Distribution
from qgp.core.ensemble.calibration import calibrate
from qgp.core.ensemble.members import Fitted
from qgp.core.ensemble.stacking import assemble, stacking_weights
from qgp.core.gp.priors import pooled
from qgp.core.learners.hurdle import Events, Hurdle, fit_hurdle
from qgp.core.learners.problem import Problem
from qgp.core.methods.auto.model import Conditional
from qgp.core.preprocessing.inputs import fit_inputs
from qgp.core.preprocessing.support import point_masses
from qgp.core.preprocessing.target import fit_target
from qgp.core.validation import ByGroup, Forward, Sampled, Validation

_HURDLE_TIME = 0.06  # of a fit


class Validated(NamedTuple):
    """A model, its distribution at the validation's scored rows, and what it was stacked from."""

    conditional: Conditional
    validation: Validation
    held_out: Distribution
    fitted: list[Fitted]


@dataclass(frozen=True)
class _Part:
    """The held-out `values` of the quantiles, or of a hurdle's log odds, and the rows that `trained` it."""

    trained: Bools
    values: Floats


class Training:
    """One fit of the learners to shuffled, distinct rows, under a `validation` and perhaps `forward` too.

    With `forward`, no value of y is set apart as a point mass: a series needs its zeros in their places.
    """

    def __init__(
        self,
        data: Dataset,
        validation: Sampled,
        forward: Forward | None,
        rng: np.random.Generator,
        config: AutoConfig,
    ) -> None:
        self._data, self._validation, self._config = data, validation, config
        features = data.ignoring([data.roles.clock])
        memory = open_memory(validation.name)
        self._inputs, self._x = fit_inputs(features, _encoding_order(validation, forward), config, memory)
        self._masses = np.empty(0) if forward else _point_masses(data.y, validation, config)
        self._rest = rest = ~np.isin(data.y, self._masses)
        self._scaler, target = fit_target(data.y, rest, rng, config)
        self._problem = Problem(
            data=data if rest.all() else data.take(rest),
            x=self._x if rest.all() else self._x[rest],
            target=target,
            basis=self._inputs.basis,
            ties=self._ties(memory),
            validation=validation.among(rest),
            forward=forward,
            config=config,
            rng=rng,
            memory=memory,
        )

    def _ties(self, memory: Memory) -> Ints:
        """Which parameters each encoded column uses: in an update, those that it used before."""
        encoder = self._inputs.encoder
        memory.follow_columns(encoder.numbers.source, encoder.flag_source, encoder.flag_value)
        first = np.unique(encoder.ties, return_index=True)[1]
        most = self._config.tuned_columns
        return memory.once("ties", lambda: pooled(encoder.ties, self._x, self._data.y, most)[first])[
            encoder.ties
        ]

    def run(self, progress: Progress) -> list[Validated]:
        """A model for each of the validations."""
        learned = 1 - _HURDLE_TIME * len(self._masses)
        fitted = learners.fit_all(self._problem, span(progress, 0, learned))
        hurdles = self._fit_hurdles(span(progress, learned, 1, "fitting spikes"))
        progress(1, "stacking")
        return [self._stack(validation, fitted, hurdles) for validation in self._problem.validations]

    def _fit_hurdles(self, progress: Progress) -> list[tuple[Hurdle, _Part]]:
        """The lightest first. Each is fitted on its own rows and those that passed it."""
        data, config = self._data, self._config
        prior = self._problem.hyperprior(config.general_kernel)
        hurdles, among = [], self._rest
        for done, value in enumerate(self._masses[::-1]):
            among = among | (data.y == value)
            validation = replace(self._validation.among(among), held=config.scored_rows)
            is_value = (data.y[among] == value).astype(float)
            events = Events(float(value), self._x[among], is_value, data.weight[among], validation)
            report = span(progress, done / len(self._masses), (done + 1) / len(self._masses))
            hurdle, log_odds = fit_hurdle(events, prior, config, report, self._problem.memory)
            hurdles.append((hurdle, _Part(among, log_odds)))
        return hurdles

    def _stack(
        self, validation: Validation, all_fitted: Sequence[Fitted], hurdles: list[tuple[Hurdle, _Part]]
    ) -> Validated:
        fitted = [each for each in all_fitted if each.validation is validation]
        outcomes = self._problem.outcomes(validation)
        weights = stacking_weights(fitted, outcomes, self._config.member_gain)
        used = [each for each, own in zip(fitted, weights, strict=True) if own.any()]
        names = [each.name or each.member.describe()["learner"] for each in used]
        self._problem.memory.made.setdefault("used", []).extend(names)
        ensemble, quantiles = assemble(fitted, weights, len(self._problem), self._problem.horizon)
        calibration = calibrate(quantiles, outcomes, self._config)
        model = Conditional(
            self._inputs, ensemble, calibration, self._scaler, tuple(each for each, _ in hurdles)
        )
        if hurdles:
            held_out = self._with_hurdles(
                model, [_Part(self._rest, quantiles), *(part for _, part in hurdles)]
            )
        else:
            held_out = model.distribution(quantiles, np.empty((0, len(quantiles))))
        # Tuning saw the rows that were left out, so new rows miss by a little more.
        optimism = sum(each.optimism * own.sum() for each, own in zip(fitted, weights, strict=True))
        model = replace(model, calibration=calibration.widened(optimism))
        return Validated(model, self._validation if hurdles else validation, held_out, fitted)

    def _with_hurdles(self, model: Conditional, parts: list[_Part]) -> Distribution:
        """At the first rows. Where a row did not train a part, a plain prediction is held out too."""
        scored = slice(self._config.scored_rows)
        raw, encoded, on_mass = self._data.x[scored], self._x[scored], ~self._rest[scored]
        quantiles = np.empty((len(raw), len(model.calibration.scores)))
        log_odds = np.empty((len(model.hurdles), len(raw)))
        quantiles[on_mass], log_odds[:, on_mass] = model.parts(raw[on_mass], encoded[on_mass])
        for values, part in zip([quantiles, *log_odds], parts, strict=True):
            rows = np.flatnonzero(part.trained[scored])
            values[rows] = part.values[: len(rows)]
        return model.distribution(quantiles, log_odds)


def _encoding_order(validation: Sampled, forward: Forward | None) -> Ints | Floats:
    """For target encoding: a row may use the y of rows that are higher in this, and of no others."""
    if forward:
        return -forward.time
    return validation.groups if isinstance(validation, ByGroup) else np.arange(validation.count)


def _point_masses(y: Floats, validation: Sampled, config: AutoConfig) -> Floats:
    """None if the other rows lie in too few groups to leave any out."""
    masses = point_masses(y, config)
    if isinstance(validation, ByGroup):
        groups_left = np.unique(validation.groups[~np.isin(y, masses)])
        return masses if len(groups_left) >= config.least_groups else masses[:0]
    return masses
