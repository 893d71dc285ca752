import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.accuracy.survival import public, simulated
from benchmarks.accuracy.survival.__main__ import main
from benchmarks.accuracy.survival.cases import CASES
from benchmarks.accuracy.survival.models import MODELS
from benchmarks.accuracy.survival.tables import TABLES, Durations
from qgp.core.fit import TAU
from qgp.core.scoring.scores import pinball_loss


@pytest.mark.parametrize("case", CASES)
def test_each_case_has_a_third_of_its_rows_censored(case):
    sample = CASES[case](np.random.default_rng(0), 1000)
    assert np.mean(sample.y > simulated.limits(sample)) == pytest.approx(1 / 3, abs=0.01)
    assert (np.diff(sample.quantile(sample.new, TAU[None])) >= 0).all()


def test_the_weighted_loss_is_that_of_the_true_values(monkeypatch):
    rng, quantiles = np.random.default_rng(0), stats.expon.ppf(TAU)
    y, limit = rng.exponential(size=20_000), np.minimum(rng.exponential(2, 20_000), 2)
    monkeypatch.setitem(MODELS, "truth", lambda _, x: np.tile(quantiles, (len(x), 1)))
    found, _ = public.loss("truth", Durations(pd.DataFrame({"x": y}), np.minimum(y, limit), y <= limit))
    expected = pinball_loss(np.minimum(y, 2)[:, None], np.minimum(quantiles, 2), TAU).mean()
    assert found == pytest.approx(expected, rel=0.02)


def test_every_public_table_has_both_kinds_of_row():
    for entry in TABLES.values():
        assert 0.2 < entry.load().seen.mean() < 0.95, entry.source


def test_both_pages_print_their_ratios(capsys):
    main(["simulated", "--cases", "weibull", "--rows", "200", "--seeds", "1"])
    with_event, without = map(float, capsys.readouterr().out.splitlines()[-1].split("|")[3:5])
    assert with_event < without
    main(["public", "--tables", "veteran", "--models", "kaplan-meier"])
    assert "| Over kaplan-meier's, all |  |  | 1.000 |" in capsys.readouterr().out
