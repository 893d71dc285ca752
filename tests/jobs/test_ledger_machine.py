"""Every row counts once: random days of a name, on two API processes, beside a plain reference."""

import random
from dataclasses import dataclass, field
from functools import cache
from itertools import count

import pytest

from qgp.errors import InputError
from qgp.jobs.updates import Update
from qgp.models import TrainOptions, prepare, train
from qgp.models.updating.outcomes import read_outcomes
from qgp.store import lifecycle
from qgp.store.lifecycle import Outcome
from qgp.store.record import Status
from qgp.tables import from_python

NAME, STEPS, FILE_ROWS = "sales", 70, 10
OPTIONS = {
    "row_id": TrainOptions(target="y", method="qgp", row_id="id"),
    "moment": TrainOptions(target="y", time="x"),
    "none": TrainOptions(target="y", method="qgp"),
}
FIRST = {key: random.Random(key).random() for key in range(20)}


def table(identity, rows):
    """`rows` maps a row's key, which is also its x, to its y."""
    ids = {"id": [f"row {key}" for key in rows]} if identity == "row_id" else {}
    return from_python({"x": list(rows), "y": list(rows.values()), **ids})


@cache
def fitted(identity):
    return train(prepare(table(identity, FIRST), None, OPTIONS[identity])).to_state()


@dataclass
class Reference:
    """A row is a key, with its y and the tick at which that y was first sent."""

    batches: dict = field(default_factory=dict)  # those that stand, in order
    tables: dict = field(default_factory=dict)  # each model's rows from tables and bodies
    learned: dict = field(default_factory=dict)  # each model's y, by key
    order: list = field(default_factory=list)  # the name's models and jobs, as they were asked for

    def outcomes(self):
        return {key: row for batch in self.batches.values() for key, row in batch.items()}

    def merged(self, own):
        rows = sorted([*own.items(), *self.outcomes().items()], key=lambda item: item[1][1])
        return {key: y for key, (y, _) in rows}


class Machine:
    def __init__(self, identity, seed, services, hands):
        self.identity, self.random, self.services, self.hands = identity, random.Random(seed), services, hands
        self.reference, self.files, self.jobs = Reference(), [], []
        self.keys, self.ticks = count(len(FIRST)), count()
        self.retrain()
        self.finish()

    @property
    def service(self):
        return self.random.choice(self.services)

    @property
    def ready(self):
        return [model for model in self.reference.order if model not in self.jobs]

    def fresh(self):
        return {next(self.keys): self.random.random() for _ in range(FILE_ROWS)}

    def read(self, rows):
        service, model = self.service, self.ready[-1]
        earlier = service.outcomes.earlier(NAME, model)
        return read_outcomes(
            service.models.load(model)[1], table(self.identity, rows), None, None, earlier=earlier
        )

    def send(self, rows):
        known, tick = self.reference.outcomes(), next(self.ticks)
        receipt = self.service.outcomes.record(NAME, self.ready[-1], self.read(rows))
        same = {key for key, y in rows.items() if key in known and known[key][0] == y}
        new = len(rows.keys() - known.keys())
        assert (receipt.rows, receipt.repeated, receipt.replaced) == (
            new,
            len(same),
            len(rows) - new - len(same),
        )
        self.reference.batches[receipt.batch] = {
            key: known[key] if key in same else (y, tick) for key, y in rows.items()
        }
        assert receipt.total_rows == len(self.reference.outcomes())
        self.files.append(rows)

    def record(self):
        self.send(self.fresh())

    def repeat(self):
        self.send(self.random.choice(self.files or [self.fresh()]))

    def grow(self):
        self.send(self.random.choice(self.files or [{}]) | self.fresh())

    def correct(self):
        if self.identity != "none":
            keys = self.random.sample(sorted({*FIRST, *self.reference.outcomes()}), 6)
            self.send({key: self.random.random() for key in keys})

    def delete_batch(self):
        if self.reference.batches:
            batch = self.random.choice(list(self.reference.batches))
            self.service.withdrawals.withdraw(NAME, self.ready[-1], batch)
            del self.reference.batches[batch]

    def update(self):
        reference, body = self.reference, self.fresh() if self.random.random() < 0.4 else {}
        parent, tick = reference.order[-1], next(self.ticks)
        own = reference.tables[parent] | {key: (y, tick) for key, y in body.items()}
        update = Update(NAME, NAME, self.read(body) if body else None)
        if reference.merged(own) == reference.learned[parent]:
            with pytest.raises(InputError, match="no recorded outcomes"):
                self.service.intake.submit_update(update)
            return
        child = self.service.intake.submit_update(update)
        assert child.parent == parent
        self.queued(child.id, own, reference.merged(own))

    def retrain(self):
        """On the first table, and on all or none of the outcomes."""
        outcomes = self.reference.outcomes() if self.random.random() < 0.5 else {}
        rows, tick = FIRST | {key: y for key, (y, _) in outcomes.items()}, next(self.ticks)
        job = self.service.intake.submit(
            prepare(table(self.identity, rows), None, OPTIONS[self.identity]), NAME
        )
        self.queued(job.id, {key: (y, tick) for key, y in rows.items()}, rows)

    def queued(self, model, own, learned):
        self.reference.tables[model], self.reference.learned[model] = own, learned
        self.reference.order.append(model)
        self.jobs.append(model)

    def finish(self):
        """Any job may end first. Its rows are real, and every model answers as the first."""
        if self.jobs:
            model = self.jobs.pop(self.random.randrange(len(self.jobs)))
            with self.hands.database.write() as db:
                attempt = lifecycle.begin(db, model)
                file = self.hands.artifacts.put(f"{model}/model.joblib", fitted(self.identity))
                lifecycle.finish(
                    db, attempt, Outcome(Status.READY, {"fit_seconds": 1.0}, file, attempt.training)
                )
            rows = self.service.intake.lineage(self.service.get(model)).training
            found = sorted(zip(rows.x[:, 0].tolist(), rows.y.tolist(), strict=True))
            assert found == sorted(self.reference.learned[model].items())

    def roll_back(self):
        model = self.random.choice(self.ready)
        self.service.point_name(NAME, model)
        self.reference.order.remove(model)
        self.reference.order.append(model)

    def delete_model(self):
        if len(self.ready) > 1:
            model = self.random.choice(self.ready)
            self.service.delete(model)
            self.reference.order.remove(model)

    def check(self):
        expected, model = self.reference.outcomes(), self.service.get(NAME).id
        assert model == self.ready[-1]
        batches, _ = self.service.outcomes.read(NAME, model, lambda reading: reading.live())
        assert sorted(y for batch in batches for y in batch.rows.y) == sorted(y for y, _ in expected.values())
        report = self.service.monitors.report(NAME, model)
        assert report["rows"] == sum(period["rows"] for period in report["periods"]) == len(expected)
        covered = [row["y"] <= row["quantiles"][3] for batch in batches for row in batch.scored]
        assert not covered or report["coverage"][3] == pytest.approx(sum(covered) / len(covered))


@pytest.mark.parametrize("identity", OPTIONS)
def test_a_name_has_each_row_once_whatever_happens(replica, hands, identity):
    machine = Machine(identity, f"{identity} {hands.database.engine.name}", [replica(), replica()], hands)

    def restart():
        machine.services[0] = replica()

    steps = [machine.record, machine.repeat, machine.grow, machine.correct, machine.delete_batch] * 3
    steps += [machine.update, machine.finish] * 4
    steps += [machine.retrain, machine.roll_back, machine.delete_model, restart]
    for _ in range(STEPS):
        machine.random.choice(steps)()
        machine.check()
    while machine.jobs:
        machine.finish()
