"""One table, saved in the ways that people save it: each gives the clean result or names its cause."""

import csv
import datetime as dt
import io
import re
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter

from qgp.models import TrainOptions, prepare
from qgp.tables import from_json
from tests.tables.reading import codes, refused, table_of

HEADER = ["order", "placed", "city", "express", "load", "price", "minutes"]


def make_rows():
    rng = np.random.default_rng(0)
    cities = ["Zürich", "Washington, D.C.", '12" Street']
    return [
        [
            f"A{n}",
            dt.datetime(2024, 1, 1) + dt.timedelta(minutes=int(rng.integers(600_000))),
            cities[n % 3],
            bool(n % 2),
            None if n == 4 else int(rng.integers(-999, 999)) / 8,
            int(rng.integers(900_000)) / 100,
            int(rng.integers(100, 900)) / 10,
        ]
        for n in range(30)
    ]


ROWS = make_rows()
COLUMNS = dict(zip(HEADER, map(list, zip(*ROWS, strict=True)), strict=True))
UNITS = ["", "", "", "", "kg", "EUR", "min"]
TOTAL = ["Total", None, None, None, 1.0, 9e4, 1500.0]
MINUTES = COLUMNS["minutes"]
NOTES = {"Read me": [["Orders of 2024"]]}


def summary(label, minutes):
    return [label, *[None] * 5, minutes]


def altered(column, value, row=7):
    rows = [list(cells) for cells in ROWS]
    rows[row][HEADER.index(column)] = value
    return rows


def as_csv(rows=ROWS, header=HEADER, above=(), number=repr, date="%Y-%m-%dT%H:%M", missing="", **dialect):
    def text(cell):
        if isinstance(cell, dt.datetime):
            return cell.strftime(date)
        return number(cell) if isinstance(cell, float) else missing if cell is None else cell

    out = io.StringIO()
    writer = csv.writer(out, **{"lineterminator": "\n", **dialect})
    writer.writerows([*above, header, *([text(cell) for cell in row] for row in rows)])
    return out.getvalue()


def as_xlsx(rows=ROWS, header=HEADER, above=(), left=0, before=None, hidden=False, **options):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"default_date_format": "dd/mm/yy hh:mm", **options}) as book:
        for name, grid in {**(before or {}), "Orders": [*above, header, *rows]}.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(grid):
                sheet.write_row(row, left, cells)
                for column, cell in enumerate(cells):
                    if isinstance(cell, str) and cell.startswith("#"):
                        sheet.write_formula(row, left + column, "=1/0", None, cell)
        if hidden:
            sheet.activate()
            book.worksheets()[0].hide()
    return out.getvalue()


def as_parquet(
    compression="snappy", row_group_size=None, use_dictionary=True, column_encoding=None, **columns
):
    out = io.BytesIO()
    table = pa.table(COLUMNS | columns)
    pyarrow.parquet.write_table(
        table,
        out,
        compression=compression,
        row_group_size=row_group_size,
        use_dictionary=use_dictionary,
        column_encoding=column_encoding,
    )
    return out.getvalue()


def comma(number):
    return repr(number).replace(".", ",")


def german(number):
    return f"{number:,}".translate(str.maketrans(".,", ",."))


def texts(write, rows=ROWS):
    return [[write(cell) if isinstance(cell, float) else cell for cell in row] for row in rows]


SEMICOLONS = as_csv(delimiter=";", number=comma)
FRAME = pd.DataFrame(COLUMNS)
CLEAN = {
    "csv": as_csv(),
    "csv semicolons": as_csv(delimiter=";"),
    "csv semicolons, decimal commas": SEMICOLONS,
    "csv German": as_csv(delimiter=";", number=german, date="%d.%m.%Y %H:%M", lineterminator="\r\n"),
    "csv American": as_csv(number="{:,}".format, date="%m/%d/%Y %I:%M %p"),
    "csv British": as_csv(date="%d/%m/%y %H:%M"),
    "csv quoted decimal commas": as_csv(number=comma),
    "csv tabs": as_csv(delimiter="\t"),
    "csv tabs, decimal commas": as_csv(delimiter="\t", number=comma),
    "csv pipes": as_csv(delimiter="|"),
    "csv byte-order mark": "\ufeff" + as_csv(quoting=csv.QUOTE_ALL),
    "csv Windows line ends": as_csv(lineterminator="\r\n"),
    "csv doubled carriage returns": as_csv(lineterminator="\r\r\n"),
    "csv old Mac line ends": as_csv(lineterminator="\r"),
    "csv no last line end": as_csv().rstrip(),
    "csv empty rows": "\n \n" + as_csv([[], *ROWS[:9], [""] * 7, [" "], ["", ""], *ROWS[9:], [], [""] * 7]),
    "csv header in capitals": as_csv(header=[name.upper() for name in HEADER]),
    "csv spaces in the header": as_csv(header=[f" {name}\xa0" for name in HEADER]),
    "csv line break in the header": as_csv(header=["order\n", *HEADER[1:]]),
    "csv spaces around cells": as_csv(delimiter=";", number=" {} ".format),
    "csv trailing delimiter": as_csv([[*row, ""] for row in ROWS], [*HEADER, ""]),
    "csv empty first column": as_csv([["", *row] for row in ROWS], ["", *HEADER]),
    "csv exponents": as_csv(number="{:.6E}".format),
    "csv zero-width spaces": as_csv(header=[f"\u200b{name}" for name in HEADER], number="\u200b{}".format),
    "csv NA for missing": as_csv(missing="NA"),
    "csv unquoted inch mark": as_csv(delimiter=";").replace('"12"" Street"', '12" Street'),
    "csv title": as_csv(above=[["Orders of 2024"], []]),
    "csv padded title": as_csv(above=[["Orders, 2024", *[""] * 6], [""] * 7], delimiter=";"),
    "csv title with a comma": "Orders, 2024\n\n" + SEMICOLONS,
    "csv title with a semicolon": "Orders; 2024\n\n" + as_csv(),
    "csv export details": as_csv(above=[["Source", "shop"], ["Rows", "30"], []]),
    "csv sep line": "sep=;\n" + SEMICOLONS,
    "csv comments": "# Orders, by day; all shops\n#\n# a,b,c,d,e,f,g\n" + as_csv(),
    "csv wide title": as_csv(above=[["Orders", "", "", "shop", "", "As of:", "26.12.2025"]], delimiter=";"),
    "csv quotes in the header": as_csv(header=['shop\'s "order"', *HEADER[1:]]),
    "csv trailing delimiter in the header alone": as_csv(header=[*HEADER, ""]),
    "csv trailing delimiter in the rows alone": as_csv([[*row, ""] for row in ROWS]),
    "csv stars for missing": as_csv(missing="***"),
    "csv line break in a cell": as_csv(altered("order", "A\n7")),
    "csv blank before a quote": as_csv().replace(',"', ', "'),
    "csv blanks": as_csv(delimiter=" ", missing="NA"),
    "csv blanks with their option": (as_csv(delimiter=" ", missing="NA"), {"delimiter": "space"}),
    "csv header by its option": (as_csv(above=[HEADER[::-1], ['"a'], *[[1] * 9] * 150]), {"header": 153}),
    "xlsx header by its option": (as_xlsx(above=[[], HEADER[::-1], [1] * 7], left=1), {"header": 4}),
    "xlsx wide title": as_xlsx(above=[["Orders", None, None, "shop", None, "As of:", "today"]]),
    "xlsx new kind of error beside the table": as_xlsx([[*ROWS[0], None, "#SPILL!"], *ROWS[1:]]),
    "csv pandas": FRAME.to_csv(index=False),
    "csv utf-16 with its option": (as_csv(delimiter="\t").encode("utf-16"), {"encoding": "utf-16"}),
    "csv cp1252 with its option": (SEMICOLONS.encode("cp1252"), {"encoding": "cp1252"}),
    "csv tildes with their option": (as_csv(delimiter="~"), {"delimiter": "~"}),
    "xlsx": as_xlsx(),
    "xlsx dates from 1904": as_xlsx(date_1904=True),
    "xlsx inline text": as_xlsx(constant_memory=True),
    "xlsx title and margins": as_xlsx(above=[[], ["Orders of 2024"], []], left=2),
    "xlsx empty rows": as_xlsx([*ROWS[:9], [], *ROWS[9:]]),
    "xlsx notes beside the table": as_xlsx([[*ROWS[0], None, "check this"], *ROWS[1:]]),
    "xlsx numbers as text": as_xlsx(texts(repr)),
    "xlsx German text": as_xlsx(texts(german)),
    "xlsx some numbers as text": as_xlsx([*ROWS[:9], *texts(repr, ROWS[9:])]),
    "xlsx dash for missing": as_xlsx(altered("load", "-", 4)),
    "xlsx hidden first sheet": as_xlsx(before=NOTES, hidden=True),
    "xlsx empty first sheet": as_xlsx(before={"Sheet1": []}),
    "xlsx sheet by name": (as_xlsx(before=NOTES), {"sheet": "orders"}),
    "xlsx sheet by number": (as_xlsx(before=NOTES), {"sheet": "2"}),
    "parquet": as_parquet(),
    "parquet zstd in small groups": as_parquet("zstd", 7),
    "parquet pandas": FRAME.astype({"city": "category", "express": "boolean"}).to_parquet(),
    "parquet single precision": as_parquet(price=pa.array(COLUMNS["price"], pa.float32())),
    "parquet decimals": as_parquet(price=[Decimal(f"{price:.2f}") for price in COLUMNS["price"]]),
    "parquet nanoseconds in UTC": as_parquet(placed=pa.array(COLUMNS["placed"], pa.timestamp("ns", "UTC"))),
    "parquet delta encoding": as_parquet(use_dictionary=False, column_encoding={"city": "DELTA_BYTE_ARRAY"}),
    "parquet bytes": as_parquet(city=[city.encode() for city in COLUMNS["city"]]),
    "parquet decimal commas": as_parquet(price=[comma(price) for price in COLUMNS["price"]]),
}
REFUSED = {
    "csv units row": (as_csv([UNITS, *ROWS]), "(line 2): 'min' is not a number. If this row holds units"),
    "csv error cell": (as_csv(altered("price", "#DIV/0!")), "'price', row 7 (line 9): '#DIV/0!'"),
    "csv error among levels": (as_csv(altered("city", "#N/A")), "'city', row 7 (line 9): '#N/A'"),
    "csv note in a cell": (as_csv(altered("load", "about 5")), "'load', row 7 (line 9): 'about 5'"),
    "csv totals": (as_csv([*ROWS, TOTAL]), "(line 32): 'Total' marks a summary"),
    "csv totals with no label": (
        as_csv([*ROWS, summary(None, sum(MINUTES))]),
        "is the sum of the cells above it",
    ),
    "csv totals above a note": (
        as_csv([*ROWS, summary("Alle", sum(MINUTES)), summary("Source: shop", None)]),
        "is the sum of the cells above it",
    ),
    "csv totals on top": (as_csv([summary("All", sum(MINUTES)), *ROWS]), "is the sum of the cells below it"),
    "csv subtotal": (as_csv([*ROWS[:4], summary("Bern Total", sum(MINUTES[:4])), *ROWS[4:]]), "(line 6)"),
    "csv average": (as_csv([*ROWS, summary("Average", round(sum(MINUTES) / 30, 1))]), "is the mean of"),
    "csv average with no label": (as_csv([*ROWS, [], summary(None, sum(MINUTES) / 30)]), "is the mean of"),
    "csv accounting zero": (as_csv(altered("load", " -   ")), "(line 9): ' -   ' may be a zero"),
    "csv NUL in a cell": (as_csv(altered("city", "Bern\0")), "line 9 has a NUL character"),
    "csv footnote": (as_csv([*ROWS, ["Source: shop"]]), "Line 32 has 1 cell"),
    "csv rule below the table": (as_csv([*ROWS, ["====="]]), "Line 32 has 1 cell"),
    "csv cut short": (as_csv()[:-20], "Line 31 has"),
    "csv repeated header": (as_csv([*ROWS, HEADER, *ROWS]), "(line 32): 'minutes' is not a number"),
    "csv no header": (as_csv().partition("\n")[2], "'minutes' is not in the table"),
    "csv repeated name": (as_csv(header=["price", *HEADER[1:]]), "Two columns are named 'price'"),
    "csv unnamed column": (as_csv(header=["order", "", *HEADER[2:]]), "Column 2 has no name"),
    "csv unquoted decimal commas": (SEMICOLONS.replace(";", ","), "Line 2 has 10 cells"),
    "csv open quote": ('x,minutes\n1,2\n2,"3\n3,4\n', "Line 3 opens a quote"),
    "csv two stray quotes": ('minutes,x\n1,"a\n2,b\n3,"c\n4,d', "Line 2 opens a quote"),
    "csv second header after a gap": (
        "x,minutes\n1,2\n\nx,minutes\n3,4\n5,6\n",
        "(line 4): 'minutes' is not",
    ),
    "csv ambiguous dates": (as_csv(date="%m/05/%Y"), "is ambiguous"),
    "csv cp1252": (SEMICOLONS.encode("cp1252"), "not CSV text in UTF-8. Set the option encoding: try cp1252"),
    "csv utf-16": (as_csv().encode("utf-16"), "Set the option encoding"),
    "csv utf-16 with no mark": ("x,minutes\n1,2\n".encode("utf-16-le"), "Set the option encoding"),
    "csv that is a workbook": (as_xlsx(), "media type"),
    "csv that is a picture": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a picture is not read"),
    "csv decimal commas that could pass for row names": ("id,minutes\nA,1,5\nB,2,5\n", "Line 2 has 3 cells"),
    "csv gap between blanks": ("a  b  minutes\n" + "1  2  3\n" * 120 + "1     3\n", "Write NA"),
    "csv quote left open in the last cell": ('minutes,x\n1,a\n2,"b\n', "Line 3 opens a quote"),
    "xlsx new kind of error": (as_xlsx(altered("price", "#SPILL!")), "(sheet row 9): '#SPILL!'"),
    "csv header alone": (as_csv([]), "no rows"),
    "csv blank": (" \n\n", "no table"),
    "xlsx units row": (as_xlsx([UNITS, *ROWS]), "(sheet row 2): 'min' is not a number"),
    "xlsx error cell": (
        as_xlsx(altered("price", "#DIV/0!"), left=2, above=[[]]),
        "(sheet row 10): '#DIV/0!'",
    ),
    "xlsx error in the target": (
        as_xlsx(altered("minutes", "#N/A")),
        "'minutes', row 7 (sheet row 9): '#N/A'",
    ),
    "xlsx date among numbers": (as_xlsx(altered("load", dt.datetime(2024, 5, 1))), "'load', row 7"),
    "xlsx number among dates": (as_xlsx(altered("placed", 45000.0)), "'placed', row 7"),
    "xlsx totals": (as_xlsx([*ROWS, [], TOTAL]), "'Total' marks a summary"),
    "xlsx notes sheet first": (as_xlsx(before=NOTES), "The option sheet chooses another: 'Orders'"),
    "xlsx header alone": (as_xlsx([]), "no rows"),
    "xlsx cut short": (as_xlsx()[:-50], "not an xlsx workbook"),
    "xlsx that is CSV": (as_csv(), "not an xlsx workbook"),
    "parquet nested column": (as_parquet(tags=[["a"]] * 30), "'tags', row 0: a list is not a cell"),
    "parquet infinity": (as_parquet(load=[float("inf")] * 30), "'load', row 0: inf is not a finite"),
    "parquet cut short": (as_parquet()[:-50], "not valid Parquet"),
}


def training_set(table):
    return prepare(table, None, TrainOptions(target="minutes"))


@pytest.mark.parametrize("form", CLEAN)
def test_a_saved_form_gives_the_clean_result(tmp_path, form):
    content, options = CLEAN[form] if isinstance(CLEAN[form], tuple) else (CLEAN[form], {})
    found = training_set(table_of(tmp_path, content, form.split()[0], **options))
    clean = training_set(
        from_json(COLUMNS | {"placed": [moment.isoformat() for moment in COLUMNS["placed"]]})
    )
    assert [each.type for each in found.features] == [each.type for each in clean.features]
    assert [each.levels for each in found.features] == [each.levels for each in clean.features]
    assert set(codes(found.warnings)) - {"other_sheets"} == set(codes(clean.warnings))
    np.testing.assert_array_equal(found.x, clean.x)
    np.testing.assert_array_equal(found.y, clean.y)


@pytest.mark.parametrize("form", REFUSED)
def test_a_saved_form_is_refused_with_its_cause(tmp_path, form):
    content, cause = REFUSED[form]
    with refused(cause) as caught:
        training_set(table_of(tmp_path, content, form.split()[0]))
    assert not re.search(r"(?i)codec|calamine|arrow|thrift|magic|zip file|0x", caught.value.detail)


@pytest.mark.parametrize(
    ("labels", "minutes"),
    [
        ("aaaaaaaa", [1, 1, 1, 3, 2, 1, 4, 1]),
        ("abcdefgh", [0, 1, 0, 1, 0, 0, 1, 3]),
        (["Average", "Good"] * 3 + ["Average"], [1, 5, 2, 4, 3, 3, 3]),
    ],
)
def test_a_row_that_sums_or_averages_the_others_by_chance_is_data(tmp_path, labels, minutes):
    text = as_csv(zip(labels, minutes, strict=True), ["grade", "minutes"])
    assert training_set(table_of(tmp_path, text)).y.tolist() == minutes


@pytest.mark.parametrize("last", ["Total,9", "f,", "f,21", "\nf,9"])
def test_a_small_sum_is_a_total_if_its_row_is_marked_too(tmp_path, last):
    rows = "".join(f"r{n},{n},{n % 2}\n" for n in range(1, 7))
    with refused("Remove"):
        training_set(table_of(tmp_path, f"id,load,minutes\n{rows}{last},3\n"))


def test_an_unlikely_sum_is_reported_and_with_a_label_of_its_own_refused(tmp_path):
    text = "shop,minutes\na,10.5\nb,11.5\na,12.25\nb,9\na,10\n{},53.25\n"
    assert codes(training_set(table_of(tmp_path, text.format("b"))).warnings) == ["possible_summary"]
    with refused("is the sum of the cells above it"):
        training_set(table_of(tmp_path, text.format("Yhteensä")))


def test_formulas_that_were_never_calculated_are_reported(tmp_path):
    saved, scripted = as_xlsx(altered("load", "=1+1")), io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(saved)) as source, zipfile.ZipFile(scripted, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b"</f><v>0</v>", b"</f><v></v>"))
    assert table_of(tmp_path, saved, "xlsx").warnings == ()
    (warning,) = table_of(tmp_path, scripted.getvalue(), "xlsx").warnings
    assert (warning["code"], "E9" in warning["message"]) == ("uncalculated_formulas", True)


def test_pandas_periods_are_reported(tmp_path):
    saved = FRAME.assign(placed=FRAME["placed"].dt.to_period("M")).to_parquet()
    assert codes(table_of(tmp_path, saved, "parquet").warnings) == ["serial_dates"]


@pytest.mark.parametrize(("second", "expected"), [("7.5", ["numbered_columns"]), ("2", [])])
def test_a_row_that_may_number_the_columns_is_reported(tmp_path, second, expected):
    text = f"load,minutes\n1,2\n{second},30\n3,14\n4,19\n5,22\n"
    assert codes(training_set(table_of(tmp_path, text)).warnings) == expected
