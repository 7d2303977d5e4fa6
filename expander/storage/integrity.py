"""The stored files that this process found damaged or changed, for the log and the health check."""

import os
from pathlib import Path
lazy import logging

type FileSignature = tuple[int, int, int, int]

_problems: dict[Path, str] = {}
_open_lexicons: dict[Path, FileSignature] = {}


def get_file_signature(status: os.stat_result) -> FileSignature:
    """Return a value that changes with every write. The ctime also changes under `cp -p` and `chmod`."""
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def report_problem(path: Path, message: str) -> None:
    """Record a problem with `path`, and log it once."""
    if _problems.get(path) != message:
        _problems[path] = message
        logging.getLogger("expander").warning("%s", message)


def clear_problem(path: Path) -> None:
    _problems.pop(path, None)


def watch_lexicon(path: Path, signature: FileSignature) -> None:
    """Remember which version of `path` was opened. A lexicon is not reloaded, so a change is a problem."""
    _open_lexicons[path] = signature
    clear_problem(path)


def list_storage_problems(home: Path) -> list[str]:
    """Return one message for each damaged or overwritten file under `home`. It costs one `stat` call."""
    for path, signature in _open_lexicons.copy().items():
        if path.parent == home and _has_changed(path, signature):
            report_problem(
                path,
                f"The lexicon {path} was overwritten or removed. Searches use the version that was opened "
                "at start-up. Restart to load the new file.",
            )
    return sorted(message for path, message in _problems.copy().items() if path.is_relative_to(home))


def _has_changed(path: Path, signature: FileSignature) -> bool:
    try:
        return get_file_signature(path.stat())[:3] != signature[:3]
    except OSError:
        return True
