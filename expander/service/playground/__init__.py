"""The playground: a static page and the routes that it calls."""

from expander.service.playground.routes import router

__all__ = ["router"]
