import datetime as dt

import numpy as np
import pytest

from qgp.tables import from_json
from qgp.tables.parsing.cells import read_cells
from qgp.tables.parsing.dates import parse_dates
from qgp.tables.schema.inference import infer
from tests.tables.reading import codes, inferred, refused, table_of

MOMENTS = [dt.datetime(2024, 1, 2, 0, 5) + dt.timedelta(days=9 * n, hours=5 * n) for n in range(20)]


def seconds(*moments):
    return [moment.replace(tzinfo=dt.UTC).timestamp() for moment in moments]


def read(table, style=None):
    return parse_dates(read_cells(table, table.names[0]), style)[0]


def every(step, count, start=dt.datetime(2024, 1, 1)):
    return [(start + n * step).isoformat() for n in range(count)]


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%Y-%m-%d %H:%M",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y%m%dT%H%M%S",
        "%Y%m%d%H%M",
        "%Y-%m-%d %H:%M:%S +0000",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%m/%d/%y, %I:%M:%S %p",
        "%d.%m.%Y %H:%M",
        "%d.%m.%y %H:%M",
        "%d-%m-%Y %H:%M",
        "%d-%b-%y %H:%M",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%A, %B %d, %Y %H:%M",
        "%Y年%m月%d日 %H:%M",
    ],
)
def test_written_dates(pattern):
    found = inferred([moment.strftime(pattern) for moment in MOMENTS])
    assert found.position.tolist() == seconds(*MOMENTS)


@pytest.mark.parametrize("cells", [["2024-01", "2024-04"], ["Jan 2024", "April 2024"], ["2024Q1", "2024-Q2"]])
def test_a_month_is_its_first_day(cells):
    assert inferred(cells).position.tolist() == seconds(dt.datetime(2024, 1, 1), dt.datetime(2024, 4, 1))


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/02/2024", "03/04/2024"], "row 0: '01/02/2024' is ambiguous"),
        (["24-01-15", "24-02-16"], "date_order to dmy or ymd"),
        (["13/02/2024", "02/13/2024"], "row 1: '02/13/2024' is not a date in the order dmy"),
        (["2024-01-01", "2024-02-30"], "row 1: '2024-02-30' is not a date"),
        ([f"{day}/02/24" for day in (10, 15, 20, 31)], "'31/02/24' is not a date"),
        (["2024-01-01", "2024-01-02", "soon"], "'soon' is not a date"),
        (["2024-01-01", "2024-01-02", 45000], "45000 is not a date"),
        (["2024-01-01", "2024-01-02", "08:30"], "a time with no date"),
        (["5. März 2024", "6. März 2024"], "is not a date"),
        (["24-Jan", "24-Feb"], "is not a date"),
    ],
)
def test_text_that_mostly_looks_like_dates_never_becomes_a_category(cells, cause):
    with refused(cause):
        inferred(cells)


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%d %H.%M",
        "%Y-%m-%d_%H-%M",
        "%Y-%m-%d+02:00",
        "%Y%m%d %H:%M",
        "%Y-%b-%d",
        "%d %m %Y",
        "%H:%M %d/%m/%Y",
        "%d%b%Y:%H:%M:%S",
        "%a %b %d %H:%M:%S %Y",
        "%d de marzo de %Y",
    ],
)
def test_a_date_in_an_unknown_form_is_refused_rather_than_guessed(pattern):
    with refused("row 0", "is not a date"):
        inferred([moment.strftime(pattern) for moment in MOMENTS])


def test_eight_digits_are_a_date_only_if_all_of_them_are():
    found = inferred([20240131, 20240229.0, None])
    assert found.position[:2].tolist() == seconds(dt.datetime(2024, 1, 31), dt.datetime(2024, 2, 29))
    assert read(from_json([20240131, "2024-02-29"])).clock.tolist() == found.position[:2].tolist()
    assert inferred([20240131, 20240230]).feature.type == "number"


def test_the_order_comes_from_the_option_or_from_training(tmp_path):
    text = "d,y\n01/02/2024,1\n"
    for order, training, day in (("dmy", "13/02/2024", (2, 1)), ("mdy", "02/13/2024", (1, 2))):
        expected = seconds(dt.datetime(2024, *day))
        assert read(table_of(tmp_path, text, date_order=order)).clock.tolist() == expected
        style = inferred([training, "01/01/2024"]).feature.date_style
        assert read(table_of(tmp_path, text), style).clock.tolist() == expected
    with refused("ambiguous"):
        read(table_of(tmp_path, text), inferred(["2024-01-01", "2024-02-13"]).feature.date_style)


@pytest.mark.parametrize(
    "cells",
    [[f"{year}/{month:02}/{day}" for year in (22, 23, 24) for month in range(1, 13)] for day in ("01", "15")]
    + [[f"{year:02}{rest}" for year in range(5, 25)] for rest in ("/01/01", "-12-31", ".07.01")],
)
def test_monthly_or_yearly_rows_that_may_start_with_the_year_ask_for_the_order(tmp_path, cells):
    with refused("ambiguous", "date_order", "ymd"):
        inferred(cells)
    table = table_of(tmp_path, "\n".join(["d", *cells]), date_order="ymd")
    assert infer(table, "d").feature.describe()["high"].startswith("2024")


@pytest.mark.parametrize("days", [range(20), range(366), [*range(31), *range(335, 366)]])
def test_the_days_of_one_year_need_no_option(days):
    moments = [dt.datetime(2024, 1, 1) + dt.timedelta(days=day) for day in days]
    assert inferred([f"{moment:%d/%m/%y}" for moment in moments]).position.tolist() == seconds(*moments)


def test_no_row_of_a_prediction_changes_the_trained_order(tmp_path):
    style, cells = inferred(["13/02/2024", "01/01/2024"]).feature.date_style, ["03/04/2024", "04/13/2024"]
    with refused("row 1: '04/13/2024'", "dmy, like the training rows"):
        read(from_json(cells), style)
    table = table_of(tmp_path, "\n".join(["d", *cells]), date_order="mdy")
    assert read(table, style).clock.tolist() == seconds(dt.datetime(2024, 3, 4), dt.datetime(2024, 4, 13))


def test_days_that_each_show_another_order_are_read_in_it():
    style = inferred(["13/02/2024", "01/01/2024"]).feature.date_style
    times = read(from_json(["04/13/2024", "05/05/2024"]), style)
    assert times.clock.tolist() == seconds(dt.datetime(2024, 4, 13), dt.datetime(2024, 5, 5))
    with refused("row 1: '04/13/2024'", "like the training rows"):
        read(from_json(["13/04/2024", "04/13/2024"]), style)


def test_days_that_fit_either_order_teach_none():
    with refused("ambiguous"):
        read(from_json(["03/04/2024"]), inferred(["01/01/2023", "01/01/2024"]).feature.date_style)


def test_an_offset_orders_times_but_leaves_the_clock():
    feature = inferred(every(dt.timedelta(hours=7), 60)).feature
    times = read(from_json(["2024-01-07T23:30:00-05:00", "2024-01-07T23:30:00+09:00"]))
    inputs = {kind: feature.input(kind, times.clock, times.instant) for kind in feature.inputs}
    assert -np.diff(inputs.pop("trend")) == pytest.approx(14 / 24)
    assert inputs["weekday"].tolist() == [6, 6]
    assert all(first == second for first, second in inputs.values())


@pytest.mark.parametrize(
    ("cells", "inputs"),
    [
        (every(dt.timedelta(minutes=5), 50), "trend"),
        (every(dt.timedelta(hours=1), 72), "trend day_cos day_sin"),
        (every(dt.timedelta(days=1), 60), "trend weekday"),
        (every(dt.timedelta(days=7), 110), "trend year_cos year_sin"),
        (every(dt.timedelta(hours=25), 400), "trend day_cos day_sin year_cos year_sin weekday"),
        ([f"{2000 + n // 12}-{n % 12 + 1:02}-01" for n in range(36)], "trend year_cos year_sin"),
        ([f"{year}-07-01" for year in range(1990, 2020)], "trend"),
        ([f"{hour}:30" for hour in range(24)], "trend day_cos day_sin"),
    ],
)
def test_a_date_gives_the_cycles_that_its_rows_go_round(cells, inputs):
    assert inferred(cells).feature.inputs == tuple(inputs.split())


@pytest.mark.parametrize(
    "cells", [every(dt.timedelta(hours=7), 9), ["2024-01-01", "2024-03-09"], ["08:30:00", "17:05:10"]]
)
def test_a_position_turns_back_into_its_cell(cells):
    found = inferred(cells)
    assert [found.feature.cell(position) for position in found.position] == cells


def test_dates_saved_as_counts_are_reported():
    table = from_json({"departure": [41275.31, 41639.5], "at": [1.7e9, 1.8e9], "salary": [45000, 91000]})
    assert [codes(infer(table, name).warnings) for name in table.names] == [["serial_dates"]] * 2 + [[]]
