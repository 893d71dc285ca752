"""Forms of a moment that only the whole time column shows, and columns that merely look like them."""

import numpy as np
import pandas as pd
import pytest

from qgp.errors import InputError
from qgp.tables import from_python
from qgp.tables.schema.hour_columns import hour_columns
from qgp.tables.schema.inference import infer, infer_time

YEARS = pd.date_range("1990", periods=25, freq="YS")
QUARTERS = pd.date_range("2012", periods=30, freq="QS")
MONTHS = pd.date_range("1965", periods=90, freq="MS")  # across the year at which strptime changes century
WEEKS = pd.date_range("2020-06-01", periods=70, freq="W-MON")
DAYS = pd.date_range("2020", periods=400)
HOURS = pd.date_range("2024-02-01", periods=240, freq="h")
QUARTER_HOURS = pd.date_range("2024-02-01", periods=480, freq="15min")


def quarters(form):
    return [form.format(q=each.quarter, y=each.year, yy=each.year % 100) for each in QUARTERS]


def seconds(index):
    return (index - pd.Timestamp(0)).total_seconds().tolist()


@pytest.mark.parametrize(
    ("index", "cells"),
    [
        *(
            (MONTHS, MONTHS.strftime(form))
            for form in ("%b %y", "%y-%b", "%b%y", "%m/%y", "%m-%Y", "%Y年%m月")
        ),
        *((MONTHS, map(float, MONTHS.strftime(form))) for form in ("%Y.%m", "%m.%Y", "%m%Y", "%y%m")),
        *((QUARTERS, quarters(form)) for form in ("Q{q}-{yy}", "{q}Q{yy}", "{y}:{q}", "Q{q} FY{yy}")),
        (QUARTERS, map(float, quarters("{y}.{q}"))),
        (WEEKS, WEEKS.strftime("%G-%V")),
        (DAYS, map(int, DAYS.strftime("%y%m%d"))),
        (YEARS, [f"{year}-{(year + 1) % 100:02}" for year in YEARS.year]),
        (YEARS[10:22], [f"{year}/{(year + 1) % 100:02}" for year in YEARS.year[10:22]]),
        (YEARS, [f"{year}/{year + 1}" for year in YEARS.year]),
    ],
)
def test_a_packed_moment_is_read_and_written_in_its_form(index, cells):
    cells = list(cells)
    found = infer_time(from_python({"period": cells}), "period")
    form, style = found.feature.form, found.feature.date_style
    assert found.position.tolist() == seconds(index)
    assert form.is_sound()
    assert form.write(found.position) == {"period": cells}
    for later in (cells[-8], str(index[-8].date())):
        assert form.read(from_python({"period": [later]}), style)[0].clock.tolist() == seconds(index)[-8:-7]


def test_a_later_week_does_not_pass_for_a_month():
    feature = infer_time(from_python({"t": list(WEEKS.strftime("%G-%V"))}), "t").feature
    times = feature.form.read(from_python({"t": ["2022-05"]}), feature.date_style)[0]
    assert times.clock.tolist() == seconds(pd.DatetimeIndex(["2022-01-31"]))
    with pytest.raises(InputError, match="is not a moment in the form of 2026-50"):
        feature.form.read(from_python({"t": ["2022-05", "soon"]}), feature.date_style)


@pytest.mark.parametrize(
    "cells",
    [
        (MONTHS.year + (MONTHS.month - 1) / 12).round(2),
        QUARTERS.year + (QUARTERS.quarter - 1) / 4,
        np.arange(19001, 19900, 10),
        np.arange(1900, 2020),
        np.arange(20000, 20200) / 10,
        [100 * year + period for year in range(2015, 2020) for period in range(1, 27)],
    ],
)
def test_other_numbers_stay_numbers(cells):
    assert infer_time(from_python({"period": np.array(cells)}), "period").feature.type == "number"


@pytest.mark.parametrize("form", ["%b %d", "%d-%b", "%m/%d", "%d/%m"])
def test_a_day_with_no_year_is_no_month(form):
    with pytest.raises(InputError, match="2027-01-05"):
        infer_time(from_python({"t": list(DAYS[:366].strftime(form))}), "t")


def test_a_feature_keeps_such_cells_as_levels():
    assert infer(from_python({"code": quarters("Q{q}-{yy}") * 2}), "code").feature.type == "category"


@pytest.mark.parametrize(
    ("index", "form", "wrong"),
    [(MONTHS, "%Y%m", 196700), (MONTHS, "%Y%m", 196714), (DAYS, "%Y%m%d", 20200231)],
)
def test_one_impossible_cell_is_named_and_changes_no_other(index, form, wrong):
    with pytest.raises(InputError, match=f"row {len(index)}.*{wrong}"):
        infer_time(from_python({"t": [*map(int, index.strftime(form)), wrong]}), "t")


def test_periods_that_nothing_names_are_told_by_how_many_a_year_has():
    def found(count):
        columns = {"year": np.arange(2015, 2021).repeat(count), "period": np.tile(np.arange(count) + 1, 6)}
        return infer_time(from_python(columns), "year", ["period"])

    assert found(2).position.tolist() == seconds(pd.date_range("2015", periods=12, freq="6MS"))
    for count in (3, 13, 26):
        with pytest.raises(InputError, match="do not make one moment"):
            found(count)


def beside_date(index, y=None, **columns):
    y = np.sin(np.asarray(index.hour) / 24 * 2 * np.pi) if y is None else y
    columns = {name: np.asarray(cells).tolist() for name, cells in columns.items()}
    table = from_python({"date": list(index.strftime("%Y-%m-%d")), **columns, "y": y})
    return table, hour_columns(table, ["date"], (), list(columns))


@pytest.mark.parametrize(
    ("index", "columns"),
    [
        (HOURS, {"Godzina": HOURS.hour + 1}),
        (HOURS, {"a": [f"H{hour + 1}" for hour in HOURS.hour]}),
        (HOURS, {"a": [f"HE{hour + 1:02}" for hour in HOURS.hour]}),
        (HOURS, {"a": HOURS.strftime("%Hh00")}),
        (QUARTER_HOURS, {"PTU": 4 * QUARTER_HOURS.hour + QUARTER_HOURS.minute // 15 + 1}),
        (QUARTER_HOURS, {"Hour": QUARTER_HOURS.hour + 1, "Interval": QUARTER_HOURS.minute // 15 + 1}),
    ],
)
def test_a_day_s_numbered_periods_join_its_date(index, columns):
    table, parts = beside_date(index, **columns)
    found = infer_time(table, "date", parts)
    assert found.position.tolist() == seconds(index)
    assert {name: found.feature.form.write(found.position)[name] for name in parts} == {
        name: list(cells) for name, cells in columns.items()
    }


def test_durations_minima_and_numbered_things_are_no_part_of_the_moment():
    rng = np.random.default_rng(0)
    assert beside_date(HOURS, wait_time=rng.integers(1, 9, 240))[1] == []
    assert beside_date(HOURS, store=HOURS.hour)[1] == []
    assert beside_date(HOURS, np.tile(rng.random(24), 10), plant=HOURS.hour + 1)[1] == []
    assert beside_date(HOURS, hour=HOURS.hour, temp_min=rng.integers(0, 20, 240))[1] == ["hour"]
