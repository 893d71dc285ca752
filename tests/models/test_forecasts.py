"""`forecast`, `totals` and joint samples."""

import tracemalloc
from threading import Event

import numpy as np
import pandas as pd
import pytest
from scipy import special

from qgp.core.distributions import Gaussian
from qgp.core.distributions.copula import FactorCopula
from qgp.errors import InputError, LimitError
from qgp.models import Model
from qgp.models.answers import future, joint
from qgp.stopping import StoppedError, stopped_by
from qgp.tables import from_python
from tests.models.fitting import TAU, ask, days, fit, is_sound, walks, warning, wave


@pytest.fixture(scope="module")
def model():
    return fit(*walks(), "auto", time="day", group="shop")


def flat(x, **roles):
    """A model of a constant, which needs no fit."""
    return fit(x, [1] * from_python(x).rows, "auto", **roles)


def dates(start, freq, zone=None, count=30):
    return [each.isoformat() for each in pd.date_range(start, periods=count, freq=freq, tz=zone)]


@pytest.mark.parametrize(
    ("past", "step", "expected"),
    [
        (days(30), "P1D", ["2024-01-31", "2024-02-01"]),
        (dates("2024-01-01", "B"), "P1D", ["2024-02-12", "2024-02-13"]),
        (dates("2024-01-01", "7D", count=9), "P7D", ["2024-03-04", "2024-03-11"]),
        (dates("2023-01-31", "ME", count=13), "P1M", ["2024-02-29", "2024-03-31"]),
        ([f"{year}Q{part}" for year in (2022, 2023) for part in "1234"], "P3M", ["2024-01-01", "2024-04-01"]),
        (dates("2024-01-01", "h", count=23), "PT1H", ["2024-01-01T23:00:00", "2024-01-02T00:00:00"]),
        (dates("2024-01-01", "h", count=24), "PT1H", ["2024-01-02T00:00:00", "2024-01-02T01:00:00"]),
        (
            dates("2024-01-01", "250ms"),
            "PT0.25S",
            ["2024-01-01T00:00:07.500000", "2024-01-01T00:00:07.750000"],
        ),
        (dates("2024-03-30", "h", "CET"), "PT1H", ["2024-03-31T07:00:00+02:00", "2024-03-31T08:00:00+02:00"]),
        (dates("2024-03-15", "D", "CET"), "P1D", ["2024-04-14T00:00:00+02:00", "2024-04-15T00:00:00+02:00"]),
        ([f"{day}/01/2024" for day in range(10, 32)], "P1D", ["2024-02-01", "2024-02-02"]),
        (list(range(2000, 2020, 2)), 2, [2020, 2022]),
        ([tenths / 10 for tenths in range(11)], 0.1, [1.1, 1.2]),
        ([f"{km} km" for km in range(10)], 1, [10, 11]),
    ],
)
def test_the_next_moments_follow_the_calendar(past, step, expected):
    model = flat({"t": past[::-1]}, time="t")
    assert (model.summary()["step"], model.forecast(2, 0.5).x) == (step, {"t": expected})
    x = model.encoder.encode(from_python({"t": expected}))[0]
    ahead = model.history.steps(model.history.ends(np.zeros(2, int)), (x[:, 0], x[:, -1]))
    assert ahead.tolist() == [1, 2]


def test_a_forecast_is_the_quantiles_of_its_rows_and_survives_storage(model):
    answer = Model.from_state(model.to_state()).forecast(3, TAU)
    assert answer.x == {"day": days(3, "2024-03-21") * 2, "shop": ["north"] * 3 + ["south"] * 3}
    np.testing.assert_array_equal(answer.quantiles, ask(model, answer.x))
    assert answer.warnings == []


def test_far_rows_and_new_series_are_warned_of(model):
    far = model.checked_steps + 1
    answer = model.forecast(far, TAU, ["south", "east"])
    assert answer.x["day"] == days(far, "2024-03-21") * 2
    assert is_sound(answer.quantiles)
    assert {each["code"]: each["rows"] for each in answer.warnings} == {
        "new_series": list(range(far, 2 * far)),
        "beyond_horizon": [far - 1, 2 * far - 1],
    }


def test_a_series_that_ended_early_goes_on_from_its_own_end():
    x = {"t": [*range(12), *range(9), *range(12)], "shop": [10] * 21 + [9] * 12}
    model = flat(x | {"item": ["a"] * 12 + ["b"] * 21}, time="t", group=["shop", "item"])
    answer = model.forecast(1, 0.5)
    assert answer.x == {"t": [12, 12, 9], "shop": ["9", "10", "10"], "item": ["b", "a", "b"]}
    assert warning(answer.warnings, "ended_series")["rows"] == [2]
    assert model.forecast(1, 0.5, [[10, "b"], {"item": "b", "shop": 9}]).x["t"] == [9, 12]
    with pytest.raises(InputError, match="one value for each of 'shop', 'item'"):
        model.forecast(1, 0.5, [10])


@pytest.mark.parametrize(
    ("x", "roles", "question", "message"),
    [
        ({"t": range(9)}, {}, (1,), "trained with time"),
        (
            {"t": range(9), "price": range(9), "same": [1] * 9},
            {"time": "t"},
            (1,),
            "also uses 'price', whose",
        ),
        ({"t": np.arange(9) ** 1.7}, {"time": "t"}, (1,), "moments in 't' are irregular"),
        ({"t": range(9)}, {"time": "t"}, (0,), "steps is 0"),
        ({"t": range(9)}, {"time": "t"}, (10**12,), "reply would hold"),
        ({"t": range(9)}, {"time": "t"}, (1, ["a"]), "has no group"),
        ({"t": dates("2000", "YS")}, {"time": "t"}, (9000,), "year 9999"),
    ],
)
def test_a_forecast_that_cannot_be_made_says_why(x, roles, question, message):
    with pytest.raises(InputError, match=message):
        flat(x, **roles).forecast(question[0], 0.5, *question[1:])


@pytest.mark.parametrize("sizes", [[2], [14, 3], [40] * 20])
def test_totals_of_correlated_gaussians_are_the_known_ones(sizes):
    """Each row has variance 1, of which 0.25 is shared."""

    def rows(x):
        gaussian = lambda part: Gaussian(part[:, 0], np.ones(len(part)))  # noqa: E731
        return joint.Joint(x, gaussian, FactorCopula(np.full((len(x), 1), 0.5)))

    size, tau = np.array(sizes)[:, None], np.array(TAU)
    key = np.random.default_rng(0).permutation(np.arange(len(sizes)).repeat(sizes))
    draws = joint.draws_for(len(key))
    found = joint.quantiles_of_sums(key[:, None] * 10.0, key, tau, draws, rows)
    scores = (found - 10 * size * np.arange(len(size))[:, None]) / np.sqrt(0.75 * size + 0.25 * size**2)
    assert np.abs(scores - special.ndtri(tau)).max() < 9 / draws**0.5  # three standard errors


def test_totals_are_repeatable_ordered_and_exact_for_one_row(model):
    x = {"day": days(5, "2024-03-21"), "shop": ["south", "north", "south", "south", "south"]}
    answer = model.totals(from_python(x), TAU, "shop")
    assert answer.keys == ["north", "south"]
    np.testing.assert_allclose(answer.quantiles[0], ask(model, x)[1], rtol=1e-9)
    assert is_sound(answer.quantiles)
    assert model.totals(from_python(x), TAU[3], "shop").quantiles[1, 0] == answer.quantiles[1, 3]
    assert model.totals(from_python(x), 0.5).keys == [None]
    assert model.totals(from_python(x), 0.5, ["shop", "day"]).keys[0] == ["north", "2024-03-22"]
    assert warning(model.totals(from_python(x), 1e-6).warnings, "few_draws")


def test_joint_draws_keep_each_rows_distribution_and_add_up_to_the_totals(model):
    x = model.forecast(10, 0.5, ["north"]).x
    draws = model.samples(from_python(x), 20_000, joint=True).samples
    below = (draws[:, :, None] <= ask(model, x)[:, None]).mean(axis=1)
    np.testing.assert_allclose(below, np.tile(TAU, (10, 1)), atol=0.015)
    totals = model.totals(from_python(x), TAU).quantiles
    np.testing.assert_allclose((draws.sum(axis=0)[:, None] <= totals).mean(axis=0), TAU, atol=0.015)
    apart = model.samples(from_python(x), 20_000).samples
    assert draws.sum(axis=0).std() > 2 * apart.sum(axis=0).std()  # 2.6 times, for a random walk


@pytest.mark.parametrize("method", ["auto", "qgp", "hqgp", "sparse_qgp"])
def test_any_model_gives_totals_within_its_bounds(method):
    model = fit(*wave(30), method, lower=-0.5)
    assert model.totals(from_python([0.8] * 4), [1e-3, 0.1]).quantiles.tolist() == [[-2, -2]]


def test_too_many_rows_to_draw_together_are_refused(model):
    table = from_python({"day": np.zeros(joint.MOST_ROWS + 1)})
    for question in (lambda: model.totals(table, 0.5), lambda: model.samples(table, joint=True)):
        with pytest.raises(LimitError, match="at most 100,000"):
            question()


def test_a_forecast_stops_while_its_moments_are_written(model):
    gone = Event()
    gone.set()
    with stopped_by(gone), pytest.raises(StoppedError):
        future.next_moments(model.encoder, model.history, np.zeros(1, int), 10_000)


def test_joint_draws_of_many_series_take_no_more_memory_than_is_foreseen(model):
    rows, count = 200, 20_000
    table = from_python({"day": ["2024-04-01"] * rows, "shop": [f"new {row}" for row in range(rows)]})
    tracemalloc.start()
    model.samples(table, count, joint=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * (rows * count + joint.working_numbers(rows, count))
