import numpy as np
import pandas as pd
import pytest

import qgp
from qgp.client import ServerWarning, batches
from tests.live import Server

FRAME = pd.read_csv(qgp.examples.path("growth"))
TAU = np.linspace(0.1, 0.9, 9)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """The client of a server that takes the table, but not twice the table."""
    with Server(tmp_path_factory.mktemp("small"), max_rows=200) as server, qgp.Client(server.url) as client:
        client.fit(FRAME, target="height", method="qgp", name="growth")
        yield client


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(batches, "_NUMBERS", 200)


def test_batches_shrink_to_the_servers_limits_and_keep_their_order(client):
    whole = client.quantiles("growth", FRAME, TAU)
    assert np.allclose(client.quantiles("growth", pd.concat([FRAME] * 5), TAU), np.tile(whole, (5, 1)))


def test_an_evaluation_in_batches_is_that_of_the_whole(client):
    rows = FRAME.sort_values("sex")
    whole, parts = (client.evaluate("growth", table, by="sex") for table in (rows, pd.concat([rows] * 3)))
    for one, thrice in zip([whole, *whole.groups], [parts, *parts.groups], strict=True):
        assert thrice.rows == 3 * one.rows
        assert np.allclose(
            [thrice.crps, *thrice.pinball, *thrice.coverage], [one.crps, *one.pinball, *one.coverage]
        )


def test_batches_with_no_outcomes_are_dropped_unless_all_are(client, small_batches):
    awaited = FRAME.assign(height=np.nan)
    with pytest.warns(ServerWarning, match="Dropped") as caught:
        scores = client.evaluate("growth", pd.concat([awaited, FRAME, awaited]))
    assert sum(warning.message.count for warning in caught) == 2 * len(FRAME)
    assert scores.crps == pytest.approx(client.evaluate("growth", FRAME).crps)
    with pytest.raises(qgp.InputError, match="nothing to evaluate"):
        client.evaluate("growth", awaited)


def test_y_is_cut_with_its_rows(client, small_batches):
    assert np.allclose(client.cdf("growth", FRAME, client.quantiles("growth", FRAME, 0.3)), 0.3)


@pytest.mark.parametrize("seed", [None, 0, 1])
def test_batches_do_not_repeat_each_others_draws(client, small_batches, seed):
    rows = [[12, "boy"]] * 150
    draws = client.samples("growth", rows, 2, seed=seed)
    assert len(np.unique(draws)) == 300
    assert np.array_equal(draws, client.samples("growth", rows, 2, seed=seed))


def test_warnings_and_errors_lead_to_the_right_row(client, small_batches):
    rows = [[12, "boy"]] * 150
    with pytest.warns(ServerWarning, match="Among rows 132 to 150") as caught:
        client.quantiles("growth", [*rows, [99, "boy"]], 0.5)
    assert caught[0].message.rows == [150]
    with pytest.raises(qgp.InputError, match=r"table's row 132.*row 18.*'old'"):
        client.quantiles("growth", [*rows, ["old", "boy"]], 0.5)


def test_a_limit_that_one_row_breaks_is_raised(client):
    with pytest.raises(qgp.LimitError, match="QGP_MAX_CELL_LENGTH"):
        client.quantiles("growth", [[12, "boy"]] * 9 + [[12, "x" * 40_000]], 0.5)
