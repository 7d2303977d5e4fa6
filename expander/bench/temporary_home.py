"""A temporary home directory, for tuning without modifying the user's profiles."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from expander.lexicon.first_use import open_lexicon
from expander.storage.home import get_lexicon_path

_VECTOR_CACHE = "vectors"


@contextmanager
def create_temporary_home(home: Path) -> Iterator[Path]:
    """Yield a home with the lexicon and gloss vectors of `home` but no profiles, and delete it on exit."""
    with tempfile.TemporaryDirectory(prefix="expander-home-") as directory:
        shutil.copyfile(open_lexicon(home).path, get_lexicon_path(Path(directory)))
        if (home / _VECTOR_CACHE).is_dir():
            shutil.copytree(home / _VECTOR_CACHE, Path(directory, _VECTOR_CACHE))
        yield Path(directory)
