"""What earlier versions stored is served whole, and what later ones stored spoils nothing else."""

import json
import sqlite3
from contextlib import closing
from dataclasses import asdict

import numpy as np
import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from benchmarks.service.harness.jobs import QUICK, answer, ask, problem, show, sql, submit
from qgp.errors import ConflictError
from qgp.settings import Settings
from qgp.store import summaries
from qgp.store.artifacts import Artifacts
from qgp.store.database import Database
from qgp.store.record import Artifact
from qgp.store.schema import models
from tests.jobs.data_folders import FOLDERS, KEEP_OUTCOMES, KEY, answer_of, unpack
from tests.live import Server

RELEASES = sorted(folder.name for folder in FOLDERS.iterdir())


def copy_to_postgresql(data_dir, url):
    """The folder's own tables, at the folder's revision. The watchdog finds the jobs that the queue lacks."""
    source = sa.create_engine(f"sqlite:///{data_dir}/qgp.sqlite", poolclass=sa.NullPool)
    database = Database(Settings(database_url=url))
    with source.connect() as old, database.write() as db:
        config = Config(attributes={"connection": db})
        config.set_main_option("script_location", "qgp.store:migrations")
        command.upgrade(config, old.scalar(sa.text("SELECT version_num FROM alembic_version")))
        serial = [name for name in ("models", "names", "outcomes") if sa.inspect(old).has_table(name)]
        for name in (*serial, "idempotency_keys", "sweeps", "counters"):
            theirs, ours = (sa.Table(name, sa.MetaData(), autoload_with=each) for each in (old, db))
            db.execute(ours.insert(), [dict(row) for row in old.execute(theirs.select()).mappings()])
        for name in serial:
            last = old.scalar(sa.text(f"SELECT seq FROM sqlite_sequence WHERE name = '{name}'"))
            db.exec_driver_sql(f"SELECT setval('{name}_serial_seq', {last})")
    database.engine.dispose()


def check_shown(server, shown):
    now = show(server, shown["id"])
    assert now.pop("diagnostics").items() >= shown.pop("diagnostics").items()
    assert now.items() >= shown.items()


def check_life(server, life):
    ids = life["ids"]
    update = server.wait(ids["queued_update"])
    assert (update["status"], update["parent"], update["rows"]) == ("ready", ids["child"], 30 + 35 + 32)
    assert answer(server, "sales")["model"] == update["id"]
    for shown in life["shown"]:
        check_shown(server, shown | ({"names": []} if shown["id"] == ids["child"] else {}))
    for model, quantiles in life["answers"].items():
        np.testing.assert_allclose(answer_of(server, model), quantiles, rtol=1e-9)
    for role in ("parent", "child", "nameless", "replaced", "retrained", "unnamed"):
        now, stored = server.client.get(f"/models/{ids[role]}/monitor").json(), life["monitors"][ids[role]]
        for field in ("rows", "status", "coverage", "pinball"):
            assert now[field] == pytest.approx(stored[field]), field

    server.client.delete(f"/models/{ids['replaced']}").raise_for_status()
    # The shops' file was sent twice, and one of its days again.
    for name, rows, learned in (
        ("sales", 35 + 4 + 32 + 5, 30 + 76),
        ("shops", 14, 80 + 14),
        ("prices", 7, 37),
    ):
        assert server.client.get(f"/models/{name}/monitor").json()["rows"] == rows
        assert server.client.post(f"/models/{name}/update?name={name}&wait=60").json()["rows"] == learned
    for reference in ("shops", "prices"):
        last = [each["body"] for each in life["recorded"] if each["reference"] == reference][-1]
        again = server.client.post(f"/models/{reference}/outcomes", json=last).json()
        assert (again["rows"], again["replaced"]) == (0, 0)


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["sqlite", "postgresql"])
@pytest.mark.parametrize("release", RELEASES)
def test_a_released_data_folder_is_served_and_its_jobs_finish(tmp_path, request, release, backend):
    data_dir, settings = tmp_path / "data", {"takeover_seconds": 3, **KEEP_OUTCOMES}
    expected = unpack(release, data_dir)
    ids = expected["ids"]
    if backend == "postgresql":
        settings["database_url"] = request.getfixturevalue("postgres").new_database()
        copy_to_postgresql(data_dir, settings["database_url"])

    with Server(tmp_path, **settings) as server:
        for shown in expected["shown"]:
            check_shown(server, shown)
        for model, quantiles in expected["quantiles"].items():
            np.testing.assert_allclose(answer(server, model)["quantiles"], quantiles, rtol=1e-9)
        assert answer(server, "live")["model"] == ids["current"]
        rows = {"x": QUICK["x"], "y": QUICK["y"]}
        assert server.client.post("/models/live/outcomes", json=rows).status_code == 201
        assert server.client.get("/models/live/monitor").json()["rows"] == len(rows["y"])
        if release == "0.1.0":
            assert problem(server.client.post("/models/live/update")) == (409, "no_training_rows")
        else:
            check_life(server, expected["life"])
        server.client.delete(f"/models/{ids['current']}").raise_for_status()
        assert answer(server, "live")["model"] == ids["earlier"]

        repeated = server.client.post("/models", json=QUICK | {"name": "next"}, headers=KEY)
        assert repeated.json()["id"] == ids["queued"]
        for model in (ids["running"], ids["queued"], submit(server)):
            assert server.wait(model)["status"] == "ready"
            quantiles = answer(server, model)["quantiles"]
            np.testing.assert_allclose(quantiles, expected["quantiles"][ids["earlier"]], rtol=1e-3)
        assert answer(server, "next")["model"] == ids["queued"]


def test_jobs_from_before_the_upgrade_keep_the_order_of_their_requests(tmp_path, database_url, request):
    ids = unpack("0.1.0", tmp_path)["ids"]
    if database_url.startswith("sqlite"):
        (tmp_path / "qgp.sqlite").rename(database_url.removeprefix("sqlite:///"))
    else:
        copy_to_postgresql(tmp_path, database_url)
    service, hands, training = map(request.getfixturevalue, ("service", "hands", "training"))

    newest = hands.complete(service.intake.submit(training, "next"))
    for job in ("queued", "running"):
        hands.complete(service.get(ids[job]))
    for model in (newest, ids["queued"], ids["running"]):
        assert service.get("next").id == model
        service.delete(model)


def test_a_database_from_a_newer_sqlite_takes_jobs(tmp_path, stack):
    unpack("0.1.0", tmp_path)
    with closing(sqlite3.connect(tmp_path / "qgp.sqlite")) as file:
        assert file.execute("SELECT 1 FROM sqlite_master WHERE sql LIKE '%subsec%'").fetchone()
    database = Database(Settings(data_dir=tmp_path))
    stack.callback(database.engine.dispose)
    with database.write() as db:
        db.exec_driver_sql("INSERT INTO workflow_status (workflow_uuid) VALUES ('new')")
        times = db.exec_driver_sql("SELECT created_at FROM workflow_status WHERE workflow_uuid = 'new'")
        assert times.scalar_one() > 1e12  # milliseconds


def test_summaries_are_migrated_in_order_from_their_own_version(service, hands, training, monkeypatch):
    def marking(mark):
        return lambda summary: summary | {"target": summary["target"] + mark}

    first, unfinished = hands.complete(service.intake.submit(training)), service.intake.submit(training)
    monkeypatch.setattr(summaries, "MIGRATIONS", [*summaries.MIGRATIONS, marking(" a")])
    second = service.intake.submit(training).id
    hands.complete(unfinished)
    summaries.MIGRATIONS.append(marking(" b"))
    targets = [service.get(model).target for model in (first, unfinished.id, second)]
    assert targets == ["y a b", "y a b", "y b"]


def test_cancelling_leaves_a_later_versions_summary_as_it_is(service, hands, training):
    model, later = service.intake.submit(training).id, {"summary": {"other": "fields"}, "summary_version": 99}
    with hands.database.write() as db:
        db.execute(models.update().values(later))
    assert service.cancel(model).status == "cancelled"
    with pytest.raises(ConflictError, match="version 99"):
        service.models.load(model)
    with hands.database.connect() as db:
        assert (
            dict(db.execute(sa.select(models.c.summary, models.c.summary_version)).mappings().one()) == later
        )


@pytest.mark.slow
def test_what_a_later_version_stored_is_a_409_for_that_model_alone(tmp_path):
    with Server(tmp_path) as server:
        later_file, unknown_part, later_row, sound = (server.train(**QUICK)["id"] for _ in range(4))
        artifacts = Artifacts(str(server.data_dir / "store"))

        def rewrite(model, change):
            [[stored]] = sql(server, "SELECT artifact FROM models WHERE id = ?", model)
            old = Artifact(**json.loads(stored))
            new = artifacts.put(old.key, artifacts.get(old) | change)
            sql(server, "UPDATE models SET artifact = ? WHERE id = ?", json.dumps(asdict(new)), model)

        rewrite(later_file, {"format_version": 99})
        rewrite(unknown_part, {"seasons": {"period": 7}})
        sql(server, "UPDATE models SET summary = '{}', summary_version = 99 WHERE id = ?", later_row)

        for model, cause in ((later_file, "99"), (unknown_part, "seasons"), (later_row, "99")):
            reply = ask(server, model)
            assert problem(reply) == (409, "model_unreadable")
            assert cause in reply.json()["detail"]
        assert answer(server, sound)["model"] == sound
        assert show(server, later_row)["error"]["code"] == "model_unreadable"
        assert len(server.client.get("/models").json()["models"]) == 4
        for model in (later_file, unknown_part, later_row):
            assert server.client.delete(f"/models/{model}").status_code == 204
        assert "Traceback" not in server.log
