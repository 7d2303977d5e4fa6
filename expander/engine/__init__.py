"""Clients for Elasticsearch and OpenSearch."""

from expander.engine.client import Engine, build_index_path
from expander.engine.errors import EngineError

__all__ = ["Engine", "EngineError", "build_index_path"]
