"""Durable training jobs, and `Service`, through which the API reaches them and the stored models."""

from qgp.jobs.service import Service, run_worker
from qgp.store.cache import CacheStats
from qgp.store.record import Idempotency, Page, Record, Status
from qgp.store.stats import Stats

__all__ = ["CacheStats", "Idempotency", "Page", "Record", "Service", "Stats", "Status", "run_worker"]
