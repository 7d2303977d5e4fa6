"""Small lexicons for tests, made by the real builder."""

from itertools import count

from expander.builder.compiler import compile_lexicon
from expander.builder.wordnet import Concept, Wordnet, normalize_headword
from expander.storage.home import get_lexicon_path

_IRREGULAR = [("children", "child", "n"), ("mice", "mouse", "n"), ("knives", "knife", "n")]


class TinyWordnet:
    """A wordnet that a test fills in."""

    def __init__(self):
        self.wordnet = Wordnet("en")
        self.wordnet.get_index().irregular_forms += _IRREGULAR
        self._offsets = count(1)

    def add_synset(self, *words, pos="n", parent=None, definition="", **relations):
        id = f"{next(self._offsets):08d}-{pos}"
        relations = {name: [target] for name, target in {"hypernym": parent, **relations}.items() if target}
        self.wordnet.concepts[id] = Concept(id, "", "noun.artifact", definition, (), relations)
        for word in words:
            self.wordnet.get_index().add(word, id)
        if words:
            self.wordnet.concepts[id].name = self.wordnet.get_index().format_synset_name(id)
        return id

    def add_branch(self):
        """Return a nameless node, deep enough to be a facet."""
        return self.add_synset(parent=self.add_synset(parent=self.add_synset()))

    def compile(self, directory):
        self.wordnet.normalize_relations()
        compile_lexicon(self.wordnet, get_lexicon_path(directory), threshold=0.75)
        return directory


def build_tiny_lexicon(directory, synonyms=(), siblings=(), translations=None):
    """Return a home whose lexicon links only these words, all of them nouns.

    Each tuple of `synonyms` is a synset, and each of `siblings` a class. `translations` is like
    `{"es": [("perro", "dog")]}`.
    """
    tiny = TinyWordnet()
    english = tiny.wordnet.get_index()
    for words in synonyms:
        tiny.add_synset(*words)

    def get_first_sense(word):
        return next(iter(english.senses.get(normalize_headword(word), ())), None) or tiny.add_synset(word)

    for words in siblings:
        first_facet, second_facet = tiny.add_branch(), tiny.add_branch()
        for word in words:
            tiny.wordnet.concepts[get_first_sense(word)].relations["hypernym"] = [first_facet]
            tiny.add_synset(word, parent=second_facet)
        # A class needs three members to group senses. Nothing links to a single letter.
        if len(words) < 3:
            letter = next(letter for letter in "zqxjkvwyhgfp" if letter not in english.senses)
            tiny.add_synset(letter, parent=first_facet)
            tiny.add_synset(letter, parent=second_facet)
    # Siblings are similar if their subtree is a small part of the wordnet.
    for _ in range(1000 if siblings else 0):
        tiny.add_synset()
    for language, pairs in (translations or {}).items():
        for foreign, word in pairs:
            tiny.wordnet.get_index(language).add(foreign, get_first_sense(word))
    return tiny.compile(directory)
