import datetime as dt
import pickle
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from qgp.tables import from_json, from_python, packed, preview
from qgp.tables.parsing.cells import read_cells
from qgp.tables.schema.inference import infer
from qgp.tables.shapes import category_columns
from qgp.tables.table import cells_of
from tests.tables.reading import inferred, refused


def cells(table):
    return {name: cells_of(table.column(name)) for name in table.names}


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        ([{"a": 1, "b": "f"}, {"b": "m"}], {"a": [1, None], "b": ["f", "m"]}),
        ({"a": [1, None], "b": ["f", "m"]}, {"a": [1, None], "b": ["f", "m"]}),
        ([[1, "f"], [None, "m"]], {"x1": [1, None], "x2": ["f", "m"]}),
        ([1, None], {"x1": [1, None]}),
    ],
)
def test_the_four_shapes(x, expected):
    assert cells(from_json(x)) == expected


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        (5, "must be a table"),
        (None, "must be a table"),
        ([], "no rows"),
        ({}, "no rows"),
        ({"a": []}, "no rows"),
        ([{}], "no columns"),
        ([[]], "no columns"),
        ({"a": 1}, "put it in a list"),
        ({"a": [1], "b": [1, 2]}, "'b' has 2 values, but 'a' has 1"),
        ([[1, 2], [3]], "Row 1 of x has 1 value"),
        ([[1], 2], "Row 1 of x is 2"),
        ([{"a": 1}, [1]], "Row 1 of x is a list"),
        ({"a\0": [1]}, "not valid text"),
        ([{"\ud800": 1}], "not valid text"),
    ],
)
def test_a_wrong_shape_is_named(x, cause):
    with refused(cause):
        from_json(x)


@pytest.mark.parametrize("cell", [[1], {"a": 1}, "\ud800", "a\0", 10**400, float("inf"), "#REF!"])
def test_a_wrong_cell_is_named_in_any_kind_of_column(cell):
    for others in (["a", "b"], [1, 2], ["2024-01-01", "2024-02-01"]):
        with refused("Column 'v', row 2"):
            inferred([*others, cell, *others])


def test_names_match_across_case_and_spacing_unless_that_is_ambiguous():
    table = from_json({"Unit Price ": [1], "ab": [1], "AB": [1]})
    assert [table.find(name) for name in ("unit_price", "AB")] == ["Unit Price ", "AB"]
    with refused("'Ab' could be any of 'ab', 'AB'"):
        table.find("Ab")


def test_a_data_frame_gives_the_cells_of_json():
    frame = pd.DataFrame(
        {
            "n": [1.5, 2.0],
            "nullable": pd.array([1, None], "Int64"),
            "flag": pd.array([True, None], "boolean"),
            "text": pd.array(["a", None], "string"),
            "level": pd.Categorical(["a", None]),
            "at": pd.to_datetime(["2024-03-01 08:30", None]).tz_localize("Europe/Oslo"),
            "day": [dt.date(2024, 3, 1), None],
            "took": pd.to_timedelta(["90s", None]),
            "price": [Decimal("1.5"), None],
        },
        index=[7, 3],
    )
    table = from_python(frame)
    read = {name: read_cells(table, name) for name in table.names}
    assert {name: [each.values[code] for code in each.codes] for name, each in read.items()} == {
        "n": [1.5, 2.0],
        "nullable": [1, None],
        "flag": [True, None],
        "text": ["a", None],
        "level": ["a", None],
        "at": ["2024-03-01T08:30:00+01:00", None],
        "day": ["2024-03-01", None],
        "took": [90.0, None],
        "price": [1.5, None],
    }


def test_arrays_are_tables_by_position():
    assert cells(from_python(np.array([[1, 2], [3, 4]]))) == {"x1": [1, 3], "x2": [2, 4]}
    assert cells(from_python(pd.DataFrame([[1, "a"]]))) == {"x1": [1], "x2": ["a"]}
    days = np.array(["2024-03-01T08:00", "NaT"], "datetime64[ns]")
    assert cells(from_python(days)) == {"x1": ["2024-03-01T08:00:00", None]}


def test_structured_arrays_and_arrow_tables_keep_their_names():
    columns = {"b": [1.5, 2.5], "a": ["x", "y"]}
    for table in (np.rec.fromarrays(columns.values(), names=list(columns)), pa.table(columns)):
        assert cells(from_python(table)) == columns


def test_a_frame_s_categories_long_ids_and_repeated_names():
    columns = {"id": [2**60 + 1, None], "zone": pa.array([7, 3]).dictionary_encode()}
    frame = pd.DataFrame({"id": pd.array(columns["id"], "Int64"), "zone": pd.Categorical([7, 3])})
    for x in (frame, pa.table(columns), pa.record_batch(columns)):
        assert cells(from_python(x)) == {"id": [2**60 + 1, None], "zone": [7, 3]}
        assert category_columns(x, ["id", "zone"]) == ["zone"]
    for x in (pd.DataFrame([[1, 2]], columns=["a", "a"]), pa.table([[1], [2]], ["a", "a"])):
        with refused("Two columns are named 'a'"):
            from_python(x)


def test_a_selection_keeps_the_order_of_its_rows():
    table = from_json([10, 20, 30]).select(np.array([2, 0, 1]))
    assert (cells(table), table.where(0, "x1")) == ({"x1": [30, 10, 20]}, "Column 'x1', row 2")
    assert cells(table.select(np.array([1, 1, 0]))) == {"x1": [10, 10, 30]}


def test_a_packed_table_reads_the_same_and_keeps_long_ids():
    x = {
        "n": [1, 2.5, None, 4],
        "id": [2**60 + 1, 2**60 + 2, None, 1],
        "level": ["a", True, None, "a"],
        "nested": [[1], 2, 3, 4],
    }
    table = pickle.loads(pickle.dumps(packed(from_json(x))))
    assert not isinstance(table.columns["level"], list)
    assert cells_of(table.column("id")) == x["id"]
    for name in ("n", "id", "level"):
        assert infer(table, name).feature == infer(from_json(x), name).feature


def test_columns_are_described_even_if_one_is_unreadable():
    x = {"n": [1, 2, 3], "c": ["a", "a", "b"], "d": ["2024-01-01", "2024-01-02", None], "bad": [1, 2, "x"]}
    assert [each["type"] for each in preview(from_json(x)).columns] == [
        "number",
        "category",
        "datetime",
        "refused",
    ]
    with refused(preview(from_json(x)).columns[-1]["problem"]):
        infer(from_json(x), "bad")


@pytest.mark.slow
def test_json_and_fitting_need_no_file_reader():
    code = (
        "import sys; from qgp.tables import from_json; from qgp.models import *;"
        "x = from_json([[f'2024-01-0{n}', f'{n},5'] for n in range(1, 9)]);"
        "train(prepare(x, list(range(8)), TrainOptions(method='qgp'))).quantiles(x, 0.5);"
        "print(sorted({'pyarrow', 'fastexcel', 'narwhals', 'pandas'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
