"""The policy of `auto`: its row counts, thresholds and priors, each with its reason.

Nothing here is read at prediction. A fitted part keeps its own copy of each value that its answers need.
"""

from dataclasses import dataclass
from math import log
from typing import Literal, NamedTuple

Correlation = Literal["squared_exponential", "matern12", "matern32", "matern52"]
KernelForm = Literal["general_kernel", "smooth_kernel", "layered_kernel"]
"""The kernels' priors, by their names in `AutoConfig`."""


class LogNormal(NamedTuple):
    """The mean and variance of a parameter's logarithm."""

    mean: float
    variance: float


class TermPrior(NamedTuple):
    """The hyperprior of one stationary term of a kernel.

    inverse_length: for a table of one column. With d columns it is √d times smaller, so that two
        typical rows stay about a length apart. None makes the term a constant.
    on_ranks: whether the term compares the columns' ranks, and so finds detail where rows are dense.
    """

    correlation: Correlation
    variance: LogNormal
    inverse_length: LogNormal | None
    on_ranks: bool = False


class KernelPrior(NamedTuple):
    """The form of a kernel for standardised x and y, and the hyperprior of its parameters.

    linear, additive: the variances of the slopes, and of each column's piecewise-linear effect.
    split_by_column: whether those two are totals that the columns share.
    length_covariance: between the log lengths that two terms give one column.
    group_terms: further terms that are zero between groups.
    """

    noise: LogNormal
    linear: LogNormal
    additive: LogNormal
    terms: tuple[TermPrior, ...]
    split_by_column: bool = False
    length_covariance: float = 0.0
    group_terms: tuple[TermPrior, ...] = ()


@dataclass(frozen=True)
class TuningRows:
    """A kernel is tuned on up to `total` rows, or `grouped` rows of groups, in patches."""

    total: int
    per_patch: int
    grouped: int


# Smooth and rough terms, a line and additive effects: what most tables need. A term with a kink, as
# Matérn 1/2 has, scores alike but makes a smooth curve ripple.
_GENERAL_KERNEL = KernelPrior(
    noise=LogNormal(-2, 16),
    linear=LogNormal(log(0.1), 6),
    additive=LogNormal(log(0.1), 4),
    terms=(
        TermPrior("matern52", LogNormal(-0.5, 4), LogNormal(0.45, 1.2)),
        TermPrior("matern32", LogNormal(-3, 8), LogNormal(0.45, 1.2), on_ranks=True),
    ),
    split_by_column=True,
    length_covariance=0.6,
)
# Two smooth terms with lengths of their own, under loose priors: for tables with little noise.
_SMOOTH_KERNEL = KernelPrior(
    noise=LogNormal(-4, 64),
    linear=LogNormal(-6, 16),
    additive=LogNormal(-6, 9),
    terms=(
        TermPrior("squared_exponential", LogNormal(0, 9), LogNormal(0.45, 2)),
        TermPrior("matern52", LogNormal(-5, 16), LogNormal(0.95, 2)),
    ),
)
# A term has one set of columns that interact, so each further set needs another: here a fine one, on ranks.
_LAYERED_KERNEL = _SMOOTH_KERNEL._replace(
    terms=(
        *_SMOOTH_KERNEL.terms,
        TermPrior("squared_exponential", LogNormal(-7, 16), LogNormal(1.5, 3), on_ranks=True),
    )
)

# A level and a smooth curve for each group. Without them, tuning would shorten the lengths of columns
# that are constant within a group, and use those as an id.
_GROUP_TERMS = (
    TermPrior("squared_exponential", LogNormal(-2, 4), None),
    TermPrior("matern32", LogNormal(-2.5, 4), LogNormal(0.45, 1.2)),
)


@dataclass(frozen=True)
class AutoConfig:
    """One set of defaults serves every table. Variances are shares of the standardised target's."""

    # ---- Rows

    # The scale and the residuals' shape are learned on this many held-out rows; more only cost time.
    held_out_rows: int = 40_000
    # The stack, the calibration and the diagnostics have few parameters, and need fewer.
    scored_rows: int = 10_000

    # ---- Columns

    # The most segments that a column gets in the piecewise-linear basis.
    # A small table needs as many: a peak within one segment is lost, and the prior keeps idle ones quiet.
    column_segments: int = 32
    # The columns that the scale, a hurdle and the nearest-neighbour GP see: the most relevant ones.
    regression_columns: int = 150

    # ---- Kernels

    general_kernel: KernelPrior = _GENERAL_KERNEL
    smooth_kernel: KernelPrior = _SMOOTH_KERNEL
    layered_kernel: KernelPrior = _LAYERED_KERNEL
    group_terms: tuple[TermPrior, ...] = _GROUP_TERMS

    # ---- How noisy a table is, by the share of variance that a pilot leaves unexplained

    # Above this, a pilot with no warp, more rows in tuning and more inducing points buy nothing.
    noisy: float = 0.3
    # Below this, the two smoother kernels are worth a pilot.
    smooth_kernels_below: float = 0.1
    # Below this, inducing points would lose more than the noise does, so the GP stays exact for longer.
    noise_free: float = 0.01

    # ---- Pilots: quick GPs that choose the warp and the kernel, and learn each row's noise

    # A kernel's posterior has many modes, and a sample's luck would choose among them. So a pilot is tuned
    # on all rows where it can afford to. Past that, a larger sample is hardly steadier than a small one.
    pilot_tuning: TuningRows = TuningRows(2500, per_patch=300, grouped=400)
    sampled_pilot_tuning: TuningRows = TuningRows(900, per_patch=300, grouped=400)
    # A pilot is exact on the first number of rows. A larger table's is sparse on the second, unless it has
    # little noise and no more than `noise_free_exact_rows`.
    pilot_exact_rows: int = 1000
    pilot_rows: int = 5000
    pilot_inducing_points: int = 200
    # The log probability, beyond its parameters' own, by which the layered kernel must beat the smooth one.
    layer_evidence: float = 3.0
    # Up to the first number of rows, each pilot with stacking weight is refitted; then the best two; and
    # past the second, the best.
    refit_all_rows: int = 1000
    refit_one_rows: int = 60_000
    # The fall in loss that a second pilot must promise. Refitting closes much of the gap between pilots.
    pilot_gain: float = 0.012

    # ---- Tuning. A step costs the cube of a patch's rows, and gains little past these.

    tuning: TuningRows = TuningRows(3200, per_patch=640, grouped=1100)
    noisy_tuning: TuningRows = TuningRows(2400, per_patch=400, grouped=800)
    # The most Newton steps: from the hyperprior's mean, and from a pilot.
    cold_steps: int = 25
    warm_steps: int = 12

    # ---- Mixing: each term may follow sums and differences of columns

    # The most relevant number columns mix. A term has a share for each pair, and a share needs so many rows.
    mixed_columns: int = 10
    rows_per_share: int = 32
    # The log probability that a first step must promise for each share. Noise promises a half.
    mixing_promise: float = 1.5

    # ---- Each row's noise

    # The noise variance follows the pilot's scale to this power. That is under 2, as the scale is a guess.
    noise_power: float = 1.6
    # Its log stays within this of the typical row's, so that no few rows rule the fit.
    noise_log_range: float = 3.4
    # A row that is more scales than this from the pilot's mean counts less, as under a Student t.
    outlier_scales: float = 3.75

    # ---- The posterior

    # Up to here the GP is exact. Past it, a sparse one that neighbours correct is mostly the better.
    exact_rows: int = 2000
    noise_free_exact_rows: int = 5000
    # An update may pass those by this factor, which doubles the cost, before it needs a new search.
    exact_growth: float = 1.25
    inducing_points: int = 1000
    noisy_inducing_points: int = 250

    # ---- New groups and later rows

    # Fewer groups cannot show how a new one differs, and fewer moments leave nothing to forecast from.
    least_groups: int = 5
    least_moments: int = 8
    # Whether to look for a time or subjects that the user did not name.
    finds_dependence: bool = True
    # The share of the rows' span over which forward scores are pooled, unless the user says.
    horizon_share: float = 0.1
