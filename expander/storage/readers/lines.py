"""Streams the lines of a UTF-8 file, a gzipped file or standard input."""

import gzip
import re
import sys
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TextIO

from expander.errors import InputError

_CODE_FENCE = re.compile(r"\s*```\w*\s*")


def read_lines(path: str | Path, max_length: int = -1) -> Iterator[str]:
    """Yield lines with their terminators, split after `max_length` characters. `-` is standard input."""
    try:
        with _open_text(path) as file:
            for line in iter(partial(file.readline, max_length), ""):
                if "\0" in line:
                    raise UnicodeError
                yield line
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel, as 'CSV UTF-8').") from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def read_first_line(path: str | Path) -> str:
    """Return the first line that is not blank, or an empty string."""
    return next(filter(str.strip, read_lines(path)), "")


def check_rereadable(path: Path) -> None:
    """Raise InputError if `path` is a pipe, whose first lines a second read would miss."""
    if str(path) == "-" or (path.exists() and not (path.is_file() or path.is_dir())):
        raise InputError(f"{path} is a pipe or a device, and this has to read it twice. Save it as a file.")


def strip_code_fences(lines: Iterator[str]) -> Iterator[str]:
    """Remove the Markdown fences around pasted data, keeping line numbers. Inner ones may be in a cell."""
    for line in lines:
        if _CODE_FENCE.fullmatch(line):
            yield "\n"
            break
        yield line
        if line.strip():
            yield from lines
            return
    pending_lines: list[str] = []
    for line in lines:
        if line.strip():
            yield from pending_lines
            pending_lines.clear()
        if pending_lines or _CODE_FENCE.fullmatch(line):
            pending_lines.append(line)
        else:
            yield line


def _open_text(path: str | Path) -> TextIO:
    if str(path).lower().endswith(".gz"):
        return gzip.open(path, "rt", encoding="utf-8-sig", newline="")
    is_stdin = str(path) == "-"
    return open(
        sys.stdin.fileno() if is_stdin else path, encoding="utf-8-sig", newline="", closefd=not is_stdin
    )
