"""The entry points of a build: read the sources and compile them, under a lock."""

import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from filelock import FileLock

from expander.builder.compiler import compile_lexicon
from expander.builder.forms import get_form_source
from expander.builder.omw import OmwReader
from expander.builder.sources import check_sources_exist, read_sources
from expander.builder.word_lists import WordList
from expander.builder.wordnet import Wordnet
from expander.errors import InputError, StoreError
from expander.storage.home import get_lexicon_path
from expander.storage.progress import show_progress
from expander.text.languages import normalize_language_code

DEFAULT_THRESHOLD = 0.75


def build_lexicon(
    home: Path,
    *,
    sources: Sequence[Path] = (),
    languages: Sequence[str] = (),
    word_lists: Sequence[Path] = (),
    threshold: float = DEFAULT_THRESHOLD,
) -> None:
    """Replace the home's lexicon. If anything fails, the old one stays."""
    with _lock_home(home):
        _build_lexicon(
            home, sources, [normalize_language_code(code) for code in languages], word_lists, threshold
        )


def build_if_missing(home: Path) -> None:
    """Compile the bundled WordNet. Of several processes that start at once, one builds and the rest wait."""
    with _lock_home(home):
        if not get_lexicon_path(home).exists():
            print(f"First use: compiling WordNet into {home}. This happens once.", file=sys.stderr)
            _build_lexicon(home, (), (), (), DEFAULT_THRESHOLD)


def read_wordnet(sources: Sequence[Path], languages: Sequence[str], word_lists: Sequence[Path]) -> Wordnet:
    """Read all inputs into one wordnet. Cheap validation comes first."""
    check_sources_exist(sources)
    parsed_lists = [WordList(path) for path in word_lists]
    omw_languages = [code for code in dict.fromkeys(languages) if code != "en"]
    wordnet = read_sources(sources, need_english="en" in languages) if sources else None
    # A language that a source brings needs no download.
    omw_languages = [code for code in omw_languages if not wordnet or code not in wordnet.languages]
    omw = OmwReader(omw_languages)
    for package in omw.missing_packages:
        print(
            f"Warning: NLTK's {package} is unavailable, so the languages have fewer words.", file=sys.stderr
        )
    wordnet = wordnet or read_sources(())
    for code in omw_languages:
        omw.add_language(wordnet, code)
    for word_list in parsed_lists:
        word_list.add_to(wordnet)
    wordnet.sources += filter(None, map(get_form_source, wordnet.languages))
    return wordnet


def _build_lexicon(
    home: Path,
    sources: Sequence[Path],
    languages: Sequence[str],
    word_lists: Sequence[Path],
    threshold: float,
) -> None:
    if not 0 <= threshold <= 1:
        raise InputError(f"The threshold is {threshold}. Give one from 0 to 1, such as {DEFAULT_THRESHOLD}.")
    options = [
        *(("--source", str(path.resolve())) for path in sources),
        *(("--word-list", str(path.resolve())) for path in word_lists),
        *([("--threshold", str(threshold))] if threshold != DEFAULT_THRESHOLD else []),
        *(("--language", code) for code in dict.fromkeys(languages)),
    ]
    with show_progress() as progress, disable_gc():
        progress("Reading the sources", 0, None)
        wordnet = read_wordnet(sources, languages, word_lists)
        flags = tuple(chain.from_iterable(options))
        compile_lexicon(wordnet, get_lexicon_path(home), threshold=threshold, flags=flags, progress=progress)


@contextmanager
def _lock_home(home: Path) -> Iterator[None]:
    lock = FileLock(home / ".building.lock")
    try:
        home.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except OSError as error:
        raise StoreError(
            f"Cannot write the lexicon in {home}: {error.strerror}. Set EXPANDER_HOME to a directory that is "
            "writable."
        ) from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def disable_gc() -> Iterator[None]:
    """A build keeps millions of objects alive, which the cycle collector would scan again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
