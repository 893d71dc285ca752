"""`on_error` and `elapsed`."""

import numpy as np
import pytest

from qgp.errors import InputError
from qgp.tables import from_json, read_file
from tests.models.fitting import TAU, days, fit, shops, warning

GOOD = {"size": 0.5, "shop": "big", "day": "2024-02-01", "y": 3}
BAD = [{"size": "big"}, {"size": [1]}, {"shop": "#REF!"}, {"day": "soon"}, {"size": "1 kg"}, {"size": "big"}]


@pytest.fixture(scope="module")
def model():
    x, y = shops()
    return fit(x | {"day": days(80)}, y, upper=6)


ANSWERS = {
    "quantiles": lambda model, x, **options: model.quantiles(x, TAU, **options),
    "upper": lambda model, x, **options: model.intervals(x, elapsed="y", **options),
    "cdf": lambda model, x, **options: model.cdf(x, target="y", **options),
    "samples": lambda model, x, **options: model.samples(x, 2, joint=True, **options),
    "mean_above": lambda model, x, **options: model.moments(x, **options),
    "contributions": lambda model, x, **options: model.explain(x, 0.5, **options),
}


@pytest.mark.parametrize("field", ANSWERS)
def test_bad_rows_get_nulls_and_the_others_their_usual_answers(model, field):
    good, bad = [GOOD, GOOD | {"size": 7}], [GOOD | each for each in BAD]
    found = ANSWERS[field](model, from_json([good[0], *bad, good[1]]), on_error="null")
    assert np.isnan(getattr(found, field)[1:-1]).all()
    assert np.array_equal(
        getattr(found, field)[[0, -1]], getattr(ANSWERS[field](model, from_json(good)), field)
    )
    notice = warning(found.warnings, "bad_rows")
    assert notice["rows"] == [1, 2, 3, 4, 5, 6]
    assert notice["causes"][3].startswith("Column 'day', row 4: 'soon' is not a date")
    assert notice["causes"][5].startswith("Column 'size', row 6: 'big' is not a number")
    assert warning(found.warnings, "extrapolation")["rows"] == [7]
    assert np.isnan(getattr(ANSWERS[field](model, from_json(bad), on_error="null"), field)).all()


def test_every_bad_cell_of_a_file_is_found_and_named_by_its_line(model):
    lines = [f"{'x' * (row % 7 == 3)}{row / 3001},big,2024-02-01\n" for row in range(3000)]
    found = model.quantiles(
        read_file("".join(["size,shop,day\n", *lines]).encode(), "csv"), 0.5, on_error="null"
    )
    assert np.flatnonzero(np.isnan(found.quantiles)).tolist() == list(range(3, 3000, 7))
    assert "429 rows with a bad cell. Column 'size', row 3 (line 5)" in found.warnings[0]["message"]


def test_a_cell_that_its_column_settles_is_not_bad_and_a_column_that_nothing_settles_is_refused(model):
    def ask(dates):
        return model.quantiles(from_json([GOOD | {"day": day} for day in dates]), 0.5, on_error="null")

    unsettled = [f"{day}/{month}/2024" for day in range(4, 13) for month in (1, 2, 3)]
    assert warning(ask([*unsettled, "13/1/2024", "soon", "1/13/2024"]).warnings, "bad_rows")["rows"] == [
        28,
        29,
    ]
    with pytest.raises(InputError, match="is ambiguous"):
        ask(unsettled)


def test_a_bad_measurement_is_a_bad_cell_but_a_missing_column_is_none(model):
    found = model.cdf(from_json([GOOD] * 3), [None, 3, "three"], on_error="null")
    assert np.isnan(found.cdf).tolist() == [True, False, True]
    with pytest.raises(InputError, match="'day' is not in the table"):
        model.quantiles(from_json([{"size": 1, "shop": "big"}]), 0.5, on_error="null")


@pytest.mark.parametrize("elapsed", [3, 3.0, "3", [3, "3"], "y", "Y"])
def test_elapsed_gives_the_quantiles_of_what_is_left(model, elapsed):
    rows = from_json([GOOD, GOOD | {"size": 0.45}])
    passed = model.cdf(rows, [3, 3]).cdf
    for tau, found in zip(TAU, model.quantiles(rows, TAU, elapsed=elapsed).quantiles.T, strict=True):
        assert (model.cdf(rows, found).cdf - passed) / (1 - passed) == pytest.approx(tau)


def test_an_elapsed_time_far_in_the_tail_is_a_floor_and_gets_a_warning(model):
    found = model.quantiles(from_json([GOOD] * 2), TAU, elapsed=[0, 5.9])
    assert (found.quantiles[1] >= 5.9).all()
    assert warning(found.warnings, "extreme_elapsed")["rows"] == [1]
    assert warning(found.warnings, "extreme_elapsed")["message"].startswith("1 row has already lasted")


@pytest.mark.parametrize(
    ("elapsed", "message"),
    [
        ([1], "elapsed has 1 value, but x has 2 rows"),
        ([1, None], "row 1: None is missing"),
        (True, "must be a number, a list"),
        (float("nan"), "must be a number, a list"),
        ("age", "The elapsed column 'age' is not in the table"),
        (6, "not below the model's upper bound"),
    ],
)
def test_a_wrong_elapsed_is_refused(model, elapsed, message):
    with pytest.raises(InputError, match=message):
        model.quantiles(from_json([GOOD] * 2), TAU, elapsed=elapsed)
