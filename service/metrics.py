"""Prometheus metrics. Several workers share theirs through files in a folder that the supervisor names."""

import os

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

SECONDS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
SIZES = (1, 2, 4, 8, 16, 32, 64, 128, 256)

REQUEST_SECONDS = Histogram(
    "deixis_request_seconds", "Latency of HTTP requests", ["method", "route", "status"], buckets=SECONDS
)
FRAME_SECONDS = Histogram("deixis_frame_seconds", "Latency of stream frames", buckets=SECONDS)
BATCH_SIZE = Histogram("deixis_batch_size", "Items run together", ["queue"], buckets=SIZES)
QUEUE_WAIT_SECONDS = Histogram(
    "deixis_queue_wait_seconds", "Wait of each batch's oldest item", ["queue"], buckets=SECONDS
)
CACHE_HITS = Counter("deixis_cache_hits", "Requests that found their dialog's state in memory")
CACHE_MISSES = Counter("deixis_cache_misses", "Replays of a dialog's log, whole or in part")
CACHE_BYTES = Gauge("deixis_cache_bytes", "Memory held by dialog states", multiprocess_mode="livesum")
OPEN_STREAMS = Gauge("deixis_open_streams", "Open WebSockets", multiprocess_mode="livesum")
DECLINES = Counter("deixis_declines", "Questions that the model declined", ["code"])
ERRORS = Counter("deixis_errors", "Error replies and error frames", ["code"])


def exposition() -> bytes:
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(REGISTRY)
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)
