"""The backup and restore of docs/operations.md, by the very commands that the page gives."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from obstore.store import S3Store

from benchmarks.service.harness.jobs import QUICK, answer, child_of, freeze, submit
from tests.live import Server

PAGE = Path(__file__).parents[2] / "docs" / "operations.md"


def follow(opening, folder, programs, **variables):
    """Run the page's block of commands that opens with this comment."""
    [commands] = re.findall(rf"```sh no-run\n# {opening}.*?\n(.*?)```", PAGE.read_text(), re.DOTALL)
    env = os.environ | variables | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", commands], cwd=folder, env=env, check=True)


def busy(server):
    """Give a server a named model, a running job and a queued one. Returns the check of a restore."""
    server.train(**QUICK, name="live")
    expected = answer(server, "live")
    freeze(server)
    jobs = submit(server), submit(server)
    child_of(server, jobs[0])

    def check(restored):
        assert answer(restored, "live") == expected
        for model in jobs:
            assert restored.wait(model)["status"] == "ready"
            assert answer(restored, model)["quantiles"] == expected["quantiles"]

    return check


def test_one_machine(tmp_path):
    python = Path(sys.executable).parent
    with Server(tmp_path / "old", drain_seconds=0) as server:
        check = busy(server)
        follow("Back up one machine", tmp_path, python, QGP_DATA_DIR=str(server.data_dir))
    shutil.rmtree(server.data_dir)
    restored = Server(tmp_path / "new")
    restored.data_dir.mkdir()  # as a new volume is
    follow("Restore one machine", tmp_path, python, QGP_DATA_DIR=str(restored.data_dir))
    with restored:
        check(restored)


def test_postgresql_and_s3(tmp_path, cluster, postgres, s3):
    old = cluster.shared
    new = {"database_url": postgres.new_database(), "store_url": s3.new_bucket()}
    server = cluster.api(workers=1)
    check = busy(server)
    follow("Back up PostgreSQL", tmp_path, postgres.programs, QGP_DATABASE_URL=old["database_url"])
    config = {"endpoint": s3.endpoint, "access_key_id": "testing", "secret_access_key": "testing"}
    bucket, copy = (
        S3Store.from_url(settings["store_url"], config=config, client_options={"allow_http": True})
        for settings in (old, new)
    )
    for file in bucket.list().collect():
        copy.put(file["path"], bucket.get(file["path"]).bytes())
        bucket.delete(file["path"])
    server.stop()
    follow("Restore PostgreSQL", tmp_path, postgres.programs, QGP_DATABASE_URL=new["database_url"])
    check(cluster.api(workers=1, **new))
