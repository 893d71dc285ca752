import numpy as np
import pandas as pd
import pytest

from qgp.errors import InputError
from qgp.tables import from_python
from tests.models.living import censored, daily, line, trained
from tests.models.living import report as report_of


@pytest.fixture(scope="module")
def series():
    return trained(daily(120)[["day", "y"]], time="day")


def test_censored_outcomes_raise_no_alarm_and_are_scored_as_evaluate_does():
    kept, rows = trained(censored(line(400, 0), 0), event="seen"), censored(line(3000, 1), 1)
    report, scores = kept.watched(rows), kept.model.evaluate(from_python(rows), target="y")
    assert report["status"] == "ok"
    np.testing.assert_allclose(report["coverage"], scores.coverage, atol=0.003)
    np.testing.assert_allclose(report["pinball"], scores.pinball, rtol=1e-6)
    assert kept.watched(rows.drop(columns="seen"))["status"] == "drifted"
    assert kept.watched(censored(line(300, 2, shift=1), 2))["drift"]["cause"] == "higher"


def test_counts_raise_no_alarm_for_their_ties():
    def counts(count, seed, rate):
        rows = line(count, seed)
        return rows.assign(y=np.random.default_rng(seed).poisson(rate * (0.5 + rows.x)))

    kept = trained(counts(400, 0, 0.4))
    report = kept.watched(counts(3000, 1, 0.4))
    assert (report["status"], report["coverage"][0] > 0.5) == ("ok", True)
    assert kept.watched(counts(300, 2, 1.5))["drift"]["cause"] == "higher"


def test_many_rows_of_one_new_subject_count_as_few():
    def visits(subjects, each, seed):
        rows = line(subjects * each, seed).assign(
            who=np.repeat([f"{seed}-{k}" for k in range(subjects)], each)
        )
        return rows.assign(y=rows.y + 2 * np.random.default_rng([seed, 1]).normal(size=subjects).repeat(each))

    kept, rows = trained(visits(60, 4, 0), group="who"), visits(10, 100, 1).sample(frac=1, random_state=0)
    rows = pd.concat([rows, line(300, 2, shift=3).assign(who="a sick one")])
    assert kept.watched(*(rows[start : start + 100] for start in range(0, len(rows), 100)))["drift"] is None
    assert kept.watched(rows.assign(who=[f"r{k}" for k in range(len(rows))]))["status"] == "drifted"


def test_periods_follow_the_rows_own_time_however_they_arrive(series):
    may, june = daily(31, 121), daily(30, 152, level=24)
    report = series.watched(june[::-1], may, period="month")
    found = [(each["start"], each["end"], each["rows"], each["status"]) for each in report["periods"]]
    assert found == [("2024-05-01", "2024-05-31", 31, "ok"), ("2024-06-01", "2024-06-30", 30, "drifted")]
    assert "2024-06-01" in report["drift"]["message"]
    assert series.watched(may, period="week")["periods"][1]["start"] == "2024-05-06"  # a Monday
    assert series.watched(june, may, last=30)["coverage"] == report["periods"][1]["coverage"]


@pytest.mark.parametrize("level", [23, 26, 1e6, -1e90])
def test_a_jump_far_into_a_tail_is_not_taken_for_dependence(series, level):
    rows = daily(80, 120)
    assert (
        series.watched(rows.assign(y=level + (rows.y - 20) * max(1, abs(level) * 1e-9)))["status"]
        == "drifted"
    )


def test_ranges_that_widen_far_ahead_are_no_drift(series):
    report = series.watched(daily(3000, 120))
    assert (report["drift"], report["warnings"][0]["code"]) == (None, "beyond_horizon")


def test_a_random_walk_may_stray_but_not_leave_its_ranges():
    rng = np.random.default_rng(1)
    past = daily(400).assign(y=100 + rng.normal(size=400).cumsum())
    kept, start = trained(past, time="day"), past.y.iloc[-1]
    walks = [daily(300, 400).assign(y=start + rng.normal(size=300).cumsum()) for _ in range(10)]
    assert sum(kept.watched(walk)["drift"] is None for walk in walks) >= 9
    fallen = walks[0].assign(y=walks[0].y - 200 * (np.arange(300) >= 50))
    assert kept.watched(fallen)["drift"].items() >= {"cause": "lower", "since_row": 50}.items()


def test_a_model_of_one_value_is_found_out():
    kept = trained(line(30, 0).assign(y=2.0))
    assert kept.watched(line(100, 1).assign(y=2.0))["status"] == "ok"
    assert kept.watched(line(150, 1).assign(y=3.0))["drift"]["cause"] == "higher"


def test_rows_that_training_had_are_no_test_of_a_forecast(series):
    assert [each["code"] for each in series.outcomes(daily(10, 50)).warnings] == ["past_rows"]


@pytest.mark.parametrize("day", ["9999-12-31T23:59:59.999999", "9999-12-31", "0001-01-01"])
def test_a_placeholder_for_a_date_is_no_outcome(series, day):
    with pytest.raises(InputError, match="stands for no date"):
        series.outcomes(daily(2, 121).assign(day=["2024-05-01", day]))


@pytest.mark.parametrize("period", [None, "day", "year"])
def test_stored_outcomes_at_the_calendars_ends_are_shown(series, period):
    scored = series.outcomes(daily(3, 121)).scored
    scored["time"][:2] = scored["clock"][:2] = -719_162.000001, 2_932_897
    periods = report_of(series.model, scored, period=period)["periods"]
    assert (periods[0]["start"][:10], periods[-1]["end"][:10]) == ("0001-01-01", "9999-12-31")


def test_a_time_of_numbers_has_no_months():
    rows = line(60, 0).assign(step=range(60))
    with pytest.raises(InputError, match="period needs dates"):
        trained(rows[:50], time="step").watched(rows[50:], period="month")


def test_weights_count_as_in_evaluate():
    kept, rows = trained(line(60, 0).assign(w=1000), weight="w", method="qgp"), line(100, 1)
    rows["w"] = np.where(rows.y > 2, 3000, 500)
    scores = kept.model.evaluate(from_python(rows), target="y", weight="w")
    np.testing.assert_allclose(kept.watched(rows)["coverage"], scores.coverage)
    np.testing.assert_allclose(
        kept.extended(rows).training.weight[60:] / rows.w, 1 / np.mean([1000] * 60 + [*rows.w])
    )


@pytest.fixture(scope="module")
def plain():
    return trained(line(300, 0), method="qgp")


def test_a_name_that_is_updated_daily_is_still_judged(plain):
    def nights(rows):
        scored = plain.outcomes(rows).scored
        return report_of(plain.model, *np.split(scored, len(scored)), scored[:0])

    assert nights(line(35, 1)).items() >= {"status": "ok", "judged_rows": 35}.items()
    rows = line(35, 1)
    breached = nights(
        rows.assign(y=np.where(rows.index % 3, rows.y, 4 * rows.x + 2.2 * (-1) ** rows.index.values))
    )
    assert (breached["status"], breached["calibration"]["verdict"]) == ("doubtful", "narrow")


def test_drift_ends_with_the_model_that_had_it(plain):
    bad, good = plain.outcomes(line(200, 1, shift=2)).scored, plain.outcomes(line(100, 2)).scored
    assert report_of(plain.model, good, bad)["status"] == "drifted"
    assert report_of(plain.model, bad, good[:0])["status"] == "too_few_rows"
    mended = report_of(plain.model, bad, good)
    assert (mended["status"], mended["rows"], mended["calibration"]["verdict"]) == ("ok", 300, "ok")
    assert [(each["first_row"], each["rows"]) for each in mended["models"]] == [(0, 200), (200, 100)]
    assert (mended["periods"][0]["status"], mended["periods"][-1]["status"]) == ("drifted", "ok")


def test_ok_never_stands_beside_a_range_that_plainly_fails(plain):
    statuses = set()
    for seed in range(20):
        rows, lasting = line(200, seed), np.random.default_rng(seed).normal(0, 0.25, 200).cumsum()
        report = plain.watched(rows.assign(y=4 * rows.x + lasting))
        if report["coverage"][-1] - report["coverage"][0] < 0.78:
            statuses.add(report["status"])
    assert "doubtful" in statuses
    assert "ok" not in statuses
