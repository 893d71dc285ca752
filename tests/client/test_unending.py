"""What is never reached, through a live server."""

import numpy as np
import pytest

import qgp
from qgp.warning import QgpWarning
from tests.models.test_unending import NEVER_HAPPENS


@pytest.fixture
def client(server):
    with qgp.Client(server.url) as opened:
        yield opened


@pytest.mark.slow
def test_what_is_never_reached_arrives_as_nan_with_its_reason(client):
    rows = {"seats": [10, 40]}
    with pytest.warns(QgpWarning, match="never to end"):
        model = client.fit(NEVER_HAPPENS, target="days", event="converted")
    assert model.calibration.verdict == "ok"
    assert client.cdf(model, rows, [80, 80]) == pytest.approx(0.41, abs=0.03)
    for ask in (client.quantiles, client.totals):
        with pytest.warns(QgpWarning, match="may never come"):
            answer = ask(model, rows, [0.1, 0.9])
        assert np.isnan(getattr(answer, "quantiles", answer))[0].tolist() == [False, True]
