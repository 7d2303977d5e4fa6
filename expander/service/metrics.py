"""Prometheus metrics. Several workers write to a shared directory, and any of them reports the sum."""

import os
import re
from collections.abc import Sequence
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from expander.search.model import SearchResult

MAX_VARIANTS = 20

_BUCKETS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_FALLBACK_CAUSES = ("rewrite_error", "rejected", "shard_failure", "invalid_request")
_VARIANT_NAME = re.compile(r"[\w.-]+", re.ASCII)


class Metrics:
    def __init__(self, variants: Sequence[str] = ()) -> None:
        """Without `variants`, the first `MAX_VARIANTS` names become labels. Any other name is `other`."""
        self._variants = set(variants)
        self._max_variants = len(self._variants) or MAX_VARIANTS
        self._registry = CollectorRegistry()

        def create_counter(name: str, description: str, *labels: str) -> Counter:
            return Counter(f"expander_{name}", description, labels, registry=self._registry)

        def create_histogram(name: str, description: str, *labels: str) -> Histogram:
            return Histogram(
                f"expander_{name}", description, labels, buckets=_BUCKETS, registry=self._registry
            )

        self._requests = cache(create_counter("requests", "Requests answered.", "endpoint", "status").labels)
        self._request_seconds = cache(
            create_histogram(
                "request_seconds", "Time from a request to the end of its response.", "endpoint"
            ).labels
        )
        description = "Searches by outcome, and why one was unchanged. Each _msearch item counts."
        self._searches = cache(create_counter("searches", description, "outcome", "reason", "variant").labels)
        self._empty_results = create_counter("empty_results", "Searches with no hit.", "outcome", "variant")
        self._relaxed_searches = create_counter("relaxed_searches", "Searches that were relaxed.", "variant")
        self._rewrites = create_counter("rewrites", "Rewrites computed, sent or not.")
        self._rewrite_seconds = create_histogram("rewrite_seconds", "Time to plan one search.")
        self._fallbacks = create_counter("fallbacks", "Originals sent instead of a rewrite.", "cause")
        # A series that starts at zero lets an alert detect its first event.
        for cause in _FALLBACK_CAUSES:
            self._fallbacks.labels(cause)

    def count_request(self, endpoint: str, status: int, seconds: float) -> None:
        self._requests(endpoint, status).inc()
        self._request_seconds(endpoint).observe(seconds)

    def count_forwarded_search(self, reason: str) -> None:
        """Count a search that did not enter the pipeline."""
        self._searches("unchanged", reason, "").inc()

    def count_search(self, result: SearchResult) -> None:
        outcome, variant, plan = result.outcome, self._get_variant_label(result), result.sent_plan
        self._searches(outcome, result.reason if outcome == "unchanged" else "", variant).inc()
        if result.rewrite_seconds is not None:
            self._rewrite_seconds.observe(result.rewrite_seconds)
        if plan or result.is_shadow or (result.plan and result.plan.changed):
            self._rewrites.inc()
        if plan and plan.relaxations:
            self._relaxed_searches.labels(variant).inc()
        if result.rejection:
            self._fallbacks.labels(result.rejection.cause).inc()

    def count_empty_result(self, result: SearchResult) -> None:
        self._empty_results.labels(result.outcome, self._get_variant_label(result)).inc()

    def render(self) -> bytes:
        if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            return generate_latest(self._registry)
        registry = CollectorRegistry()
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return generate_latest(registry)

    def _get_variant_label(self, result: SearchResult) -> str:
        if not (variant := result.options.variant):
            return ""
        if len(self._variants) < self._max_variants and _VARIANT_NAME.fullmatch(variant):
            self._variants.add(variant)
        return variant if variant in self._variants else "other"
