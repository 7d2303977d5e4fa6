"""The paper's table: how many classes and words each threshold gives."""

from collections.abc import Iterable
from typing import NamedTuple

from expander.builder.classes import cluster_words
from expander.builder.taxonomy import Taxonomy
from expander.builder.wordnet import Concept, Wordnet
from expander.lexicon import Lexicon


class ClassCounts(NamedTuple):
    threshold: float
    classes: int
    """Of two or more words."""
    words: int
    """In those classes."""
    classes_of_one: int


def count_classes_by_threshold(
    lexicon: Lexicon, language: str | None, pos: str, thresholds: Iterable[float]
) -> list[ClassCounts]:
    """Cluster a compiled lexicon's words again, without reading its sources."""
    vocabulary = lexicon.get_vocabulary(language)
    wordnet = Wordnet(vocabulary.language)
    wordnet.concepts = {id: Concept(id) for id in lexicon.synsets}
    index = wordnet.get_index()
    for word, entry in vocabulary.entries.items():
        for sense in entry.senses if len(entry.senses) > 1 else ():
            index.add(word, sense.id)
    parents = dict(lexicon.get_parent_table(lexicon.language).items()) | dict(
        lexicon.get_parent_table(index.language).items()
    )
    taxonomy = Taxonomy(wordnet, parents)

    table = []
    for threshold in thresholds:
        sizes = [
            len(members) for members in cluster_words(index.get_polysemous_words(pos), taxonomy, threshold)
        ]
        singleton_count = sizes.count(1)
        table.append(
            ClassCounts(
                threshold, len(sizes) - singleton_count, sum(sizes) - singleton_count, singleton_count
            )
        )
    return table
