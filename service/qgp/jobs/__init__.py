"""Durable training jobs, and `Service`, through which the API reaches them and the stored models."""

from qgp.errors import QgpError

try:
    import fcntl  # noqa: F401 (locks and process groups are POSIX's, and this is the first sign of their lack)
except ModuleNotFoundError:
    raise QgpError(
        "The server needs a POSIX system such as Linux or macOS. On Windows, run it in WSL or Docker; "
        "the client and QuantileGP need neither."
    ) from None

from qgp.jobs.service import Service, run_worker
from qgp.store.cache import CacheStats
from qgp.store.record import Idempotency, Page, Record, Status
from qgp.store.stats import Stats

__all__ = ["CacheStats", "Idempotency", "Page", "Record", "Service", "Stats", "Status", "run_worker"]
