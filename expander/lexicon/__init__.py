"""The compiled lexicon and its look-ups."""

from expander.lexicon.model import Entry, Facet, Link, Sense, Synset, WordClass
from expander.lexicon.reader import Lexicon, Vocabulary

__all__ = ["Entry", "Facet", "Lexicon", "Link", "Sense", "Synset", "Vocabulary", "WordClass"]
