"""From a search body and its expansions to a new search body. Nothing here does I/O."""

from expander.dsl.fields import Fields
from expander.dsl.model import Rewrite
from expander.dsl.rewrite import rewrite_body
from expander.dsl.url import URL_QUERY_PARAMETERS, parse_url_query

__all__ = [
    "URL_QUERY_PARAMETERS",
    "Fields",
    "Rewrite",
    "parse_url_query",
    "rewrite_body",
]
