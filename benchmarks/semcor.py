"""Reading SemCor, the part of the Brown Corpus that Princeton tagged with WordNet senses."""

import re
import zipfile
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple
from xml.etree import ElementTree

from benchmarks.common import get_data_path
from expander.builder.database import iter_bundled_sense_keys
from expander.lexicon import Lexicon
from expander.tuner.evaluation import ReferenceWord

ECONOMIC = ("e28", "e30", "f13", "g22", "h01", "h09", "h12", "h16", "h24", "j41")
"""The ten files that are nearest to financial news."""


class TaggedToken(NamedTuple):
    text: str
    start: int
    pos: str
    """A Penn Treebank tag. Empty for punctuation."""
    lemma: str
    """In lower case, with spaces. Empty if the token has no sense."""
    senses: tuple[str, ...]
    """WordNet 3.0 ids: usually one. Empty for a name that is tagged only as a person, group or location."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Sentence(NamedTuple):
    file: str
    """Such as `a01`. The letter is the genre."""
    text: str
    tokens: list[TaggedToken]


def read_sentences(files: Collection[str] | None = None) -> Iterator[Sentence]:
    """Yield the sentences of the 186 files in which all content words are tagged, or of some of them."""
    with zipfile.ZipFile(get_data_path("nltk_data", "corpora", "semcor.zip")) as archive:
        for name in sorted(archive.namelist()):
            match = re.fullmatch(r"semcor/brown[12]/tagfiles/br-(\w+)\.xml", name)
            if match and (files is None or match[1] in files):
                for element in ElementTree.fromstring(archive.read(name)).iter("s"):
                    yield _parse_sentence(match[1], element)


def read_reference_words(
    lexicon: Lexicon, files: Collection[str] | None, pos: str = "n"
) -> dict[str, ReferenceWord]:
    """Return the tagged words of some parts of speech, with their senses in the order of their ids."""
    entries = lexicon.get_vocabulary().entries
    words: dict[str, ReferenceWord] = {}
    for sentence in read_sentences(files):
        for token in sentence.tokens:
            if token.senses and token.senses[0][-1] in pos and (entry := entries.get(token.lemma)):
                senses = sorted(sense.id for sense in entry.senses if sense.id[-1] in pos)
                words.setdefault(token.lemma, ReferenceWord(senses, Counter())).tag_counts[
                    token.senses[0]
                ] += 1
    return words


@cache
def _load_sense_keys() -> dict[str, str]:
    return dict(iter_bundled_sense_keys())


def _parse_sentence(file: str, element: ElementTree.Element) -> Sentence:
    text, tokens = "", []
    for child in element:
        word, lemma = (child.text or "").replace("_", " "), child.get("lemma", "")
        keys = [] if child.get("pn") else [f"{lemma}%{key}" for key in child.get("lexsn", "").split(";")]
        senses = tuple(filter(None, map(_load_sense_keys().get, keys)))
        if text and not re.fullmatch(r"[.,;:?!)]|'\w{0,2}|n't", word):
            text += " "
        tokens.append(
            TaggedToken(word, len(text), child.get("pos", ""), lemma.replace("_", " ") * bool(senses), senses)
        )
        text += word
    return Sentence(file, text, tokens)
