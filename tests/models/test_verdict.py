import pytest
from scipy import stats

from qgp.core.scoring.diagnostics import TAU
from qgp.models.training.verdict import judge

ROWS = 2000


def diagnostics(truth, claim, rows=ROWS):
    y, quantiles = truth.rvs(rows, random_state=0)[:, None], claim.ppf(TAU)
    shares = {"coverage": (y <= quantiles).mean(0).tolist(), "below": (y < quantiles).mean(0).tolist()}
    return {"tau": TAU.tolist(), "pinball": [1.0] * len(TAU), "baseline_pinball": [1.0] * len(TAU), **shares}


@pytest.mark.parametrize(
    ("truth", "claim", "verdict"),
    [
        (stats.norm(), stats.norm(), "ok"),
        (stats.norm(), stats.norm(0, 0.7), "narrow"),
        (stats.norm(), stats.norm(0, 1.4), "wide"),
        (stats.norm(), stats.norm(0.25, 1), "uneven"),
        (stats.poisson(0.7), stats.poisson(0.7), "ok"),
        (stats.binom(4, 0.5), stats.binom(4, 0.5), "ok"),
        (stats.poisson(4), stats.binom(5, 0.8), "narrow"),
    ],
)
def test_the_verdict_allows_for_ties(truth, claim, verdict):
    found = judge(diagnostics(truth, claim), ROWS)
    low, high = claim.ppf([0.05, 0.95])
    assert found.verdict == verdict
    assert found.held == pytest.approx(truth.cdf(high) - truth.cdf(low - 1e-9), abs=0.03)


def test_few_scored_rows_give_no_verdict():
    few = diagnostics(stats.norm(), stats.norm(0, 0.5), 20)
    assert judge(few, 20).verdict == "unknown"
    bands = [{"first_step": 1, "rows": 20}, {"first_step": 4, "rows": 500}]
    assert judge(few | {"horizon": 3, "by_horizon": bands}, ROWS).verdict == "unknown"


def test_a_record_that_did_not_count_ties_is_not_called_narrow_for_them():
    def old(truth, claim):
        return judge({key: each for key, each in diagnostics(truth, claim).items() if key != "below"}, ROWS)

    assert old(stats.poisson(0.7), stats.poisson(0.7))[:2] == ("unknown", None)
    assert old(stats.norm(), stats.norm()).verdict == "ok"
    assert old(stats.norm(), stats.norm(0, 0.5)).verdict == "narrow"


def test_levels_that_censoring_hides_are_not_judged():
    def censored(truth, claim):
        return judge(diagnostics(truth, claim) | {"censored": 0.4, "highest_tau": 0.6}, ROWS)

    for truth in (stats.norm(), stats.poisson(0.7)):
        assert censored(truth, truth)[:2] == ("unknown", None)
        assert "up to 0.5 hold" in censored(truth, truth).message
    assert censored(stats.norm(), stats.norm(0.5, 1)).verdict == "uneven"


def test_series_of_few_horizons_give_no_verdict():
    found = diagnostics(stats.norm(), stats.norm()) | {"horizon": 6}
    assert judge(found | {"series_moments": 60}, ROWS).verdict == "ok"
    assert judge(found | {"series_moments": 23}, ROWS).verdict == "unknown"
