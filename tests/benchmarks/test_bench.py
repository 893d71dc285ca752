"""A tiny `make bench`."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from benchmarks.suites.entry import Design

try:
    from benchmarks.accuracy.bench import __main__ as bench
    from benchmarks.accuracy.bench import dependent_peers, forecasters
except OSError as error:
    pytest.skip(f"needs the system's OpenMP library: {error}", allow_module_level=True)


@pytest.fixture
def run(tmp_path):
    """Runs the bench on a data folder of one table, with categories and gaps."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"size": rng.uniform(0, 3, 100), "kind": rng.choice(["a", "b", "c"], 100)})
    frame["price"] = frame["size"] + 2 * (frame.kind == "b") + rng.normal(0, 0.3, 100)
    frame["id"] = np.arange(100) % 20
    frame.loc[:1, "size"], frame.loc[2, "kind"] = None, None
    (tmp_path / "manifest.json").write_text(json.dumps({"shop": {"target": "price"}}))

    def run(*arguments, rows=100):
        frame[:rows].to_csv(tmp_path / "shop.csv", index=False)
        bench.main(["--data", str(tmp_path), "--out", str(tmp_path / "out"), *arguments])
        return {path.stem: json.loads(path.read_text()) for path in tmp_path.glob("out/results/shop/*")}

    return run


@pytest.mark.slow
def test_bench_resumes_after_an_interruption(run, tmp_path, monkeypatch):
    def interrupt(design):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setitem(bench.MODELS, "catboost", replace(bench.MODELS["catboost"], train=interrupt))
        with pytest.raises(KeyboardInterrupt):
            run()
    monkeypatch.setitem(bench.MODELS, "auto", replace(bench.MODELS["auto"], train=interrupt))
    monkeypatch.setitem(bench.MODELS, "lightgbm", replace(bench.MODELS["lightgbm"], train=interrupt))
    results = run()

    assert set(results) == {"auto", "lightgbm", "catboost", "quantile-forest", "gpboost"}
    assert all(0.03 < result["pinball"] < 0.15 for result in results.values()), results
    assert results["auto"]["crossing"] == 0 < results["lightgbm"]["crossing"]
    assert results["auto"]["model_bytes"] > 1000
    page = (tmp_path / "out/data.md").read_text(encoding="utf-8")
    best = min(result["pinball"] for model, result in results.items() if model != "auto")
    assert f"%) | {results['auto']['pinball'] / best:.3f} |" in page
    assert f"**{results['auto']['fit_seconds'] / results['lightgbm']['fit_seconds']:.2f}**" in page
    assert imread(tmp_path / "out/data.png").shape[1] > 1000


@pytest.mark.slow
def test_bench_measures_a_changed_table_again(run):
    first, second = (run("--models", "quantile-forest", rows=rows)["quantile-forest"] for rows in (40, 50))
    assert first["pinball"] != second["pinball"]


@pytest.mark.slow
def test_new_groups_have_their_own_peers_and_a_surprise(run, tmp_path):
    (tmp_path / "manifest.json").write_text(
        json.dumps({"shop": {"target": "price", "group": "id", "folds": 1}})
    )
    results = run()
    assert set(results) == {"auto", "conformal-lightgbm", "quantile-forest"}
    surprise = results["auto"]["pinball"] / results["auto"]["claimed"]
    assert 0.5 < surprise < 2
    assert f" | {surprise:.2f} |" in (tmp_path / "out/data.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_kept_result_stands_where_its_peer_is_not_installed(run, capsys, monkeypatch):
    run("--models", "quantile-forest", rows=40)
    capsys.readouterr()
    for name in "quantile-forest", "catboost":
        monkeypatch.setitem(bench.MODELS, name, replace(bench.MODELS[name], version=None))
    run("--models", "quantile-forest,catboost", "--again", rows=40)
    page = capsys.readouterr().out
    assert "| shop | quantile-forest |" in page
    assert "Not installed, so not compared: catboost." in page


def test_conformal_shifts_mend_the_coverage():
    y, tau = np.random.default_rng(0).normal(size=1000), np.array([0.05, 0.25, 0.5, 0.75, 0.95])
    quantiles = np.tile([-0.2, -0.1, 0, 0.1, 0.2], (1000, 1))
    mended = quantiles[0] + dependent_peers.conformal_shifts(y, quantiles, tau)
    assert mended == pytest.approx([-1.645, -0.674, 0, 0.674, 1.645], abs=0.1)


def test_a_forecaster_gets_each_series_by_steps_whatever_its_gaps():
    def extrapolate(y, past, future, season, tau):
        return (y.dropna().iloc[0] + len(y) + np.arange(len(future)))[:, None]

    x = pd.DataFrame({"day": [3, 1, 2, 1, 2], "shop": ["a", "a", "b", "c", "c"]})
    train = forecasters.by_series(extrapolate, Design("day", "shop", 1))
    predict = train(x, np.array([13.0, 11, 22, 31, 32]), np.array([0.5]))
    new = pd.DataFrame({"day": [5, 4, 5, 4, 4], "shop": ["a", "a", "b", "c", "new"]})
    assert predict(new)[:, 0].tolist() == [15, 14, 25, 34, 22]
