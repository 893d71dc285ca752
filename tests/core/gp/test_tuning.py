from typing import get_args

import numpy as np
import pytest
from scipy import stats

from qgp.core.config import KernelForm
from qgp.core.gp import bands
from qgp.core.gp import evidence as evidence_module
from qgp.core.gp.evidence import Evidence, Patch
from qgp.core.gp.groups import within_group
from qgp.core.gp.observations import Observations
from qgp.core.gp.priors import Hyperprior, pooled
from qgp.core.gp.tuning import tune
from qgp.core.preprocessing.basis import Basis
from tests.core.small import BASIS, CONFIG, DATA, GENERAL, GROUPED, GROUPED_DATA, TIES, differences

FORMS = get_args(KernelForm)


def evidence(prior, parameters, *patches):
    return Evidence(prior, parameters, *(Patch(prior, data) for data in patches))


def use_double_precision(monkeypatch):
    monkeypatch.setattr(evidence_module, "_SINGLE_NOISE", np.inf)


@pytest.mark.parametrize("log_noise", [0, -3, -12])
def test_the_precision_that_is_chosen_changes_no_step(log_noise, monkeypatch):
    point = np.r_[log_noise, GENERAL.mean[1:]]
    chosen = evidence(GENERAL, point, DATA)
    use_double_precision(monkeypatch)
    double = evidence(GENERAL, point, DATA)
    assert chosen.loss == pytest.approx(double.loss, abs=1e-3)
    assert chosen.derivatives()[0] == pytest.approx(double.derivatives()[0], abs=1e-2)


@pytest.mark.parametrize("sharpening", [0, 2])
def test_rows_with_equal_x_do_not_spoil_the_gradient_in_single_precision(sharpening, rng, monkeypatch):
    x = rng.choice([-1.2, 0.1, 1.3], size=(600, 3))
    data = Observations(x, np.sin(2 * x[:, 0]) + rng.normal(size=600), np.ones(600))
    prior = Hyperprior(CONFIG.general_kernel, Basis.fit(x, 4), np.arange(3))
    point = np.r_[0, prior.mean[1:-4], 0, prior.mean[-3:] + sharpening]
    single = evidence(prior, point, data).derivatives()[0]
    use_double_precision(monkeypatch)
    double = evidence(prior, point, data).derivatives()[0]
    assert 0 < np.abs(single - double).max() < 0.02


@pytest.mark.parametrize("form", [getattr(CONFIG, name) for name in FORMS], ids=FORMS)
def test_the_posteriors_gradient_matches_finite_differences(form, monkeypatch):
    use_double_precision(monkeypatch)
    prior = Hyperprior(form, BASIS, TIES)
    point = prior.mean + 0.3 * np.random.default_rng(1).normal(size=len(prior.mean))

    gradient, information = evidence(prior, point, DATA).derivatives()
    expected = differences(lambda moved: evidence(prior, moved, DATA).loss, point)
    assert gradient == pytest.approx(expected, rel=1e-4, abs=1e-4)
    assert np.linalg.eigvalsh(information).min() > -1e-8


@pytest.mark.parametrize("band", [1, 7, 25, 50])
def test_any_bands_give_the_loss_and_derivatives_of_the_whole_matrix(band, rng, monkeypatch):
    use_double_precision(monkeypatch)
    monkeypatch.setattr(bands, "_BAND", band)
    point, data = GROUPED.mean + 0.3 * rng.normal(size=len(GROUPED.mean)), GROUPED_DATA
    same_group = (data.groups[:, None] == data.groups) * np.outer(data.group_scale, data.group_scale)

    def covariance(parameters):
        kernel = GROUPED.kernel(parameters)
        shared = kernel.latent_against(data.x)(data.x)
        own = same_group * within_group(kernel, data.x, data.x)
        return shared + own + np.diag(kernel.noise * data.noise + kernel.jitter)

    def loss(parameters):
        offset = parameters - GROUPED.mean
        likelihood = stats.multivariate_normal.logpdf(data.t, cov=covariance(parameters))
        return offset @ GROUPED.precision @ offset / 2 - likelihood - len(data) * np.log(2 * np.pi) / 2

    precision = np.linalg.inv(covariance(point))
    changes = [
        (covariance(point + step) - covariance(point - step)) / 2e-4 for step in 1e-4 * np.eye(len(point))
    ]
    moves = np.array(changes) @ precision @ data.t

    banded = evidence(GROUPED, point, data)
    gradient, information = banded.derivatives()
    assert banded.loss == pytest.approx(loss(point))
    assert gradient == pytest.approx(differences(loss, point), rel=1e-4, abs=1e-4)
    assert information == pytest.approx(moves @ precision @ moves.T / 2, rel=1e-4, abs=1e-4)


def test_tuning_finds_the_noise_and_the_column_that_matters():
    data = Observations(DATA.x, DATA.t, np.ones(50))
    kernel = GENERAL.kernel(tune(GENERAL, [data], GENERAL.mean, CONFIG.cold_steps).parameters)
    assert kernel.noise**0.5 == pytest.approx(0.3, rel=0.3)
    assert kernel.sensitivity[0] > 2 * kernel.sensitivity[1]


def test_pooling_keeps_the_telling_columns_apart():
    x = np.random.default_rng(0).normal(size=(500, 300))
    ties = pooled(np.arange(300), x, x[:, 250] + np.abs(x[:, 299]), 128)
    assert ties.max() == 127
    assert np.bincount(ties)[ties[[250, 299]]].tolist() == [1, 1]


def test_the_gradient_with_group_terms_matches_finite_differences(rng, monkeypatch):
    use_double_precision(monkeypatch)
    point = GROUPED.mean + 0.3 * rng.normal(size=len(GROUPED.mean))
    expected = differences(lambda moved: evidence(GROUPED, moved, GROUPED_DATA).loss, point)
    assert evidence(GROUPED, point, GROUPED_DATA).derivatives()[0] == pytest.approx(
        expected, rel=1e-4, abs=1e-4
    )


def test_the_evidence_of_patches_is_their_sum_with_the_hyperprior_once(monkeypatch):
    use_double_precision(monkeypatch)
    point, halves = GENERAL.mean + 0.3, (DATA[:25], DATA[25:])
    of_prior = (point - GENERAL.mean) @ GENERAL.precision @ (point - GENERAL.mean) / 2
    both = evidence(GENERAL, point, *halves)
    assert both.loss == pytest.approx(sum(evidence(GENERAL, point, half).loss for half in halves) - of_prior)
    expected = differences(lambda moved: evidence(GENERAL, moved, *halves).loss, point)
    assert both.derivatives()[0] == pytest.approx(expected, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("group_terms", [(), CONFIG.group_terms])
def test_a_further_term_leaves_the_others_as_they_were(group_terms, rng):
    forms = CONFIG.smooth_kernel, CONFIG.layered_kernel
    smooth, layered = (Hyperprior(form._replace(group_terms=group_terms), BASIS, TIES) for form in forms)
    point = rng.normal(size=len(smooth.mean))
    before, after = smooth.kernel(point), layered.kernel(layered.with_last_term(point))
    for old, new in zip(before.terms + before.group_terms, after.terms[:-1] + after.group_terms, strict=True):
        assert (old.variance, *old.inverse_lengths) == (new.variance, *new.inverse_lengths)
    assert after.terms[-1].variance == after.noise == before.noise


@pytest.mark.parametrize("mixed", [(2, 0), (1, 2, 0)])
def test_the_gradient_with_mixed_columns_matches_finite_differences(mixed, rng, monkeypatch):
    use_double_precision(monkeypatch)
    monkeypatch.setattr(bands, "_BAND", 20)
    prior = Hyperprior(CONFIG.general_kernel, BASIS, np.arange(3), mixed)
    point = prior.mean + 0.3 * rng.normal(size=len(prior.mean))
    expected = differences(lambda moved: evidence(prior, moved, DATA).loss, point)
    assert evidence(prior, point, DATA).derivatives()[0] == pytest.approx(expected, rel=1e-4, abs=1e-4)
