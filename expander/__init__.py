"""Sense-aware query expansion for Elasticsearch and OpenSearch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from expander.errors import ExpanderError
    from expander.expansion.model import Expansion
    from expander.library import Expander

__all__ = ["Expander", "ExpanderError", "Expansion"]

_HOMES = {"Expander": "library", "ExpanderError": "errors", "Expansion": "expansion.model"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a layer can be imported without the layers above it."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"expander.{_HOMES[name]}"), name)
