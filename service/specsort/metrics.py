"""Prometheus metrics."""

import functools
from collections import Counter
from collections.abc import Iterable

import prometheus_client as prometheus

from specsort.records import Result

_RESULTS = prometheus.Counter("specsort_results", "Results stored", ["model", "verdict"])
_REQUESTS = prometheus.Histogram(
    "specsort_request_seconds",
    "Time to answer an HTTP request",
    ["operation", "status"],
    buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10),
)
INSTRUMENT_DRIFT = prometheus.Gauge(
    "specsort_instrument_drift", "1 while its results have moved, or never fitted the model", ["instrument"]
)
INSTRUMENT_OK = prometheus.Gauge(
    "specsort_instrument_ok",
    "1 unless the instrument has a fault, a hold or an overdue check",
    ["instrument"],
)
DISK_FREE = prometheus.Gauge("specsort_disk_free_bytes", "Space left for new records")
DISK_DAYS_LEFT = prometheus.Gauge(
    "specsort_disk_days_left", "Days until the disk is full, at its recent rate"
)
DISK_FULL = prometheus.Gauge("specsort_disk_full", "1 while the disk, or the Postgres server's, is full")
DATABASE_BYTES = prometheus.Gauge("specsort_database_bytes", "Space that the database uses")
RETENTION_OK = prometheus.Gauge("specsort_retention_ok", "1 unless the rule's last run had a problem")

request_timer = functools.cache(_REQUESTS.labels)
_result_counter = functools.cache(_RESULTS.labels)


def count_results(results: Iterable[Result]) -> None:
    for labels, count in Counter((result["model"] or "", result["verdict"]) for result in results).items():
        _result_counter(*labels).inc(count)
