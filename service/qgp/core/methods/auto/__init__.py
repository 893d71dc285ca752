"""The default method: prepare the table, fit the learners, stack their held-out quantiles, calibrate."""

from dataclasses import replace

import numpy as np

from qgp.core.config import AutoConfig
from qgp.core.data import Dataset, Ints, Progress, span
from qgp.core.fit import Fit
from qgp.core.learners.lookup import fit_lookup
from qgp.core.methods.auto.model import AutoModel
from qgp.core.methods.auto.reports import describe, relevance
from qgp.core.methods.auto.training import fit_conditional
from qgp.core.preprocessing.outliers import truncated
from qgp.core.repeats import originals

DEFAULTS = AutoConfig()


def fit(data: Dataset, rng: np.random.Generator, progress: Progress, config: AutoConfig = DEFAULTS) -> Fit:
    progress(0, "encoding")
    data, kept, copies = _distinct_shuffled(data, rng, config)
    conditional, held_out = fit_conditional(data, rng, config, span(progress, 0.02, 0.97))
    progress(0.97, "diagnostics")
    model = AutoModel(conditional, fit_lookup(data, copies, config))
    return Fit(model, held_out, kept[: len(held_out)], relevance(conditional, data.x), describe(conditional))


def _distinct_shuffled(
    data: Dataset, rng: np.random.Generator, config: AutoConfig
) -> tuple[Dataset, Ints, Ints]:
    """Each row once, with its copies' weight; its place in `data`; and how many times it came."""
    original = originals(data.x, data.y)
    kept = rng.permutation(np.flatnonzero(original == np.arange(len(original))))
    weight = np.maximum(np.bincount(original, data.weight)[kept], config.least_weight)
    return replace(data.take(kept), weight=truncated(weight)), kept, np.bincount(original)[kept]
