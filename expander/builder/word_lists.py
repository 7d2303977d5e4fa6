"""A user's own bilingual word list: a table with a column for each language."""

import re
import sys
from contextlib import suppress
from pathlib import Path

from expander.builder.wordnet import Concept, Wordnet, normalize_headword
from expander.errors import InputError
from expander.lexicon.model import WordnetSource
from expander.storage.readers import read_rows
from expander.text.languages import normalize_language_code

_SOURCE_COUNT = 3
"""A user's pair counts as this many sources, so that it outweighs what a wordnet says."""
_MAX_SENSES = 3
_HEADER_HINT = "Name each column by its language code, as in `de,en`."
_IGNORED_COLUMNS = {"note", "notes", "comment", "comments", "id", "pos"}
"""`id` is also the code of Indonesian, so it counts as a language if fewer than two others remain."""


class WordList:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._rows: list[dict[str, list[str]]] = []
        columns: dict[str, str] = {}
        for row in read_rows(path):
            columns = columns or self._parse_header(list(row.cells))
            cells = {code: _split_cell(row.cells[name]) for name, code in columns.items()}
            if sum(map(bool, cells.values())) > 1:
                self._rows.append(cells)
        if not self._rows:
            raise InputError(f"{path} has no row with words in two languages. {_HEADER_HINT}")
        self.languages = list(columns.values())

    def _parse_header(self, names: list[str]) -> dict[str, str]:
        candidates = [name for name in names if name.lower() not in _IGNORED_COLUMNS]
        if len(candidates) < 2:
            candidates = [name for name in names if name in candidates or name.lower() == "id"]
        columns = {}
        for name in candidates:
            with suppress(InputError):
                columns[name] = normalize_language_code(name)
        if len(set(columns.values())) < max(2, len(columns)):
            raise InputError(
                f"{self._path} has the columns {', '.join(names)}, and needs two or more of different "
                f"languages. {_HEADER_HINT}"
            )
        for name in candidates:
            if name not in columns:
                print(f"Warning: {self._path}: the column {name!r} is not a language code.", file=sys.stderr)
        return columns

    def add_to(self, wordnet: Wordnet) -> None:
        """Put each row's words into the senses that they mean, or into a new synset if none is known."""
        languages = sorted(self.languages, key=lambda code: code != wordnet.language)
        for row in self._rows:
            words = [(code, spelling) for code in languages for spelling in row[code]]
            for synset in _find_shared_synsets(wordnet, words) or [_create_synset(wordnet, words)]:
                for code, spelling in words:
                    wordnet.get_index(code).add(spelling, synset).source_count = _SOURCE_COUNT
        wordnet.sources += [
            WordnetSource(self._path.name, "", "the user's own", code) for code in self.languages
        ]


def _split_cell(cell: str) -> list[str]:
    return [" ".join(part.split()) for part in re.split(r"[,;|\n]", cell) if any(map(str.isalnum, part))]


def _find_shared_synsets(wordnet: Wordnet, words: list[tuple[str, str]]) -> list[str]:
    """Return the senses that the words are known to share, else the only sense of one of them."""
    sense_lists = [
        senses
        for code, word in words
        if (senses := wordnet.get_index(code).senses.get(normalize_headword(word)))
    ]
    if len(sense_lists) > 1:
        return [synset for synset in sense_lists[0] if all(synset in senses for senses in sense_lists)][
            :_MAX_SENSES
        ]
    # With one known word of several senses, a guess would bring the wrong synonyms: `Maus` for a rodent.
    return list(sense_lists[0]) if sense_lists and len(sense_lists[0]) == 1 else []


def _create_synset(wordnet: Wordnet, words: list[tuple[str, str]]) -> str:
    id = f"list{len(wordnet.concepts):07d}-n"
    definition = " = ".join(spelling for _, spelling in words)
    name = f"{normalize_headword(words[0][1]).replace(' ', '_')}.n.{id[4:-2]}"
    wordnet.concepts[id] = Concept(id, name, "", definition)
    return id
