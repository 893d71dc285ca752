import numpy as np
import pytest

from qgp.core.data import silent
from qgp.core.gp.influence import Influence
from qgp.core.gp.kernels import SOFTENING
from qgp.core.gp.kriging import Kriging
from qgp.core.gp.nearest import search_metric
from qgp.core.gp.observations import Observations
from qgp.core.gp.priors import Hyperprior
from qgp.core.gp.search import NeighbourSearch
from qgp.core.preprocessing.basis import Basis
from tests.core.small import CONFIG, differences


def test_a_row_is_never_its_own_neighbour_even_among_ties():
    neighbours = NeighbourSearch.fit(np.repeat(np.eye(3), 10, axis=0), np.eye(3))
    index = neighbours.nearest_others(neighbours.points, 4, np.arange(30))
    assert (index != np.arange(30)[:, None]).all()
    assert (index // 10 == np.arange(30)[:, None] // 10).all()


def test_the_nearest_neighbour_gps_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    offsets, values, noise = rng.normal(size=(4, 6, 2)), rng.normal(size=(4, 6)), rng.uniform(1, 2, (4, 6))
    truth, own, logs = rng.normal(size=4), rng.uniform(1, 2, 4), np.array([-0.5, -1, -1.5])

    def loss(offsets, logs):
        kriged = Kriging(offsets, values, noise, np.exp(logs), SOFTENING)
        variance = kriged.latent + np.exp(logs[2]) * own
        return np.sum(np.log(variance) / 2 + 2.5 * np.log1p((truth - kriged.mean) ** 2 / (4 * variance)))

    by_logs, by_z = Kriging(offsets, values, noise, np.exp(logs), SOFTENING).gradients(truth, own)
    assert by_logs == pytest.approx(differences(lambda moved: loss(offsets, moved), logs), abs=1e-5)
    assert by_z[:, :-1] == pytest.approx(differences(lambda moved: loss(moved, logs), offsets), abs=1e-5)


def test_the_nearest_neighbour_gp_is_kept_only_where_neighbours_know_something():
    rng = np.random.default_rng(0)
    x, noise = rng.uniform(-1, 1, (3000, 2)), rng.normal(size=3000)
    detail = np.sin(9 * x[:, 0] - 9 * x[:, 1])
    prior = Hyperprior(CONFIG.general_kernel, Basis.fit(x, 4), np.arange(2))
    kernel = prior.kernel(prior.mean)

    none = Influence(*np.zeros((2, 1, 1)))

    def fit(residual):
        data = Observations(x, residual, np.ones(3000))
        metric = search_metric(data, none, kernel, 2, silent)
        return metric and metric.fit(data)

    assert fit(noise) is None
    found = fit(detail + 0.5 * noise).held_out(x[:300], none)
    assert (found.shift - detail[:300]).std() < 0.2


def test_kriging_in_single_precision_agrees_and_can_solve_for_repeated_rows(rng):
    offsets, values = rng.normal(size=(4, 6, 2)).repeat(2, axis=1), rng.normal(size=(4, 12))
    given = offsets, values, np.ones((4, 12)), np.array([1, 1, 1e-3]), SOFTENING
    assert Kriging(*given, np.float32).mean == pytest.approx(Kriging(*given).mean, abs=1e-3)
    heavy = Kriging(offsets, values, np.full((4, 12), 1e-6), *given[3:], np.float32)
    assert heavy.mean == pytest.approx(Kriging(*given).mean, abs=0.01)
