import numpy as np
import pytest

from qgp.tables import from_json
from qgp.tables.parsing.categories import MAX_LEVELS
from qgp.tables.schema.inference import infer
from tests.tables.reading import codes, inferred


@pytest.mark.parametrize(
    ("training", "cells"),
    [
        ([1, 2], [1, 1.0, "1", "1.0", "1,0", "01"]),
        (["1.0", "2.0"], [1, "1"]),
        (["1,5", "2,5"], [1.5, "1.5", "1.50"]),
        (["007", "010"], ["007", 7, 7.0]),
        (["007", "7"], ["007"]),
        (["1.1", "1.10"], ["1.1", 1.1]),
        ([True, False], [True, "TRUE", "true", 1, "1", "yes"]),
        (["TRUE", "FALSE"], [True, "True"]),
        (["yes", "no"], [True, "Yes"]),
        (["São Paulo", "Lima"], ["Sa\u0303o\xa0Paulo", "SÃO PAULO"]),
        (["2024-01-01", "2024-01-02"], ["2024-01-01 00:00:00", "2024-01-01T00:00:00"]),
        ([2**60, 2**60 + 1], [str(2**60)]),
        (["NA", "EU"], ["NA", None]),
    ],
)
def test_a_level_is_found_however_another_format_writes_it(training, cells):
    found = inferred(training, categorical=True)
    assert len(found.feature.levels) == 2
    assert [found.feature.level_index.find(cell) for cell in cells] == [found.position[0]] * len(cells)


def test_a_cell_that_could_be_two_levels_is_unseen():
    assert inferred(["007", "07"], categorical=True).feature.level_index.find(7) is None


def test_one_number_in_three_spellings_is_one_level():
    assert inferred([1, 1.0, "1", "1.0", 2], categorical=True).feature.levels == ("1", "2")


def test_levels_do_not_depend_on_the_order_of_rows():
    cells = ["b", "c", "a", "c", "b", "a", "c"]
    assert inferred(cells).feature.levels == inferred(cells[::-1]).feature.levels == ("c", "a", "b")


def test_a_slip_joins_its_word_but_short_codes_stay_apart():
    slips = inferred(["Oslo"] * 10 + ["OSLO", "Oslo.", None] + ["Lima"] * 11)
    assert slips.feature.levels == ("Oslo", "Lima")
    np.testing.assert_array_equal(slips.position, [0] * 12 + [np.nan] + [1] * 11)
    assert inferred(["LGA"] * 10 + ["lga"] + ["No"] * 9 + ["no"]).feature.levels == ("LGA", "No")
    genotypes = inferred(["AA"] * 10 + ["Aa", "aa"])
    assert len(genotypes.feature.levels) == 3
    assert codes(slips.warnings) == codes(genotypes.warnings) == ["similar_categories"]


def test_an_id_is_ignored_unless_it_is_listed():
    ids = [f"order-{n}" for n in range(99)] + ["order-0"]
    assert (inferred(ids).feature.type, codes(inferred(ids).warnings)) == ("ignored", ["ignored_column"])
    assert len(inferred(ids, categorical=True).feature.levels) == 99


def test_thousands_of_levels_are_kept_and_the_rarest_beyond_the_cap_are_reported():
    found = inferred([f"shop{n}" for n in range(MAX_LEVELS)] * 2 + ["rare"])
    assert len(found.feature.levels) == MAX_LEVELS
    assert codes(found.warnings) == ["rare_categories"]
    assert np.flatnonzero(np.isnan(found.position)).tolist() == [2 * MAX_LEVELS]


@pytest.mark.parametrize("cells", [["x", None, "x", None], [5, None, 5, None]])
def test_a_column_that_is_only_present_or_missing_is_used(cells):
    found = inferred(cells)
    (kind,) = found.feature.inputs
    values = found.feature.input(kind, found.position, found.instant)
    assert values[0] == values[2] != values[1] == values[3]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("v", [None, "", "NA"]),
        ("v", ["a", "a", "a"]),
        ("v", [0.1 + 0.2, 0.3, 0.3]),
        ("v", ["2024-01-01"] * 3),
        ("Unnamed: 0", [0, 1, 2]),
        ("Unnamed: 0.1", [0, 1, 2]),
        ("__index_level_1__", [0, 1, 0]),
    ],
)
def test_a_column_with_nothing_to_say_is_ignored(name, cells):
    found = infer(from_json({name: cells}), name)
    assert (found.feature.type, codes(found.warnings)) == ("ignored", ["ignored_column"])
