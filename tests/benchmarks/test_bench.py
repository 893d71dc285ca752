"""A tiny `make bench`."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

try:
    from benchmarks.bench import __main__ as bench
except OSError as error:
    pytest.skip(f"needs the system's OpenMP library: {error}", allow_module_level=True)


@pytest.fixture
def run(tmp_path):
    """Runs the bench on a data folder of one table, with categories and gaps."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"size": rng.uniform(0, 3, 100), "kind": rng.choice(["a", "b", "c"], 100)})
    frame["price"] = frame["size"] + 2 * (frame.kind == "b") + rng.normal(0, 0.3, 100)
    frame.loc[:1, "size"], frame.loc[2, "kind"] = None, None
    (tmp_path / "manifest.json").write_text(json.dumps({"shop": {"target": "price"}}))

    def run(*arguments, rows=100):
        frame[:rows].to_csv(tmp_path / "shop.csv", index=False)
        bench.main(["--data", str(tmp_path), "--out", str(tmp_path / "out"), *arguments])
        return {path.stem: json.loads(path.read_text()) for path in tmp_path.glob("out/results/shop/*")}

    return run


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


def test_bench_measures_a_changed_table_again(run):
    first, second = (run("--models", "quantile-forest", rows=rows)["quantile-forest"] for rows in (40, 50))
    assert first["pinball"] != second["pinball"]
