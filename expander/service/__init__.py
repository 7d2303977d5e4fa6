"""The HTTP service: the API under `/_expander/`, and the proxy for every other path."""

from expander.service.server import serve
from expander.service.settings import Settings

__all__ = ["Settings", "serve"]
