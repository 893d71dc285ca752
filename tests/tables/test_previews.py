import datetime as dt

import numpy as np
import pytest

from qgp import examples
from qgp.tables import FileOptions, from_python, preview, read_file
from qgp.tables.limits import DEFAULT_LIMITS

RNG = np.random.default_rng(0)
DAYS = np.array([str(dt.date(2024, 1, 1) + dt.timedelta(days=day)) for day in range(400)])


def proposed(**columns):
    found = preview(from_python({name: np.asarray(cells).tolist() for name, cells in columns.items()}))
    return found.time, found.group


def test_cells_are_shown_as_they_were_read():
    lines = ["day;price;id;depth", "31.01.2024;1.234,5 €;a;1", "01.02.2024;;b;deep", "02.02.2024;2,5 €;c;3"]
    table = read_file("\n".join(lines).encode(), "csv", FileOptions(), DEFAULT_LIMITS)
    day, price, ignored, refused = preview(table).columns
    assert day["sample"] == ["2024-01-31", "2024-02-01", "2024-02-02"]
    assert (price["sample"], price["missing"]) == ([1234.5, None, 2.5], 1)
    assert price["values"] == [2.5, 1234.5]
    assert "€" in price["notes"][0]
    assert (ignored["type"], ignored["sample"]) == ("ignored", ["a", "b", "c"])
    assert "like an id" in ignored["notes"][0]
    assert (refused["type"], refused["sample"]) == ("refused", ["1", "deep", "3"])


@pytest.mark.parametrize(
    ("name", "time", "group"),
    [("pizza", "date", ["name"]), ("seattle", "departure", None), ("motorcycle", None, None)],
)
def test_the_examples_get_their_proposals(name, time, group):
    found = preview(read_file(examples.path(name), "csv", FileOptions(), DEFAULT_LIMITS))
    assert (found.time, found.group) == (time, group)


def test_a_shuffled_panel_is_named_by_the_columns_that_leave_one_row_to_a_moment():
    day, shop, item = RNG.permutation(np.indices((30, 4, 5)).reshape(3, -1), axis=1)
    others = {"promotion": RNG.integers(2, size=600), "sold": RNG.poisson(9, 600)}
    assert proposed(day=DAYS[day], item=item, shop=shop, **others) == ("day", ["shop", "item"])
    assert proposed(year=1990 + day, country=5 * shop + item, **others) == ("year", ["country"])


def test_birthdays_and_days_of_the_month_are_no_time():
    assert proposed(born=RNG.choice(DAYS, 900), sex=RNG.choice(["f", "m"], 900)) == (None, None)
    assert proposed(born=RNG.choice(DAYS, 30)) == (None, None)
    assert proposed(day=np.tile(np.arange(1, 31), 12), month=np.arange(12).repeat(30)) == (None, None)


def test_subjects_are_told_by_their_name_or_by_their_blocks():
    visits = np.arange(20).repeat(9)
    assert proposed(patient_id=RNG.permutation(visits)) == (None, ["patient_id"])
    assert proposed(pig=[f"pig {each}" for each in visits], day=np.tile(range(9), 20)) == (None, ["pig"])
    assert proposed(town=RNG.permutation([f"town {each}" for each in visits]), age=visits) == (None, None)
