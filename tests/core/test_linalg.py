import numpy as np
import pytest

from qgp.core.numerics.linalg import cholesky, inverse, invert_lower, times_lower


@pytest.mark.parametrize("rows", [1, 64, 65, 301])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-4), (np.float64, 1e-12)])
def test_inverses_of_any_size_are_right_and_keep_their_precision(rows, dtype, tolerance, rng):
    spread = rng.normal(size=(rows, rows))
    matrix = (spread @ spread.T / rows + np.eye(rows)).astype(dtype)
    factor = cholesky(matrix)
    root = invert_lower(factor)
    identity = times_lower(root, factor)
    assert identity.dtype == dtype
    assert not np.triu(root, 1).any()
    np.testing.assert_allclose(identity, np.eye(rows), atol=tolerance)
    np.testing.assert_allclose(inverse(factor) @ matrix, np.eye(rows), atol=tolerance)
