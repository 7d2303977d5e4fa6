"""Compilation of a wordnet into the tables of a lexicon."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from expander.builder.classes import find_clusters
from expander.builder.forms import build_form_tables, build_skeleton_table
from expander.builder.frequencies import SenseFrequencies
from expander.builder.links import LinkBuilder
from expander.builder.offensive import find_blocked_words, find_offensive_senses, find_offensive_synsets
from expander.builder.siblings import SiblingFinder
from expander.builder.taxonomy import Taxonomy
from expander.builder.underspecified import find_underspecified_senses
from expander.builder.wordnet import Lemma, LemmaIndex, Wordnet
from expander.lexicon.model import Entry, LexiconMetadata, Sense, Synset, WordClass, pack_links
from expander.lexicon.people import denotes_group_of_people
from expander.lexicon.reader import FORMAT, KIND
from expander.storage.file_format import write_store
from expander.storage.progress import Progress, ignore_progress

type TableRows = Iterable[tuple[str, Any]]

_LANGUAGE_TABLES = (
    *("entries", "names", "barred", "openings", "parents"),
    *("irregular-lemmas", "irregular-forms", "stems", "skeletons"),
)


def compile_lexicon(
    wordnet: Wordnet,
    path: Path,
    *,
    threshold: float,
    flags: tuple[str, ...] = (),
    progress: Progress = ignore_progress,
) -> None:
    """Write the lexicon. To bound memory, each language is compiled when its first table is written."""
    base_taxonomy = Taxonomy(wordnet)
    offensive = find_offensive_synsets(wordnet)
    create_synset = partial(_create_synset, wordnet, offensive)
    is_people = cache(partial(denotes_group_of_people, lru_cache(4096)(create_synset)))
    classes: dict[str, WordClass] = {}

    @lru_cache(maxsize=1)
    def compile_language(language: str) -> dict[str, TableRows]:
        progress(f"Finding classes ({language})", 0, None)
        index = wordnet.get_index(language)
        taxonomy = Taxonomy(wordnet, index.parents) if index.parents else base_taxonomy
        compiler = _LanguageCompiler(wordnet, index, taxonomy, offensive, is_people, threshold)
        classes.update((word_class.id, word_class) for word_class in compiler.classes)
        progress(f"Linking words ({language})", 0, None)
        parents = taxonomy.parents if language == wordnet.language else index.parents
        return compiler.build_tables() | {"parents": parents.items()}

    def iter_rows(name: str, language: str) -> TableRows:
        yield from compile_language(language)[name]

    tables = {f"{n}/{code}": iter_rows(n, code) for code in wordnet.languages for n in _LANGUAGE_TABLES}
    tables |= {"classes": classes.items(), "synsets": ((id, create_synset(id)) for id in wordnet.concepts)}
    metadata = LexiconMetadata(threshold, tuple(wordnet.languages), tuple(wordnet.sources), flags)
    write_store(path, kind=KIND, version=FORMAT, meta=metadata, tables=tables)


class _LanguageCompiler:
    """Computes the records of one language."""

    def __init__(
        self,
        wordnet: Wordnet,
        index: LemmaIndex,
        taxonomy: Taxonomy,
        offensive: set[str],
        is_people: Callable[[str], bool],
        threshold: float,
    ) -> None:
        self._wordnet = wordnet
        self._index = index
        # The base language keeps the paper's classes. A linked one would list peoples beside insults.
        is_excluded = None if index.language == wordnet.language else is_people
        clusters = find_clusters(index, taxonomy, threshold, is_excluded)
        self.classes = [cluster.to_record(wordnet, index.language) for cluster in clusters]
        self._class_ids = defaultdict(list)
        for word_class in self.classes:
            for member in word_class.members:
                self._class_ids[member].append(word_class.id)

        def is_common(sense: Lemma) -> bool:
            return wordnet.is_common_noun(sense, index) and not is_people(sense.synset)

        groups = find_underspecified_senses(wordnet, index, taxonomy, clusters, is_common)
        self._offensive = find_offensive_senses(wordnet, index, offensive)
        self._frequencies = SenseFrequencies(wordnet, index, groups, self._offensive)
        self._blocked_words = find_blocked_words(index, self._frequencies, self._offensive)
        blocked = self._offensive.union(*(index.senses.get(w, {}).values() for w in self._blocked_words))
        siblings = SiblingFinder(wordnet, taxonomy, self._frequencies, clusters, blocked, is_common)
        self._links = LinkBuilder(wordnet, index, self._frequencies, siblings, blocked)

    def build_tables(self) -> dict[str, TableRows]:
        index = self._index
        # Only translation searches for cognates.
        cognates = index.senses.keys() - self._blocked_words if len(self._wordnet.languages) > 1 else ()
        return {
            "entries": ((word, self._create_entry(word)) for word in sorted(index.senses)),
            "names": ((synset, self._links.get_synset_words(synset)) for synset in index.members),
            "barred": ((word, True) for word in sorted(self._blocked_words)),
            "skeletons": build_skeleton_table(sorted(cognates)),
            **build_form_tables(index),
        }

    def _create_entry(self, word: str) -> Entry:
        frequencies = self._frequencies
        lemmas = self._index.senses[word].values()
        group_numbers: dict[int, int] = {}
        senses = []
        for lemma in sorted(lemmas, key=frequencies.prior.__getitem__, reverse=True):
            group = frequencies.group_by_sense.get(lemma)
            sense = Sense(
                id=lemma.synset,
                prior=frequencies.prior[lemma],
                count=lemma.count,
                spelling=lemma.spelling if lemma.spelling != lemma.word else "",
                is_name=self._wordnet.is_name(lemma.synset),
                group=group_numbers.setdefault(id(group or lemma), len(group_numbers)),
                facet=self._wordnet.get_label(group[lemma]) if group else "",
                # Even a slur's neutral synonyms would insult someone who searched for another sense.
                packed_links=pack_links(() if lemma in self._offensive else self._links.get_links(lemma)),
                number=[other for other in lemmas if other.pos == lemma.pos].index(lemma) + 1,
                frequency=round(frequencies.frequency[lemma], 2),
            )
            senses.append(sense)
        return Entry(word, tuple(senses), tuple(self._class_ids.get(word, ())))


def _create_synset(wordnet: Wordnet, offensive: set[str], id: str) -> Synset:
    concept = wordnet.concepts[id]
    return Synset(
        id=id,
        name=concept.name,
        lemmas=tuple([lemma.spelling for lemma in wordnet.get_lemmas(id)]),
        lexfile=concept.lexfile,
        definition=concept.definition,
        examples=concept.examples,
        relations={relation: tuple(targets) for relation, targets in concept.relations.items()},
        count=wordnet.get_tag_count(id),
        offensive=id in offensive,
    )
