"""Fitting one member: a quick pilot that learns each row's noise, then the full fit."""

from dataclasses import dataclass

import numpy as np

from qgp.core.auto import local
from qgp.core.auto.families import Family
from qgp.core.auto.kernel import Kernel
from qgp.core.auto.member import Member, Scale, summarise
from qgp.core.auto.numerics import blocks, span
from qgp.core.auto.ridge import log_scale
from qgp.core.auto.shape import Table, by_key, shrunk, student
from qgp.core.auto.surface import Solved, Surface, blurred, exact, sparse
from qgp.core.auto.tuning import STEPS, Tuned, cross_tune, grouping_column, tune
from qgp.core.auto.warps import Warp, tamed
from qgp.core.data import Floats, Ints, Progress, silent
from qgp.core.repeats import row_keys

JUDGED_ROWS = 10_000  # on which candidates are stacked and calibrated
_SHAPE_ROWS = 40_000  # on which the scale and the tables are learned
_NOISY, _QUIET = 0.3, 0.01  # shares of t's variance that the pilot leaves unexplained
_EXACT_ROWS, _QUIET_EXACT_ROWS = 2000, 5000
_MAX_COLUMNS = 150  # that the scale and the local GP see


@dataclass(frozen=True)
class Sample:
    """Shuffled training rows, so that the first k of them are a random sample for any k.

    smooth: y, dithered if it lies on a grid. The mean is learned from y, and the rest from this.
    limits: the least and greatest that an answer may be.
    budget: the bytes that a member may spend on storing rows.
    """

    x: Floats
    y: Floats
    smooth: Floats
    weight: Floats
    limits: Floats
    budget: float


@dataclass(frozen=True)
class Grown:
    """A member and its candidates' leave-one-out quantiles at the first rows.

    optimism: the share by which tuning on the same rows has narrowed those errors.
    """

    member: Member
    candidates: list[Floats]
    optimism: float


def solve(
    family: Family,
    kernel: Kernel,
    x: Floats,
    t: Floats,
    relative: Floats,
    support: int | None,
    progress: Progress,
) -> Solved:
    """The GP through that many support points, or exactly."""
    if support is None:
        return exact(kernel, x, t, relative)
    distinct = np.sort(np.unique(row_keys(x[: 8 * support]), return_index=True)[1])[:support]
    return sparse(kernel, family.owner, x[distinct], x, t, relative, min(len(t), _SHAPE_ROWS), progress)


def leading_columns(kernel: Kernel, count: int = _MAX_COLUMNS) -> Ints:
    return np.sort(np.argsort(-kernel.sensitivity, kind="stable")[: min(count, _MAX_COLUMNS)])


class Pilot:
    """A GP with equal noise, tuned on few rows. It is cheap enough to try for each warp and family."""

    def __init__(self, sample: Sample, family: Family, warp: Warp, progress: Progress) -> None:
        self.sample, self.family, self.warp = sample, family, warp
        x, t = sample.x, warp.forward(sample.y)
        self.t = tamed(t)
        self.distrust, t = np.where(self.t != t, 1e8, 1.0), self.t
        self.tuned = self._tune(family.mean, span(progress, 0, 0.5))
        solved = self._solve(span(progress, 0.5, 0.7))
        column = grouping_column(x[: len(solved.mean)], t[: len(solved.mean)] - solved.mean)
        if column is not None:
            again = self._tune(family.sharpened(self.tuned.parameters, column), span(progress, 0.7, 0.8))
            if again.loss < self.tuned.loss:
                self.tuned = again
                solved = self._solve(span(progress, 0.8, 0.9))
        self.summary = summarise(*_extended(solved, x[:8000], silent))
        self.grown = _finish(sample, warp, solved.surface, None, self.summary, self.tuned)
        error = (t[:8000] - self.summary[:, 0]) ** 2 / self.distrust[:8000]
        self.unexplained = float(np.minimum(error, 10 * np.quantile(error, 0.95)).mean())

    def _tune(self, start: Floats, progress: Progress) -> Tuned:
        few = slice(400)
        return tune(self.family, self.sample.x[few], self.t[few], self.distrust[few], start, STEPS, progress)

    def _solve(self, progress: Progress) -> Solved:
        few, support = (slice(1000), None) if len(self.t) <= _QUIET_EXACT_ROWS else (slice(8000), 200)
        kernel, relative = self.family.kernel(self.tuned.parameters), self.distrust / self.sample.weight
        return solve(self.family, kernel, self.sample.x[few], self.t[few], relative[few], support, progress)

    def _noise(self, progress: Progress) -> tuple[Floats, Floats]:
        """What multiplies each row's noise variance: by the scale, and again where the row is an outlier."""
        x, member = self.sample.x, self.grown.member
        summary = np.r_[self.summary, summarise(*member.surface.at(x[len(self.summary) :], progress))]
        scale = np.concatenate([member.scale(summary[part], x[part]) for part in blocks(len(x), 8192)])
        excess = 1.6 * (np.log(scale) - summary[:, 1] / 2)
        varying = np.exp(np.clip(excess - excess.mean(), -3.4, 3.4))
        return varying, np.maximum(((self.t - summary[:, 0]) / (3.75 * scale)) ** 2, self.distrust)

    def grow(self, rng: np.random.Generator, progress: Progress) -> Grown:
        """Tune and solve again with each row's own noise. More effort would not help a noisy table."""
        x, t, family, weight = self.sample.x, self.t, self.family, self.sample.weight
        noisy, quiet = self.unexplained > _NOISY, self.unexplained < _QUIET
        support = None if len(t) <= (_QUIET_EXACT_ROWS if quiet else _EXACT_ROWS) else 250 if noisy else 1000
        tuning_share = 0.9 if support is None else 5000 / (5000 + len(t))
        ends = np.cumsum([0.08 * (1 - tuning_share), tuning_share, 0.35 * (1 - tuning_share)])
        varying, outlying = self._noise(span(progress, 0, ends[0], "learning the noise"))
        relative = varying * outlying
        few = slice(800 if noisy else 1100 if len(t) <= 4000 else 1600)
        overfits = support is None and self.tuned.overfits(len(t))
        tuning = span(
            progress, ends[0], (ends[0] + ends[1]) / 2 if overfits else ends[1], "tuning the kernel"
        )
        steps = 12 if self.unexplained < 5 * _QUIET else 5
        tuned = tune(family, x[few], t[few], relative[few], self.tuned.parameters, steps, tuning)
        unseen = None
        if overfits:
            checking = span(progress, (ends[0] + ends[1]) / 2, ends[1], "checking the kernel")
            tuned, unseen = cross_tune(family, x, t, relative, weight, tuned, checking)
        solving = span(progress, ends[1], ends[2], "fitting the mean")
        solved = solve(family, family.kernel(tuned.parameters), x, t, relative / weight, support, solving)
        found = nearby = None
        if support:
            refining = span(progress, ends[2], 1, "fitting local detail")
            found = self._refine(solved, np.sqrt(varying) * outlying**0.5 / weight, rng, refining)
        if found:
            nearby = found(x[: len(solved.mean)], np.arange(len(solved.mean)))
        summary = summarise(solved.mean if unseen is None else unseen, solved.variance, nearby)
        return _finish(self.sample, self.warp, solved.surface, found, summary, tuned)

    def _refine(
        self, solved: Solved, noise: Floats, rng: np.random.Generator, progress: Progress
    ) -> local.Local | None:
        kernel = solved.surface.kernel
        few = slice(int(self.sample.budget / (4 * (min(self.sample.x.shape[1], local.WIDTH) + 2))))
        x = self.sample.x[few]
        residual = self.t[few] - _extended(solved, x, span(progress, 0, 0.4))[0]
        # The metric has a parameter for each pair of columns, and each needs some rows to settle it.
        columns, rate = leading_columns(kernel, int((len(x) / 12) ** 0.5)), kernel.terms[-1].rate
        return local.fit_local(x, columns, residual, noise[few], rate, rng, span(progress, 0.4, 0.9))


def _extended(solved: Solved, x: Floats, progress: Progress) -> Floats:
    """The mean and variance (2, n) at x: left out in turn for the first rows, and plainly for the rest."""
    known = np.array([solved.mean, solved.variance])[:, : len(x)]
    return np.concatenate([known, solved.surface.at(x[known.shape[1] :], progress)], axis=1)


def _finish(
    sample: Sample, warp: Warp, surface: Surface, found: local.Local | None, summary: Floats, tuned: Tuned
) -> Grown:
    """Learn the scale and the shape from the leave-one-out `summary` of the first rows."""
    count, columns = len(summary), leading_columns(surface.kernel)
    y, weight, mean, deviation = (
        sample.smooth[:count],
        sample.weight[:count],
        summary[:, 0],
        np.exp(summary[:, 1] / 2),
    )
    standard = (warp.forward(y) - mean) / deviation
    key = blurred(mean, deviation**2 - surface.kernel.noise)
    inputs = np.c_[key, summary[:, 1:], sample.x[:count, columns]]
    regression, left_out = log_scale(inputs, summary.shape[1], standard, weight)
    # At an odd row both factors of the scale can be huge. Let it reach t's own, or the largest errors seen.
    cap = max(0.8, float(np.sort(np.abs(standard * deviation))[-max(2, count // 1000) :].mean()))
    scale = np.minimum(deviation * np.exp(left_out), cap)
    z = standard * deviation / scale
    overall = shrunk(z, weight, student(z, weight), 150)
    bins = int(np.clip(count**0.5 / 6, 2, 32))
    shapes = (Table(np.zeros(1), overall[None]), by_key(key, z, weight, bins, overall))
    raw = by_key(key, y, weight, int(1.5 * bins), None) if count >= 100 else None
    member = Member(warp, surface, found, Scale(columns, regression, cap), shapes, raw)
    candidates = member.candidates(mean[:JUDGED_ROWS], scale[:JUDGED_ROWS])
    return Grown(member, candidates, tuned.settled / len(sample.y))
