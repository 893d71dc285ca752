"""Prometheus metrics. Requests and the cache are this process's; jobs are the whole service's."""

from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from qgp.api.admission.memory import Budget
from qgp.errors import UnavailableError
from qgp.jobs import Service
from qgp.models.updating.judging import STATUSES
from qgp.models.updating.monitor import Report

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_METHODS = frozenset({"GET", "POST", "PUT", "DELETE"})


class Metrics(Collector):
    def __init__(self, service: Service, budget: Budget) -> None:
        self._service, self._budget = service, budget
        self._registry = registry = CollectorRegistry()
        self._requests = Counter(
            "qgp_requests", "Requests answered.", ["method", "route", "status"], registry=registry
        )
        self._latency = Histogram(
            "qgp_request_seconds", "Time to answer.", ["method", "route"], registry=registry, buckets=_SECONDS
        )
        self._series: dict[tuple[str, str, int], tuple[Counter, Histogram]] = {}
        ProcessCollector(registry=registry)
        registry.register(self)

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        """`route` is a template such as `/models/{id}`: no label takes a value that a caller chose."""
        method = method if method in _METHODS else "other"
        key = method, route, status
        if key not in self._series:  # `labels` takes longer than counting does
            self._series[key] = self._requests.labels(*key), self._latency.labels(method, route)
        requests, latency = self._series[key]
        requests.inc()
        latency.observe(seconds)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("qgp_memory_budget_bytes", "What requests may hold.", self._budget.size)
        yield GaugeMetricFamily("qgp_memory_held_bytes", "What they hold, as estimated.", self._budget.held)
        cache = self._service.models.cache_stats()
        yield CounterMetricFamily("qgp_cache_hits", "Models found in memory.", cache.hits)
        yield CounterMetricFamily("qgp_cache_misses", "Models loaded from the store.", cache.misses)
        yield CounterMetricFamily("qgp_cache_evictions", "Models dropped to make room.", cache.evictions)
        yield GaugeMetricFamily("qgp_cache_models", "Models in memory.", cache.models)
        yield GaugeMetricFamily("qgp_cache_bytes", "Their size.", cache.bytes)
        try:
            stats, reports = self._service.stats(), self._service.monitors.reports_by_name()
        except UnavailableError:
            stats, reports = None, self._service.monitors.last_reports()
        yield GaugeMetricFamily("qgp_database_up", "Whether the database answers.", stats is not None)
        yield from _monitors(reports)
        if stats is None:
            return
        yield GaugeMetricFamily(
            "qgp_queue_depth", "Jobs that wait for a slot.", stats.models.get("queued", 0)
        )
        yield GaugeMetricFamily("qgp_workers", "Processes that take jobs.", stats.workers)
        yield _by(GaugeMetricFamily("qgp_models", "Stored models.", labels=["status"]), stats.models)
        yield _by(CounterMetricFamily("qgp_jobs", "Jobs that have ended.", labels=["status"]), stats.jobs)
        yield _by(CounterMetricFamily("qgp_job_failures", "Failed jobs.", labels=["code"]), stats.failures)
        yield CounterMetricFamily("qgp_job_retries", "Fits begun again after a crash.", stats.retries)
        yield HistogramMetricFamily("qgp_fit_seconds", "Time to fit.", stats.fit_buckets, stats.fit_seconds)


def _monitors(reports: Mapping[str, Report]) -> Iterator[Metric]:
    """Only names are labels: they are few, and last when a model is updated."""
    rows = GaugeMetricFamily("qgp_monitor_rows", "A name's recorded outcomes.", labels=["name"])
    status = GaugeMetricFamily("qgp_monitor_status", "1 for its monitor's status.", labels=["name", "status"])
    coverage = GaugeMetricFamily("qgp_monitor_coverage", "Their share with y ≤ q.", labels=["name", "tau"])
    for name, report in reports.items():
        rows.add_metric([name], report["rows"])
        for each in STATUSES:
            status.add_metric([name, each], each == report["status"])
        for tau, share in zip(report["tau"], report["coverage"] or (), strict=False):
            coverage.add_metric([name, str(tau)], share)
    yield from (rows, status, coverage)


def _by(family: GaugeMetricFamily | CounterMetricFamily, counts: Mapping[str, int]) -> Metric:
    for label, count in counts.items():
        family.add_metric([str(label)], count)
    return family
