import numpy as np
import pandas as pd
import pytest

import qgp
from qgp.client import batches
from tests.models.fitting import walks

X, Y = walks()
FRAME = pd.DataFrame(X).astype({"day": "datetime64[s]", "shop": "category"})
TAU = [0.1, 0.9]


@pytest.mark.slow
def test_the_client_and_the_estimator_agree(server, monkeypatch):
    estimator = qgp.QuantileGP(time="day", group=1, quantiles=TAU).fit(FRAME, Y)
    monkeypatch.setattr(batches, "_NUMBERS", 1)  # rows that are drawn together must still go together
    with qgp.Client(server.url) as client:
        model = client.fit(FRAME, Y, time="day", group="shop")
        x, quantiles = client.forecast(model, 3, TAU, groups=FRAME.shop.unique()[::-1])
        keys, totals = client.totals(model, x, 0.9, by="shop")
        draws = client.samples(model, x, 5, joint=True)
        with pytest.warns(qgp.ServerWarning, match="series that training did not have"):
            client.forecast(model, 1, 0.5, groups="west")
    assert x == estimator.forecast(3, groups=["south", "north"])[0]
    np.testing.assert_allclose(quantiles, estimator.predict(x), rtol=1e-6)
    assert keys == ["north", "south"]
    np.testing.assert_allclose(totals, estimator.totals(x, 0.9, by="shop")[1], rtol=1e-6)
    np.testing.assert_allclose(draws, estimator.samples(x, 5, joint=True), rtol=1e-6)
