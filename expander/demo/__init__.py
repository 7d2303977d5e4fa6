"""What `expander demo` loads and shows."""

from expander.demo.loading import load_catalogue

__all__ = ["load_catalogue"]
