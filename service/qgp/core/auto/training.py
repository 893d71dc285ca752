"""Fitting `auto`, from a dataset to a model and its diagnostics."""

from dataclasses import replace
from typing import Any

import numpy as np

from qgp.core.auto import atoms
from qgp.core.auto.effects import fit_effects
from qgp.core.auto.encoding import Encoder
from qgp.core.auto.ensemble import fit_ensemble
from qgp.core.auto.families import Family, pooled
from qgp.core.auto.growing import JUDGED_ROWS, Sample
from qgp.core.auto.kernel import Basis
from qgp.core.auto.model import AutoModel, Outcome
from qgp.core.auto.numerics import blocks, fences, span, steady, truncated
from qgp.core.auto.shape import SCORES
from qgp.core.auto.spikes import fit_echo, fit_spike
from qgp.core.auto.stacking import calibrate, tail_bend
from qgp.core.data import Bools, Dataset, Floats, Progress
from qgp.core.distribution import Distribution
from qgp.core.fit import Fit
from qgp.core.repeats import originals

_LEAST_WEIGHT = 1e-9  # so that the squares of weights do not vanish


def fit(data: Dataset, seed: int, progress: Progress) -> Fit:
    progress(0, "encoding")
    rng = np.random.default_rng(seed)
    first = originals(data.x, data.y)
    kept = rng.permutation(np.flatnonzero(first == np.arange(len(first))))
    summed = np.maximum(np.bincount(first, data.weight, len(first)), _LEAST_WEIGHT)
    data = replace(data.take(kept), weight=truncated(summed[kept]))
    y, weight = data.y, data.weight

    effects, values = fit_effects(data)
    raw = np.concatenate([data.x, *values], axis=1)
    encoder = Encoder.fit(raw, np.r_[data.levels, np.zeros(2 * len(effects), int)])
    x = np.concatenate([encoder(raw[part]) for part in blocks(len(y), 65_536)])
    numbers = len(encoder.numbers.source)
    steps = int(np.clip(400 // (numbers or 1), 2, 12 if len(y) < 2000 else 32))
    # The flag of a level that training lacks needs a ramp too: its prior is that level's uncertainty.
    basis = Basis.fit(np.r_[encoder.all_flags(x[0]), x[:20_000]], steps)
    group = pooled(encoder.group, x, y)

    peaks = atoms.spikes(y)
    rest, end = ~np.isin(y, peaks), 0.97 - 0.06 * len(peaks)
    outcome, sample = _prepare(data, x, rest, rng)
    ensemble, knots, optimism = fit_ensemble(sample, basis, group, rng, span(progress, 0.02, end))
    scores = calibrate(knots, sample.smooth[: len(knots)], sample.weight[: len(knots)])
    outcome = replace(outcome, scores=scores, bend=tail_bend(scores, knots))

    spikes, known, among = [], [(rest, knots)], rest
    for k, peak in enumerate(peaks[::-1]):
        among = among | (y == peak)
        report = span(progress, end + 0.06 * k, end + 0.06 * (k + 1), "fitting spikes")
        family = Family.general(basis, group)
        spike, odds = fit_spike(float(peak), family, x[among], y[among], weight[among], report)
        spikes.append(spike)
        known.append((among, odds))

    progress(0.97, "diagnostics")
    echo = fit_echo(data, np.bincount(first)[kept])
    model = AutoModel(effects, encoder, basis, ensemble, outcome, tuple(spikes), echo)
    held_out = _held_out(model, x[:JUDGED_ROWS], known)
    # Tuning saw the rows that were left out, so new rows miss by a little more.
    model = replace(model, outcome=replace(outcome, scores=scores / (1 + optimism)))
    return Fit(model, held_out, kept[:JUDGED_ROWS], _relevance(model, data.x), _describe(model))


def _prepare(data: Dataset, x: Floats, rest: Bools, rng: np.random.Generator) -> tuple[Outcome, Sample]:
    """The rows that are on no spike, with y standardised, and the way back to y."""
    y, weight = data.y[rest], data.weight[rest]
    (floor, cap), grid = atoms.limits(data.y), atoms.grid(data.y)
    if y.min() >= 0:  # a spike below 0 is then a code, such as −1 for unknown
        floor = max(floor, 0.0)
    if grid is not None:
        grid = grid[~np.isin(grid, data.y[~rest])]
    # Only the odd value far from all others is moved; a heavy tail stays as it is.
    low, high = fences(y, 0.001)
    origin = 0.0 if y.min() >= 0 else float(np.median(y))
    unit = float((high - low) * ((np.clip(y, low, high) - low) / (high - low)).std())

    def standard(values: Floats) -> Floats:
        return steady((values - origin) / unit)

    tame = standard(np.clip(y, low, high))
    if grid is None:
        smooth, limits = tame, standard(np.array([floor, cap]))
    else:
        smooth, limits = standard(atoms.dither(np.clip(y, low, high), grid, rng)), np.array([-np.inf, np.inf])
    budget = 8e6 + 4 * (data.x.size + len(data.y))
    sample = Sample(x if rest.all() else x[rest], tame, smooth, weight / weight.mean(), limits, budget)
    bounds = (limit if np.isfinite(limit) else None for limit in (floor, cap))
    return Outcome(origin, unit, SCORES, np.zeros(2), next(bounds), next(bounds), grid), sample


def _held_out(model: AutoModel, x: Floats, known: list[tuple[Bools, Floats]]) -> Distribution:
    """The knots, then each spike's odds: `known` for the rows that trained them, predicted for the rest."""
    knots, odds = np.empty((len(x), len(SCORES))), np.empty((len(model.spikes), len(x)))
    spiked = ~known[0][0][: len(x)]
    knots[spiked], odds[:, spiked] = model.parts(x[spiked])
    for part, (trained, values) in zip([knots, *odds], known, strict=True):
        part[trained[: len(x)]] = values[: trained[: len(x)].sum()]
    return model.assemble(knots, odds)


def _relevance(model: AutoModel, x: Floats) -> Floats:
    """How far the quantiles move, on average, when a column takes another row's value."""
    width = x.shape[1]
    x, tau = x[: int(np.clip(1000 // (width + 1), 12, 150))], np.array([0.1, 0.5, 0.9])
    base, moved = model.predict_unseen(x).quantiles(tau), np.empty(width)
    for columns in blocks(width, 32):
        swapped = np.where(np.eye(width, dtype=bool)[columns, None], np.roll(x, 1, axis=0), x)
        found = model.predict_unseen(swapped.reshape(-1, width)).quantiles(tau)
        moved[columns] = np.abs(found.reshape(-1, *base.shape) - base).mean(axis=(1, 2))
    return moved


def _describe(model: AutoModel) -> dict[str, Any]:
    ensemble = model.ensemble
    sizes = [len(member.shapes) + bool(member.raw) for member in ensemble.members]
    *shares, crowd = (float(part.sum()) for part in np.split(ensemble.shares, np.cumsum(sizes, dtype=int)))
    members = [
        {
            "share": share,
            "power": member.warp.power,
            "variances": {term.profile: term.variance for term in member.surface.kernel.terms},
            "noise": member.surface.kernel.noise,
            "support_points": len(member.surface.points),
            "local": member.local is not None,
        }
        for share, member in zip(shares, ensemble.members, strict=True)
    ]
    return {
        "members": members,
        "neighbours_share": crowd,
        "spikes": [spike.value for spike in model.spikes],
        "discrete": model.outcome.grid is not None,
    }
