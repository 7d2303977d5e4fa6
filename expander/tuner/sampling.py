"""Reading a bounded random sample of an index. No request here changes the cluster."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cached_property
from itertools import batched, islice
from typing import Any

from expander.engine import Engine, EngineError, build_index_path
from expander.engine.client import require_complete_response
from expander.errors import InputError
from expander.storage.readers import Document

_MIN_SAMPLING_RATE = 1e-7
"""Scores are float32, so a `min_score` closer to 1 would match nothing."""

_logger = logging.getLogger("expander")


class IndexSampler:
    """Samples the documents of an index, alias or pattern that match a filter."""

    def __init__(self, engine: Engine, index: str, filter: dict[str, Any] | None, seed: int) -> None:
        self._engine, self._index, self._seed = engine, index, seed
        self._query = {"bool": {"filter": [filter or {"match_all": {}}]}}
        response = engine.request("POST", build_index_path(index, "_count"), {"query": self._query})
        self.document_count: int = require_complete_response(response)["count"]
        if not self.document_count:
            remedy = "Loosen the filter." if filter else "Load and refresh it first."
            raise InputError(f"There are no documents to sample in {index!r}. {remedy}")

    def iter_documents(self, size: int, paths: Sequence[str], *, page_size: int) -> Iterator[Document]:
        """Yield about `size` documents, never more, with only the source fields in `paths`."""
        body = {"query": self._build_query(size), "_source": list(paths) or False, "size": page_size}
        with closing(self._engine.scroll(self._index, body)) as hits, ThreadPoolExecutor(1) as pool:
            pages = batched(islice(hits, size), page_size, strict=False)
            # The next page is prefetched while the caller processes this one.
            next_page = pool.submit(next, pages, ())
            while page := next_page.result():
                next_page = pool.submit(next, pages, ())
                yield from (hit.get("_source", {}) for hit in page)

    def _build_query(self, size: int) -> dict[str, Any]:
        """Use Bernoulli sampling, because a random sort would score the whole index for every page."""
        if size >= self.document_count:
            return self._query
        return {
            "function_score": {
                "query": self._query,
                "random_score": self._random_score,
                "boost_mode": "replace",
                "min_score": 1 - max(size / self.document_count, _MIN_SAMPLING_RATE),
            }
        }

    @cached_property
    def _random_score(self) -> dict[str, Any]:
        """A seed needs `_seq_no`, which time-series indices lack from Elasticsearch 9.4."""
        seeded = {"seed": self._seed, "field": "_seq_no"}
        body = {"query": {"function_score": {"random_score": seeded}}, "size": 1, "terminate_after": 1}
        try:
            require_complete_response(self._engine.search(self._index, body | {"_source": False}))
        except EngineError as error:
            _logger.warning("Cannot seed the sample by _seq_no, so each run draws another one. %s", error)
            return {}
        return seeded


def is_filtered_alias(engine: Engine, name: str) -> bool:
    """Tell whether `name` is an alias with a filter. False if the credentials may not read aliases."""
    try:
        indices = engine.request("GET", f"/_alias{build_index_path(name)}")
    except EngineError:
        return False
    return any("filter" in alias for index in indices.values() for alias in index["aliases"].values())
