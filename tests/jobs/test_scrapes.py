"""The monitor's gauges outlast one model's trouble, and the database's."""

import pytest
import sqlalchemy as sa

from benchmarks.service.harness.jobs import QUICK
from qgp.api.admission.memory import Budget
from qgp.api.metrics import Metrics
from qgp.models.updating.outcomes import read_outcomes
from qgp.store.schema import batch_rows
from qgp.tables import from_python


@pytest.fixture
def models(service, hands, training):
    ids = [hands.complete(service.intake.submit(training, name)) for name in ("first", "second")]
    for model in ids:
        rows = read_outcomes(service.models.load(model)[1], from_python(QUICK["x"]), QUICK["y"], None)
        service.outcomes.record(model, model, rows)
    return ids


def gauges(service):
    lines = Metrics(service, Budget(1)).text().decode().splitlines()
    return {line for line in lines if line.startswith(("qgp_monitor_rows", "qgp_database_up"))}


def test_no_one_model_breaks_a_scrape(service, hands, models):
    with hands.database.write() as db:
        db.execute(batch_rows.update().filter_by(serial=1).values(scored=b"damaged"))
    assert gauges(service) == {"qgp_database_up 1.0", 'qgp_monitor_rows{name="second"} 30.0'}


def test_the_gauges_stay_while_the_database_is_away(service, models, monkeypatch):
    def refuse(_):
        raise sa.exc.OperationalError("", {}, OSError("away"))

    before = gauges(service)
    assert len(before) == 3
    monkeypatch.setattr(sa.Engine, "begin", refuse)
    assert gauges(service) == before - {"qgp_database_up 1.0"} | {"qgp_database_up 0.0"}
