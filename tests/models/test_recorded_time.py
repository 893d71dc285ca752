"""Time as people record it: logs that leave out zeros, moments in parts, rules, and wrong dates."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qgp.errors import InputError
from qgp.models import TrainOptions, prepare, train
from qgp.models.description.entries import reaching
from qgp.models.updating.new_rows import read_batches
from qgp.models.updating.outcomes import read_outcomes
from qgp.tables import from_python, read_file
from tests.models.fitting import days, warning

INPUTS = Path(__file__).parents[1] / "tables" / "inputs"


def of_file(name, **options):
    table = read_file(INPUTS / f"{name}.csv", "csv")
    return prepare(table, None, TrainOptions(**{"target": table.names[-1], "time": table.names[0]} | options))


def prepared(rows, **options):
    return prepare(from_python(rows), None, TrainOptions(**{"target": "y", "time": "day"} | options))


def sales(count, first="2024-01-01", seed=0, timed=False):
    """Some sales of two parts on each day, and of a third on a few."""
    rng = np.random.default_rng(seed)
    day = pd.date_range(first, periods=count).repeat(rng.integers(4, 9, count))
    if timed:
        day = (day + pd.to_timedelta(rng.integers(9 * 3600, 18 * 3600, len(day)), "s")).sort_values()
    part = rng.choice(["a", "b", "c"], len(day), p=[0.6, 0.37, 0.03])
    return pd.DataFrame({"day": day, "part": part, "y": rng.integers(1, 4, len(day))})


def sums_of(rows, frequency):
    return rows.groupby(["part", rows.day.dt.to_period(frequency).dt.start_time]).y.sum()


@pytest.mark.parametrize(
    ("name", "options", "step", "x", "medians"),
    [
        ("yyyymm", {}, "P1M", {"period": [202312, 202401, 202402]}, [200, 120, 200]),
        (
            "split-time",
            {"time": ["YEAR", "WEEK"]},
            "P7D",
            {"YEAR": [2023, 2023, 2024], "WEEK": [51, 52, 1]},
            None,
        ),
        (
            "last-business-day",
            {},
            "P1M",
            {"date": ["2022-01-31", "2022-02-28", "2022-03-31", "2022-04-29"]},
            None,
        ),
        (
            "twice-a-month",
            {},
            "P0.5M",
            {"date": ["2024-01-01", "2024-01-15", "2024-02-01"]},
            [900, 1000, 900],
        ),
        ("utc-midnight", {}, "P1D", {"day": ["2024-04-29T22:00:00+00:00"]}, [100]),
    ],
)
def test_a_forecast_goes_on_as_the_rows_were_written(name, options, step, x, medians):
    model = train(of_file(name, **options))
    forecast = model.forecast(len(next(iter(x.values()))), 0.5)
    assert (model.summary()["step"], forecast.x) == (step, x)
    assert forecast.quantiles[:, 0] == pytest.approx(medians or forecast.quantiles[:, 0], rel=0.05)
    assert model.quantiles(from_python(x), 0.5).quantiles.tolist() == forecast.quantiles.tolist()


def test_a_date_and_an_hour_are_one_moment_with_no_option():
    rows = pd.read_csv(INPUTS / "date-and-hour.csv")
    stamps = pd.to_datetime(rows.date) + pd.to_timedelta(rows.hour, "h")
    apart, whole = of_file("date-and-hour"), prepared({"day": stamps, "y": rows.rentals})
    np.testing.assert_array_equal(apart.x, whole.x)
    asked = from_python({"date": ["2024-04-29"] * 3, "hour": [8, "noon", 9]})
    answer = train(apart).quantiles(asked, 0.5, on_error="null")
    assert answer.quantiles[0, 0] == pytest.approx(1020, rel=0.025)
    assert "Column 'hour', row 1" in warning(answer.warnings, "bad_rows")["message"]
    with pytest.raises(InputError, match="'hour' is not in the table"):
        apart.encoder.encode(from_python({"date": ["2024-04-29"]}))


def test_a_column_for_each_day_is_its_long_form():
    long = pd.read_csv(INPUTS / "column-per-day.csv").melt("item", var_name="day", value_name="y")
    wide = of_file("column-per-day", time="day", target="y")
    np.testing.assert_array_equal(np.c_[wide.x, wide.y], np.c_[prepared(long, group="item").x, long.y])


def test_a_count_with_gaps_and_no_zeros_asks_what_the_gaps_are():
    with pytest.raises(InputError, match="set gaps to zero") as refusal:
        of_file("sales-log", group="part")
    assert refusal.value.code == "needs_gaps"
    with pytest.raises(InputError, match="set sum_to to P1D"):
        prepared(sales(90), group="part")
    assert of_file("sales-log", group="part", gaps="unknown").rows == 292
    model = train(of_file("sales-log", group="part", gaps="zero"))
    forecast = model.forecast(1, 0.5)
    assert set(forecast.x["month"]) == {"2024-01-01"}
    assert model.moments(from_python(forecast.x)).mean.sum() == pytest.approx(10, abs=3)


@pytest.mark.parametrize("case", ["zeros", "few gaps", "far from zero", "fractions", "rows with no y"])
def test_other_tables_with_gaps_fit_as_they_are(case):
    rng = np.random.default_rng(0)
    y, is_gap = 1.0 + rng.poisson(2, 200), rng.random(200) < (0.04 if case == "few gaps" else 0.3)
    rows = pd.DataFrame(
        {"day": days(200), "y": y + {"zeros": -1, "far from zero": 90, "fractions": 0.5}.get(case, 0)}
    )
    rows = rows.assign(y=rows.y.mask(is_gap)) if case == "rows with no y" else rows[~is_gap]
    assert prepared(rows).rows == (~is_gap).sum()


def test_a_row_with_no_y_is_unknown_even_where_gaps_are_zero():
    rows = pd.DataFrame({"day": days(12), "y": [1, 2, None, *range(3, 12)]}).drop(index=[5])
    assert sorted(prepared(rows, gaps="zero").y) == [0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11]


@pytest.mark.parametrize(
    ("step", "frequency", "timed"), [("P1D", "D", True), ("P1W", "W", False), ("P1M", "M", False)]
)
def test_rows_are_added_up_and_partial_steps_are_not(step, frequency, timed):
    rows = sales(290, "2024-01-03", timed=timed).assign(customer=lambda own: own.index % 7)
    rows = rows[rows.day < "2024-10-18 11:00"]
    training, expected = prepared(rows, group="part", sum_to=step), sums_of(rows, frequency)
    starts = np.unique(expected.index.get_level_values(1))
    moments = pd.to_datetime(training.x[:, training.encoder.roles.clock], unit="D")
    assert moments.max() == starts[-2]
    assert timed or moments.min() == starts[1]
    parts = training.encoder.group_cells(training.encoder.roles.groups(training.x))[0]
    assert training.y.tolist() == [expected.get(key, 0) for key in zip(parts, moments, strict=True)]
    assert training.encoder.features[-1].type == "ignored"


class Book:
    """A name's outcomes with no server: the latest y of each series and step."""

    def __init__(self, model):
        self.model, self.batches, self.sums = model, [], {}

    def entries(self, trained, place):
        return reaching(trained, reversed(self.batches), place)

    def add(self, rows):
        sent = read_outcomes(self.model, from_python(rows), None, None, earlier=self).rows
        self.batches.append(sent.entries)
        if len(sent.y):
            columns = sent.table().columns
            self.sums |= dict(
                zip(zip(columns["part"], pd.to_datetime(columns["day"]), strict=True), sent.y, strict=True)
            )


@pytest.fixture(scope="module")
def weekly():
    """Trained up to a Wednesday."""
    rows = sales(175)
    return rows, train(prepared(rows[rows.day <= "2024-05-29"], group="part", sum_to="P1W"))


@pytest.mark.parametrize("habit", ["daily", "twice", "running file", "by halves", "by part", "backwards"])
def test_outcomes_add_up_however_they_are_sent(weekly, habit):
    rows, model = weekly
    book, later = Book(model), rows[rows.day > "2024-05-29"]
    daily = [own for _, own in later.groupby("day")]
    batches = {
        "daily": daily,
        "twice": [own for own in daily for _ in range(2)],
        "running file": [rows[rows.day <= own.day.max()] for own in daily],
        "by halves": [half for own in daily for half in (own[:3], own[3:])],
        "by part": [own for _, own in later.groupby("part")],
        "backwards": daily[::-1],
    }[habit]
    for batch in batches:
        book.add(batch)
    expected, weeks = sums_of(rows, "W"), pd.date_range("2024-05-27", periods=4, freq="7D")
    assert {(part, week) for part in "abc" for week in weeks} <= book.sums.keys()
    assert book.sums == {key: expected.get(key, 0) for key in book.sums}


def test_evaluate_scores_the_whole_steps_of_a_log(weekly):
    rows, model = weekly
    assert model.forecast(1, 0.5).x["day"] == ["2024-05-27"] * 3
    assert model.evaluate(from_python(rows[rows.day > "2024-05-29"]), target="y").rows == 9


def test_a_late_file_fills_no_zeros_over_recorded_rows():
    rows = sums_of(sales(66), "D").reset_index()
    book = Book(train(prepared(rows[rows.day < "2024-03-01"], group="part", gaps="zero")))
    for _, own in rows[rows.day >= "2024-03-01"].groupby("part"):
        book.add(own)
    expected = rows.set_index(["part", "day"]).y
    assert book.sums == {
        (part, day): expected.get((part, day), 0)
        for part in "abc"
        for day in pd.date_range("2024-03-01", periods=6)
    }


@pytest.mark.parametrize("wrong", ["2204-02-15", "2042-02-15", "2025-02-15", "9999-12-31", "1970-01-01"])
def test_one_wrong_date_is_named_in_training_and_in_outcomes(weekly, wrong):
    rows = {"day": days(90), "y": np.linspace(0, 1, 90)}
    rows["day"][45] = wrong
    with pytest.raises(InputError, match=f"row 45: '{wrong}' lies far from all other moments"):
        prepared(rows)
    later = {"day": ["2024-05-30", wrong, "2024-05-31"], "part": ["a"] * 3, "y": [1] * 3}
    with pytest.raises(InputError, match=f"row 1: '{wrong}'"):
        read_outcomes(weekly[1], from_python(later), None, None)


def test_a_pause_is_no_wrong_date(weekly):
    assert prepared({"day": days(60) + days(10, "2026-01-01"), "y": np.linspace(0, 1, 70)}).rows == 70
    read_outcomes(weekly[1], from_python([{"day": "2025-06-01", "part": "a", "y": 1}]), None, None)
    with pytest.raises(InputError, match="lies far"):
        read_outcomes(weekly[1], from_python([{"day": "2204-06-01", "part": "a", "y": 1}]), None, None)


def test_ended_names_the_values_that_mean_seen():
    status = np.resize(["closed", "open", "Resolved"], 30)
    rows = {"x": np.arange(30.0), "status": status, "y": np.arange(30.0) + 1}
    with pytest.raises(InputError, match="ended set to those of 'closed', 'open', 'Resolved'"):
        prepared(rows, time=None, event="status")
    with pytest.raises(InputError, match="ended is 'done', but column 'status' has"):
        prepared(rows, time=None, event="status", ended="done")
    training = prepared(rows, time=None, event="status", ended=["closed", "resolved"])
    assert training.seen.tolist() == (status != "open").tolist()
    assert training.read_event(from_python({"status": ["pending", "CLOSED"]}))[0].tolist() == [False, True]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"gaps": "none"}, "must be 'zero' or 'unknown'"),
        ({"sum_to": "weekly"}, "a step such as"),
        ({"sum_to": "PT1H"}, "the rows come in steps of P1D"),
        ({"sum_to": "P1Y"}, "too few to fit"),
        ({"gaps": "zero"}, "set sum_to to P1D"),
        ({"gaps": "zero", "time": None}, "needs time"),
        ({"ended": "closed"}, "needs event"),
    ],
)
def test_options_that_do_not_suit_the_table_are_named(options, words):
    with pytest.raises(InputError, match=words):
        prepared(sales(40), **options)


def test_a_bound_may_be_in_single_precision():
    assert prepared({"day": days(9), "y": np.linspace(1, 2, 9)}, lower=np.float32(0.5)).lower == 0.5


def test_periods_of_a_time_in_parts_are_scored():
    table, model = read_file(INPUTS / "yyyymm.csv", "csv"), train(of_file("yyyymm"))
    groups = model.evaluate(table, target="units", by="period", period="year").groups
    assert [group["rows"] for group in groups] == [12] * 6 + [11]


def test_an_outcome_with_no_y_is_unknown_even_where_gaps_are_zero():
    rows = pd.DataFrame({"day": days(24), "part": "a", "y": np.r_[np.arange(20) % 3, 5, 0, np.nan, 6]})
    book = Book(train(prepared(rows[:20], group="part", gaps="zero")))
    book.add(rows[20:].drop(index=21))
    assert {day.day: y for (_, day), y in book.sums.items()} == {21: 5, 22: 0, 24: 6}


def test_an_update_learns_no_stored_row_that_is_far_off_or_of_another_step(weekly):
    plain = train(prepared(weekly[0][:100], group="part", gaps="unknown"))
    rows = {"day": ["2024-05-30", "2024-05-31"], "part": ["a", "a"], "y": [1, 2]}
    stored = replace(read_outcomes(plain, from_python(rows), None, None), origin=np.array([1, 2]))
    assert read_batches(weekly[1], [stored])[2][-1]["code"] == "outcomes_skipped"
    stored.rows.columns["day"].values[1] = "2204-05-31"
    assert read_batches(plain, [stored])[0][0].y.tolist() == [1]


def test_a_return_does_not_hide_that_zeros_are_left_out():
    rng = np.random.default_rng(0)
    day = pd.date_range("2024-01-01", periods=200)[rng.random(200) < 0.4]
    with pytest.raises(InputError, match="set gaps to zero"):
        prepared({"day": day, "y": np.r_[-1, rng.integers(1, 4, len(day) - 1)]})


def test_a_title_between_two_runs_of_the_same_moments_is_refused():
    rows = "".join(f"2020-{month:02},{month}.5\n" for month in range(1, 13))
    table = read_file(f"t,y\n{rows}Seasonally adjusted,\n{rows}".encode(), "csv")
    with pytest.raises(InputError, match=r"is a title.*several tables.* 2-13 .* 15-26"):
        prepare(table, None, TrainOptions(target="y", time="t"))


def test_a_date_in_merged_cells_is_refused():
    day = [cell for each in days(12) for cell in (each, None, None, None)]
    with pytest.raises(InputError, match=r"row 1.*fill it in on every row"):
        prepared({"day": day, "y": np.arange(48.0)})


def test_an_hour_joins_a_day_that_is_spread_over_columns():
    hours = pd.date_range("2024-02-27", periods=96, freq="h")
    rows = {part: np.asarray(getattr(hours, part)) for part in ("year", "month", "day", "hour")}
    apart = prepared(rows | {"y": np.arange(96.0)}, time=["year", "month", "day"])
    np.testing.assert_array_equal(apart.x, prepared({"day": hours, "y": np.arange(96.0)}).x)


def test_a_month_in_each_row_is_no_series():
    rows = {"year": [2020, 2020, 2021, 2021], "month": [1, 2, 1, 2]}
    with pytest.raises(InputError, match="Each row is a stretch of time"):
        prepared(rows | {f"d{day}": [day] * 4 for day in range(1, 29)})


def test_packed_text_is_forecast_and_scored_in_its_form():
    months = pd.date_range("2019-01-01", periods=40, freq="MS").strftime("%b %y").tolist()
    model = train(prepared({"day": months[:20] + months[22:36], "y": np.arange(34) % 3 + 1}, gaps="zero"))
    assert model.forecast(4, 0.5).x == {"day": months[36:]}
    assert model.quantiles(from_python({"day": months[36:37]}), 0.5).quantiles.shape == (1, 1)
    later = from_python({"day": [months[36], months[38]], "y": [1, 2]})
    assert sorted(read_outcomes(model, later, None, None, earlier=Book(model)).rows.y) == [0, 1, 2]


def hourly(days_of_rows=4, first="2024-03-01 01:00"):
    """Two meters. A day's rows run from 01:00 to midnight, and all have that day's date."""
    ends = pd.date_range(first, periods=24 * days_of_rows, freq="h").repeat(2)
    return pd.DataFrame(
        {
            "day": (ends - pd.Timedelta("1h")).strftime("%Y-%m-%d"),
            "hour": ends.strftime("%H:%M"),
            "meter": ["a", "b"] * (len(ends) // 2),
            "y": np.random.default_rng(0).normal(10, 1, len(ends)),
        }
    )


def stamped(rows):
    return rows.assign(day=rows.day + " " + rows.hour).drop(columns="hour")


@pytest.mark.parametrize(
    "saved",
    [
        lambda rows: rows,
        lambda rows: rows[::-1],
        lambda rows: rows.assign(hour=rows.hour.str[:2].astype(int)),
        lambda rows: rows.sort_values("hour", key=lambda hour: hour.replace("00:00", "24:00")),
        stamped,
    ],
)
def test_a_midnight_under_the_date_that_it_ends_is_refused(saved):
    with pytest.raises(InputError, match="past midnight"):
        prepared(saved(hourly()), group="meter")


def test_rows_that_are_only_out_of_order_are_not_taken_for_such_midnights():
    rows = hourly().sort_values(["day", "meter", "hour"])
    by_text = rows.sort_values("hour", key=lambda hour: hour.str.lstrip("0"))
    for each in (rows, rows[::-1], by_text, *(rows.sample(frac=1, random_state=seed) for seed in range(5))):
        assert prepared(each, group="meter").summary()["step"] == "PT1H"
        assert prepared(each).rows == len(rows)
    assert prepared(stamped(hourly(12)), group="meter", sum_to="P1D").rows == 24


def test_such_a_midnight_is_refused_in_outcomes_too():
    def mended(rows):
        return rows.replace({"hour": {"00:00": "24:00"}})

    model, night = train(prepared(stamped(mended(hourly())), group="meter")), hourly(1, "2024-03-05 01:00")
    assert len(read_outcomes(model, from_python(stamped(mended(night))), None, None).scored) == 48
    with pytest.raises(InputError, match=r"row 46: .* past midnight"):
        read_outcomes(model, from_python(stamped(night)), None, None)


@pytest.mark.parametrize("name", ["hour", "valid"])
def test_hours_as_weather_services_write_them_join_their_date_or_are_refused(name):
    rows = hourly(8).sort_values(["day", "hour"]).rename(columns={"hour": name})
    digits = rows[name].str.replace(":", "")
    assert prepared(rows.assign(**{name: digits + " UTC"}), group="meter").summary()["step"] == "PT1H"
    one_odd = rows[name].where(np.arange(len(rows)) != 50, "02:00*")
    for hours in (digits + " EST", rows[name] + " CET", rows[name] + "+01:00", one_odd):
        with pytest.raises(InputError, match=r"is not an hour.*list it in categorical"):
            prepared(rows.assign(**{name: hours}), group="meter")
        assert prepared(rows.assign(**{name: hours}), categorical=[name]).summary()["step"] == "P1D"


def in_pieces(rows, starts):
    """Each piece is in order, and the newest comes first."""
    return pd.concat([piece for _, piece in rows.groupby(np.cumsum(starts))][::-1])


@pytest.mark.parametrize(
    "saved",
    [
        lambda rows: in_pieces(rows, rows.index == 108),
        lambda rows: in_pieces(rows, rows.index == 228),
        lambda rows: in_pieces(rows, rows.index % 100 == 0),
        lambda rows: in_pieces(rows, rows.index % 24 == 6),
        lambda rows: in_pieces(night := rows[(rows.index + 2) % 24 < 8], night.index % 24 == 22),
        lambda rows: pd.concat([rows.drop(48), rows[48:49]]),
        lambda rows: pd.concat([rows.drop(range(48, 54)), rows[48:54]]),
    ],
    ids=["two exports", "cut on the last day", "pages", "days from six", "nights", "late row", "late hours"],
)
def test_rightly_dated_rows_may_come_in_pieces_or_late(saved):
    moments = pd.date_range("2024-03-01", periods=240, freq="h").strftime("%Y-%m-%d %H:%M")
    rows = saved(pd.DataFrame({"day": moments, "y": np.random.default_rng(0).normal(size=240)}))
    for each in (rows, rows[::-1]):
        assert prepared(each).rows == len(rows)


@pytest.mark.parametrize(
    "kinds", [("20 feet", "40 feet"), ("1 set", "2 set"), ("50:50", "70:30"), ("1:100", "1:200")]
)
def test_sizes_and_ratios_are_not_taken_for_hours(kinds):
    rows = hourly(20).drop_duplicates(["day", "meter"]).drop(columns=["hour", "meter"])
    assert prepared(rows.assign(kind=kinds * 20)).summary()["step"] == "P1D"


def test_an_ordered_column_is_never_taken_into_the_time():
    rows = hourly(8).sort_values(["day", "hour"])
    rows["hour"] = rows.hour.str[:2].astype(int)
    encoder = prepared(rows, group="meter", increasing=["hour"]).encoder
    assert [encoder.sources[place] for place in encoder.roles.increasing] == [(("hour",), "value")]
