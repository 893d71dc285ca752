import datetime as dt
import io
import uuid
from contextlib import suppress
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from qgp.errors import InputError
from qgp.tables import FileOptions, preview, read_file
from qgp.tables.schema.inference import infer
from qgp.tables.table import cells_of
from tests.tables.reading import codes, refused, table_of
from tests.tables.test_saved_forms import NOTES, as_csv, as_parquet, as_xlsx

fuzz = settings(max_examples=150)


def test_a_workbook_keeps_every_digit(tmp_path):
    values = [1.23456789012345e-12, 1 / 3, 1e21]
    rows = [[value] * 3 for value in values] + [[1.0, "2", "(2)"]]
    table = table_of(tmp_path, as_xlsx(rows, ["stored", "mixed", "written"]), "xlsx")
    for name in table.names:
        assert infer(table, name).position[:3] == pytest.approx(values, rel=1e-15, abs=0)


def test_a_workbook_s_numbers_ignore_the_option_decimal_but_its_text_obeys(tmp_path):
    table = table_of(tmp_path, as_xlsx([[1.234, "1.234"], [2.0, "2"]], ["n", "t"]), "xlsx", decimal=",")
    assert [infer(table, name).position[0] for name in table.names] == [1.234, 1234]


def test_a_workbook_keeps_leading_zeros_and_bare_times(tmp_path):
    table = table_of(tmp_path, as_xlsx([["007", dt.time(8, 30)], ["7", dt.time(9)]], ["c", "t"]), "xlsx")
    assert infer(table, "c", categorical=True).feature.levels == ("007", "7")
    assert infer(table, "t").position.tolist() == [8.5 * 3600, 9 * 3600]


@pytest.mark.parametrize("date_1904", [False, True])
def test_a_workbook_s_times_and_durations_are_no_dates(tmp_path, date_1904):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"date_1904": date_1904}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["at", "took", "gaps", "born"])
        columns = [
            [8 / 24, 0.75],
            [29 / 24, 0.25],
            [29 / 24, "-"],
            [dt.date(1931, 5, 1), dt.date(1904, 2, 1)],
        ]
        for place, form in enumerate(["hh:mm", "[h]:mm", "[h]:mm", "yyyy-mm-dd"]):
            sheet.write_column(1, place, columns[place], book.add_format({"num_format": form}))
    table = table_of(tmp_path, out.getvalue(), "xlsx")
    assert cells_of(table.column("at")) == ["08:00:00", "18:00:00"]
    assert cells_of(table.column("took")) == ["29:00:00", "06:00:00"]
    assert infer(table, "took").position.tolist() == [29 * 3600, 6 * 3600]
    assert infer(table, "gaps").position[0] == 29 * 3600
    assert infer(table, "born").feature.describe()["high"] == "1931-05-01"


def test_text_among_a_workbook_s_durations_leaves_them_seconds(tmp_path):
    columns = {
        "at": ("hh:mm", [0.25, "-", 0.5]),
        "dash": ("[h]:mm", ["-", 0.25, 0.5]),
        "word": ("[h]:mm", [0.25, 0.5, "tbd"]),
        "number": ("[h]:mm", [0.25, 0.5, "12"]),
    }
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        sheet = book.add_worksheet()
        for place, (name, (form, cells)) in enumerate(columns.items(), 1):
            sheet.write_column(1, place, [name, *cells], book.add_format({"num_format": form}))
    table = table_of(tmp_path, out.getvalue(), "xlsx")
    assert infer(table, "at").feature.type == "datetime"
    for name in ("dash", "word"):
        found = infer(table.with_missing(["tbd"]), name)
        assert (found.feature.type, found.feature.low, found.feature.high) == ("number", 6 * 3600, 12 * 3600)
    for name, cell in (("word", "'tbd' is not a number"), ("number", "'12'")):
        with refused(cell):
            infer(table, name)


def test_only_a_used_parquet_column_is_refused(tmp_path):
    ids = [uuid.UUID(int=2**127 + n) for n in range(30)]
    content = as_parquet(
        key=pa.array([each.bytes for each in ids], pa.uuid()),
        blob=[b"\xff\0"] * 30,
        zoned=pa.array(range(30), pa.timestamp("ms", "Old/Town")),
        tensor=pa.FixedShapeTensorArray.from_numpy_ndarray(np.zeros((30, 2, 2))),
    )
    table = table_of(tmp_path, content, "parquet")
    assert cells_of(table.column("key")) == list(map(str, ids))
    assert infer(table, "load").feature.type == "number"
    for name, what in (("blob", "binary data"), ("tensor", "a list"), ("zoned", "time zone 'Old/Town'")):
        with refused(f"Column '{name}'", what):
            infer(table, name)


def test_parquet_s_old_timestamps_reach_the_year_9999(tmp_path):
    out, days = io.BytesIO(), [dt.datetime(2024, 1, 1), dt.datetime(9999, 12, 31)]
    pyarrow.parquet.write_table(pa.table({"until": days}), out, use_deprecated_int96_timestamps=True)
    found = infer(table_of(tmp_path, out.getvalue(), "parquet"), "until")
    assert found.feature.describe()["high"] == "9999-12-31"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Log, north\n#\n  a     b\n 1,5    2\n   3   10\n", {"a": ["1,5", "3"], "b": ["2", "10"]}),
        ("# a b\n1.5 2\n3 10\n", {"a": ["1.5", "3"], "b": ["2", "10"]}),
        ('"a" "b"\n"van 1" 1 2\n"van 2" 3 4\n', {"": ["van 1", "van 2"], "a": ["1", "3"], "b": ["2", "4"]}),
        ('"a","b"\n"1",5,2\n"2",3,4\n', {"": ["1", "2"], "a": ["5", "3"], "b": ["2", "4"]}),
        ("a\tb\n1\t5\t2\n2\t3\t4\n", {"": ["1", "2"], "a": ["5", "3"], "b": ["2", "4"]}),
        ("# of rooms,b\n1,2\n", {"# of rooms": ["1"], "b": ["2"]}),
        ("#id,b\nx,y\nz,w\n", {"#id": ["x", "z"], "b": ["y", "w"]}),
        ("#Exported by Tool, v1\na,b\n1,2\n", {"a": ["1"], "b": ["2"]}),
        ("#id,b\n#7,2\nx,3\n", {"#id": ["#7", "x"], "b": ["2", "3"]}),
        ("#,b\n#12,x\n#7,y\n", {"#": ["#12", "#7"], "b": ["x", "y"]}),
        ("# n;b\n1,234;5,678\n2,5;1\n", {"# n": ["1,234", "2,5"], "b": ["5,678", "1"]}),
        ("# Log; north\na;b\ncar\nvan;3\n", {"a": ["car", "van"], "b": ["", "3"]}),
        ("Source;shop\na;b;c\n1;5;2\n2;3;4\n", {"a": ["1", "2"], "b": ["5", "3"], "c": ["2", "4"]}),
        ("Log;As of:;today\na;b\n1;5\n2;3\n", {"a": ["1", "2"], "b": ["5", "3"]}),
        ("a;b\nvan;5;2\ncar;3;4\n", {"": ["van", "car"], "a": ["5", "3"], "b": ["2", "4"]}),
        ("a, b, c\n1, 2\n", {"a": ["1"], "b": [" 2"], "c": [""]}),
        ("Load, kg\n1\n2\n", {"Load, kg": ["1", "2"]}),
        ("zone name\nzone 1\nzone 2\n", {"zone name": ["zone 1", "zone 2"]}),
        ("unit price\n1 234\n2 345\n", {"unit price": ["1 234", "2 345"]}),
        ('a,b\n"12" pipe,1\nx\n', {"a": ["12 pipe", "x"], "b": ["1", ""]}),
    ],
)
def test_how_lines_become_columns(tmp_path, text, expected):
    table = table_of(tmp_path, text)
    assert {name: cells_of(table.column(name)) for name in table.names} == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Load, kg,minutes\n1,20\n2,30\n", "'Load, kg' is one name"),
        ("Load (kg,net),minutes\n1,20\n2,30\n", "'Load (kg,net)' is one name"),
        ('# "a;b";"minutes"\n1;20\n2;30\n', "is one name"),
        ("load,minutes\n1.5,20,ok\n2.5,30,late\n", "Line 2 has 3 cells"),
        ("load;minutes\n7;20;ok\n3;30;late\n", "Line 2 has 3 cells"),
        ("day;minutes\n2024-01-01;20;1\n2024-01-02;30;0\n", "Line 2 has 3 cells"),
        ("id,load,name\n1,5.5,Doe, Jo\n2,6.5,Roe, Al\n", "Line 2 has 4 cells"),
        ("city;load\nBern;Mitte;5\n", "Line 2 has 3 cells"),
    ],
)
def test_no_name_moves_to_another_column_s_cells(tmp_path, text, cause):
    with refused(cause):
        table_of(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("id,load,minutes\n1,2.5,30.5,ok\n2,3.5,40.5,late\n", "row_names", "'id' begins with '2.5'"),
        ('"load","minutes"\n"1.5","20","ok"\n"2.5","30","late"\n', "row_names", "'load' begins with '20'"),
        ("load,kg,crew\n1.5,2\n2.5,3\n", "short_rows", "No row reaches 'crew'"),
        ("kind,load\nvan,1\n\n#van,2\ncar,3\n", "commented_rows", "1 row starts with #, the first on line 4"),
    ],
)
def test_a_reading_that_could_be_wrong_is_never_silent(tmp_path, text, code, words):
    (warning,) = table_of(tmp_path, text).warnings
    assert warning["code"] == code
    assert words in warning["message"]


@pytest.mark.parametrize("first", [["#1", "#2", "none"], ["van", "#DIV/0!", "car"], ["van", "#N/A", "car"]])
def test_a_sign_that_belongs_to_its_cell_is_no_comment(tmp_path, first):
    assert not table_of(tmp_path, "kind,load\n" + "".join(f"{cell},1\n" for cell in first)).warnings


def test_rows_keep_their_numbers_below_blank_lines_and_cells_of_two_lines(tmp_path):
    table = table_of(tmp_path, 'Log\n\na,b,c\n1,"x\ny",2\n \n,\n3,z,4\n \n')
    assert cells_of(table.column("b")) == ["x\ny", "z"]
    assert table.where(1, "a").endswith("(line 7)")


def test_cells_left_out_at_a_row_s_end_are_missing_and_counted(tmp_path):
    table = table_of(tmp_path, "y,a,b\n1,2,3\n4,5\n\n6\n7,8,9\n")
    np.testing.assert_array_equal(infer(table, "b").position, [3, np.nan, np.nan, 9])
    assert [(each["code"], each["count"]) for each in table.warnings] == [("short_rows", 2)]
    assert table.where(3, "y").endswith("(line 6)")


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_the_option_header_takes_numbers_for_names_but_not_an_empty_line(tmp_path, format):
    content = {"csv": as_csv, "xlsx": as_xlsx}[format]([[1, 2]], [400, 410], above=[[]])
    assert table_of(tmp_path, content, format, header=2).names == ("400", "410")
    for line in (1, 9, 10**30):
        with refused("is empty or past the end"):
            table_of(tmp_path, content, format, header=line)


def test_a_file_is_read_from_its_bytes_too():
    assert [read_file(content, format).rows for format, content in SOUND.items()] == [30] * 3


def test_unread_sheets_are_reported_and_an_unknown_one_is_refused(tmp_path):
    content = as_xlsx(before={"Old": [["a"], [1]], **NOTES})
    assert codes(table_of(tmp_path, content, "xlsx").warnings) == ["other_sheets"]
    with refused("no sheet 'New'", "'Orders'"):
        table_of(tmp_path, content, "xlsx", sheet="New")


def test_parquet_times_keep_the_clock_of_their_zone(tmp_path):
    placed = [dt.datetime(2024, 1 + n % 12, 1, 9, tzinfo=ZoneInfo("America/New_York")) for n in range(30)]
    found = infer(table_of(tmp_path, as_parquet(placed=placed), "parquet"), "placed")
    assert set(found.position % 86_400) == {9 * 3600}
    assert found.instant.tolist() == [moment.timestamp() for moment in placed]


def test_row_numbers_under_no_name_are_ignored(tmp_path):
    table = table_of(tmp_path, ",y\n0,1.5\n1,2.5\n")
    assert [(each["name"], each["type"]) for each in preview(table).columns] == [
        ("", "ignored"),
        ("y", "number"),
    ]


def test_a_row_of_numbers_is_no_header(tmp_path):
    with refused("needs a header", "line 1"):
        table_of(tmp_path, "2.4,0.5\n2.6,-1.3\n")


def test_a_single_column_with_decimal_commas_names_the_option_that_reads_it(tmp_path):
    with refused("For a single column with decimal commas, set it to ';'"):
        table_of(tmp_path, "x\n1,5\n2\n3,25\n")
    assert infer(table_of(tmp_path, "x\n1,5\n2\n3,25\n", delimiter=";"), "x").position.tolist() == [
        1.5,
        2,
        3.25,
    ]


def test_a_skipped_row_of_a_single_column_is_reported(tmp_path):
    table = table_of(tmp_path, "x\n1\n\n3\n\n")
    assert (cells_of(table.column("x")), codes(table.warnings)) == (["1", "3"], ["empty_rows"])


def test_rows_of_text_after_an_empty_row_are_not_taken_for_a_header(tmp_path):
    table = table_of(tmp_path, "name,size\nAnn,1\n\nBob,NA\nCy,3\nDi,4\n")
    assert (table.names, table.rows) == (("name", "size"), 4)


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "klingon"},
        {"encoding": "base64"},
        {"encoding": "a\0"},
        {"delimiter": ";;"},
        {"delimiter": '"'},
        {"decimal": "dot"},
        {"header": 0},
        {"date_order": "dym"},
    ],
)
def test_a_wrong_option_is_named(options):
    with refused(*options):
        FileOptions(**options)


@pytest.mark.slow
@fuzz
@given(st.lists(st.sampled_from([*',;\t\n\r" .-#ab012é\ufeff', "\n", "2024-01-02", "1,234"]), max_size=30))
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    with suppress(InputError):
        table = table_of(tmp_path_factory.getbasetemp(), "".join(pieces))
        assert {len(cells_of(table.column(name))) for name in table.names} == {table.rows}
        assert len(preview(table).columns) == len(table.names)


SOUND = {"csv": as_csv().encode(), "xlsx": as_xlsx(), "parquet": as_parquet("none")}


@pytest.mark.slow
@fuzz
@given(st.sampled_from(list(SOUND)), st.floats(0, 1, exclude_max=True), st.integers(0, 255))
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, format, place, byte):
    content = bytearray(SOUND[format])
    content[int(place * len(content))] = byte
    with suppress(InputError):
        table = table_of(tmp_path_factory.getbasetemp(), bytes(content), format)
        assert len(preview(table).columns) == len(table.names)
