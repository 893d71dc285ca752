import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qgp.tables import from_json
from qgp.tables.parsing.numbers import NumberStyle, read_numbers
from qgp.tables.schema.inference import infer
from tests.tables.reading import codes, inferred, refused, table_of

NAN = float("nan")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", " 2 ", 3, "1e3", "+.5"], [1.5, 2, 3, 1000, 0.5]),
        (["1,5", "2", "1,5E+03", "1,234"], [1.5, 2, 1500, 1.234]),
        (["1,234.5", "12,345", "1,234,567"], [1234.5, 12345, 1234567]),
        (["1.234,5", "12.345"], [1234.5, 12345]),
        (["1 234,5", "12\u202f345", "1\xa0000"], [1234.5, 12345, 1000]),
        (["1'234.5", "12’345"], [1234.5, 12345]),
        (["1,23,456.5", "7"], [123456.5, 7]),
        (["−1.5", "(2.5)", "3.5-", "\uff14"], [-1.5, -2.5, -3.5, 4]),
        (["$1,200.50", "-$3", "($4.00)", "$-5"], [1200.5, -3, -4, -5]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["12 kg", "13.5kg"], [12, 13.5]),
        (["50 m²", "60 m2"], [50, 60]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["1 year", "2 years", "3 years"], [1, 2, 3]),
        (["22.91K", "1.20M", "3.40B", "950"], [22_910, 1.2e6, 3.4e9, 950]),
        (["$1.5k", "-$2bn", "$7"], [1500, -2e9, 7]),
        (["12 K", "300 K"], [12, 300]),
        (["1", "***", "--", "..", "2"], [1, NAN, NAN, NAN, 2]),
        (["007", "010"], [7, 10]),
        ([1, "NA", "n/a", "", " ", "-", "NULL", "NaN", None, NAN, 2], [1, *[NAN] * 9, 2]),
    ],
)
def test_written_numbers(cells, expected):
    found = inferred(cells)
    assert found.feature.type == "number"
    np.testing.assert_array_equal(found.position, expected)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1", "2", "twelve"], "row 2: 'twelve' is not a number"),
        ([1, 2, True], "row 2: True is not a number"),
        (["1", "2", "<5"], "'<5' is not a number"),
        (["1", "2", "10²"], "is not a number"),
        (["'1", "'2", "'3"], "is not a number"),
        (["1", "2", "Infinity"], "is not a finite number"),
        (["1", "2", "1e999"], "is not a finite number"),
        ([1, 2, 1e300], "too large"),
        (["1.5", "2.5", "3,5"], "'3,5' is not a number with the decimal mark '.'"),
        (["1,234", "950"], "'1,234' is ambiguous"),
        (["1,234", "2.345"], "ambiguous"),
        (["1.234", "950"], "'1.234' is ambiguous"),
        (["1.5", "2.5", " -   "], "may be a zero in an accounting format"),
        *(
            ([dress.format(number) for number in ("1.50", "2.25")], "row 0")
            for dress in ("ca. {}", "[{}]", "np.float64({})", "{} ± 0.1", "{}D+01", "{} l/100km", "R{}")
        ),
        (["1 kg", "2 kg", "300 g"], "'300 g' is not in the unit of the other cells, 'kg'"),
        (["1 kg", "2 kg", 3], "row 2: 3 lacks the unit"),
        (["1", "2", "3k"], "'3k' is not a bare number"),
        (["unknown"] * 20 + ["1", "2", "3"], "list it in categorical"),
    ],
)
def test_text_that_mostly_looks_like_numbers_never_becomes_a_category(cells, cause):
    with refused("Column 'v'", cause):
        inferred(cells)


@pytest.mark.parametrize(
    "levels",
    [
        ["1. Never Married", "2. Married", "3. Widowed"],
        ["1st", "2nd", "3rd", "4th", "5th"],
        ["<18", "18-64", "65+"],
        ["<1H OCEAN", "INLAND"],
        ["A1", "A2", "A3"],
        ["R1", "R2", "R10.9"],
        ["(0.5,1.5]", "(1.5,2.5]"],
        ["May 1", "Mar 2", "Dec 3"],
        ["#1", "#yes!", "#FF0000"],
        ["1.2.10", "1.3.11", "2.1.12"],
        ["None", "Low", "NA"],
        ["Mon", "Tue", "May"],
    ],
)
def test_labels_with_digits_stay_categories(levels):
    assert set(inferred(levels * 3).feature.levels) == set(levels)


def test_addresses_are_ids_not_numbers_with_units():
    streets = [f"{name} St" for name in ["Elm", "Oak", "Ash", "Fir", "Yew", "Bay", "Box"]]
    assert inferred([f"{n} {streets[n % 7]}" for n in range(1, 60)]).feature.type == "ignored"


def test_a_removed_unit_is_reported_and_holds_for_prediction():
    found = inferred(["12 kg", "14 kg"])
    assert codes(found.warnings) == ["unit_removed"]
    style = found.feature.number_style
    assert read_numbers(from_json(["13 kg", "15", 16]), "x1", style)[0].tolist() == [13, 15, 16]
    with refused("'13 lb' is not in the unit of the training rows, 'kg'"):
        read_numbers(from_json(["13 lb"]), "x1", style)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("v,w\n1.234,a\n", {}, 1.234),
        ("v;w\n1,234;a\n", {}, 1.234),
        ("v;w\n1.234;2,5\n", {}, 1234),
        ("v;w\n1.234;2.5\n", {}, 1.234),
        ("v\tw\n1.234\t2,5\n", {}, 1234),
        ('v,w\n"1,234",2.5\n', {}, 1234),
        ("v;w\n1.234;a\n", {"decimal": ","}, 1234),
        ("v;w\n1,234;a\n", {"decimal": "."}, 1234),
        ('v\n"1,5"\n', {}, 1.5),
    ],
)
def test_a_doubtful_mark_is_settled_by_the_file(tmp_path, text, options, expected):
    assert read_numbers(table_of(tmp_path, text, **options), "v")[0].tolist() == [expected]


@pytest.mark.parametrize(
    "text", ["v;w\n1.234;a\n", 'v,w\n"1,234",a\n', "v;w\n1,234;a\n950;a\n", "v\tw\n1.234\ta\n950\ta\n"]
)
def test_a_doubtful_mark_that_nothing_settles_is_refused(tmp_path, text):
    with refused("row 0 (line 2)", "ambiguous", "decimal"):
        read_numbers(table_of(tmp_path, text), "v")


@pytest.mark.parametrize(
    ("training", "cell", "expected"),
    [
        (["1,5", "2,5"], "1,234", 1.234),
        (["1,234.5", "2.5"], "1,234", 1234),
        (["1.234,5", "2,5"], "1.234", 1234),
        (["1,5", "2,5"], "1.25", 1.25),
    ],
)
def test_prediction_reads_a_doubtful_mark_as_training_did(tmp_path, training, cell, expected):
    style = inferred(training).feature.number_style
    for table in (from_json({"v": [cell]}), table_of(tmp_path, f'v,w\n"{cell}",a\n')):
        assert read_numbers(table, "v", style)[0].tolist() == [expected]


@pytest.mark.parametrize(
    ("training", "rows", "cause"),
    [
        (["1,500.5", "2.5"], [["3,250", "a"], ["1500,5", "a"]], "row 1"),
        (["1.500,5", "2,5"], [["3.250", "a"], ["1500.5", "a"]], "row 1"),
        (["1,5", "2,5"], [["3,250", "a"], ["1.5", "a"]], "row 1"),
        (["1,500.5", "2.5"], [["3,250", "1"], ["7", "1,5"]], "ambiguous"),
    ],
)
def test_no_row_of_a_prediction_changes_the_trained_mark(tmp_path, training, rows, cause):
    style = inferred(training).feature.number_style
    for table in (from_json(rows), table_of(tmp_path, "\n".join(map(";".join, [["x1", "x2"], *rows])))):
        with refused(cause, "option decimal"):
            read_numbers(table, "x1", style)


def test_multipliers_hold_for_prediction_but_a_unit_never_becomes_one():
    found = inferred(["1.5K", "2M"])
    assert codes(found.warnings) == ["unit_removed"]
    assert read_numbers(from_json(["3K"]), "x1", found.feature.number_style)[0].tolist() == [3000]
    with refused("'2M' is not in the unit of the training rows"):
        read_numbers(from_json(["3K", "2M"]), "x1", inferred(["12 K", "300 K"]).feature.number_style)


def test_the_option_decimal_is_enforced(tmp_path):
    with refused("'1.5'", "as the option decimal says"):
        read_numbers(table_of(tmp_path, "v;w\n1.5;a\n", decimal=","), "v", NumberStyle())


def test_one_bad_cell_is_found_far_down_a_file(tmp_path):
    table = table_of(tmp_path, "v,w\n" + "1.5,a\n2.5,a\n" * 5000 + "n.d.,a\n")
    with refused("row 10000 (line 10002): 'n.d.'"):
        infer(table, "v")


@settings(max_examples=150)
@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=6),
    st.sampled_from([".", ".,", ". ", ".'", ",", ",.", ", "]),
    st.sampled_from(["{}", "{} kg", "€{}", " {} "]),
)
def test_any_style_reads_back(cents, marks, template):
    marked = str.maketrans({".": marks[0], ",": marks[1:]})
    cells = [template.format(f"{each / 100:,.2f}".translate(marked)) for each in cents]
    assert read_numbers(from_json(cells), "x1")[0].tolist() == [each / 100 for each in cents]
