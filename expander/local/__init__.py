"""Installing and running a real OpenSearch on this machine."""

from collections.abc import Iterator
from contextlib import contextmanager

from expander.local.cluster import LocalCluster, LocalNode
from expander.local.install import DEFAULT_VERSION

__all__ = ["LocalCluster", "LocalNode", "ensure_engine"]


@contextmanager
def ensure_engine(url: str | None = None, *, version: str = DEFAULT_VERSION) -> Iterator[str]:
    """Yield `url`, or else the URL of a local engine that runs until the block ends."""
    if url:
        yield url
    else:
        with LocalCluster(version=version) as cluster:
            yield cluster.url
