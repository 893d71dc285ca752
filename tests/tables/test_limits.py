import io
import json
import zipfile
from itertools import chain, islice, repeat

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest

from qgp.errors import LimitError
from qgp.models import TrainOptions, prepare
from qgp.tables import Limits, UploadWatch, from_json
from tests.tables.reading import table_of
from tests.tables.test_saved_forms import as_csv, as_parquet, as_xlsx

FILES = {"csv": as_csv(), "parquet": as_parquet(), "xlsx": as_xlsx()}
CELL = "<c><v>1</v></c>"
EXACT = {"max_rows": 30, "max_columns": 7, "max_cells": 210}
POOL = pa.proxy_memory_pool(pa.default_memory_pool())  # global, as it must outlive what it gives out


def past(limit):
    return pytest.raises(LimitError, match=f"QGP_{limit.upper()}")


def parquet_of(store_schema=False, **columns):
    out = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), out, compression="zstd", store_schema=store_schema)
    return out.getvalue()


def with_sheet(xml):
    """The usual workbook, with other cells."""
    out = io.BytesIO()
    usual = io.BytesIO(as_xlsx([["x" * 30_000]], ["a"]))
    sheet = f"<worksheet><sheetData>{xml}</sheetData></worksheet>"
    with zipfile.ZipFile(usual) as old, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, sheet if name.endswith("sheet1.xml") else old.read(name))
    return out.getvalue()


@pytest.mark.parametrize("format", FILES)
@pytest.mark.parametrize("limit", EXACT)
def test_a_file_may_reach_a_limit_but_not_pass_it(tmp_path, format, limit):
    assert table_of(tmp_path, FILES[format], format, Limits(**EXACT)).rows == 30
    with past(limit):
        table_of(tmp_path, FILES[format], format, Limits(**{limit: EXACT[limit] - 1}))


@pytest.mark.parametrize("format", FILES)
@pytest.mark.parametrize("limit", ["max_bytes", "max_cell_length"])
def test_a_file_past_its_bytes_or_cell_length(tmp_path, format, limit):
    with past(limit):
        table_of(tmp_path, FILES[format], format, Limits(**{limit: 10}))


@pytest.mark.parametrize("x", [[[1, 2]] * 3, [{"a": 1, "b": 2}] * 3, {"a": [1] * 3, "b": [2] * 3}])
@pytest.mark.parametrize(("limit", "size"), [("max_rows", 3), ("max_columns", 2), ("max_cells", 6)])
def test_json_may_reach_a_limit_but_not_pass_it(x, limit, size):
    assert from_json(x, Limits(**{limit: size})).rows == 3
    with past(limit):
        from_json(x, Limits(**{limit: size - 1}))


def test_a_long_json_cell_is_named():
    with pytest.raises(LimitError, match="'x1', row 4 has 11 characters"):
        prepare(from_json(["a"] * 4 + ["é" * 11], Limits(max_cell_length=10)), [1] * 5, TrainOptions())


def test_records_that_each_have_their_own_key_are_refused_before_they_are_spread_out():
    with past("max_columns"):
        from_json([{f"k{n}": 1} for n in range(100_000)])


@pytest.mark.parametrize(
    ("format", "content", "limit"),
    [
        ("parquet", lambda: parquet_of(a=np.zeros(5_000_001, np.int8)), "max_rows"),
        ("parquet", lambda: parquet_of(a=np.arange(500_000.0)), "max_unpacked_bytes"),
        (
            "parquet",
            lambda: parquet_of(a=pa.DictionaryArray.from_arrays(np.zeros(10**6, np.int32), ["x" * 3000])),
            "max_unpacked_bytes",
        ),
        ("xlsx", lambda: with_sheet(f'<row>{CELL * 1000}</row><row r="999999">{CELL}</row>'), "max_cells"),
        ("csv", lambda: "Title\n" + "a," * 999 + "a" + "\n" * 10**6, "max_cells"),
        ("xlsx", lambda: with_sheet(" " * 3_000_000), "max_unpacked_bytes"),
        ("xlsx", lambda: with_sheet('<row><c t="s"><v>1</v></c></row>' * 1000), "max_unpacked_bytes"),
        ("xlsx", lambda: with_sheet('<c r="A1"><v>1</v></c><c r="XFD1048576"><v>1</v></c>'), "max_columns"),
        ("xlsx", lambda: with_sheet('<c r="A1"><v>1</v></c><c r="ALL1048576"><v>1</v></c>'), "max_cells"),
    ],
)
def test_a_small_file_that_unpacks_to_too_much(tmp_path, format, content, limit):
    with past(limit):
        table_of(tmp_path, content(), format, Limits(max_unpacked_bytes=2_000_000))


@pytest.mark.parametrize("store_schema", [False, True])
def test_one_long_text_in_every_row_of_parquet_is_refused_before_it_is_repeated(tmp_path, store_schema):
    column = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 3000])
    content, usual = parquet_of(store_schema, a=column), pa.default_memory_pool()
    pa.set_memory_pool(POOL)
    try:
        with past("max_unpacked_bytes"):
            table_of(tmp_path, content, "parquet", Limits(max_unpacked_bytes=10**8))  # two batches pass
    finally:
        pa.set_memory_pool(usual)
    assert 0 < POOL.max_memory() < 10**7


def test_formatting_in_a_far_corner_is_not_data(tmp_path):
    cells = '<c r="A1" t="s"><v>0</v></c><c r="A2"><v>5</v></c><c r="XFD1048576" s="0"/>'
    assert table_of(tmp_path, with_sheet(f"<row>{cells}</row>"), "xlsx").rows == 1


def test_cells_with_no_address_are_read(tmp_path):
    rows = f'<row><c t="s"><v>0</v></c></row><row>{CELL}</row><row>{CELL}</row>'
    assert table_of(tmp_path, with_sheet(rows), "xlsx").rows == 2


@pytest.mark.parametrize("cell", ["1", '"a"'])
def test_csv_one_row_past_its_cells_is_refused_before_it_is_parsed(tmp_path, monkeypatch, cell):
    monkeypatch.delattr(pyarrow.csv, "read_csv")
    with past("max_cells"):
        table_of(tmp_path, "Title\na,b\n" + f"{cell},2\n" * 301, limits=Limits(max_cells=600))


def test_empty_lines_and_line_breaks_within_cells_are_not_rows(tmp_path):
    text = "a,b\n" + '"x\ny\nz",2\n\n,\n' * 10
    assert table_of(tmp_path, text, limits=Limits(max_rows=10, max_cells=20)).rows == 10


def test_a_thousand_columns_pass(tmp_path):
    x = np.random.default_rng(0).normal(size=(6, 1001)).round(4)
    table = table_of(tmp_path, as_csv(x.tolist(), [f"c{n}" for n in range(1001)]))
    np.testing.assert_array_equal(prepare(table, None, TrainOptions(target="c1000")).x, x[:, :1000])


@pytest.mark.parametrize(
    ("format", "start", "piece", "limit"),
    [
        ("csv", b"a,b\n", b"1,2\n", "max_rows"),
        ("csv", b"a,b\r", b"1,2\r", "max_rows"),
        ("csv", b"", b"a,", "max_columns"),
        ("csv", b"a," * 19 + b"a\n", b"1," * 19 + b"1\n", "max_cells"),
        ("csv", b"a,b\n1,", b"x", "max_cell_length"),
        ("csv", b'a,b\n1,"', b"x, ", "max_cell_length"),
        ("parquet", b"", b"x" * 100, "max_bytes"),
        ("json", b'{"x":', b"[", "max_nesting"),
        ("json", b'{"x":[', b"0,", "max_rows"),
        ("json", b'{"x":[', b"[0],", "max_rows"),
        ("json", b'{"x":[', b"[" + b"0," * 19 + b"0],", "max_cells"),
        ("json", b'{"x":{', b'"a":[0,0],', "max_columns"),
        ("json", b'{"x":[{"a":0},{', b'"a":0,', "max_columns"),
        ("json", b'{"x":[[', b"0,", "max_columns"),
        ("json", b'{"x":[[0], [', b"0,", "max_columns"),
        ("json", b'{"x":[0], "tau" : [', b"0.5,", "max_tau"),
        ("json", b'{"x":{"tau":[', b"0.5,", "max_rows"),
        ("json", b'{"target":"tau","y":[', b"0.5,", "max_rows"),
        ("json", b'{"x":["', b"x", "max_cell_length"),
        ("json", b'{"x":["', b"x, ", "max_cell_length"),
        ("json", b"", b" \n" * 100, "max_json_bytes"),
    ],
)
def test_an_endless_upload_is_refused_soon_after_it_passes_a_limit(format, start, piece, limit):
    limits = Limits(400_000, 300_000, 1000, 20, 5000, max_cell_length=50, max_tau=10)
    watch = UploadWatch(format, limits)
    chunks = chain([start], repeat(piece * 50))
    with past(limit):
        list(map(watch.feed, islice(chunks, 1000)))


def watch_json(document, limits, size):
    watch, data = UploadWatch("json", limits), json.dumps(document).encode()
    watch.feed(b" " * 2**14)  # a shorter body is left to the parser
    for start in range(0, len(data), size):
        watch.feed(data[start : start + size])


@pytest.mark.parametrize("size", [1, 2, 3, 7, 10**6])
@pytest.mark.parametrize(
    ("document", "limit"),
    [
        ({"x": {"tau": [0] * 99}, "target": "tau", "y": [0] * 99, "tau": [0.5] * 40}, "max_tau"),
        ({"x": [[0] * 40] * 3}, "max_columns"),
        ({"x": {"keep": [0] * 99}, "keep": ["keep"] * 40}, "max_columns"),
        ({"x": ["a"] * 99, "categorical": ["a"] * 40}, "max_columns"),
    ],
)
def test_the_watch_lets_a_list_reach_its_limit_however_it_is_cut(document, limit, size):
    watch_json(document, Limits(**{limit: 40}), size)
    with past(limit):
        watch_json(document, Limits(**{limit: 39}), size)


@pytest.mark.parametrize("size", [61, 2**12])
def test_the_watch_counts_the_names_across_records_but_not_their_texts(size):
    limits = Limits(max_columns=50)
    watch_json({"x": [{f"column {n % 50}": f'"{n}": {n}'} for n in range(2000)]}, limits, size)
    with past("max_columns"):
        watch_json({"x": [{f"column {n}": 0} for n in range(2000)]}, limits, size)


def test_parquet_that_memory_cannot_hold_is_not_called_invalid(tmp_path, monkeypatch):
    def fail(*arguments, **keywords):
        raise pa.ArrowMemoryError("malloc of size 491520000 failed")

    monkeypatch.setattr(pyarrow.parquet.ParquetFile, "iter_batches", fail)
    with pytest.raises(MemoryError):
        table_of(tmp_path, FILES["parquet"], "parquet")


@pytest.mark.parametrize("size", [1, 2, 7, 10**6])
def test_the_watch_passes_what_is_within_the_limits_however_it_is_cut(size):
    texts = ['[[[[{{{{,,,,"', "\\", '\\"[[[[', "a\n[[[["]
    limits = Limits(max_rows=4, max_columns=2, max_cells=8, max_cell_length=13, max_nesting=3)
    bodies = {
        "json": json.dumps({"x": [{"a": text, "b": text} for text in texts]}),
        "csv": as_csv([[text, text] for text in texts], ["a,b,c,d", "e;f;g;h"]),
    }
    for format, body in bodies.items():
        watch, data = UploadWatch(format, limits), body.encode()
        for start in range(0, len(data), size):
            watch.feed(data[start : start + size])
        with pytest.raises(LimitError):
            watch.feed(b"[" * 500)
