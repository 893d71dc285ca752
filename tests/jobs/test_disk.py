"""A server whose disk fills up, or loses a folder."""

import itertools
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from benchmarks.service.harness.jobs import QUICK, answer, child_of, events, freeze, problem, submit, thaw
from qgp.store.disk import RESERVE_BYTES
from tests.live import Server, until

DISK_BYTES = 32 * 2**20


class Disk:
    """A small file system in a mount namespace of its own, which ends with the process that holds it."""

    def __init__(self, folder, holder):
        self.folder = folder
        self.prefix = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        self.seen_from_here = Path(f"/proc/{holder.pid}/root{folder}")
        self._serial = itertools.count()

    def fill(self):
        with suppress(OSError):
            (self.seen_from_here / f"filler-{next(self._serial)}").write_bytes(bytes(DISK_BYTES))

    def clear(self):
        for filler in self.seen_from_here.glob("filler-*"):
            filler.unlink()


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = f'mount -t tmpfs -o size={DISK_BYTES} tmpfs "$0" && echo mounted && exec cat'
    command = ["env", "unshare", "--map-root-user", "--mount", "sh", "-c", mount, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs Linux with user namespaces, to mount a small disk")
        yield Disk(folder, holder)


def ask_by_file(server, model, rows):
    content = "x1,x2\n" + "0.50000000000000000000,0.50000000000000000000\n" * rows
    headers = {"Content-Type": "text/csv"}
    return server.client.post(f"/models/{model}/quantiles?tau=0.5", content=content, headers=headers)


@pytest.mark.slow
def test_a_full_disk_refuses_new_jobs_and_loses_none(tmp_path, disk):
    with Server(tmp_path, prefix=disk.prefix, data_dir=disk.folder, takeover_seconds=2) as server:
        ready = server.train(**QUICK)["id"]
        frozen = freeze(server)
        running, queued = submit(server), submit(server)
        child_of(server, running)
        disk.fill()

        for refused in (server.client.post("/models", json=QUICK), server.client.get("/ready")):
            assert problem(refused) == (503, "unavailable")
            assert "full" in refused.json()["detail"]
        thaw(frozen)
        until(lambda: any(line.get("model_id") == running for line in events(server, "store unavailable")))
        expected = answer(server, ready)["quantiles"]
        assert ask_by_file(server, ready, rows=2).status_code == 200

        disk.clear()
        assert server.client.get("/ready").status_code == 200
        for model in (running, queued, submit(server)):
            assert server.wait(model)["status"] == "ready"
            assert answer(server, model)["quantiles"] == expected


@pytest.mark.slow
def test_models_can_be_deleted_on_a_disk_that_something_keeps_full(tmp_path, disk):
    reserve = disk.seen_from_here / "qgp.sqlite.reserve"
    with Server(tmp_path, prefix=disk.prefix, data_dir=disk.folder, takeover_seconds=2) as server:
        kept, *spent = (server.train(**QUICK)["id"] for _ in range(4))
        freeze(server)
        job = submit(server)
        child_of(server, job)

        def delete(model):
            disk.fill()
            assert server.client.delete(f"/models/{model}").status_code == 204
            assert not (disk.seen_from_here / "store" / model).exists()

        disk.fill()
        assert server.client.post(f"/models/{job}/cancel").json()["status"] == "cancelled"
        delete(spent[0])
        delete(spent[1])
        server.stop()
        disk.fill()
        server.start()
        delete(spent[2])
        assert answer(server, kept)["model"] == kept

        assert reserve.stat().st_size < RESERVE_BYTES
        disk.clear()
        until(lambda: reserve.stat().st_size == RESERVE_BYTES)


@pytest.mark.slow
@pytest.mark.parametrize("batches", [1, 4000])
def test_a_model_with_many_outcomes_can_be_deleted_on_a_full_disk(tmp_path, disk, batches):
    with Server(tmp_path, prefix=disk.prefix, data_dir=disk.folder) as server:
        model = server.train(**QUICK)["id"]
        server.stop()
        size = 12 * 2**20 // batches  # more in all than the reserve
        fill = f"""
            PRAGMA journal_mode = DELETE;
            WITH RECURSIVE batch(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM batch WHERE n < {batches})
            INSERT INTO batches (
                owner, model_id, recorded_at, rows, replaced, repeated, size, is_withdrawn, warnings
            )
            SELECT '{model}', '{model}', unixepoch(), 1, 0, 0, {size}, 0, '[]' FROM batch;
            INSERT INTO batch_rows (serial, scored) SELECT serial, randomblob({size}) FROM batches;
            INSERT INTO books VALUES ('{model}', 'epoch', {batches}, {size * batches}, 0, 0)
        """
        script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])"
        subprocess.run(
            [*disk.prefix, sys.executable, "-c", script, disk.folder / "qgp.sqlite", fill], check=True
        )
        server.start()
        disk.fill()
        assert server.client.delete(f"/models/{model}").status_code == 204
        assert server.client.get(f"/models/{model}").status_code == 404


@pytest.mark.slow
def test_a_removed_uploads_folder_is_made_again(server):
    model = server.train(**QUICK)["id"]
    uploads = server.data_dir / "uploads"
    for request in (lambda: server.client.get("/ready"), lambda: ask_by_file(server, model, rows=100_000)):
        shutil.rmtree(uploads)
        assert request().status_code == 200
        assert uploads.is_dir()
