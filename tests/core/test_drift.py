import numpy as np
import pytest
from scipy import signal, stats

from qgp.core.monitoring.drift import DriftTest, Evidence, normal_scores

TRAINED = 1000


def alarm(scores, clusters=None):
    clusters, none = np.arange(len(scores)) if clusters is None else clusters, np.zeros(len(scores))
    return DriftTest(Evidence(scores, scores, clusters, none, none > 0), TRAINED).alarm()


def lasting(rng, count, correlation):
    shocks = rng.normal(size=count + 200) * np.sqrt(1 - correlation**2)
    return signal.lfilter([1], [1, -correlation], shocks)[200:]


def counts(rng, count):
    y = rng.poisson(0.4, count)
    return normal_scores(stats.poisson.cdf(y - 1, 0.4), stats.poisson.cdf(y, 0.4), rng)


def in_crowds(rng, count):
    return (2 * rng.normal(size=count // 50).repeat(50) + rng.normal(size=count)) / np.sqrt(5)


@pytest.mark.parametrize(
    ("draw", "size"),
    [
        (lambda rng, count: rng.normal(size=count), 1),
        (counts, 1),
        (lambda rng, count: lasting(rng, count, 0.9), 1),
        (in_crowds, 50),
    ],
    ids=["independent", "ties", "neighbours", "clusters"],
)
def test_false_alarms_are_rare(draw, size):
    rng, clusters = np.random.default_rng(0), np.arange(3000) // size
    assert np.mean([alarm(draw(rng, len(clusters)), clusters) is not None for _ in range(60)]) <= 0.05


@pytest.mark.parametrize(
    ("shift", "stretch", "cause"), [(1, 1, "higher"), (-1, 1, "lower"), (0, 2, "wider"), (0, 0.4, "narrower")]
)
def test_a_change_is_found_within_100_rows_with_its_cause_and_place(shift, stretch, cause):
    rng, found = np.random.default_rng(0), []
    for _ in range(20):
        scores = rng.normal(size=1100)
        scores[1000:] = shift + stretch * scores[1000:]
        found.append(alarm(scores))
    found = [each for each in found if each and each.cause == cause]
    assert len(found) >= 18
    assert np.median([abs(each.since - 1000) for each in found]) <= 5


def test_later_rows_never_move_an_alarm():
    scores = np.random.default_rng(0).normal(size=2000) + (np.arange(2000) // 100 == 3)
    first = alarm(scores)
    assert alarm(scores[: first.found + 1]) == first
    assert alarm(scores[: first.found]) is None


def test_a_change_that_lasts_shows_in_every_later_period():
    scores = np.random.default_rng(0).normal(size=2000) + 1.5 * (np.arange(2000) >= 400)
    none = np.zeros(2000)
    test = DriftTest(Evidence(scores, scores, np.arange(2000), none, none > 0), TRAINED)
    assert [bool(test.alarm(start, start + 100)) for start in range(0, 2000, 100)] == [False] * 4 + [
        True
    ] * 16


def test_a_few_wild_rows_raise_no_alarm_but_a_run_of_them_does():
    scores = np.random.default_rng(0).normal(size=500)
    scores[100::100] = 8
    assert alarm(scores) is None
    scores[-30:] = 8
    assert alarm(scores).since == 470
