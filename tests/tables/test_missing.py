"""Values that stand for "no value": reported when they look like it, and missing once they are named."""

import numpy as np
import pytest

from qgp.models import Model, TrainOptions, prepare, train
from qgp.tables import from_json, packed
from qgp.tables.schema.inference import infer
from tests.tables.reading import codes, inferred, refused, table_of

NAN = float("nan")
READINGS = np.random.default_rng(0).uniform(10, 30, 60).round(1).tolist()
DAYS = [f"2024-01-{day:02}" for day in range(1, 29)]


@pytest.mark.parametrize(
    ("others", "code", "count"),
    [
        (READINGS, -200, 6),
        (READINGS, -1, 6),
        (READINGS, 99, 2),
        (READINGS, 999.9, 1),
        ([value - 20 for value in READINGS], -99.9, 3),
        ([value * 100 for value in READINGS], -200, 6),
        (DAYS, "9999-12-31", 1),
        (DAYS, "1900-01-01", 5),
    ],
)
def test_a_likely_code_is_reported_with_its_rows(others, code, count):
    (warning,) = inferred([code] * count + others).warnings
    assert (warning["code"], warning["rows"]) == ("coded_missing", list(range(count)))
    assert f"option missing to {code}." in warning["message"]


@pytest.mark.parametrize(
    "cells",
    [
        [0] * 20 + [value + 100 for value in READINGS],
        [1, 2, 5, 10, 20, 100] * 5,
        list(range(-1, 9)) * 3,
        list(range(100)) * 2,
        [*READINGS, 5000],
        [*DAYS, "1987-05-04"],
    ],
)
def test_zeros_doses_and_outliers_are_no_codes(cells):
    assert inferred(cells).warnings == ()


@pytest.mark.parametrize(
    ("cells", "missing", "expected"),
    [
        ([1, -200, 2], ["-200"], [1, NAN, 2]),
        (["1.5", "-200.0", " TBD ", "2"], [-200, "tbd"], [1.5, NAN, NAN, 2]),
        (["1,5", "-99,90", "2"], [-99.9], [1.5, NAN, 2]),
        (["1 kg", "-200 kg", "2 kg"], -200, [1, NAN, 2]),
        (["1", "#N/A", "inf", "2"], ["#N/A", "inf"], [1, NAN, NAN, 2]),
        (["a", "tbd", "b", "a"], "tbd", [0, NAN, 1, 0]),
        (["02/01/1970", "31/12/9999 23:59", "03/01/1970"], "9999-12-31", [86_400, NAN, 172_800]),
    ],
)
def test_a_named_value_is_missing_however_it_is_written(tmp_path, cells, missing, expected):
    text = "\n".join(["x1;other", *(f"{cell};a" for cell in cells)])
    for table in (from_json(cells), packed(from_json(cells)), table_of(tmp_path, text)):
        np.testing.assert_array_equal(infer(table.with_missing(missing), "x1").position, expected)


def test_a_column_of_codes_alone_is_empty():
    assert infer(from_json(["31/12/9999"] * 3).with_missing("9999-12-31"), "x1").feature.type == "ignored"


@pytest.mark.parametrize("missing", [[None], [[1]], [True], ["a" * 300], list(range(101))])
def test_a_wrong_code_is_refused(missing):
    with refused("missing"):
        from_json([1]).with_missing(missing)


def test_a_word_among_numbers_points_to_the_option():
    with refused("'tbd' is not a number", "list it in missing"):
        inferred([1, 2, "tbd"])


def test_a_model_remembers_its_codes_for_features_and_target():
    def training_set(gap, missing=None):
        x, y = [gap] * 3 + READINGS[3:], READINGS[:-3] + [gap] * 3
        return prepare(from_json(x).with_missing(missing), y, TrainOptions(method="qgp"))

    assert codes(training_set(-200).warnings) == ["coded_missing"] * 2
    clean, coded = train(training_set(None)), train(training_set(-200, [-200, 15.55, "tbd"]))
    coded = Model.from_state(coded.to_state())
    assert coded.warnings == clean.warnings
    for cell in (-200, 15.55, "tbd"):
        np.testing.assert_array_equal(
            coded.quantiles(from_json([cell, 20]), 0.05).quantiles,
            clean.quantiles(from_json([None, 20]), 0.05).quantiles,
        )
    np.testing.assert_array_equal(coded.read_target(from_json([-200, "tbd", 3]), "x1"), [NAN, NAN, 3])
