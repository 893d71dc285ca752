"""Every process answers a name from the same outcomes, at once."""

import numpy as np
import pytest

from qgp.errors import UnavailableError
from qgp.models import TrainOptions, following, prepare, train
from qgp.models.updating.outcomes import read_outcomes
from qgp.store import outcomes
from qgp.tables import from_python
from tests.models.living import daily

ROWS = daily(80)[["day", "y"]]


@pytest.fixture(scope="module")
def training():
    return prepare(from_python(ROWS[:60]), None, TrainOptions(target="y", time="day"))


@pytest.fixture(scope="module")
def fitted(training):
    return train(training).to_state()


@pytest.fixture
def model(service, hands, training):
    return hands.complete(service.intake.submit(training, "live"))


def record(service, rows):
    model_id, model = service.models.serve("live")
    return service.outcomes.record("live", model_id, read_outcomes(model, from_python(rows), None, None))


def answer(service):
    model = service.models.serve("live")[1]
    return model.outcomes, model.forecast(2, [0.1, 0.9]).quantiles


def test_replicas_agree_straight_after_every_change(service, replica, model):
    other = replica()

    def check(outcomes):
        found = [answer(each) for each in (service, other)]
        assert [count for count, _ in found] == [outcomes] * 2
        np.testing.assert_allclose(found[0][1], found[1][1], rtol=1e-9)
        return found[0][1]

    check(0)
    for day in range(60, 70):
        record(service, ROWS[day : day + 1])
        right = check(day - 59)
    wrong = record(other, ROWS[68:71].assign(y=0))
    assert not np.allclose(check(11), right)
    other.withdrawals.withdraw("live", model, wrong.batch)
    np.testing.assert_allclose(check(10), right, rtol=1e-9)


def test_a_batch_costs_only_its_own_rows(service, model, monkeypatch):
    observe, sizes = following.observe, []
    monkeypatch.setattr(
        following, "observe", lambda own, rows: sizes.append(len(rows.y)) or observe(own, rows)
    )
    for end in (70, 72, 72, 75):  # a running file
        record(service, ROWS[60:end])
        answer(service)
    assert sizes == [10, 2, 3]


def test_a_name_answers_from_what_it_knew_while_the_database_is_away(service, model, monkeypatch):
    def away(*_):
        raise UnavailableError("The database is away.")

    record(service, ROWS[60:])
    before = answer(service)
    monkeypatch.setattr(service.outcomes, "view", away)
    np.testing.assert_equal(answer(service), before)


def test_a_name_follows_its_outcomes_for_years(service, model):
    for first, count in ((60, 1200), (1260, 1)):
        record(service, daily(count, first)[["day", "y"]])
        assert answer(service)[0] == first + count - 60


@pytest.mark.parametrize(("sent_to", "deleted_from"), [("name", "name"), ("id", "name"), ("name", "id")])
def test_later_batches_are_scored_as_if_a_deleted_one_had_not_been_sent(
    service, replica, hands, training, model, sent_to, deleted_from
):
    def send(reference, rows):
        model_id, live = service.models.serve(reference)
        return service.outcomes.record(
            reference, model_id, read_outcomes(live, from_python(rows), None, None)
        )

    def pinball(name, model_id):
        return other.monitors.report(name, model_id)["pinball"]

    other, clean = replica(), hands.complete(service.intake.submit(training, "clean"))
    references = {"name": "live", "id": model}
    for name in ("live", "clean"):
        send(name, ROWS[60:62])
    wrong = send(references[sent_to], ROWS[62:74].assign(y=ROWS.y[62:74] + 30))
    for day in range(74, 80, 2):
        for name in ("live", "clean"):
            send(name, ROWS[day : day + 2])
    assert not np.allclose(pinball("live", model), pinball("clean", clean))
    service.withdrawals.withdraw(references[deleted_from], model, wrong.batch)
    np.testing.assert_allclose(pinball("live", model), pinball("clean", clean), rtol=1e-6)
    periods = [other.monitors.report(*each)["periods"][0] for each in (("live", model), ("clean", clean))]
    np.testing.assert_allclose(periods[0]["pinball"], periods[1]["pinball"], rtol=1e-6)


def test_a_delete_whose_sums_cannot_be_restated_is_not_made(service, hands, monkeypatch):
    def sales(first, last):
        days = daily(80).day[first:last].repeat(3).tolist()
        return from_python({"day": days, "y": np.random.default_rng(first).integers(1, 9, len(days))})

    def send(table):
        return service.outcomes.record_steps(
            "log", model_id, lambda earlier: read_outcomes(log, table, None, None, earlier=earlier), None
        )

    def sums():
        batches, _ = service.outcomes.read("log", model_id, lambda reading: reading.live())
        return [y for batch in batches for y in batch.rows.y]

    def away(*_):
        raise UnavailableError("The database is away.")

    training = prepare(sales(0, 63), None, TrainOptions(target="y", time="day", sum_to="P1W"))
    log = train(training)
    monkeypatch.setattr(hands, "_fitted", log.to_state())
    model_id = hands.complete(service.intake.submit(training, "log"))
    send(sales(63, 70))
    first = send(sales(70, 71)).batch  # it begins a week, which the next completes
    send(sales(71, 80))
    before = sums()
    with monkeypatch.context() as outage:
        outage.setattr(outcomes, "add", away)
        with pytest.raises(UnavailableError):
            service.withdrawals.withdraw("log", model_id, first)
    assert sums() == before
    service.withdrawals.withdraw("log", model_id, first)
    assert sum(sums()) == sum(before) - sum(sales(70, 71).column("y"))
