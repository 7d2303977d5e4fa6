"""Text to tagged nouns."""

from expander.tagging.model import Tag
from expander.tagging.tagger import Tagger

__all__ = ["Tag", "Tagger"]
