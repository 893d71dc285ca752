import numpy as np
import pytest

from benchmarks.accuracy.shapes import exposure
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
