import pkgutil

import numpy as np
import pytest

from benchmarks.accuracy.ablation.__main__ import main
from benchmarks.accuracy.ablation.inputs import INPUTS
from benchmarks.accuracy.ablation.mechanisms import MECHANISMS
from qgp import QuantileGP


def test_each_mechanism_names_a_step_and_an_input_that_exist():
    for mechanism in MECHANISMS:
        assert callable(pkgutil.resolve_name(mechanism.step))
        assert mechanism.made_for in (None, *INPUTS)


@pytest.mark.slow
def test_a_fit_runs_with_each_mechanism_off():
    x = np.random.default_rng(0).normal(size=(90, 2))
    y = np.rint(np.exp(x[:, 0] / 2) + 0.1 * x[:, 1])
    for mechanism in MECHANISMS:
        with mechanism.off():
            assert np.isfinite(QuantileGP().fit(x, y).predict(x)).all(), mechanism.name


@pytest.mark.slow
def test_a_mechanism_gains_on_its_own_input_and_is_measured_once(tmp_path, capsys, monkeypatch):
    arguments = ["--tables", "price list", "--models", "Lookup", "--out", str(tmp_path)]
    main(arguments)
    page = capsys.readouterr().out
    gain = page.splitlines()[-1].split(" | ")[-1].removesuffix("% (price list) |")
    assert float(gain.replace(",", "")) > 50

    monkeypatch.setattr("benchmarks.accuracy.ablation.__main__.measure", None)
    main(arguments)
    assert capsys.readouterr().out == page
