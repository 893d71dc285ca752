import numpy as np

from qgp.core.data import Dataset
from qgp.core.learners.lookup import fit_lookup


def test_a_row_is_looked_up_only_where_repeats_agree(rng):
    x, y, copies = rng.normal(size=(200, 2)), rng.normal(size=200), np.where(np.arange(200) < 40, 2, 1)
    assert fit_lookup(Dataset.of(x, y), copies).probability > 0.9
    assert fit_lookup(Dataset.of(x, y), np.full(200, 2)) is None
    assert fit_lookup(Dataset.of(np.repeat(x[:100], 2, axis=0), y), copies) is None
