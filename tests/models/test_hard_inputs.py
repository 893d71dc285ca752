"""Kinds of input that have broken well-known libraries, for every method."""

import json
import tracemalloc

import numpy as np
import pytest

from qgp.core.methods import METHODS
from qgp.tables import from_json, from_python
from tests.models.fitting import TAU, ask, fit, is_sound, shops, warning, wave
from tests.tables.reading import codes, refused

GRID = np.linspace(0.1, 0.9, 9)


@pytest.fixture(scope="module", params=METHODS)
def method(request):
    return request.param


@pytest.fixture(scope="module")
def plain(method):
    return fit(*wave(), method)


@pytest.fixture(scope="module")
def mixed(method):
    return fit(*shops(), method)


def width(model, x):
    return np.diff(ask(model, x, [0.05, 0.95]))[:, 0]


def test_noise_is_learned_from_repeats_at_three_places(method):
    x = np.repeat([1.0, 2.0, 3.0], 60)
    model = fit(x, x**2 + np.random.default_rng(0).normal(size=180), method)
    assert ask(model, [1, 2, 3], 0.5)[:, 0] == pytest.approx([1, 4, 9], abs=0.4)
    assert width(model, [1, 2, 3]) == pytest.approx([3.29] * 3, rel=0.25)


def test_a_constant_target(method):
    model, table = fit(wave()[0], [5000] * 80, method), from_json([0.5, 99])
    assert codes(model.warnings) == ["constant_target"]
    assert (ask(model, [0.5, 99], [1e-9, 0.5, 0.99]) == 5000).all()
    assert model.cdf(table, [4999, 5000]).cdf.tolist() == [0, 1]
    assert model.evaluate(table, [5000, 5000]).crps == 0


def test_a_constant_column_is_ignored_and_a_tiny_one_is_used(method):
    x, y = wave(300 if method == "hqgp" else 1000)  # whose tuning takes many more steps
    model = fit({"same": [14.62] * len(y), "tiny": x * 1e-12}, y, method)
    assert [feature.type for feature in model.features] == ["ignored", "number"]
    assert "'same'" in warning(model.warnings, "ignored_column")["message"]
    assert ask(model, {"tiny": GRID * 1e-12}, 0.5)[:, 0] == pytest.approx(np.sin(6 * GRID), abs=0.1)


def test_x_far_from_zero(method):
    x, y = wave()
    steps = 100.0 * np.argsort(np.argsort(x))
    near, far = (ask(fit(steps + shift, y, method), steps[:9] + 50 + shift) for shift in (0, 1e13))
    np.testing.assert_allclose(far, near, atol=1e-4)


@pytest.mark.parametrize("factor", [50_000, 1e-12])
def test_y_in_another_unit(method, plain, factor):
    x, y = wave()
    np.testing.assert_allclose(ask(fit(x, y * factor, method), GRID) / factor, ask(plain, GRID), atol=1e-3)


def test_duplicate_and_collinear_columns(method):
    x, y = wave()
    quantiles = ask(fit(np.c_[x, x, 2 * x + 1], y, method), np.c_[GRID, GRID, 2 * GRID + 1])
    assert quantiles[:, 2] == pytest.approx(np.sin(6 * GRID), abs=0.25)


def test_more_columns_than_rows(method):
    x = np.random.default_rng(0).normal(size=(15, 40))
    quantiles = ask(fit(x[:10], x[:10, 0], method), x[10:])
    assert is_sound(quantiles)
    assert (quantiles[:, 0] < quantiles[:, -1]).all()


def test_one_wild_y(method):
    x, y = wave()
    y = 1 + y / 10
    quantiles = ask(fit([*x, 0.5], [*y, 1e10], method), GRID)
    assert is_sound(quantiles)
    if method == "auto":
        assert quantiles[:, 2] == pytest.approx(ask(fit(x, y, method), GRID)[:, 2], abs=0.03)


@pytest.fixture(scope="module")
def zeros():
    rng = np.random.default_rng(0)
    x = rng.random(400)
    return fit(x, np.where(rng.random(400) < 0.4, 0, rng.gamma(2, 1 + x)), "auto")


def test_a_spike_at_zero(zeros):
    assert (ask(zeros, GRID, [1e-9, 0.05, 0.2]) == 0).all()
    assert (ask(zeros, GRID, [0.6]) > 0).all()


def test_many_levels_on_a_run_of_equal_values(zeros):
    assert is_sound(ask(zeros, GRID, np.arange(1, 1000) / 1000))


def test_a_noise_free_region_beside_a_noisy_one(method):
    rng = np.random.default_rng(0)
    x = np.linspace(0, 1, 200)
    model = fit(x, x + (x > 0.5) * rng.normal(size=200), method)
    assert is_sound(ask(model, GRID))
    if method in ("auto", "hqgp"):  # the other two have one level of noise
        narrow, wide = width(model, [0.2, 0.8])
        assert narrow < wide / 5


def test_a_quantile_does_not_depend_on_its_company(plain):
    levels, rows = np.arange(1, 100) / 100, np.linspace(0, 1, 2500)
    batch = ask(plain, rows, levels)
    np.testing.assert_array_equal(ask(plain, rows, 0.9)[:, 0], batch[:, 89])
    for row in (0, 1234, 2499):
        np.testing.assert_allclose(ask(plain, rows[row : row + 1], levels)[0], batch[row], atol=1e-7)


@pytest.mark.parametrize(
    ("tau", "cause"), [(0, "is 0,"), (1.0, "is 1,"), (-0.1, "is -0.1,"), (95, "For 95%, send 0.95.")]
)
def test_a_level_outside_zero_to_one(plain, tau, cause):
    with refused(cause):
        ask(plain, [0.5], [0.5, tau])


def test_columns_reordered_or_missing(mixed):
    np.testing.assert_array_equal(
        ask(mixed, [{"shop": "big", "size": 0.5}]), ask(mixed, [{"size": 0.5, "shop": "big"}])
    )
    with refused("'shop' is not in the table"):
        ask(mixed, [{"size": 0.5}])


def test_an_unseen_category(mixed):
    answer = mixed.quantiles(from_json([{"size": 0.5, "shop": "new"}]), TAU)
    assert is_sound(answer.quantiles)
    assert codes(answer.warnings) == ["unseen_category"]


def test_missing_y(method, plain):
    x, y = wave()
    model = fit([0.1, *x, 0.2], [None, *y, float("nan")], method)
    dropped = warning(model.warnings, "dropped_rows")
    assert (model.rows, dropped["count"], dropped["rows"]) == (80, 2, [0, 81])
    np.testing.assert_array_equal(ask(model, GRID), ask(plain, GRID))


def test_a_row_far_outside_the_training_range(plain):
    far = [3.0, 1e6, -1e6, 1e308]
    answer = plain.quantiles(from_json(far), TAU)
    assert is_sound(answer.quantiles)
    assert warning(answer.warnings, "extrapolation")["count"] == 4
    assert width(plain, far).min() >= 0.99 * width(plain, [0.01, 0.99]).min()


def test_memory_beyond_the_reply_does_not_grow_with_the_batch(plain):
    def extra_bytes(rows):
        table = from_python({"x1": np.linspace(0, 1, rows)})
        tracemalloc.start()
        plain.quantiles(table, 0.5)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    # A row takes a few floats in and out. One row of the kernel matrix would take 80.
    assert (extra_bytes(60_000) - extra_bytes(10_000)) / 50_000 < 8 * 8


def test_the_same_request_twice(method, mixed):
    x, y = shops()
    np.testing.assert_array_equal(ask(fit(x, y, method), x), ask(mixed, x))


def test_nan_is_missing_and_infinity_is_refused(plain):
    answer = plain.quantiles(from_json(json.loads("[NaN, 0.5]")), TAU)
    assert is_sound(answer.quantiles)
    assert warning(answer.warnings, "missing_value")["rows"] == [0]
    for text in ("Infinity", "-Infinity", "1e999"):
        with refused("row 1", "not a finite number"):
            ask(plain, json.loads(f"[0.5, {text}]"))
        with refused("row 0", "not a finite number"):
            fit(GRID, json.loads(f"[{text}]") * 9)
