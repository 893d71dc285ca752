"""The likelihood's slopes and curvature in the variances, from passes over what the filter has factored.

K is the covariance of all rows, α = K⁻¹y, and K_d is K's derivative in the variance of column d.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats
from qgp.core.series.kalman import BLOCK_ROWS, Block, Factor

LOWER = np.tri(BLOCK_ROWS)
BOTH_WAYS = 2 * LOWER - np.eye(BLOCK_ROWS)
"""Weights that make a sum over a symmetric matrix's lower triangle the sum over all of it."""


@dataclass(frozen=True)
class Smoothed:
    """alpha, precision: (n,), α and the diagonal of K⁻¹, which give leave-one-out errors.

    trace: (series, D), tr(K⁻¹K_d). from_later: for each block (k, B, D), the later rows' part of K_d α.
    """

    alpha: Floats
    precision: Floats
    trace: Floats
    from_later: list[Floats]


def smooth(blocks: Sequence[Block], factors: Sequence[Factor], whitened: Floats, count: int) -> Smoothed:
    """The backward pass over what `Filter.observe` returned for `count` series.

    whitened: (n, R), whose side 0 is y. Any further sides Q stand for a shared regression that is
    integrated out, which lowers K⁻¹ by K⁻¹QQᵀK⁻¹.
    """
    rows, sides = whitened.shape
    width = blocks[0].decay.shape[1]
    # Sums over the later rows, as the coefficients see them: of K⁻¹ times the sides, and of K⁻¹ itself.
    later_solved = np.zeros((count, width, sides))
    later_precision = np.zeros((count, width, width))
    found = Smoothed(np.zeros(rows), np.zeros(rows), np.zeros((count, width)), [])

    for block, factor in zip(blocks[::-1], factors[::-1], strict=True):
        size = block.rows.shape[1]
        pull, ahead = later_solved[block.members], later_precision[block.members]
        gain = factor.whitener.mT @ factor.gain
        solved = factor.whitener.mT @ block.gather(whitened) - gain @ pull
        across = gain @ ahead
        within = factor.whitener.mT @ factor.whitener + across @ gain.mT

        alpha, shared = solved[..., :1], solved[..., 1:]
        precision = within - shared @ shared.mT
        trace = block.reads * ((precision * BOTH_WAYS[:size, :size]) @ block.undone)
        trace -= 2 * block.writes * (across + shared @ pull[..., 1:].mT)
        found.trace[block.members] += trace.sum(axis=1)
        block.scatter(alpha[..., 0], found.alpha)
        block.scatter(np.einsum("kii->ki", precision), found.precision)
        rest_of_block = (1 - LOWER[:size, :size]) @ (block.reads * alpha)
        found.from_later.append(block.undone * rest_of_block + block.writes * pull[:, None, :, 0])

        decay = block.decay[:, None, :]
        half = block.reads.mT @ (within @ block.reads / 2 - across * decay)
        later_precision[block.members] = ahead * decay * decay.mT + half + half.mT
        later_solved[block.members] = pull * decay.mT + block.reads.mT @ solved
    found.from_later.reverse()
    return found


def curvature(
    blocks: Sequence[Block], factors: Sequence[Factor], found: Smoothed, mixing: Floats, noise: Floats
) -> tuple[Floats, Floats]:
    """With u_c = K_c α for each term c and last the noise: αᵀu (series, C + 1), and uᵀK⁻¹u for each pair.

    Half the second is the average information of Gilmour, Thompson and Cullis, which stands in for the
    Hessian. mixing: (C, D), each term's columns. noise: (n,), the diagonal of the noise's K_c.
    """
    count, width = found.trace.shape
    terms = len(mixing) + 1
    earlier = np.zeros((count, width))
    mean = np.zeros((count, width, terms))
    fit, information = np.zeros((count, terms)), np.zeros((count, terms, terms))

    for block, factor, from_later in zip(blocks, factors, found.from_later, strict=True):
        size = block.rows.shape[1]
        alpha = block.gather(found.alpha)[..., None]
        so_far = earlier[block.members, None, :] + LOWER[:size, :size] @ (block.undone * alpha)
        earlier[block.members] = so_far[:, -1] * block.decay
        by_term = (block.reads * so_far + from_later) @ mixing.T
        parts = np.concatenate([by_term, alpha * noise[block.rows, None]], axis=2)
        fit[block.members] += (alpha.mT @ parts)[:, 0]

        before = mean[block.members]
        shocks = factor.whitener @ (parts - block.reads @ before)
        mean[block.members] = before * block.decay[:, :, None] + factor.gain.mT @ shocks
        information[block.members] += shocks.mT @ shocks
    return fit, information
