"""The stack of members: which to fit, which to keep, and in what shares."""

from dataclasses import dataclass

import numpy as np

from qgp.core.auto.crowd import Crowd
from qgp.core.auto.families import Family
from qgp.core.auto.growing import Pilot, Sample
from qgp.core.auto.kernel import Basis, Rows
from qgp.core.auto.member import Member
from qgp.core.auto.neighbours import SEARCH_WIDTH, Neighbours
from qgp.core.auto.numerics import blocks, span
from qgp.core.auto.shape import smoother
from qgp.core.auto.stacking import Stack
from qgp.core.auto.warps import Warp, powers
from qgp.core.data import Floats, Ints, Progress

_LITTLE_NOISE = 0.1  # the unexplained share of variance below which finer kernels are tried
_SMALL, _HUGE = 1000, 60_000  # rows: up to the first every pilot is grown; past the second only the best
_WORTH = 0.004  # the least fall in loss that pays for another member


@dataclass(frozen=True)
class Ensemble:
    """`shares` has one entry for each candidate of the members in turn, and then of the crowd.

    rows: how many it was trained on, which sets how much its quantiles are smoothed.
    """

    members: tuple[Member, ...]
    crowd: Crowd | None
    shares: Floats
    rows: int

    def __call__(self, rows: Rows) -> Floats:
        """Ordered quantiles (n, levels)."""
        candidates = [candidate for member in self.members for candidate in member(rows)]
        return _blend(candidates + (self.crowd(rows) if self.crowd else []), self.shares, self.rows)


def fit_ensemble(
    sample: Sample, basis: Basis, group: Ints, rng: np.random.Generator, progress: Progress
) -> tuple[Ensemble, Floats, float]:
    """The ensemble, its leave-one-out quantiles at the first rows, and their `Grown.optimism`."""
    trying = 0.1 + 0.3 * 1000 / (1000 + len(sample.y))
    pilots = _pilots(sample, basis, group, span(progress, 0, trying, "trying warps and kernels"))
    ends = np.linspace(trying, 0.95, len(pilots) + 1)
    grown = [pilot.grow(rng, span(progress, ends[k], ends[k + 1])) for k, pilot in enumerate(pilots)]
    progress(0.95, "stacking")
    offers = [one.candidates for one in grown]
    judged, crowd = len(offers[0][0]), _crowd(sample, grown[0].member)
    if crowd:
        offers.append(crowd(basis(sample.x[:judged]), np.arange(judged)))
    shares, owner = _shares(offers, sample, _WORTH)
    used, kept = np.bincount(owner, shares) > 0, shares > 0
    members = tuple(one.member.keeping(kept[owner == k]) for k, one in enumerate(grown) if used[k])
    kept[owner == len(grown)] = used[-1]
    knots = _blend([candidate for offer in offers for candidate in offer], shares, len(sample.y))
    optimism = np.bincount(owner, shares)[: len(grown)] @ [one.optimism for one in grown]
    ensemble = Ensemble(members, crowd if used[-1] else None, shares[kept], len(sample.y))
    return ensemble, knots, float(optimism)


def _pilots(sample: Sample, basis: Basis, group: Ints, progress: Progress) -> list[Pilot]:
    """The pilots worth growing, the best first."""
    general = Family.general(basis, group)
    pilots: list[Pilot] = []

    def add(family: Family, warp: Warp) -> None:
        done = len(pilots) / 4
        pilots.append(Pilot(sample, family, warp, span(progress, done, done + 1 / 4)))

    def ranked(worth: float) -> list[tuple[float, Pilot]]:
        shares, owner = _shares([pilot.grown.candidates for pilot in pilots], sample, worth)
        return sorted(zip(np.bincount(owner, shares), pilots, strict=True), key=lambda pair: -pair[0])

    for power in powers(sample.x, sample.y):
        add(general, Warp.fit(sample.y, power))
    best = ranked(0)[0][1]
    if best.unexplained < _LITTLE_NOISE:
        add(Family.fine(basis, group), best.warp)
    if best.unexplained < _LITTLE_NOISE:
        add(Family.plain(basis, group), Warp.fit(sample.y, 1))
    if len(sample.y) <= _SMALL:
        return [pilot for _, pilot in ranked(0)]
    # Growing closes much of the gap between pilots, so a second one must promise more.
    return [pilot for share, pilot in ranked(3 * _WORTH) if share][: 1 if len(sample.y) > _HUGE else 2]


def _crowd(sample: Sample, member: Member) -> Crowd | None:
    """Neighbours under the local GP's metric, or else by rank in the columns that matter."""
    x, y, weight, kernel = (
        sample.x[:_HUGE],
        sample.smooth[:_HUGE],
        sample.weight[:_HUGE],
        member.surface.kernel,
    )
    if len(y) < 50:
        return None
    if member.local:
        return Crowd(Neighbours.fit(x, member.local.neighbours.metric, SEARCH_WIDTH), False, y, weight, (48,))
    ranks = np.concatenate([kernel.basis(x[part]).ranks for part in blocks(len(x), 4096)])
    near = Neighbours.fit(ranks, np.diag(kernel.sensitivity / kernel.sensitivity.max()), SEARCH_WIDTH)
    counts = sorted({min(int(factor * len(y) ** 0.5), 100) for factor in (1, 3)})
    return Crowd(near, True, y, weight, tuple(counts))


def _shares(offers: list[list[Floats]], sample: Sample, worth: float) -> tuple[Floats, Ints]:
    """Each candidate's share, and which of the offers it belongs to."""
    owner, judged = np.repeat(range(len(offers)), [len(offer) for offer in offers]), len(offers[0][0])
    candidates = [np.clip(candidate, *sample.limits) for offer in offers for candidate in offer]
    return Stack(candidates, sample.smooth[:judged], sample.weight[:judged]).prune(owner, worth), owner


def _blend(candidates: list[Floats], shares: Floats, rows: int) -> Floats:
    """A mean of ordered quantiles is ordered; the running maximum only irons out rounding."""
    total = np.einsum("c,cnl->nl", shares, np.array(candidates))
    return np.asarray(np.maximum.accumulate(total @ smoother(rows), axis=1))
