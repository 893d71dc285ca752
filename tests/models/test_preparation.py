import datetime as dt

import numpy as np
import pytest

from qgp.core.methods import METHODS, MethodSettings
from qgp.models import TrainOptions, prepare, train
from qgp.models.updating.lineage import Lineage
from qgp.tables import from_json
from tests.models.fitting import ask, fit, shops, warning, wave
from tests.tables.reading import codes, refused

X = {"a": [1, 2, 3, 4, 5, 6], "b": [1, 1, 2, 2, 3, 3], "w": [1, 1, 1, 1, 1, 1]}
Y = [1.0, 2.5, 2.0, 4.5, 4.0, 6.0]


def prepared(x=X, y=Y, **options):
    return prepare(from_json(x), y, TrainOptions(**options))


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"y": None}, "exactly one of y"),
        ({"target": "a"}, "exactly one of y"),
        ({"y": None, "target": "z"}, "target 'z' is not in the table, which has 'a', 'b', 'w'"),
        ({"y": 5}, "must be a list"),
        ({"y": Y[:5]}, "y has 5 values, but x has 6 rows"),
        ({"y": [*Y[:5], "high"]}, "Column 'y', row 5: 'high' is not a number"),
        ({"y": [*Y[:5], 1e200]}, "too large"),
        ({"y": [*Y[:4], None, None]}, "4 rows with a value of 'y', but a fit needs at least 5"),
        ({"x": {"a": Y}, "y": None, "target": "a"}, "no feature"),
        ({"features": []}, "no feature"),
        ({"features": ["z"]}, "features column 'z'"),
        ({"features": ["u", "a", "v"], "weight": "z"}, "columns 'z', 'u', 'v' are not in the table"),
        ({"y": list("abcdef")}, "The target must hold numbers. Column 'y', row 0: 'a'"),
        ({"features": ["a", "A"]}, "twice"),
        ({"features": ["a"], "y": None, "target": "a"}, "'a' cannot be named in both target and features"),
        ({"categorical": ["z"]}, "categorical column 'z'"),
        ({"categorical": ["w"], "weight": "w"}, "'w' cannot be named in both weight and categorical"),
        ({"weight": "a", "y": None, "target": "a"}, "both target and weight"),
        ({"x": X | {"w": [1, 1, -1, 1, 1, 1]}, "weight": "w"}, "'w', row 2: -1 is not a weight"),
        ({"x": X | {"w": [1, None, 1, 1, 1, 1]}, "weight": "w"}, "'w', row 1: None is not a weight"),
        ({"x": X | {"w": [0] * 6}, "weight": "w"}, "0 rows"),
        ({"lower": 3, "upper": 3}, "must be below upper"),
        ({"lower": float("nan")}, "lower is nan"),
        ({"lower": 100}, "row 0: 1.0 lies outside the bounds"),
        ({"seed": -1}, "seed is -1"),
        ({"method": "forest"}, "forest"),
        ({"settings": MethodSettings(support_points=3)}, "support_points"),
    ],
)
def test_a_request_that_cannot_be_fitted_names_its_cause(request_, cause):
    with refused(cause):
        prepared(**request_)


def test_features_and_categorical_choose_and_type_the_columns():
    chosen = prepared(features=["B", "a"], categorical=["b"])
    assert [(each.name, each.type) for each in chosen.features] == [("b", "category"), ("a", "number")]
    assert chosen.encoder.levels.tolist() == [3, 0]


def test_a_prediction_names_every_column_that_it_lacks():
    with refused("columns 'a', 'b' are not in the table"):
        prepared().encoder.encode(from_json({"c": [1]}))


def test_a_dropped_row_has_no_say_but_errors_keep_their_row_numbers():
    x = {"a": ["note", 2, 3, 4, 5, 6, 7]}
    assert prepared(x, [None, *Y]).rows == 6
    with refused("row 6: 'seven'"):
        prepared({"a": [*x["a"][:6], "seven"]}, [None, *Y])


def test_equal_weights_change_nothing_and_zero_drops_the_row():
    x, y = wave()
    plain = ask(fit({"x": x}, y), {"x": [0.3]})
    model = fit({"x": [*x, 0.3], "w": [0.1] * len(x) + [0]}, [*y, 99], weight="w")
    np.testing.assert_array_equal(ask(model, {"x": [0.3]}), plain)
    assert (model.rows, warning(model.warnings, "dropped_rows")["rows"]) == (80, [80])


@pytest.mark.parametrize(("heavy", "removed"), [(5, None), (20, None), (121, "50%"), (1001, "90%")])
def test_a_cap_that_removes_much_of_the_weight_is_reported(heavy, removed):
    """Beside 99 weights of 1 the cap is 11, which is √100 times the mean of 1.1."""
    x, y = wave(100)
    model = fit({"x": x, "w": [heavy] + [1] * 99}, y, "qgp", weight="w")
    assert codes(model.warnings) == ["capped_weights"] * bool(removed)
    if removed:
        assert f"10 times the mean, which removed {removed}" in model.warnings[0]["message"]


@pytest.mark.parametrize("method", METHODS)
def test_heavy_rows_pull_the_median(method):
    x, y = wave(120)
    lifted = np.arange(120) % 2
    medians = [
        ask(fit({"x": x, "w": np.where(lifted, weight, 1.0)}, y + lifted, method, weight="w"), {"x": x}, 0.5)
        for weight in (0.05, 20.0)
    ]
    assert np.mean(medians[1] - medians[0]) > 0.5


@pytest.mark.parametrize("method", METHODS)
def test_five_rows_are_enough(method):
    low, high = ask(fit(X["a"][:5], Y[:5], method), [3], [0.05, 0.95])[0]
    assert low < 2.5 < high


@pytest.mark.parametrize("method", METHODS)
def test_a_table_with_no_useful_column_gives_the_quantiles_of_y(method):
    y = np.random.default_rng(0).normal(size=200)
    model = fit({"same": [1] * 200}, y, method)
    assert ask(model, [{"other": 1}], [0.1, 0.9])[0] == pytest.approx(np.quantile(y, [0.1, 0.9]), abs=0.25)


def test_values_outside_the_bounds_are_reported():
    assert warning(prepared(lower=1.5).warnings, "outside_bounds")["rows"] == [0]


@pytest.mark.parametrize("method", METHODS)
def test_weekday_and_time_of_day_carry_into_the_future(method):
    rng = np.random.default_rng(0)
    times = [dt.datetime(2024, 1, 1) + dt.timedelta(hours=hours) for hours in rng.uniform(0, 24 * 70, 250)]
    y = [3 * (at.weekday() == 5) + np.cos(2 * np.pi * (at.hour + at.minute / 60) / 24) for at in times]
    model = fit({"at": times}, y + 0.1 * rng.normal(size=250), method)
    later = ["2024-03-13T00:00", "2024-03-13T12:00", "2024-03-16T12:00"]
    assert ask(model, later, 0.5)[:, 0] == pytest.approx([1, -1, 2], abs=0.4)


def test_diagnostics_are_by_feature():
    model = fit(*shops())
    relevance = model.diagnostics["relevance"]
    assert (list(relevance), relevance["id"]) == (["size", "shop", "id"], 0)
    assert sum(relevance.values()) == pytest.approx(1)
    assert np.all(np.array(model.diagnostics["pinball"]) < model.diagnostics["baseline_pinball"])
    assert codes(model.warnings) == ["ignored_column"]


def test_a_training_set_survives_its_state():
    before = prepared(method="sparse_qgp", categorical=["b"], settings=MethodSettings(support_points=3))
    after = Lineage.from_state(Lineage(before).to_state()).training
    assert (after.features, after.settings) == (before.features, before.settings)
    np.testing.assert_array_equal(ask(train(after), X), ask(train(before), X))
