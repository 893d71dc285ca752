"""`evaluate` with `against`, through the API, the client and the estimator."""

import re

import numpy as np
import pandas as pd
import pytest

import qgp
from qgp.cli import reports
from tests.api.checks import ok, shop_table

NEW = shop_table(200, seed=1) | {"share": [1, 3] * 100, "sold": [True, True, True, False] * 50}


@pytest.fixture(scope="module")
def blind(server):
    """The id of a model that does not know the size."""
    return server.train(x=shop_table(), target="price", features=["city"], method="qgp")["id"]


@pytest.mark.parametrize("fields", [{}, {"weight": "share", "tau": [0.2, 0.9]}, {"event": "sold"}])
def test_the_difference_is_that_of_the_two_evaluations(client, shop, blind, fields):
    body = {"x": NEW, "target": "price", **fields}
    own = ok(client.post(f"{shop}/evaluate", json=body | {"against": blind}))
    other = ok(client.post(f"/models/{blind}/evaluate", json=body))
    found, expected = own["difference"], np.subtract(own["pinball"], other["pinball"])
    assert (f"/models/{own['model']}", found["against"], other["difference"]) == (shop, blind, None)
    assert own["warnings"] == ok(client.post(f"{shop}/evaluate", json=body))["warnings"]
    assert found["pinball"] == pytest.approx(expected)
    assert found["lower"] < found["mean"] == pytest.approx(expected.mean())
    assert found["mean"] < found["upper"] < 0


def test_a_model_that_is_unknown_or_needs_other_columns_is_refused(client, shop, motorcycle):
    def against(other):
        return client.post(f"{shop}/evaluate", json={"x": NEW, "target": "price", "against": other})

    assert against("nobody").status_code == 404
    reply = against(motorcycle.removeprefix("/models/"))
    assert reply.status_code == 422
    assert re.search("against.*times", reply.json()["detail"])


@pytest.mark.filterwarnings("ignore::qgp.warning.QgpWarning")
def test_the_client_compares_and_the_report_gives_a_verdict(client, shop, blind):
    with qgp.Client(str(client.base_url)) as python:
        scores = python.evaluate(blind, NEW, against=python.get(shop.removeprefix("/models/")))
        same = python.evaluate(blind, NEW, against=blind)
    assert "The other is better" in reports.evaluation(scores, None)
    assert "Neither is clearly better" in reports.evaluation(same, None)


@pytest.mark.filterwarnings("ignore::qgp.warning.QgpWarning")
def test_the_group_of_either_estimator_widens_the_interval():
    rng = np.random.default_rng(0)
    person = np.arange(360) // 12
    rows = pd.DataFrame({"person": [f"p{each}" for each in person], "x": rng.normal(size=30)[person]})
    y = rows.x + rng.normal(size=30)[person] + rng.normal(0, 0.1, 360)
    old, new = slice(120), slice(120, None)
    grouped = qgp.QuantileGP(group="person").fit(rows[old], y[old])
    plain = qgp.QuantileGP("qgp", features=["x"]).fit(rows[old], y[old])
    found = plain.evaluate(rows[new], y[new], 0.5, against=grouped).difference
    own, other = (np.abs(y[new] - each.predict(rows[new])) / 2 for each in (plain, grouped))
    if_independent = 1.65 * (own - other).sem()
    assert found.upper - found.mean > 2 * if_independent


def test_a_model_of_another_target_is_compared_with_a_warning(server, client, blind, tmp_path):
    other = server.train(x=shop_table(), target="size", features=["city"], method="qgp")["id"]
    cause = "predicts 'price', but the one in against predicts 'size'"
    with qgp.Client(str(client.base_url)) as python:
        with pytest.warns(qgp.ServerWarning, match=cause) as caught:
            assert python.evaluate(blind, NEW, against=other).difference.upper < 0
        own, rival = (qgp.load(python.export(each, tmp_path / each)) for each in (blind, other))
    assert caught[0].message.code == "different_targets"
    with pytest.warns(qgp.EstimatorWarning, match=cause):
        assert own.evaluate(NEW, against=rival).difference.upper < 0
