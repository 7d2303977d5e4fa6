"""Look-ups in a compiled lexicon."""

import shlex
import sys
from collections.abc import Iterator
from functools import cached_property, lru_cache, partial
from pathlib import Path

from expander.errors import InputError
from expander.lexicon.model import Entry, LexiconMetadata, Link, Synset, WordClass, iter_ancestors
from expander.lexicon.people import denotes_group_of_people
from expander.storage.file_format import Store, Table
from expander.text.languages import normalize_language_code

KIND = "lexicon"
FORMAT = 1
SKELETON_PREFIX_LENGTH = 3
_CACHED_SYNSETS = 50_000
_CACHED_ENTRIES = 256


class Vocabulary:
    """The words of one language. Keys are in lower case, with spaces between their parts."""

    def __init__(self, store: Store, language: str) -> None:
        self._store = store
        self.language = language
        self.entries: Table[Entry] = store.get_table(f"entries/{language}", Entry)
        self.get_entry = lru_cache(_CACHED_ENTRIES)(self.entries.get)
        """`entries.get` for the stages of one query, which read the same few entries."""
        self.synset_words = store.get_table(f"names/{language}", tuple[Link, ...])
        """From a synset id to this language's words for it, best first. `similarity` is each one's share."""
        self.blocked_words: Table[bool] = store.get_table(f"barred/{language}", bool)
        """The words that must never be added: offensive words, function words and single letters."""
        self.phrase_prefixes = store.get_table(f"openings/{language}", tuple[str, ...])
        """From each proper prefix of a multi-word lemma (`bird of`) to the words that may follow it."""
        self.irregular_lemmas = store.get_table(f"irregular-lemmas/{language}", tuple[tuple[str, str], ...])
        """From an irregular form to its (lemma, part of speech) pairs: `children`.
        Outside English it holds every inflected form, and the unaccented spellings of forms and lemmas."""
        self.irregular_forms = store.get_table(f"irregular-forms/{language}", tuple[tuple[str, str], ...])
        """From a lemma to its irregular (form, part of speech) pairs: `child`."""
        self.stems = store.get_table(f"stems/{language}", tuple[str, ...])
        """Outside English, from a Snowball stem to its shortest lemmas."""

    @cached_property
    def skeletons(self) -> Table[dict[str, str]]:
        """From the prefix of a skeleton to `{word: skeleton}`, for cognate search."""
        return self._store.get_table(f"skeletons/{self.language}", dict[str, str])


class Lexicon:
    """A memory-mapped lexicon. It is immutable and thread-safe."""

    def __init__(self, path: Path) -> None:
        store = Store(path, kind=KIND, version=FORMAT, remedy="Run `expander build`.")
        self._store = store
        self.path = path
        self.size = store.size
        self.checksum = store.checksum
        self.about = store.read_metadata(LexiconMetadata)
        self.synsets: Table[Synset] = store.get_table("synsets", Synset)
        self.classes: Table[WordClass] = store.get_table("classes", WordClass)
        self._vocabularies = {language: Vocabulary(store, language) for language in self.about.languages}
        self.get_lexfile = lru_cache(_CACHED_SYNSETS)(partial(_read_lexfile, self.synsets))
        self.is_group_of_people = lru_cache(_CACHED_SYNSETS)(
            partial(denotes_group_of_people, self.synsets.__getitem__)
        )
        """Tell whether a synset id denotes a nationality, ethnicity, religion or its adherents."""

    @property
    def language(self) -> str:
        """The source wordnet's language."""
        return self.about.languages[0]

    def get_vocabulary(self, language: str | None = None) -> Vocabulary:
        """Return a language's words. It may be named by any code: `de`, `deu`, `de-AT`."""
        if vocabulary := self._vocabularies.get(language or self.language):
            return vocabulary
        code = normalize_language_code(language or "")
        if code not in self._vocabularies:
            raise InputError(
                f"The lexicon has no language {code!r}, only {', '.join(self.about.languages)}. "
                f"Run `{self.format_build_command(code)}`."
            )
        return self._vocabularies[code]

    def get_parent_table(self, language: str) -> Table[list[str]]:
        """Return the hierarchy used for clustering. A linked language stores only its differences."""
        return self._store.get_table(f"parents/{language}", list[str])

    def format_build_command(self, language: str) -> str:
        """Return the command that adds `language` and keeps the current sources and options."""
        return shlex.join(["expander", "build", *self.about.flags, "--language", language])

    def iter_ancestors(self, synset_id: str) -> Iterator[Synset]:
        """Yield the ancestors of a synset in breadth-first order, each once."""
        return iter_ancestors(self.synsets.__getitem__, synset_id)


def _read_lexfile(synsets: Table[Synset], synset_id: str) -> str:
    return sys.intern(synsets[synset_id].lexfile)
