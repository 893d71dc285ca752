import datetime as dt
import re
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest

from qgp import InputError
from qgp.charts import fan_chart, profile, series_history
from qgp.models import TrainOptions, prepare, train
from qgp.tables import from_python

ROWS = 60
SVG = "{http://www.w3.org/2000/svg}"
START = dt.datetime(2024, 1, 1)
STEPS = np.arange(ROWS)


def fitted(columns, y, target="y"):
    table = from_python({**columns, target: y})
    return train(prepare(table, None, TrainOptions(target=target, method="qgp")))


def noisy(values):
    return values + np.random.default_rng(0).normal(size=ROWS)


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iter(f"{SVG}text")]


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(1)
    columns = {
        "noise": rng.random(ROWS),
        "size": STEPS / 2,
        "zone": rng.choice(["zone 10", "zone 2", "zone 9"], ROWS),
        "when": [START + dt.timedelta(hours=int(hours)) for hours in rng.integers(0, 24 * 700, ROWS)],
        "day": [START.date() + dt.timedelta(days=int(day)) for day in rng.integers(0, 6, ROWS)],
        "clock": [dt.time(int(hour), 30) for hour in rng.integers(6, 20, ROWS)],
        "flag": [7 if row % 2 else None for row in STEPS],
        "same": [1] * ROWS,
    }
    return fitted(columns, noisy(STEPS))


def test_the_default_is_the_most_relevant_feature(model):
    seen = profile(model)
    assert seen.feature == "size"
    assert (seen.grid[0], seen.grid[-1], len(seen.x)) == (0, 29.5, ROWS)
    assert np.allclose(seen.y, noisy(STEPS)[(2 * np.array(seen.x)).astype(int)])


@pytest.mark.parametrize(
    ("feature", "tick"),
    [
        ("size", "20"),
        ("zone", "zone 9"),
        ("when", "2025"),
        ("day", "03"),
        ("clock", "12:00"),
        ("flag", "7.0"),
    ],
)
def test_each_kind_of_feature_has_its_own_axis(model, feature, tick):
    labels = texts(fan_chart(model, feature))
    assert tick in labels
    assert any(
        re.fullmatch(rf"{feature}( on .*)? \(other features at typical values\)", text) for text in labels
    )


def test_the_fan_says_which_group_it_is_for_and_sets_the_other_rows_apart(model):
    sex = ["boy", "girl", "girl"] * (ROWS // 3)
    grouped = fitted({"age": STEPS, "sex": sex}, noisy(STEPS + 30 * (STEPS % 3 == 0)))
    seen = profile(grouped, "age")
    assert (seen.group, seen.groups) == ("sex", [sex[int(age)] for age in seen.x])
    assert {"age (for sex = girl)", "Rows of girl", "Other rows"} <= set(texts(fan_chart(grouped, "age")))
    assert profile(grouped, "sex").group is None
    assert profile(model, "size").group is None  # its zones do not matter


@pytest.mark.parametrize(
    ("step", "label"),
    [
        (dt.timedelta(days=7, hours=1), "when on Tuesdays at 05:00"),
        (dt.timedelta(days=1, hours=1), "when at 05:00"),
        (dt.timedelta(days=5), "when on Saturdays"),
        (dt.timedelta(days=1), "when"),
        (dt.timedelta(hours=1), "when"),
    ],
)
def test_the_axis_names_the_weekday_and_the_hour_that_are_held_still(step, label):
    model = fitted({"when": [START + step * int(row) for row in STEPS]}, noisy(STEPS))
    assert label in texts(fan_chart(model))


def test_categories_are_in_reading_order(model):
    assert profile(model, "zone").grid == ["zone 2", "zone 9", "zone 10"]


def test_a_long_span_of_dates_holds_the_weekday_and_the_hour_still(model):
    moments = [dt.datetime.fromisoformat(cell) for cell in profile(model, "when").grid]
    assert len(moments) > 50
    assert len({(moment.weekday(), moment.time()) for moment in moments}) == 1


def test_a_slice_through_a_date_holds_the_rest_as_at_the_moment_given():
    moments = [START + dt.timedelta(days=3 * int(row), hours=6 * int(row % 4)) for row in STEPS]
    model = fitted({"when": moments}, noisy(30.0 * (STEPS % 4 == 2)))
    slices = {
        along: profile(model, along=along, at="15 March 2024 12:00") for along in profile(model).directions
    }
    assert next(iter(slices)) == "hours"
    assert slices["hours"].grid == [f"2024-03-15T{hour:02}:00:00" for hour in (0, 6, 12, 18)]
    assert slices["weekdays"].grid == [f"2024-03-{day}T12:00:00" for day in range(11, 18)]
    assert "2024-03-15T12:00:00" in slices["dates"].grid
    assert [slices[along].held for along in ("dates", "hours")] == ["on Fridays at 12:00", "on Fridays"]
    assert slices["dates"].alike == [(each.weekday(), each.hour) == (4, 12) for each in moments]
    assert all(set(slices[along].x) == set(slices[along].grid) for along in ("hours", "weekdays"))
    with pytest.raises(InputError, match="'soon' is not a date"):
        profile(model, at="soon")


@pytest.mark.parametrize(
    ("x", "start"), [(STEPS % 6 + 1, [1, 2, 3]), (2.43 + STEPS / 5.1, [2.43, 2.5, 2.6, 2.7])]
)
def test_the_grid_is_of_round_values_and_whole_where_the_feature_is(x, start):
    grid = profile(fitted({"x": x}, noisy(x))).grid
    assert (grid[: len(start)], grid[-1]) == (start, x.max())


@pytest.mark.parametrize("feature", ["sise", "same"])
def test_a_feature_that_the_model_does_not_use_is_refused(model, feature):
    with pytest.raises(InputError, match=f"'{feature}'.*'size'"):
        fan_chart(model, feature)


def test_the_median_line_is_the_models():
    model = fitted({"x": STEPS}, noisy(10 * np.sin(STEPS / 9)))
    paths = ElementTree.fromstring(fan_chart(model)).iter(f"{SVG}path")
    line = max((path.get("d") for path in paths if "stroke: #2457d6" in path.get("style", "")), key=len)
    across, down = np.array(re.findall(r"[\d.]+", line), float).reshape(-1, 2).T
    x = np.interp(across, across[[0, -1]], STEPS[[0, -1]])
    assert np.corrcoef(-down, model.quantiles(from_python(x), 0.5).quantiles[:, 0])[0, 1] > 0.99999


def test_wild_values_stay_off_the_chart():
    seen = profile(fitted({"x": np.r_[1e9, STEPS[1:]]}, np.r_[STEPS[:-1], 1e10]))
    assert max(seen.grid) < 1000
    assert max(seen.y) < ROWS
    assert len(seen.y) == ROWS - 2


@pytest.mark.parametrize(
    "text", ["<img src=x onerror=alert(1)>", "$ per $100", r"$\frac{$", "a & b ]]> --> \"'", "価格 🙂", "_x"]
)
def test_users_text_stays_text(text):
    model = fitted({text: [text, "other"] * (ROWS // 2)}, noisy(STEPS % 2), target=f"{text}!")
    svg = fan_chart(model)
    assert texts(svg).count(text) == 2
    assert f"{text}!" in texts(svg)
    assert "<img" not in svg


def test_control_characters_leave_the_file_valid():
    assert "a b" in texts(fan_chart(fitted({"a\x1bb": STEPS}, noisy(STEPS))))


def test_a_constant_target_draws_and_a_model_without_features_says_why_not():
    assert "x" in texts(fan_chart(fitted({"x": STEPS}, [5000] * ROWS)))
    bare = fitted({"x": [1] * ROWS}, noisy(STEPS))
    assert profile(bare).features == []
    with pytest.raises(InputError, match="no feature"):
        fan_chart(bare)


@pytest.mark.slow
def test_threads_draw_the_same_bytes(model):
    features = ["size", "zone", "when"]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda feature: fan_chart(model, feature), 2 * features))
    assert together == 2 * [fan_chart(model, feature) for feature in features]


@pytest.mark.parametrize("code", ["9999-12-31", "0001-01-01"])
def test_a_date_that_stands_for_never_is_left_off_the_chart(code):
    days = [code if row % 6 == 0 else str(START.date() + dt.timedelta(days=int(row))) for row in STEPS]
    model = fitted({"until": days}, noisy(STEPS))
    assert {cell[:4] for cell in profile(model).grid} == {"2024"}
    assert "Feb" in texts(fan_chart(model))


def test_dates_at_the_ends_of_the_calendar_are_drawn_as_years():
    model = fitted({"until": ["0001-01-01", "2024-01-01", "9999-12-31"] * 20}, noisy(STEPS))
    assert "4000" in texts(fan_chart(model))


def test_a_profile_marks_the_rows_that_are_still_open(model):
    table = from_python({"x": STEPS, "ended": STEPS % 4 > 0, "y": 10 + noisy(STEPS)})
    found = profile(train(prepare(table, None, TrainOptions(target="y", event="ended"))))
    assert found.seen == [x % 4 > 0 for x in found.x]
    assert profile(model).seen is None


def test_irregular_moments_go_on_by_whole_minutes():
    seconds = np.random.default_rng(0).integers(1, 20_000, ROWS).cumsum()
    table = from_python({"at": [START + dt.timedelta(seconds=int(each)) for each in seconds], "y": noisy(0)})
    ahead = series_history(train(prepare(table, None, TrainOptions(target="y", time="at"))), None, 5).ahead
    offsets = [(dt.datetime.fromisoformat(cell) - START).total_seconds() for cell in ahead]
    assert not np.any(np.mod(offsets, 60))
    assert np.allclose(offsets, seconds[-1] + np.diff(seconds).mean() * np.arange(1, 6), rtol=0, atol=31)


def test_a_forecast_holds_the_other_features_at_the_series_own_last_values():
    step, item = np.divmod(np.arange(60), 3)
    price = np.array([1, 2, 50])[item] + step / 10
    sold = 100 / price + np.random.default_rng(0).normal(0, 0.1, 60)
    columns = {"step": step, "item": item, "price": price, "y": sold}
    table = from_python({name: cells.tolist() for name, cells in columns.items()})
    model = train(prepare(table, None, TrainOptions(target="y", time="step", group=("item",))))
    history = series_history(model, None, 1)
    assert history.latest == {"price": [2.9, 3.9, 51.9]}
    assert history.without_rows().latest == {}
    assert "51.9" in fan_chart(model, None, ["2"])
