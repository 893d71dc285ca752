"""Tables as statistics offices, grid operators and markets lay them out."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qgp.models import Model, TrainOptions, prepare, train
from qgp.tables import FileOptions, from_json, packed, read_file
from qgp.tables.parsing.cells import read_cells
from qgp.tables.parsing.dates import parse_dates
from qgp.tables.schema.inference import infer
from qgp.tables.table import cells_of
from tests.tables.reading import inferred, refused, table_of
from tests.tables.test_saved_forms import as_parquet, as_xlsx

INPUTS = Path(__file__).parent / "inputs"
MONTHS = pd.date_range("2015-01-01", periods=30, freq="MS")


def sample(name, format="csv", **options):
    content = (INPUTS / f"{name}.csv").read_bytes()
    if format == "xlsx":
        first, *rows = csv.reader(io.StringIO(content.decode()))
        content = as_xlsx(rows, first, strings_to_numbers=True)
    return read_file(content, format, FileOptions(**options))


def series(table, target=None):
    return prepare(table, None, TrainOptions(target=target or table.names[-1], time=table.names[0]))


def moments(cells, style=None):
    clock = parse_dates(read_cells(from_json(cells), "x1"), style)[0].instant
    return pd.to_datetime(clock, unit="s").strftime("%Y-%m-%d %H:%M").str.removesuffix(" 00:00").tolist()


@pytest.mark.parametrize(
    ("name", "target", "rows", "first", "step"),
    [
        ("month-short-year", None, 96, "2015-01-01", "P1M"),
        ("time-ranges", None, 336, "2023-05-01T00:00:00", "PT1H"),
        ("ticker-header", "Close", 150, "2023-01-02", "P1D"),
    ],
)
def test_a_file_is_read_as_it_came(name, target, rows, first, step):
    found = series(sample(name), target).summary()
    assert (found["rows"], found["features"][0]["low"], found["step"]) == (rows, first, step)


@pytest.mark.parametrize(
    "form", ["%b-%y", "%b '%y", "%Y %b", "%Y-%B", "%YM%m", "%Y-M%m", "%Y M%m", "%YMM%m", "M%m %Y", "%m/%Y"]
)
def test_names_of_months(form):
    for months in (MONTHS, MONTHS[::-1], MONTHS[:3], MONTHS[::3]):
        found = inferred(months.strftime(form).str.upper().tolist())
        assert [found.feature.cell(at) for at in found.position] == months.strftime("%Y-%m-%d").tolist()


@pytest.mark.parametrize(
    ("names", "start"),
    [
        (["Q3 2012", "Q3-2012", "2012:Q3", "3Q2012", "Q3'12", "3rd quarter 2012", "2012K3"], "2012-07-01"),
        (["2012H2", "H2 2012", "2012-S2"], "2012-07-01"),
        (["2020 W53", "2020W53", "W53 2020", "Week 53, 2020", "2020-W53"], "2020-12-28"),
    ],
)
def test_a_period_is_its_first_day(names, start):
    assert moments(names) == [start] * len(names)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["2021 W51", "2021 W52", "2021 W53"], "'2021 W53' is not a date"),
        (["2019M11", "2019M12", "2019M13"], "'2019M13' is not a date"),
        (["2019 Q3", "2019 Q4", "2019 JAN"], "'2019 JAN' is a month, but '2019 Q3' is a quarter"),
        (pd.date_range("2024-01-01", periods=70).strftime("%b-%d").tolist(), "a day with no year"),
        (pd.date_range("2024-01-01", periods=366).strftime("%b-%d").tolist()[::7], "a day with no year"),
        (sorted(pd.date_range("2024-01-01", periods=366).strftime("%b-%d"), key=lambda d: d[4:]), "no year"),
        (["Nov-68", "Dec-68", "Jan-69"], "four digits"),
    ],
)
def test_a_name_that_is_no_period_or_may_be_a_day_is_refused(cells, cause):
    with refused(cause):
        inferred(cells)


def test_a_short_year_is_settled_by_training_or_by_the_option(tmp_path):
    assert moments(["Jan-23"], inferred(["Jan-15", "Feb-15"]).feature.date_style) == ["2023-01-01"]
    with refused("ambiguous", "date_order to dmy"):
        moments(["Jan-23"], inferred(["2024-01-21", "2024-01-22"]).feature.date_style)
    table = table_of(tmp_path, "end\nDec-15\nDec-16\n", date_order="dmy")
    assert infer(table, "end").feature.describe()["high"] == "2016-12-01"


@pytest.mark.parametrize(
    "form",
    [
        "{0:%d.%m.%Y %H:%M} - {1:%d.%m.%Y %H:%M}",
        "{0:%d/%m/%Y %H:%M:%S} (CET) - {1:%d/%m/%Y %H:%M:%S} (CEST)",
        "{0:%Y-%m-%dT%H:%MZ}/{1:%Y-%m-%dT%H:%MZ}",
        "{0:%Y-%m-%d %H:%M} to {1:%H:%M}",
        "{0:%d %b %Y %H:%M}–{1:%H:%M}",
        "{0:%Y-%m-%d %H:%M}-{1:%H:%M}",
        "{0:%d.%m.%Y %H:%M}-{1:%H:%M}",
    ],
)
def test_a_range_is_its_start(form):
    starts = pd.date_range("2023-05-14", periods=30, freq="h")
    cells = [form.format(start, start + pd.Timedelta(hours=1)) for start in starts]
    found = inferred(cells)
    assert found.instant.tolist() == [start.timestamp() for start in starts]
    assert moments(cells[7:8], found.feature.date_style) == ["2023-05-14 07:00"]


def test_offsets_and_time_slots_are_no_ranges():
    assert moments([f"2023-05-01 0{hour}:00-08:00" for hour in (5, 6, 7)])[-1] == "2023-05-01 15:00"
    assert inferred(["08:00 - 12:00", "12:00 - 16:00"] * 3).feature.type == "category"


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_a_ticker_s_header_rows_give_one_name_to_a_column(format):
    table = sample("ticker-header", format)
    assert table.names == ("Date", "Close", "High", "Low", "Open", "Volume")
    assert table.source.lines[0] == 4


@pytest.mark.parametrize(
    ("levels", "names"),
    [
        ([["Close", "Low"], ["A", "B"]], ("Close A", "Close B", "Low A", "Low B")),
        ([["A"], ["Close", "Low"]], ("Close", "Low")),
    ],
)
def test_levels_of_names_are_joined_where_they_differ(tmp_path, levels, names):
    frame = pd.DataFrame(1.5, MONTHS.rename("Date"), pd.MultiIndex.from_product(levels))
    for line_end in ("\n", ",\n", "\r\r\n"):
        assert table_of(tmp_path, frame.to_csv().replace("\n", line_end)).names == ("Date", *names)


@pytest.mark.parametrize(
    "titles",
    [
        "Loads of the north depot\n",
        "Three title words\n\nStation 12, since 1990\n\n",
        "Log\nSource: the depot\n",
    ],
)
def test_lined_up_columns_are_read_below_titles(tmp_path, titles):
    table = table_of(tmp_path, titles + "kind  load  minutes\nvan    1.5       20\ncar     NA       31\n")
    assert (table.names, cells_of(table.column("minutes"))) == (("kind", "load", "minutes"), ["20", "31"])


def test_lined_up_rows_are_never_taken_for_titles(tmp_path):
    with refused("minutes"):
        series(table_of(tmp_path, ("load  minutes\n" + " 1.5       20\n" * 6) * 2), "minutes")


@pytest.mark.parametrize("format", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("name", "target", "cause", "lines", "rows", "step"),
    [
        ("stacked-periods", None, "periods of several lengths", "59-178", 120, "P1M"),
        ("stacked-periods", None, "periods of several lengths", "19-58", 40, "P3M"),
        ("second-table", "units", "several tables", "4-99", 96, "P1M"),
        ("second-table", "units", "several tables", "103-110", 8, 1),
    ],
)
def test_a_refusal_offers_the_lines_that_read_one_table(format, name, target, cause, lines, rows, step):
    with refused(cause, "option lines", f" {lines} ("):
        series(sample(name, format), target)
    table = sample(name, format, lines=lines)
    found = series(table, target).summary()
    assert (found["rows"], found["step"]) == (rows, step)
    assert f"{table.source.lines[0]}-{table.source.lines[-1]}" == lines


@pytest.mark.parametrize("options", [{"lines": "9-11"}, {"lines": "7-"}, {"lines": "9-99", "header": 8}])
def test_lines_take_the_header_of_their_own_table(tmp_path, options):
    text = 'a,b\n1,"x\ny"\n2,x\n3,x\n4,x\n\nCosts\nyear,cost\n2020,5\n2021,6\n2022,7\n'
    if "header" in options:  # which counts a line break within a cell too
        text = text.replace("x\ny", "x")
    table = table_of(tmp_path, text, **options)
    assert (table.names, cells_of(table.column("cost"))) == (("year", "cost"), ["5", "6", "7"])


def test_a_footnote_is_offered_lines_but_a_bad_cell_is_not(tmp_path):
    rows = "".join(f"{n},{n * n}\n" for n in range(6))
    with refused("Line 9", "set the option lines to 2-7"):
        table_of(tmp_path, f"t,y\n{rows}\nSource: the depot\n")
    with refused("'tbd'") as caught:
        series(table_of(tmp_path, f"t,y\n{rows}soon,tbd\n{rows}"))
    assert "lines" not in caught.value.detail


@pytest.mark.parametrize("lines", ["12", "9-3", "0-4", "a-b", 5])
def test_wrong_lines_are_named(lines):
    with refused("lines is", "49-144"):
        FileOptions(lines=lines)


def test_lines_that_cannot_apply_are_refused(tmp_path):
    with refused("lines applies to CSV"):
        table_of(tmp_path, as_parquet(), "parquet", lines="2-5")
    for format in ("csv", "xlsx"):
        with refused("no rows"):
            sample("second-table", format, lines="500-600")


def test_a_trace_is_offered_zero_and_then_gives_the_clean_table():
    table = sample("trace-rain")
    with refused("'T' is not a number", "list it in missing", "zero to 'T'"):
        series(table)
    clean = [0 if cell == "T" else float(cell) for cell in cells_of(table.column("inches"))]
    assert series(table.with_zero(["T"])).y.tolist() == clean


@pytest.mark.parametrize(
    ("cells", "zero", "expected"),
    [
        (["1.5", "-", "NA", " -   "], "-", [1.5, 0, np.nan, 0]),
        (["1.5", "-", "2"], "-", [1.5, 0, 2]),
        (["t", "T", "T", "2.5"], "T", [0, 0, 0, 2.5]),
        (["1 mm", "trace", "2 mm"], ["trace"], [1, 0, 2]),
        ([3, -1, 2], -1, [3, 0, 2]),
    ],
)
def test_a_named_value_is_zero_however_it_is_written(tmp_path, cells, zero, expected):
    text = "\n".join(["x1;other", *(f"{cell};a" for cell in cells)])
    for table in (from_json(cells), packed(from_json(cells)), table_of(tmp_path, text)):
        np.testing.assert_array_equal(infer(table.with_zero(zero), "x1").position, expected)


def test_a_model_remembers_zero_for_numbers_and_leaves_categories_alone():
    x = {"rain": [0, 1, 2, 3, 4, 9], "kind": ["T", "U"] * 3, "y": ["T", 1, 2, 3, 4, 5]}
    model = train(prepare(from_json(x).with_zero(["T", 7]), None, TrainOptions(method="qgp", target="y")))
    model = Model.from_state(model.to_state())
    assert model.features[1].levels == ("T", "U")
    for cell in ("T", 7):
        assert model.encode(from_json({"rain": [cell], "kind": ["U"]}))[0].tolist() == [[0, 1]]
    assert model.read_target(from_json(["T", 3]), "x1").tolist() == [0, 3]
