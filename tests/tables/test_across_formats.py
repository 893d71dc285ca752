"""A model trained on one format reads the same values in another."""

import io
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter

from qgp.models import Model, TrainOptions, prepare, train
from qgp.tables import from_json, from_python, read_file
from qgp.tables.parsing.categories import GroupIndex, LevelIndex
from qgp.tables.parsing.cells import read_cells
from qgp.tables.parsing.dates import DAY, parse_dates
from qgp.tables.parsing.numbers import read_numbers
from qgp.tables.schema.inference import infer
from tests.tables.reading import inferred, refused

SHARES = list(range(1, 41))
IDS = [123456789012345670 + n for n in range(10)]


def sheet_of(values, form="0%"):
    """The column stands beside another, below a title, on the second sheet."""
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        book.add_worksheet("Empty")
        sheet = book.add_worksheet("Data")
        sheet.write_column(2, 1, ["row", *range(len(values))])
        sheet.write_column(2, 2, ["share", *values], book.add_format({"num_format": form}))
    return read_file(out.getvalue(), "xlsx")


def text_of(cells):
    return read_file("\n".join(["share", *cells]).encode(), "csv")


def parquet_of(array):
    out = io.BytesIO()
    pyarrow.parquet.write_table(pa.table({"v": array}), out)
    return read_file(out.getvalue(), "parquet")


@pytest.mark.parametrize(
    ("training", "bare"),
    [(text_of([f"{n}%" for n in SHARES]), 25), (sheet_of([n / 100 for n in SHARES]), 0.25)],
)
def test_a_percentage_gets_one_answer_from_a_sheet_and_from_text(training, bare):
    y = [10 + 3 * n for n in SHARES]
    model = train(prepare(training, y, TrainOptions(method="qgp", features=["share"])))
    model = Model.from_state(model.to_state())
    for table in (sheet_of([0.25]), text_of(["25%"]), from_json({"share": [bare]})):
        assert model.quantiles(table, 0.5).quantiles.item() == pytest.approx(85, abs=0.5)


@pytest.mark.parametrize(
    ("form", "cells", "expected"),
    [
        ("0.00%", [0.07, "12%", None, 0.5], [7, 12, np.nan, 50]),
        ("0.0%;[Red]-0.0%", [-0.07], [-7]),
        ('0" %"', [7], [7]),
        (r"0\%", [7], [7]),
        ("0.00", [7], [7]),
    ],
)
def test_only_a_format_that_scales_its_number_is_a_percentage(form, cells, expected):
    style = inferred(["1%", "2%"]).feature.number_style
    table = sheet_of(cells, form)
    np.testing.assert_array_equal(read_numbers(table, "share", style)[0], expected)
    assert read_numbers(table.select(np.array([table.rows - 1])), "share", style)[0] == expected[-1]


def test_a_model_that_knows_of_no_percentages_takes_a_sheet_s_as_they_are_stored():
    style = replace(infer(sheet_of([0.1, 0.2]), "share").feature.number_style, fractions=False)
    assert read_numbers(sheet_of([0.25]), "share", style)[0].tolist() == [0.25]
    assert LevelIndex(["25%", "50%"]).find(0.5) == LevelIndex(["0.25", "0.5"]).find("50%") == 1


@pytest.mark.parametrize(("ids", "scale"), [(IDS, 0), (IDS, 9), ([10**25 + n for n in range(10)], 0)])
def test_long_decimal_ids_keep_every_digit(ids, scale):
    array = pa.array([*map(Decimal, ids), None], pa.decimal128(38, scale))
    for table in (parquet_of(array), from_python({"v": array.to_pylist()})):
        assert infer(table, "v", categorical=True).feature.levels == tuple(map(str, ids))


def test_a_single_precision_category_has_the_same_levels_in_a_frame_and_in_its_file():
    doses = np.array([0.1, 0.25, 0.3, 1234.56], np.float32)
    for table in (
        from_python(pd.DataFrame({"v": doses})),
        from_json({"v": doses.tolist()}),
        parquet_of(doses),
    ):
        assert infer(table, "v", categorical=True).feature.levels == ("0.1", "0.25", "0.3", "1234.56")


@pytest.mark.parametrize("index", [LevelIndex, GroupIndex])
def test_levels_that_were_stored_with_a_float_s_digits_are_still_found(index):
    levels = index([str(float(np.float32(0.1))), str(float(IDS[0]))])
    assert [levels.find(cell) for cell in (float(np.float32(0.1)), 0.1, IDS[0])] == [0, 0, 1]
    assert index([str(IDS[0])]).find(IDS[1]) is None


def hours(zone, start="2024-01-01", days=20):
    return [each.isoformat() for each in pd.date_range(start, periods=4 * days, freq="6h", tz=zone)]


@pytest.mark.parametrize(
    ("training", "cell", "hour", "utc_hour"),
    [
        (hours("America/New_York"), "2024-01-25T17:00Z", 12, 17),
        (hours("America/New_York"), "25 Jan 2024 17:00 UTC", 12, 17),
        (hours("America/New_York"), "2024-01-25T17:00+00:00", 12, 17),
        (hours("America/New_York"), "2024-01-25T12:00", 12, 17),
        (hours("America/New_York"), "2024-01-25T17:00+09:00", 17, 8),
        (hours("UTC"), "2024-01-25T12:00-05:00", 17, 17),
        (hours(None), "2024-01-25T12:00-05:00", 12, 17),
        (hours("America/New_York", days=366), "2024-07-01T17:00Z", 13, 17),
        (hours("America/New_York", days=366), "2025-03-09T17:00Z", 13, 17),
        (hours("America/New_York", days=366), "2026-12-01T17:00Z", 12, 17),
        (hours("America/New_York", days=120), "2024-08-01T17:00Z", 13, 17),
        (hours("Europe/London", days=200), "2024-11-01T17:00+00:00", 17, 17),
        (hours("Asia/Tokyo") + hours("America/New_York"), "2024-01-25T17:00Z", 17, 17),
    ],
)
def test_a_time_is_read_on_the_clock_that_training_kept(training, cell, hour, utc_hour):
    times, _ = parse_dates(read_cells(from_json([cell]), "x1"), inferred(training).feature.date_style)
    assert (times.clock.item() % DAY / 3600, times.instant.item() % DAY / 3600) == (hour, utc_hour)


def test_a_stored_model_answers_utc_as_it_does_its_own_noon():
    x = hours("America/New_York")
    model = train(
        prepare(from_json(x), [10 * (n % 4 == 2) + n % 3 for n in range(80)], TrainOptions(method="qgp"))
    )
    asked = from_json(["2024-01-10T12:00-05:00", "2024-01-10T17:00Z", "2024-01-10T17:00-05:00"])
    noon, utc, evening = Model.from_state(model.to_state()).quantiles(asked, 0.5).quantiles.ravel()
    assert utc == pytest.approx(noon) != evening


def test_a_point_before_three_digits_is_ambiguous_after_decimal_commas_in_any_format():
    style = inferred(["1,5", "1200,5"]).feature.number_style
    files = [read_file(f"v{sign}w\n1.200{sign}a\n".encode(), "csv") for sign in ",;\t"]
    for table in (from_json({"v": ["1.200"]}), *files):
        with refused("'1.200' is ambiguous"):
            read_numbers(table, "v", style)
    assert read_numbers(from_json({"v": [1.2]}), "v", style)[0].tolist() == [1.2]


def test_an_error_cell_stops_a_fit_only_in_a_column_that_is_used():
    for others in ([f"The {n}th title" for n in range(20)], ["same"] * 20):
        found = inferred([*others, "#NAME?", "#NAME?", "#NAME?"])
        assert (found.feature.type, len(found.position)) == ("ignored", 23)
    for others in (["a", "b"] * 10, list(range(20)), []):
        with refused("'#NAME?' is a spreadsheet's error"):
            inferred([*others, "#NAME?"])
