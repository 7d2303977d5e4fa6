"""Reading WordNet's database files through NLTK, from a directory or one of NLTK's archives."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

lazy import nltk
lazy from nltk.corpus.reader.wordnet import WordNetCorpusReader, WordNetError

from expander.builder.wordnet import Concept, Wordnet, normalize_headword
from expander.errors import InputError
from expander.lexicon.model import WordnetSource

type Directory = Path | zipfile.Path

BUNDLED = Path(__file__).parents[1] / "data" / "wordnet.zip"
"""WordNet 3.0. The build hook puts it there."""

_POS_BY_SUFFIX = {"noun": "n", "verb": "v", "adj": "a", "adv": "r"}
_REQUIRED_FILES = [f"{kind}.{name}" for kind in ("data", "index") for name in _POS_BY_SUFFIX]
_OPTIONAL_FILES = ["index.sense", "lexnames", *(f"{name}.exc" for name in _POS_BY_SUFFIX)]
_RELATIONS = {
    "@": "hypernym",
    "@i": "instance_hypernym",
    "#m": "holo_member",
    "#p": "holo_part",
    "#s": "holo_substance",
    ";c": "domain_topic",
    ";r": "domain_region",
    ";u": "exemplifies",
    "*": "entails",
    ">": "causes",
    "&": "similar",
    "$": "similar",
    "=": "attribute",
    "^": "also",
    "!": "antonym",
    "+": "derivation",
    "\\": "pertainym",
    "<": "participle",
}
_SENSE_KEY_POS = dict(zip("12345", "nvara", strict=True))


def read_database(path: Path) -> Wordnet:
    with copy_database(path) as directory:
        wordnet = Wordnet("en")
        wordnet.sources.append(_read_source_info(directory))
        _add_synsets(wordnet, _parse_synsets(directory))
        _add_counts(wordnet, directory)
        for name, pos in _POS_BY_SUFFIX.items():
            for form, *lemmas in filter(None, map(str.split, _read_lines(directory / f"{name}.exc"))):
                wordnet.get_index().irregular_forms += [
                    (_parse_word(form), _parse_word(lemma), pos) for lemma in lemmas
                ]
    wordnet.normalize_relations()
    return wordnet


def iter_bundled_sense_keys() -> Iterator[tuple[str, str]]:
    """Yield each sense key of WordNet 3.0 with its synset."""
    lines = (_find_database(BUNDLED) / "index.sense").read_text("utf-8").splitlines()
    return ((key, synset) for key, synset, _, _ in map(_parse_sense_line, lines))


def find_directory(path: Path, file_name: str) -> Directory | None:
    """Find the directory that contains `file_name`, at most two levels below a directory or zip archive."""
    level: list[Any] = [path if path.is_dir() else zipfile.Path(path)]
    for _ in range(3):
        if directory := next((child for child in level if (child / file_name).exists()), None):
            return cast(Directory, directory)
        level = [child for parent in level for child in sorted(parent.iterdir(), key=str) if child.is_dir()]
    return None


def _find_database(path: Path) -> Directory:
    if path == BUNDLED and not path.exists():
        raise InputError(f"This installation lacks WordNet ({path}). Install Expander again.")
    if directory := find_directory(path, "data.noun"):
        return directory
    raise ValueError("it contains no data.noun")


@contextmanager
def copy_database(path: Path) -> Iterator[Path]:
    """Copy the files to a private directory, because NLTK rejects symlinks and world-writable files."""
    source = _find_database(path)
    with TemporaryDirectory(prefix="expander-") as root:
        directory = Path(root, "corpora", "wordnet")
        directory.mkdir(parents=True, mode=0o700)
        for name in (*_REQUIRED_FILES, *_OPTIONAL_FILES):
            file = source / name
            if not file.exists():
                if name in _REQUIRED_FILES:
                    raise ValueError(f"it contains no {name}")
                # Princeton's own download of 3.1 has no list of lexicographer files.
                file = _find_database(BUNDLED) / name if name == "lexnames" else file
            # Synsets are found by byte offset, which assumes LF line endings.
            (directory / name).write_bytes(
                file.read_bytes().replace(b"\r\n", b"\n") if file.exists() else b""
            )
            (directory / name).chmod(0o600)
        nltk.data.path.insert(0, root)
        try:
            yield directory
        finally:
            nltk.data.path.remove(root)


def _parse_synsets(directory: Path) -> list[Any]:
    class DatabaseReader(WordNetCorpusReader):  # type: ignore[misc]
        def map_wn(self, version: str = "") -> None:
            """Skip NLTK's map to WordNet 3.0, which requires a downloaded corpus."""

    with warnings.catch_warnings(action="ignore"):
        try:
            reader = DatabaseReader(str(directory), None)
            synsets = list(reader.all_synsets())
        except (WordNetError, AssertionError, AttributeError, LookupError, RuntimeError) as error:
            raise ValueError(f"NLTK cannot parse it ({str(error)[:120]})") from error
    ids = {_format_id(synset.pos(), synset.offset()) for synset in synsets}
    for lemma, by_pos in reader._lemma_pos_offset_map.items():
        if any(_format_id(pos, offset) not in ids for pos, offsets in by_pos.items() for offset in offsets):
            raise ValueError(f"a sense of {lemma!r} is missing from the data files")
    return synsets


def _format_id(pos: str, offset: int) -> str:
    return f"{offset:08d}-{'a' if pos == 's' else pos}"


def _parse_word(name: str) -> str:
    return normalize_headword(name.replace("_", " "))


def _read_lines(path: Path) -> list[str]:
    return path.read_text("utf-8").splitlines()


def _add_synsets(wordnet: Wordnet, synsets: list[Any]) -> None:
    # NLTK's public methods read every target from disk again, so use its parsed pointers.
    index = wordnet.get_index()
    lemmas = {}
    for synset in synsets:
        id = _format_id(synset.pos(), synset.offset())
        lemmas[id] = [index.add(name.replace("_", " "), id) for name in synset.lemma_names()]
        wordnet.concepts[id] = Concept(
            id,
            synset.name(),
            synset.lexname(),
            synset.definition(),
            tuple(synset.examples()),
            {
                _RELATIONS[symbol]: [_format_id(*target) for target in targets]
                for symbol, targets in synset._pointers.items()
                if targets and symbol in _RELATIONS
            },
            satellite=synset.pos() == "s",
        )
    for synset, id in zip(synsets, lemmas, strict=True):
        for (name, symbol), targets in synset._lemma_pointers.items():
            if relation := _RELATIONS.get(symbol):
                lemma = lemmas[id][synset.lemma_names().index(name)]
                for pos, offset, position in targets:
                    target = lemmas[_format_id(pos, offset)][position]
                    wordnet.add_lexical_relation(lemma, relation, target)


def _parse_sense_line(line: str) -> tuple[str, str, int, int]:
    key, offset, number, count = line.split()[:4]
    return key, f"{offset}-{_SENSE_KEY_POS[key.partition('%')[2][0]]}", int(number), int(count)


def _add_counts(wordnet: Wordnet, directory: Path) -> None:
    """Take tag counts and sense keys from the sense index, and sort each word's senses by sense number."""
    senses = wordnet.get_index().senses
    numbers = {}
    for key, synset, number, count in map(_parse_sense_line, _read_lines(directory / "index.sense")):
        wordnet.sense_keys[key] = synset
        if lemma := senses.get(key.partition("%")[0].replace("_", " "), {}).get(synset):
            lemma.count = max(lemma.count, count)
            numbers[lemma] = number
    for word, lemmas in senses.items():
        if len(lemmas) > 1:
            senses[word] = dict(sorted(lemmas.items(), key=lambda pair: numbers.get(pair[1], 0)))


def _read_source_info(directory: Path) -> WordnetSource:
    """Read the name and version from the notice at the top of a data file."""
    with (directory / "data.noun").open(encoding="utf-8") as file:
        notice = file.read(4000)
    match = re.search(r"((?:Open )?(?:English )?Word[Nn]et) (\d[\d.+]*) Copyright", notice)
    name, version = match.groups() if match else ("WordNet", "")
    licence = "CC BY 4.0" if "Creative Commons Attribution 4.0" in notice else f"{name} {version} licence"
    return WordnetSource(name, version, licence if match else "not stated", "en")
