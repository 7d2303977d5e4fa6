"""Adding languages from NLTK's copies of the Open Multilingual Wordnet."""

import contextlib
import io
import re
import socket
import sys
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

lazy import nltk

from expander.builder.database import Directory
from expander.builder.linking import get_interlingual_ids, get_wordnet30_interlingual_ids
from expander.builder.wordnet import Wordnet
from expander.errors import InputError
from expander.lexicon.model import WordnetSource
from expander.text.languages import normalize_language_code

PACKAGES = {"omw-1.4": "1.4", "extended_omw": "2013"}
"""NLTK's names for them, with their versions."""
_DOWNLOAD_HINT = (
    f"Run `python -m nltk.downloader {' '.join(PACKAGES)}` on a machine with internet access, and point "
    "NLTK_DATA at the directory that contains its `corpora`."
)
_DOWNLOAD_TIMEOUT = 30
# Editors' notes: `(botany)`, `|se|`, `[-și]`, the particle in `干净+的`, and markers for a lexical gap.
_NOTE = re.compile(
    r"\([^)]*\)?|\|[^|]*\|?|(?<!\[)\[[^\[\]]*\](?!\])|\+[^\x00-\x7f]+$|^(?:PSEUDO)?GAP!$|[!\[\]]"
)


class OmwReader:
    """Locates the word files of `languages` on construction, so that an unknown code fails early."""

    def __init__(self, languages: Sequence[str]) -> None:
        self._files: dict[str, list[tuple[str, Directory]]] = {language: [] for language in languages}
        self.missing_packages: list[str] = []
        """The packages that could not be found or downloaded."""
        available = set()
        for package in PACKAGES if languages else ():
            path = _find_package(package) or _download_package(package)
            if path is None:
                self.missing_packages.append(package)
                continue
            with _translate_read_errors(path):
                for language, file in _iter_word_files(path):
                    available.add(language)
                    self._files.get(language, []).append((package, file))
        for language, files in self._files.items():
            if not files and self.missing_packages:
                raise InputError(
                    f"The language {language!r} needs NLTK's {' and '.join(self.missing_packages)}, "
                    f"which could not be found or downloaded. {_DOWNLOAD_HINT}"
                )
            if not files:
                raise InputError(
                    f"The Open Multilingual Wordnet has no language {language!r}. Add it with --source or "
                    f"--word-list. It has: {', '.join(sorted(code for code in available if len(code) == 2))}."
                )

    def add_language(self, wordnet: Wordnet, language: str) -> None:
        interlingual_ids, synsets = get_wordnet30_interlingual_ids(), get_interlingual_ids(wordnet)
        index = wordnet.get_index(language)
        for package, file in self._files[language]:
            with _translate_read_errors(file):
                header, *lines = file.read_text("utf-8-sig").splitlines() or [""]
                pairs = dict.fromkeys(_parse_lemmas(lines, file.name[-7:-4]))
                if not pairs:
                    raise ValueError("it contains no words")
            name, *_, licence = (part.strip("# ") for part in [*header.split("\t"), "not stated"][:4])
            wordnet.sources.append(WordnetSource(f"{name} ({package})", PACKAGES[package], licence, language))
            index.add_source(
                (w, synsets[ili]) for w, id in pairs if (ili := interlingual_ids.get(id, "")) in synsets
            )
        if not index.senses:
            raise InputError(
                f"{wordnet.sources[0].name} has no interlingual ids, so {language!r} cannot be linked to it. "
                "Build without --source, or add the language with --word-list."
            )


def _find_package(package: str) -> Path | None:
    paths = (Path(root, "corpora", name) for root in nltk.data.path for name in (package, f"{package}.zip"))
    return next((path for path in paths if path.exists()), None)


def _download_package(package: str) -> Path | None:
    print(f"Downloading NLTK's {package}.", file=sys.stderr)
    # The downloader takes no timeout, and prints its own errors.
    previous_timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_DOWNLOAD_TIMEOUT)
    try:
        with contextlib.suppress(OSError, ValueError), contextlib.redirect_stdout(io.StringIO()):
            nltk.download(package, quiet=True, raise_on_error=True)
    finally:
        socket.setdefaulttimeout(previous_timeout)
    return _find_package(package)


@contextlib.contextmanager
def _translate_read_errors(path: Directory) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged: {error}. Delete it. {_DOWNLOAD_HINT}") from error


def _iter_word_files(path: Path) -> Iterator[tuple[str, Directory]]:
    root: Directory = path if path.is_dir() else zipfile.Path(path) / path.stem
    for project in _list_children(root):
        for file in _list_children(project):
            if match := re.fullmatch(r"wn-\w+-([a-z]{3})\.tab", file.name):
                with contextlib.suppress(InputError):
                    yield normalize_language_code(match[1]), file


def _list_children(directory: Directory) -> list[Directory]:
    children: list[Directory] = list(directory.iterdir()) if directory.is_dir() else []
    return sorted(children, key=str)


def _parse_lemmas(lines: list[str], code: str) -> Iterator[tuple[str, str]]:
    """Yield (spelling, synset of WordNet 3.0) pairs."""
    rows = [row for line in lines if len(row := line.split("\t")) > 2 and row[1].endswith("lemma")]
    # Wiktionary's Spanish list has Albanian rows in it.
    for synset, _, text, *_ in [row for row in rows if row[1] == f"{code}:lemma"] or rows:
        for part in re.split(r"[,，;]", _NOTE.sub("", text.replace("_", " "))):
            if any(map(str.isalpha, part)):
                yield " ".join(part.split()), synset.replace("-s", "-a")
