import datetime as dt
from contextlib import suppress
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qgp.errors import InputError
from qgp.tables import FileOptions, describe_columns
from qgp.tables.inference import infer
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
    assert describe_columns(table) == [{"name": "", "type": "ignored"}, {"name": "y", "type": "number"}]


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
        {"date_order": "dym"},
    ],
)
def test_a_wrong_option_is_named(options):
    with refused(*options):
        FileOptions(**options)


@fuzz
@given(st.lists(st.sampled_from([*',;\t\n\r" .-#ab012é\ufeff', "\n", "2024-01-02", "1,234"]), max_size=30))
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    with suppress(InputError):
        table = table_of(tmp_path_factory.getbasetemp(), "".join(pieces))
        assert {len(cells_of(table.column(name))) for name in table.names} == {table.rows}
        assert len(describe_columns(table)) == len(table.names)


SOUND = {"csv": as_csv().encode(), "xlsx": as_xlsx(), "parquet": as_parquet("none")}


@fuzz
@given(st.sampled_from(list(SOUND)), st.floats(0, 1, exclude_max=True), st.integers(0, 255))
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, format, place, byte):
    content = bytearray(SOUND[format])
    content[int(place * len(content))] = byte
    with suppress(InputError):
        table = table_of(tmp_path_factory.getbasetemp(), bytes(content), format)
        assert len(describe_columns(table)) == len(table.names)
