"""Which model a name points at, and the warnings for its callers. The tests play the worker."""

from itertools import permutations

import numpy as np
import pytest

from qgp.errors import ConflictError, NotFoundError
from qgp.models import TrainOptions, prepare
from qgp.store import handover
from qgp.tables import from_json


def codes(record):
    return [warning["code"] for warning in record.warnings if warning["code"] in handover.CODES]


def training_on(target="price", **features):
    """Each feature is named with its type."""
    random = np.random.default_rng(0)
    cells = {
        "number": lambda: random.random(20).tolist(),
        "category": lambda: ["north", "south"] * 10,
        "ignored": lambda: [None] * 20,
    }
    columns = {name: cells[kind]() for name, kind in (features | {target: "number"}).items()}
    training = prepare(from_json(columns), None, TrainOptions(target=target))
    assert {feature.name: feature.type for feature in training.features} == features
    return training


def test_a_name_moves_when_its_model_is_ready_and_back_when_that_is_deleted(service, hands, training):
    first = service.intake.submit(training, "live")
    with pytest.raises(NotFoundError, match=first.id):
        service.models.load("live")
    hands.complete(first)
    second = service.intake.submit(training, "live")
    assert service.models.load("live")[0] == first.id
    with pytest.raises(ConflictError):
        service.point_name("live", second.id)
    hands.complete(second)
    assert service.get(second.id).names == ("live",)
    assert service.models.load("live")[0] == second.id
    assert service.get(first.id).names == ()

    third = hands.complete(service.intake.submit(training))
    assert service.point_name("live", third).name == "live"
    service.point_name("live", first.id)
    assert [record.id for record in service.list(10, name="live").models] == [third, second.id, first.id]
    for model in (first.id, third, second.id):
        assert service.models.load("live")[0] == model
        service.delete(model)
    with pytest.raises(NotFoundError):
        service.models.load("live")


def test_the_last_request_wins_in_whatever_order_the_fits_end(service, hands, training):
    for number, order in enumerate(permutations(range(3))):
        name = f"live-{number}"
        records = [service.intake.submit(training, name) for _ in range(3)]
        for ended, index in enumerate(order, 1):
            hands.complete(records[index])
            latest = max(order[:ended])
            assert service.get(name).id == records[latest].id
            assert codes(service.get(records[index].id)) == ([] if index == latest else ["name_not_taken"])
        for record in reversed(records):
            assert service.models.load(name)[0] == record.id
            service.delete(record.id)


def test_a_rollback_holds_against_a_fit_that_was_under_way_but_not_against_the_next(service, hands, training):
    good, _ = (hands.complete(service.intake.submit(training, "live")) for _ in range(2))
    slow = service.intake.submit(training, "live")
    service.point_name("live", good)
    hands.complete(slow)
    assert service.models.load("live")[0] == good
    assert good in service.get(slow.id).warnings[-1]["message"]
    assert codes(service.point_name("live", slow.id)) == []
    following = hands.complete(service.intake.submit(training, "live"))
    assert service.models.load("live")[0] == following


def test_a_later_request_that_is_cancelled_takes_nothing_from_an_earlier_one(service, hands, training):
    earlier, later = (service.intake.submit(training, "live") for _ in range(2))
    service.cancel(later.id)
    hands.complete(earlier)
    assert service.models.load("live")[0] == earlier.id


def test_a_model_warns_of_what_changes_for_its_names_callers(service, hands):
    usual = {"area": "number", "town": "category", "note": "ignored"}
    features = "name_changes_features"
    cases = [
        (training_on(**usual), None, None),
        (training_on("Price", Area="number", town="category"), None, None),
        (training_on(**usual, remark="ignored"), None, None),
        (training_on("rent", **usual), "name_changes_target", "predicts 'rent', but"),
        (training_on(**usual, rooms="number"), features, "needs 'rooms'."),
        (training_on(**usual | {"note": "number"}), features, "needs 'note'."),
        (training_on(**usual | {"town": "number"}), features, "reads 'town' as another type"),
        (training_on(town="category", area="number", note="ignored"), features, "order 'town', 'area'"),
    ]
    first = hands.complete(service.intake.submit(training_on(**usual), "live"))
    for training, code, words in cases:
        accepted = service.intake.submit(training, "live")
        ready = service.get(hands.complete(accepted))
        service.point_name("live", first)
        promoted = service.point_name("live", ready.id)
        for record in (accepted, ready, promoted):
            assert codes(record) == ([code] if code else [])
            assert not code or words in record.warnings[-1]["message"]
        service.delete(ready.id)


def test_the_warning_is_about_the_model_that_is_in_fact_displaced(service, hands):
    hands.complete(service.intake.submit(training_on("price", area="number"), "live"))
    one, other = (service.intake.submit(training_on("rent", area="number"), "live") for _ in range(2))
    assert codes(one) == codes(other) == ["name_changes_target"]
    assert codes(service.get(hands.complete(one))) == ["name_changes_target"]
    assert codes(service.get(hands.complete(other))) == []


def test_a_removed_name_is_not_brought_back_by_a_rollback_or_an_earlier_job(service, hands, training):
    first, second = (hands.complete(service.intake.submit(training, "live")) for _ in range(2))
    under_way = service.intake.submit(training, "live")
    assert service.models.load("live")[0] == second
    service.remove_name("live")
    hands.complete(under_way)
    service.delete(second)
    for ask in (service.models.load, service.remove_name):
        with pytest.raises(NotFoundError):
            ask("live")
    assert service.get(first).names == ()
    assert hands.complete(service.intake.submit(training, "live")) == service.models.load("live")[0]
