"""Numbers for metrics. They live in the database, so any replica can report the work of every worker."""

import time
from collections import defaultdict
from dataclasses import dataclass

import sqlalchemy as sa

from qgp.store.database import upsert
from qgp.store.record import ACTIVE, Json, Status
from qgp.store.schema import counters, models, workers

FIT_BUCKETS = ("0.1", "0.3", "1.0", "3.0", "10.0", "30.0", "100.0", "300.0", "1000.0", "3000.0", "+Inf")
# Each is reported from 0, since an alert on a counter's growth misses a series that begins at 1.
FAILURE_CODES = (
    "fit_crashed",
    "fit_failed",
    "input_damaged",
    "internal_error",
    "invalid_input",
    "model_unreadable",
    "out_of_memory",
    "time_limit",
    "worker_lost",
)


@dataclass(frozen=True)
class Stats:
    """`models` (by status) and `workers` are as of now; the rest are totals that never fall.

    jobs: by the status that they ended in. failures: by error code.
    fit_buckets: (upper bound, count of fits that took no longer); fit_seconds is their sum.
    """

    models: dict[str, int]
    workers: int
    jobs: dict[str, int]
    failures: dict[str, int]
    retries: int
    fit_buckets: list[tuple[str, int]]
    fit_seconds: float


def count_job(db: sa.Connection, status: Status, summary: Json, retries: int) -> None:
    _add(db, "jobs", status)
    if retries:
        _add(db, "retries", "", retries)
    if status is Status.FAILED:
        _add(db, "failures", summary["error"]["code"])
    if status is Status.READY:
        seconds = summary["fit_seconds"]
        _add(db, "fit_seconds", "", seconds)
        _add(db, "fits", next(bound for bound in FIT_BUCKETS if seconds <= float(bound)))


def read(db: sa.Connection, takeover_seconds: float) -> Stats:
    totals: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for name, label, value in db.execute(counters.select()):
        totals[name][label] = value
    present = dict(db.execute(sa.select(models.c.status, sa.func.count()).group_by(models.c.status)).all())
    failures = dict.fromkeys(FAILURE_CODES, 0.0) | totals["failures"]
    beating = sa.select(sa.func.count()).where(workers.c.beat_at > time.time() - takeover_seconds)
    return Stats(
        models={status.value: present.get(status, 0) for status in Status},
        workers=db.execute(beating).scalar_one(),
        jobs={status.value: int(totals["jobs"].get(status, 0)) for status in Status if status not in ACTIVE},
        failures={code: int(count) for code, count in failures.items()},
        retries=int(totals["retries"].get("", 0)),
        fit_buckets=[
            (bound, int(sum(n for within, n in totals["fits"].items() if float(within) <= float(bound))))
            for bound in FIT_BUCKETS
        ],
        fit_seconds=totals["fit_seconds"].get("", 0.0),
    )


def _add(db: sa.Connection, name: str, label: str, amount: float = 1) -> None:
    key = {"name": name, "label": label}
    total = db.scalar(sa.select(counters.c.value).filter_by(**key)) or 0
    upsert(db, counters, key, value=total + amount)
