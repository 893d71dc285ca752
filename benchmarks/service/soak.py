"""Jobs on PostgreSQL and S3 under random kills; each must end ready, once. `make soak`

Outcomes, updates and imports are sent meanwhile, and each must count once too.
First it times a cancel and a takeover, with the default settings. A second API process is never killed,
and has slow and vanishing clients all the while; its memory must stay flat.
"""

import argparse
import logging
import random
import signal
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from benchmarks.service.harness.jobs import (
    LONG,
    answer,
    child_of,
    children,
    events,
    gone,
    show,
    submit,
    table,
)
from benchmarks.service.harness.parts import S3, Postgres, Worker
from benchmarks.service.harness.server import Server, until
from benchmarks.service.soak_clients import STALL_SECONDS, BadClients, metrics
from benchmarks.service.soak_life import Life, stored

TABLES = [table(300, "auto"), table(150, "hqgp"), table(600, "qgp"), table(1000, "sparse_qgp")]
KINDS = len(TABLES) + 1  # of job; the last is an update
SECONDS_PER_JOB = 15  # many times what one takes, so that only a stuck job ends the soak this way


class Cluster:
    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._folder = stack, stack.enter_context(tempfile.TemporaryDirectory())
        self.postgres, self.s3 = stack.enter_context(Postgres()), stack.enter_context(S3())
        self._shared: dict[str, Any] = {
            "env": self.s3.env,
            "database_url": self.postgres.new_database(),
            "store_url": self.s3.new_bucket(),
            "threads": 1,
        }
        self.api = stack.enter_context(Server(self._folder, workers=0, **self._shared))
        own_folder = Path(self._folder, "pestered")
        self.pestered = stack.enter_context(
            Server(own_folder, workers=0, stall_seconds=STALL_SECONDS, **self._shared)
        )
        self.workers = [self._worker(), self._worker()]
        self._wounded: set[str] = set()

    def _worker(self) -> Any:
        return self._stack.enter_context(Worker(self._folder, **self._shared)).started()

    def log_of(self, model: str) -> list[str]:
        """What every worker, living or dead, has logged about a job. The lines begin with their time."""
        logs = [path.read_text() for path in Path(self._folder).glob("worker-*.log")]
        return sorted(line for log in logs for line in log.splitlines() if model in line)

    def replace(self, index: int, how: signal.Signals) -> None:
        self.workers[index].stop(how)
        self.workers[index] = self._worker()

    def strike(self, fault: str, index: int) -> None:
        if fault in ("worker SIGKILL", "worker SIGTERM"):
            self.replace(index, signal.Signals[fault.split()[1]])
        elif fault == "API SIGKILL":
            self.api.kill()
            self.api.start()
        elif fault == "child SIGKILL":
            self._kill_children(self.workers[index])
        else:
            part = self.postgres if fault == "PostgreSQL crash" else self.s3
            part.stop()
            time.sleep(2)
            part.start()

    def _kill_children(self, worker: Any) -> None:
        """A second death would fail the job by design, so no job's child is killed twice."""
        # Suspended, or it could move a job from a child that is killed to the one that is killed next.
        parent = psutil.Process(worker.process.pid)
        parent.suspend()
        latest = {line["pid"]: line["model_id"] for line in events(worker, "job started")}
        for child in children(worker):
            if child.pid in latest and latest[child.pid] not in self._wounded:
                self._wounded.add(latest[child.pid])
                with suppress(psutil.NoSuchProcess):
                    child.kill()
                until(partial(gone, child))
        parent.resume()


def time_recovery(cluster: Cluster) -> None:
    def running() -> tuple[str, int]:
        model = submit(cluster.api, LONG)
        until(lambda: show(cluster.api, model)["progress"]["stage"] not in ("queued", "starting"))
        return model, next(index for index, worker in enumerate(cluster.workers) if model in worker.log)

    cancels = []
    for _ in range(5):
        model, index = running()
        child, started = child_of(cluster.workers[index], model), time.monotonic()
        cluster.api.client.post(f"/models/{model}/cancel").raise_for_status()
        until(partial(gone, child))
        cancels.append(time.monotonic() - started)
    print(f"cancel until the child is gone, slowest of 5: {max(cancels):.2f} s")

    model, index = running()
    started = time.monotonic()
    cluster.workers[index].stop(signal.SIGKILL)
    child_of(cluster.workers[1 - index], model, attempt=2)
    print(f"worker killed until another has its job: {time.monotonic() - started:.1f} s")
    cluster.api.client.post(f"/models/{model}/cancel").raise_for_status()
    cluster.replace(index, signal.SIGKILL)


def send(api: Any, jobs: int, accepted: list[str], life: Life) -> None:
    for number in range(jobs):
        kind, key = number % KINDS, f"job-{number}"
        if kind < len(TABLES):
            model = stored(api, "/models", key, json=TABLES[kind])["id"]
        else:
            model = life.update(key)
        life.record(key)
        accepted.append(model)


def soak(cluster: Cluster, jobs: int, seed: int, accepted: list[str]) -> bool:
    faults = ["worker SIGKILL"] * 3 + ["child SIGKILL"] * 3
    faults += ["worker SIGTERM", "API SIGKILL", "PostgreSQL crash", "S3 outage"]
    life = Life(cluster.api)
    chance, struck, started = random.Random(seed), Counter[str](), time.monotonic()
    ready_before = metrics(cluster.api)['qgp_jobs_total{status="ready"}']
    threading.Thread(target=send, args=(cluster.api, jobs, accepted, life), daemon=True).start()

    def settled() -> bool:
        complete, now = len(accepted) == jobs, metrics(cluster.api)
        return complete and now.get("qgp_queue_depth") == now.get('qgp_models{status="running"}') == 0

    while not settled() and time.monotonic() - started < 60 + SECONDS_PER_JOB * jobs:
        fault = chance.choice(faults)
        cluster.strike(fault, chance.randrange(len(cluster.workers)))
        struck[fault] += 1
        time.sleep(chance.uniform(2, 8))

    totals = metrics(cluster.api)
    ready = [model for model in accepted if show(cluster.api, model)["status"] == "ready"]
    answers = {
        (accepted.index(model) % KINDS, str(answer(cluster.api, model)["quantiles"])) for model in ready
    }
    published = totals['qgp_jobs_total{status="ready"}'] - ready_before - life.name_updates
    print(f"{jobs} jobs in {time.monotonic() - started:.0f} s, through {dict(struck)}")
    print(
        f"ready {len(set(ready))}, published {published:.0f}, retries {totals['qgp_job_retries_total']:.0f}"
    )
    print(f"distinct answers from {KINDS} kinds of job: {len(answers)}")
    for model in set(accepted) - set(ready):
        record = show(cluster.api, model)
        print(model, record["status"], record["error"], *cluster.log_of(model), sep="\n")
    return life.is_whole() and len(set(ready)) == published == jobs and len(answers) == min(jobs, KINDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with ExitStack() as stack:
        cluster = Cluster(stack)
        time_recovery(cluster)
        accepted: list[str] = []
        clients = BadClients(cluster.pestered, accepted)
        clients.start()
        all_ready = soak(cluster, arguments.jobs, arguments.seed, accepted)
        flat = clients.finish()
        if not all_ready:
            raise SystemExit("A job, an import or a batch of outcomes was lost, failed, or counted twice.")
        if not flat:
            raise SystemExit("The server kept memory, connections or files of clients that had gone.")


if __name__ == "__main__":
    main()
