from dataclasses import replace

import numpy as np
import pytest

from qgp.core.data import Dataset
from qgp.core.gp.ard.kernel import ArdKernel
from qgp.core.gp.ard.noise import NoiseField
from qgp.core.gp.ard.points import PointEncoder
from qgp.core.gp.ard.tuning import Objective
from qgp.core.methods import KERNELS


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("method", ["qgp", "hqgp", "sparse_qgp"])
def test_gradients_match_finite_differences(method, name):
    rng = np.random.default_rng(0)
    x = np.c_[rng.normal(size=(40, 2)), rng.integers(4, size=40)]
    x[:5, 0], x[3:8, 2], x[-1] = np.nan, np.nan, x[-2]
    data = Dataset(x, rng.normal(size=40), rng.uniform(0.5, 1.5, 40), np.array([0, 0, 4]))
    encoder = PointEncoder.of(data)
    kernel, points = ArdKernel(name, 1.0, np.ones(3), encoder.numbers, encoder.codes), encoder(x)
    objective, size = Objective(replace(data, x=points), kernel), 5
    if method == "sparse_qgp":
        objective = replace(objective, support=points[:12])
    if method == "hqgp":
        objective = replace(objective, field=NoiseField.flat(kernel, points, encoder, 8, rng))
        size += len(objective.field.parameters)

    parameters, step = rng.normal(0, 0.5, size), 1e-5
    differences = [
        (objective(parameters + shift)[0] - objective(parameters - shift)[0]) / (2 * step)
        for shift in step * np.eye(size)
    ]
    assert objective(parameters)[1] == pytest.approx(differences, rel=1e-5, abs=1e-8)
