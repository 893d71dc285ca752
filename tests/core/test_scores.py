import numpy as np
import pytest
from scipy import integrate, stats
from sklearn.metrics import mean_pinball_loss

from qgp.core.scoring.scores import bayes_risk, pinball_loss, regret_bound
from qgp.errors import InputError


def divergence(mean, deviation, other_mean, other_deviation):
    """KL(N(mean, deviation²) ‖ the other)."""
    ratio = deviation / other_deviation
    return (ratio**2 - 1 + ((mean - other_mean) / other_deviation) ** 2) / 2 - np.log(ratio)


def regret(tau, predicted, true):
    risk = bayes_risk(stats.norm.ppf(tau, *predicted), tau, *true)
    return risk - bayes_risk(stats.norm.ppf(tau, *true), tau, *true)


@pytest.mark.parametrize("tau", [0.05, 0.5, 0.9])
def test_pinball_loss_matches_scikit_learn(tau):
    y, quantile = np.random.default_rng(0).normal(size=(2, 100))
    assert pinball_loss(y, quantile, tau).mean() == pytest.approx(mean_pinball_loss(y, quantile, alpha=tau))


@pytest.mark.parametrize("seed", range(10))
def test_risk_matches_quadrature(seed):
    rng = np.random.default_rng(seed)
    tau, mean, deviation = rng.uniform(0.01, 0.99), rng.normal(0, 5), rng.lognormal(0, 1.5)
    quantile = rng.normal(mean, 2 * deviation)

    def integrand(y):
        return pinball_loss(y, quantile, tau) * stats.norm.pdf(y, mean, deviation)

    expected = integrate.quad(integrand, mean - 12 * deviation, mean + 12 * deviation, points=[quantile])[0]
    assert bayes_risk(quantile, tau, mean, deviation) == pytest.approx(expected, rel=1e-7)


def test_risk_is_not_the_papers_form():
    papers = -(0.9 - stats.norm.cdf(1 / 3)) + 3 * stats.norm.pdf(1, 0, 3)
    assert papers == pytest.approx(0.108, abs=1e-3)
    assert bayes_risk(1, 0.9, 0, 3) == pytest.approx(0.863, abs=1e-3)


def test_bound_holds_on_random_pairs():
    rng, count = np.random.default_rng(0), 100_000
    tau = rng.uniform(0.001, 0.999, count)
    true = rng.normal(0, 10, count), rng.lognormal(0, 3, count)
    apart = rng.lognormal(-1, 1, count)
    predicted = rng.normal(true[0], apart * true[1]), true[1] * rng.lognormal(0, apart)
    share = regret(tau, predicted, true) / regret_bound(divergence(*predicted, *true), tau, true[1])
    assert share.min() >= -1e-9
    assert 0.8 < share.max() <= 1


def test_the_papers_bound_fails_where_ours_holds():
    tau, predicted, true = 0.05, (300, 100), (0, 100)
    epsilon = divergence(*predicted, *true)
    papers = np.sqrt(2 * epsilon) * (tau * 100 + 1) * (abs(stats.norm.ppf(tau)) + 1)
    figures = epsilon, papers, regret(tau, predicted, true), regret_bound(epsilon, tau, 100)
    assert figures == pytest.approx((4.5, 47.6, 122.5, 753.8), abs=0.05)


def test_the_bound_needs_the_divergence_this_way_round():
    tau, predicted, true = 0.9, (0, 1000), (0, 1)
    assert regret(tau, predicted, true) > regret_bound(divergence(*true, *predicted), tau, 1)


@pytest.mark.parametrize(
    ("score", "arguments", "message"),
    [
        (pinball_loss, (1, 2, [0.5, 95]), "tau .* not 95"),
        (bayes_risk, (0, np.nan, 0, 1), "tau .* not nan"),
        (bayes_risk, (0, 0.5, 0, 0), "deviation .* not 0"),
        (regret_bound, (-1, 0.5, 1), "divergence .* not -1"),
    ],
)
def test_impossible_arguments_are_named(score, arguments, message):
    with pytest.raises(InputError, match=message):
        score(*arguments)
