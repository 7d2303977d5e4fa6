"""Opening the lexicon of a home directory, and compiling it on first use."""

import sys
from pathlib import Path
lazy import subprocess

from expander.errors import StoreError
from expander.lexicon.reader import Lexicon
from expander.storage.home import get_lexicon_path


def open_lexicon(home: Path) -> Lexicon:
    path = get_lexicon_path(home)
    if not path.exists():
        _compile_in_subprocess(home)
    return Lexicon(path)


def _compile_in_subprocess(home: Path) -> None:
    """Run the builder in a subprocess, so that the caller never imports NLTK or SciPy."""
    # -P keeps a directory named `expander` or `nltk` in the working directory from being imported.
    command = [sys.executable, "-P", "-m", "expander.builder", str(home)]
    process = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False)
    if process.returncode:
        reason = process.stdout.decode(errors="replace").strip()
        raise StoreError(reason or f"Compiling the lexicon in {home} failed. Run `expander build`.")
