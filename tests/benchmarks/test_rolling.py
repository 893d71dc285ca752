"""The benchmark of forecasts that are made step by step, at its smallest."""

import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.accuracy.ablation import forecasts
from benchmarks.accuracy.ablation.measure import ALL_ON
from benchmarks.accuracy.rolling import __main__ as rolling
from benchmarks.accuracy.rolling import peers, runs, tables

ABOUT = {"target": "y", "time": "step", "group": ["walk"], "horizon": 2, "origins": 10}


def walks():
    y = np.random.default_rng(0).normal(size=(80, 3)).cumsum(axis=0)
    return pd.DataFrame({"step": np.arange(80).repeat(3), "walk": list("abc") * 80, "y": y.ravel()})


def test_the_lagged_peer_knows_nothing_past_its_origin():
    table, moved = (
        tables.Rolling(read, **ABOUT) for read in (walks, lambda: walks().eval("y = y + (step >= 70)"))
    )
    before, after = (peers._lagged(each, each.frame.y.to_numpy())[0] for each in (table, moved))
    pd.testing.assert_frame_equal(before[table.step < 72], after[table.step < 72])
    assert not before[table.step == 72].equals(after[table.step == 72])


def test_a_folders_table_is_scored_beside_its_kept_peers(tmp_path, capsys):
    table = tables.Rolling(walks, **ABOUT)
    steps = (table.step - table.first) % 2 + 1
    last = table.frame.y.to_numpy()[np.arange(240) - 3 * steps]
    truth = last[:, None] + np.sqrt(steps)[:, None] * peers.stats.norm.ppf(runs.TAU)
    walks().to_csv(tmp_path / "walks.csv", index=False)
    (tmp_path / "manifest.json").write_text(json.dumps({"walks": ABOUT}))
    kept = {"walks": {"lagged": runs.score(table, truth[table.step >= table.first])}}
    (tmp_path / "peers.json").write_text(json.dumps(kept))
    rolling.main(["--data", str(tmp_path), "--peers", "lagged"])
    cells = capsys.readouterr().out.splitlines()[2].split(" | ")
    assert float(cells[3]) == pytest.approx(1, abs=0.15)


def test_the_interval_of_sums_that_go_together_is_that_of_their_origins():
    rng = np.random.default_rng(0)
    apart = runs.coverage_of(list(1.0 * (rng.random((400, 25)) < 0.9)))
    together = runs.coverage_of(list(1.0 * (rng.random((400, 1)) < 0.9).repeat(25, axis=1)))
    assert apart.sums == together.sums == 10_000
    assert apart.margin == pytest.approx(1.96 * 0.3 / 100, rel=0.15)
    assert together.margin == pytest.approx(1.96 * 0.3 / 20, rel=0.15)


def test_the_ablation_scores_what_a_name_answers():
    table = tables.Rolling(walks, **ABOUT)
    losses = forecasts.measure(table, list(forecasts.MECHANISMS))
    deviation = table.frame.y[table.step >= table.first].std(ddof=0)
    assert losses[ALL_ON] == pytest.approx(runs.run(table)["pinball"] * deviation, rel=1e-3)
    assert losses["Volatility"] != losses[ALL_ON] == losses["Calendar days"]
