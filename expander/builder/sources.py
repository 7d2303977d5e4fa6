"""Format detection and reading of wordnet sources."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from expander.builder.database import BUNDLED, find_directory, read_database
from expander.builder.germanet import RELATIONS_FILE, read_germanet
from expander.builder.linking import get_interlingual_ids, link_wordnets
from expander.builder.lmf import read_lmf
from expander.builder.wordnet import Wordnet
from expander.errors import InputError

_SOURCE_HINT = (
    "A source is a WordNet database directory, one of NLTK's archives "
    "(`python -m nltk.downloader wordnet31`), GermaNet's XML directory, or a WN-LMF file such as "
    "those at https://en-word.net and https://github.com/omwn/omw-data/releases."
)
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
_READ_ERRORS = (OSError, EOFError, ValueError, LookupError, ParseError)
_ARCHIVE_ERRORS = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError)


def check_sources_exist(paths: Sequence[Path]) -> None:
    for path in paths:
        if not path.exists():
            raise InputError(f"The source {path} does not exist. {_SOURCE_HINT}")


def read_sources(paths: Sequence[Path], *, need_english: bool = False) -> Wordnet:
    """Read wordnets into one, whose base is the first English one.

    If none is English but they can be linked to it, the bundled WordNet is the base: it brings the tag
    counts, and the hierarchy that many wordnets borrow.
    """
    wordnets = [wordnet for path in paths for wordnet in _read_source(path)]
    wordnets.sort(key=lambda wordnet: wordnet.language != "en")
    if not wordnets or (
        wordnets[0].language != "en" and (need_english or any(map(get_interlingual_ids, wordnets)))
    ):
        wordnets.insert(0, read_database(BUNDLED))
    base, *others = wordnets
    for other in others:
        if other.language != base.language and get_interlingual_ids(base).keys().isdisjoint(
            get_interlingual_ids(other)
        ):
            raise InputError(
                f"{other.sources[0].name} and {base.sources[0].name} share no interlingual ids, so they "
                "cannot be linked. Build each alone, in an EXPANDER_HOME of its own."
            )
        link_wordnets(base, other)
    return base


def _read_source(path: Path) -> list[Wordnet]:
    try:
        if wordnets := list(_iter_wordnets(path)):
            return wordnets
        raise ValueError("it contains no wordnet")
    except InputError:
        raise
    except (*_READ_ERRORS, *_ARCHIVE_ERRORS) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(":.")
        reason = f"it lacks {reason}" if isinstance(error, KeyError) else reason
        raise InputError(f"Cannot read the source {path}: {reason}. {_SOURCE_HINT}") from error


def _iter_wordnets(path: Path) -> Iterator[Wordnet]:
    name = path.name.lower()
    if (path.is_dir() or name.endswith(".zip")) and (directory := find_directory(path, RELATIONS_FILE)):
        yield read_germanet(directory)
    elif path.is_dir():
        files = [file for pattern in ("*.xml*", "*/*.xml*") for file in sorted(path.glob(pattern))]
        if not files or any(path.glob("data.noun")) or any(path.glob("*/data.noun")):
            yield read_database(path)
        else:
            yield from (wordnet for file in files for wordnet in _iter_wordnets(file))
    elif name.endswith(".zip"):
        with zipfile.ZipFile(path) as archive:
            members = [member for member in sorted(archive.namelist()) if _is_lmf(member)]
            yield from (wordnet for member in members for wordnet in read_lmf(archive.open(member)))
        if not members:
            yield read_database(path)
    elif ".tar" in name or name.endswith(".tgz"):
        with tarfile.open(path) as tar:
            for member in tar:
                if member.name.endswith("/data.noun"):
                    raise ValueError("database files are read from a directory, so unpack it first")
                if _is_lmf(member.name) and (file := tar.extractfile(member)):
                    yield from read_lmf(file)
    else:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            yield from read_lmf(file)


def _is_lmf(member: str) -> bool:
    return member.lower().endswith(".xml") and not Path(member).name.startswith(".")
