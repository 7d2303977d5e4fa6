"""Corpora of any size, made from the public collections."""

import random
from collections.abc import Iterator
from itertools import islice

from benchmarks.common import get_data_path
from expander.storage.readers import read_documents

_COLLECTIONS = ("cranfield", "cisi", "med", "nfcorpus")
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_NEIGHBOR_COUNT = 10


def generate_abstracts(count: int, seed: int = 0) -> Iterator[dict[str, str]]:
    """Yield documents with a `title` and a `text` of about 170 words.

    Each is a real abstract with half its sentences taken from abstracts near it, so topics stay together. Two
    invented names in each keep the vocabulary growing with the corpus, as a real one's does.
    """
    sources = [
        (document.get("title") or "", document["text"].split(". "))
        for name in _COLLECTIONS
        for document in read_documents(get_data_path("retrieval", name, "corpus.jsonl"))
        if document.get("text")
    ]
    generator = random.Random(seed)
    for _ in range(count):
        index = generator.randrange(len(sources))
        title, source_sentences = sources[index]
        nearby = sources[max(0, index - _NEIGHBOR_COUNT) : index + _NEIGHBOR_COUNT]
        sentences = [
            sentence if generator.random() < 0.5 else generator.choice(generator.choice(nearby)[1])
            for sentence in source_sentences
        ]
        names = " ".join(_build_name(int(generator.paretovariate(0.15))) for _ in range(2))
        yield {"title": title or source_sentences[0], "text": f"{'. '.join(sentences)} {names}"}


def _build_name(rank: int) -> str:
    base = len(_SYLLABLES)
    return "".join(_SYLLABLES[rank // base**position % base] for position in range(4))


def iter_unseen_texts(texts: Iterator[str], max_attempts: int = 200_000) -> Iterator[str]:
    """Yield those of the first `max_attempts` texts that share no word with a text yielded before."""
    seen: set[str] = set()
    for text in islice(texts, max_attempts):
        if seen.isdisjoint(words := text.split()):
            seen.update(words)
            yield text
