import csv
import io

import numpy as np
import pytest

from qgp.models import Quantiles, answer_csv
from qgp.tables import from_json, packed
from tests.tables.reading import refused, table_of


def reply(table, keep):
    answer = Quantiles(np.array([0.1, 0.9]), np.arange(2 * table.rows).reshape(-1, 2) / 3 - 1, [])
    rows = list(csv.reader(io.StringIO(b"".join(answer_csv(table, answer, keep)).decode(), newline="")))
    assert np.array([row[-2:] for row in rows[1:]], float).tolist() == answer.quantiles.tolist()
    return rows


def test_kept_columns_come_first_as_they_were_sent(tmp_path):
    rows = reply(table_of(tmp_path, 'x,Id,note\n1,007,"a, ""b""\nc"\n\n2,-1.50,é\n'), ["note", "id"])
    assert rows[0] == ["note", "Id", "q0.1", "q0.9"]
    assert [row[:2] for row in rows[1:]] == [['a, "b"\nc', "007"], ["é", "-1.50"]]


@pytest.mark.parametrize("pack", [packed, lambda table: table])
def test_json_cells_keep_their_form(pack):
    table = pack(from_json({"a": [2**60 + 1, True, None], "b": [1, -2.5, None]}))
    assert [row[:2] for row in reply(table, ["a", "b"])[1:]] == [
        [str(2**60 + 1), "1"],
        ["true", "-2.5"],
        ["", ""],
    ]


@pytest.mark.parametrize("text", ["=1+1", "+4712345", "-1+1", "@SUM(A1)", "\t=1", "\r=1", " =1", "\uff1d1"])
def test_a_formula_stays_text_in_a_cell_and_in_the_header(text):
    rows = reply(from_json({text: [text]}), [text])
    assert all(row[0].startswith("'") and row[0].replace("'", "") == text for row in rows)


def test_a_formula_after_another_locale_s_delimiter_stays_text():
    assert reply(from_json({"a": ["x;=1+1"]}), ["a"])[1][0] == "x;'=1+1"


def test_an_id_column_with_no_name_is_kept_under_none(tmp_path):
    rows = reply(table_of(tmp_path, ",x\n7,1\n9,2\n"), [""])
    assert [row[0] for row in rows] == ["", "7", "9"]


def test_an_input_named_like_an_answer_gives_way():
    rows = reply(from_json({"q0.1": [5], "input_q0.1": [6]}), ["q0.1", "input_q0.1"])
    assert rows[0] == ["input_input_q0.1", "input_q0.1", "q0.1", "q0.9"]


def test_a_long_reply_keeps_its_rows_together(tmp_path):
    ids = [f"r{n}" for n in range(15_000)]
    assert [row[0] for row in reply(table_of(tmp_path, "\n".join(["id", *ids])), ["id"])[1:]] == ids


@pytest.mark.parametrize(
    ("x", "cause"), [({"b": [1]}, "keep column 'a'"), ({"a": [[1]]}, "not a cell"), ([1], "names")]
)
def test_a_wrong_keep_is_refused_before_the_first_byte(x, cause):
    with refused(cause):
        answer_csv(from_json(x), Quantiles(np.array([0.5]), np.zeros((1, 1)), []), ["a"])


@pytest.mark.parametrize(
    ("x", "header"), [({"a": [1], "b": [2]}, "a,b,q0.5"), ({"a": [1], "*": [2]}, "*,q0.5")]
)
def test_a_star_keeps_every_column_unless_one_has_that_name(x, header):
    lines = answer_csv(from_json(x), Quantiles(np.array([0.5]), np.zeros((1, 1)), []), ["*"])
    assert next(lines).decode().strip() == header
