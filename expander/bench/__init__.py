"""Relevance benchmarks of Expander and its peers, on a real engine."""

from expander.bench.experiment import benchmark
from expander.bench.report import Comparison, Report, Result
from expander.bench.runner import Ranking, Search
from expander.bench.testbed import Testbed
from expander.storage.collection import Collection, Query, read_collection
from expander.storage.query_template import QueryTemplate

__all__ = [
    "Collection",
    "Comparison",
    "Query",
    "QueryTemplate",
    "Ranking",
    "Report",
    "Result",
    "Search",
    "Testbed",
    "benchmark",
    "read_collection",
]
