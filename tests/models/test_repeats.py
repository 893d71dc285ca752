"""Which rows an update learns, and which rows of a file with no identity are repeats."""

import numpy as np
import pandas as pd
import pytest

from qgp.core.preprocessing.repeats import row_keys
from qgp.errors import InputError
from qgp.models.updating.new_rows import read_batches
from qgp.models.updating.outcomes import Outcomes, read_outcomes
from qgp.models.updating.repeats import repeated_rows
from qgp.store.migrations.encoded_outcomes import as_sent
from qgp.tables import from_python
from tests.models.living import daily, fitted, line, trained
from tests.models.test_updates import mixed, moved


def repeated(file, *earlier):
    """Each is (rows, columns), with y last."""
    known, edges = row_keys(np.concatenate(earlier)), np.cumsum([0, *map(len, earlier)])
    return (
        repeated_rows(row_keys(file), file[:, -1], known, np.ones(len(known), bool), edges, edges) >= 0
    ).sum()


def sales(day):
    """The same shops every day, most of which sell nothing."""
    return np.c_[np.arange(40.0), np.random.default_rng(day).poisson(0.2, 40)]


def test_a_file_may_begin_with_any_run_of_earlier_rows():
    a, b, other, new = np.random.default_rng(0).random((4, 20, 2))
    assert repeated(np.r_[a, b, new], a, other, b) == 40
    assert repeated(np.r_[b[-8:], new], a, b, other) == 8
    assert repeated(a[:10], a, b) == 10
    assert repeated(a[:1], b, a[:1], other) == 1
    assert repeated(np.r_[a[:1], new], a) == 0


def test_a_file_with_its_newest_rows_first_may_end_with_earlier_ones():
    a, b, c, new = np.random.default_rng(0).random((4, 20, 2))
    assert repeated(np.r_[new, c[:2], b, a], a, b, c[:2]) == 42
    assert repeated(np.r_[b, a], a, b) == 40
    assert repeated(np.r_[new, b, a[:10]], a, b) == 30
    assert repeated(np.r_[new, a[:1]], a[:1]) == 0


def test_rows_that_agree_by_chance_all_count():
    days = [sales(day) for day in range(200)]
    assert [repeated(days[day], *days[:day]) for day in range(1, 200)] == [0] * 199
    assert repeated(days[7], *days) == 40
    assert repeated(np.concatenate(days[:12]), *days[:11]) == 440


@pytest.fixture(scope="module")
def shops():
    rows = [daily(60), daily(20, shop="closed", level=5, seed=1), daily(60, shop="south", level=40, seed=2)]
    return trained(pd.concat(rows), time="day", group="shop")


def test_since_forgets_rows_and_series_for_good(shops):
    child = moved(fitted(shops.lineage.extended([], since="2024-02-01")))
    assert (child.model.rows, child.model.diagnostics["update"]["removed_rows"]) == (58, 82)
    forecast = child.model.forecast(1, [0.5])
    assert forecast.x["shop"] == ["north", "south"]
    np.testing.assert_allclose(forecast.quantiles[:, 0], [20, 40], atol=1.5)
    assert child.extended(daily(62, seed=3)).training.rows == 60
    for since, cause in (("2030-01-01", "at least 5"), ("soon", "since")):
        with pytest.raises(InputError, match=cause):
            shops.lineage.extended([], since=since)


def test_a_series_and_moment_has_its_latest_row(shops):
    child = shops.extended(daily(2, 59, level=21)).training
    assert (child.rows, child.y[-2:].tolist()) == (141, daily(2, 59, level=21).y.tolist())
    twice = pd.concat([daily(30), daily(30, seed=1)])
    assert trained(twice, time="day").extended(daily(1, 29)).training.rows == 61


def test_an_id_is_no_feature_and_its_last_row_counts():
    rows = line(40, 0).assign(order=[*range(39), 0])
    kept = trained(rows, row_id="order", method="qgp")
    assert ([each.name for each in kept.model.features], kept.model.rows) == (["x"], 39)
    assert "dropped_rows" in kept.codes
    assert moved(kept).extended(line(2, 1).assign(order=["7.0", "007"])).training.rows == 40
    for wrong, cause in ((line(2, 1), "row_id column"), (line(2, 1).assign(order=[1, None]), "row 1")):
        with pytest.raises(InputError, match=cause):
            kept.outcomes(wrong)


def test_a_stored_placeholder_for_a_date_does_not_reach_an_update(shops):
    batch = shops.outcomes(daily(3, 60))
    (rows,), _, _ = read_batches(shops.model, [batch])
    rows.x[:2, [shops.model.encoder.roles.time, shops.model.encoder.roles.clock]] = [[-719_162], [2_932_896]]
    stored = Outcomes(as_sent(shops.model, rows), batch.scored, batch.marks, (), np.arange(1, 4), 1.0)
    child = shops.lineage.extended([stored]).training
    assert (child.rows, child.warnings[0]["count"]) == (141, 2)


@pytest.mark.parametrize("roles", [{}, {"time": "at", "group": ["town", "brand"]}])
def test_outcomes_of_the_last_release_are_read_as_they_were(roles):
    old, new = (
        mixed(80, 0, ["Oslo", "Rome"], "2024-01-01T00:00", ()),
        mixed(20, 1, ["Lima", "Rome"], "2024-01-06T00:00", ("x", "kind", "built")),
    )
    for rows in (old, new):
        rows["at"] += "+02:00"
    model = trained(old, **roles).model
    batch = read_outcomes(model, from_python(new), None, None)
    (before,), _, _ = read_batches(model, [batch])
    (after,), _, _ = read_batches(model, [Outcomes(as_sent(model, before), batch.scored, batch.marks)])
    np.testing.assert_allclose(after.x.clip(-0.5), before.x.clip(-0.5), atol=1e-9)
    assert list(map(set, after.new_levels)) == list(map(set, before.new_levels))
