"""Moments that are spread over columns or packed into numbers, and dates as column names."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qgp.errors import InputError, LimitError
from qgp.tables import Limits, UploadWatch, from_python, preview, read_file
from qgp.tables.parsing.numbers import read_numbers
from qgp.tables.schema.hour_columns import hour_columns
from qgp.tables.schema.inference import infer_time
from qgp.tables.table import cells_of
from qgp.tables.wide import series_columns, stacked

INPUTS = Path(__file__).parent / "inputs"

MONTHS = pd.date_range("2019-01-01", periods=30, freq="MS")
QUARTERS = pd.date_range("2015-01-01", periods=30, freq="QS")
WEEKS = pd.date_range("2020-06-01", periods=60, freq="W-MON")
DAYS = pd.date_range("2023-12-01", periods=100)
HOURS = pd.date_range("2024-02-27", periods=96, freq="h")
HALVES = pd.date_range("2024-02-27", periods=144, freq="30min")


def written(index, **patterns):
    """Bare numbers become numbers, as they are in a reply."""
    columns = {name: list(index.strftime(pattern)) for name, pattern in patterns.items()}
    return {name: [int(c) if c.isdigit() else c for c in cells] for name, cells in columns.items()}


def dated(index, **columns):
    return written(index, date="%Y-%m-%d") | {name: list(cells) for name, cells in columns.items()}


@pytest.mark.parametrize(
    ("index", "columns"),
    [
        (MONTHS, written(MONTHS, year="%Y", month="%m")),
        (MONTHS, written(MONTHS, a="%m", b="%Y")),
        (MONTHS, written(MONTHS, Year="%Y", Period="M%m")),
        (MONTHS, written(MONTHS, Month="%B", Year="%Y")),
        (MONTHS, written(MONTHS, code="%Y%m")),
        (QUARTERS, {"year": list(QUARTERS.year), "part": list(QUARTERS.quarter)}),
        (QUARTERS, {"year": list(QUARTERS.year), "part": [f"Q{each}" for each in QUARTERS.quarter]}),
        (QUARTERS, {"code": list(10 * QUARTERS.year + QUARTERS.quarter)}),
        (WEEKS, written(WEEKS, YEAR="%G", WEEK="%V")),
        (WEEKS, written(WEEKS, YEAR="%G", WEEK="W%V")),
        (WEEKS, written(WEEKS, code="%G%V")),
        (DAYS, written(DAYS, YEAR="%Y", MO="%m", DY="%d")),
        (DAYS, written(DAYS, day="%d", month="%b", year="%Y")),
        (DAYS, written(DAYS, YEAR="%Y", DOY="%j")),
        (HOURS, written(HOURS, year="%Y", month="%m", day="%d", hour="%H")),
        (HOURS, written(HOURS, MESS_DATUM="%Y%m%d%H")),
        (HOURS, dated(HOURS, hour=HOURS.hour)),
        (HOURS, dated(HOURS, HE=HOURS.hour + 1)),
        (HOURS, dated(HOURS, ending=[f"{hour + 1:02}:00" for hour in HOURS.hour])),
        (HOURS, dated(HOURS, hours=[f"{hour:02} - {(hour + 1) % 24:02}" for hour in HOURS.hour])),
        (HOURS, dated(HOURS, time=HOURS.strftime("%I %p"))),
        (HOURS, dated(HOURS, time=HOURS.strftime("%H00 UTC"))),
        (HOURS, dated(HOURS, run=HOURS.strftime("%HZ"))),
        (HALVES, dated(HALVES, time=HALVES.strftime("%H%M hrs"))),
        (HALVES, dated(HALVES, time=HALVES.strftime("%H:%M"))),
        (HALVES, dated(HALVES, time=HALVES.strftime("%H.%M.%S"))),
        (HALVES, dated(HALVES, time=100 * HALVES.hour + HALVES.minute)),
        (HALVES, dated(HALVES, SETTLEMENT_PERIOD=2 * HALVES.hour + HALVES.minute // 30 + 1)),
        (HALVES, dated(HALVES, hour=HALVES.hour, minute=HALVES.minute)),
    ],
)
def test_a_moment_is_read_and_written_in_its_form(index, columns):
    first, *others = columns
    found = infer_time(from_python(columns), first, others)
    assert found.position.tolist() == (index - pd.Timestamp(0)).total_seconds().tolist()
    assert found.feature.form.write(found.position) == columns


def test_weeks_may_begin_on_sunday_as_in_health_statistics():
    weeks = {"year": [2014] * 4 + [2015] * 4, "week": [50, 51, 52, 53, 1, 2, 3, 4]}
    found = infer_time(from_python(weeks), "year", ["week"])
    assert found.feature.cell(found.position[4]) == "2015-01-04"
    assert set(np.diff(found.position)) == {7 * 86_400}


@pytest.mark.parametrize("values", [range(200001, 200013), range(199_990, 200_020), range(1990, 2024)])
def test_counters_and_years_stay_numbers(values):
    assert infer_time(from_python({"n": list(values)}), "n").feature.type == "number"


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"year": [2023, 2023], "month": [12, 13]}, "'month', row 1: 13 is not a month"),
        (
            {"year": [2023] * 2, "month": [2, 2], "day": [28, 30]},
            "'day', row 1: 30 is not a day of its month",
        ),
        ({"year": [2023, 2023], "week": [52, 53]}, "'week', row 1: 53 is not a week of its year"),
        ({"date": ["2024-01-01"] * 2, "hour": [1, 31]}, "'hour', row 1: 31 is not an hour"),
        ({"date": ["2024-01-01T08:00"] * 2, "hour": [8, 9]}, "has a time of day already"),
        ({"code": [202212, 202213, 202301, 202302]}, "row 1: 202213 does not hold a month"),
        ({"month": [1, 2], "day": [1, 2]}, "do not make one moment"),
    ],
)
def test_parts_that_make_no_moment_are_named(columns, words):
    first, *others = columns
    with pytest.raises(InputError, match=words):
        infer_time(from_python(columns), first, others)


def test_only_an_hour_that_most_dates_have_joins_its_date():
    scattered = [f"{9 + n % 8}:{n * 7 % 60:02}" for n in range(96)]
    columns = dated(
        HOURS, store=HOURS.hour + 1, sold_at=scattered, hours_worked=HOURS.hour % 9, hr=HOURS.hour
    )
    assert hour_columns(from_python(columns), ["date"], (), list(columns)[1:]) == ["hr"]
    assert hour_columns(from_python(columns), ["date"], ["store"], ["hr"]) == []


@pytest.mark.parametrize(
    ("file", "time", "group", "gaps", "target"),
    [
        ("split-time", ["YEAR", "WEEK"], None, None, None),
        ("date-and-hour", ["date", "hour"], None, None, None),
        ("yyyymm", "period", None, None, None),
        ("sales-log", "month", ["part"], "zero", None),
        ("column-per-day", "date", ["item"], None, "value"),
    ],
)
def test_the_new_choices_are_proposed(file, time, group, gaps, target):
    found = preview(read_file(INPUTS / f"{file}.csv", "csv"))
    assert (found.time, found.group, found.gaps, found.target) == (time, group, gaps, target)


@pytest.mark.parametrize(
    ("names", "first"),
    [
        ("1/22/20,1/23/20,1/24/20", "2020-01-22"),
        ("2019M01,2019M02,2019M03", "2019-01-01"),
        ("201911,201912,202001", "2019-11-01"),
        ("1990 [YR1990],1991 [YR1991],1992 [YR1992]", 1990),
        ("d_1,d_2,d_3", 1),
    ],
)
def test_a_wide_table_is_its_long_form(names, first):
    wide = read_file(f"land,item,{names}\nx,a,1,2,3\nx,b,,5,6\n".encode(), "csv")
    long = stacked(wide, "day", "sold")
    found = infer_time(long, "day")
    assert series_columns(wide) == ["item"]
    assert found.feature.cell(found.position[0]) == first
    assert cells_of(long.column("item")) == ["a", "a", "b", "a", "b"]
    assert read_numbers(long, "sold")[0].tolist() == [1, 2, 5, 3, 6]


def test_a_series_may_have_an_empty_label():
    wide = read_file(b"province,land,lat,2020,2021\n,x,1.5,1,2\n,y,2.5,3,4\na,y,3.5,5,6\n", "csv")
    assert series_columns(wide) == ["province", "land"]
    assert cells_of(stacked(wide, "year", "y").column("province"))[:3] == ["(blank)", "(blank)", "a"]


def test_a_bad_cell_of_a_wide_table_is_named_where_it_stands():
    long = stacked(read_file(b"item,2024-01-01,2024-01-02\na,1,2\nb,3,oops\n", "csv"), "day", "sold")
    with pytest.raises(InputError, match=r"Column '2024-01-02', row 1 \(line 3\): 'oops'"):
        read_numbers(long, "sold")


def test_date_columns_count_as_rows_toward_the_limits():
    content = ("item," + ",".join(DAYS.strftime("%Y-%m-%d")) + ("\na" + ",1" * 100) * 3).encode()
    UploadWatch("csv", Limits(max_columns=10)).feed(content)
    assert stacked(read_file(content, "csv", limits=Limits(max_columns=10)), "day", "sold").rows == 300
    with pytest.raises(LimitError, match="QGP_MAX_ROWS"):
        read_file(content, "csv", limits=Limits(max_columns=10, max_rows=299))
