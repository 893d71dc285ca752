import numpy as np
import pandas as pd
import pytest
from scipy import special

from benchmarks.accuracy.shapes import exposure, smooth
from benchmarks.accuracy.shapes.__main__ import main


@pytest.mark.parametrize("power", exposure.POWERS.values())
def test_the_glm_has_an_offset_and_balances(power):
    known = exposure.simulated(power, 500)
    (mean, _), (doubled, _) = (
        exposure.glm(known, known.x.assign(exposure=k * known.x.exposure)) for k in (1, 2)
    )
    np.testing.assert_allclose(doubled, 2 * mean)
    assert mean.sum() == pytest.approx(known.y.sum(), rel=0.05)


def test_the_order_is_scored_beside_the_free_model(capsys):
    main(["order", "--cases", "growth"])
    loss = capsys.readouterr().out.splitlines()[-1].split("|")[3]
    assert 0.9 < float(loss) < 1.05


def test_flat_steps_are_no_turns():
    assert smooth.turns(np.array([0, 1, 1, 1 - 1e-13, 2, 2, 1, 1, 3])) == 2
    assert smooth.turns(np.ones(5)) == 0


def test_lms_finds_the_centiles_of_its_own_family():
    def truth(age, z):
        return (10 + 3 * np.sin(2 * np.sqrt(age))) * special.inv_boxcox((0.1 + 0.004 * age) * z, -1)

    rng = np.random.default_rng(0)
    age, along = rng.uniform(0, 20, 4000), np.linspace(0.5, 19.5, 50)[:, None]
    predict = smooth.lms(pd.DataFrame(age), truth(age, rng.normal(size=4000)), smooth.TAU)
    np.testing.assert_allclose(predict(pd.DataFrame(along)), truth(along, special.ndtri(smooth.TAU)), 0.04)


def test_centiles_are_scored_beside_lms(tmp_path, capsys):
    smooth.simulated(lambda age: 10 + age * (20 - age) / 5, 150).to_csv(tmp_path / "bmi.csv", index=False)
    main(["smooth", "--data", str(tmp_path), "--tables", "bmi"])
    auto, lms = (line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()[2:])
    assert lms[:-2] == ["bmi", "150", "lms", "1", "1", "1"]
    assert float(auto[-2]) == pytest.approx(float(lms[-2]), rel=0.1)
    excess = float(auto[-1].split("%")[0]) / 100
    assert excess == pytest.approx(float(auto[-2]) / float(lms[-2]) - 1, abs=1e-3)
