"""Rules files that reload in a background thread when they change."""

import logging
import os
import signal
import sys
import threading
import weakref
from collections.abc import Iterable
from pathlib import Path
from time import monotonic, sleep

from expander.errors import InputError
from expander.rules.model import PinValidator
from expander.rules.parser import parse_rules
from expander.rules.rule_set import Rules
from expander.storage.integrity import FileSignature, get_file_signature

if sys.platform == "linux":
    import fcntl

type RulesPaths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

MAX_BYTES = 64 << 20
POLL_SECONDS = 0.3
"""A changed file is read once two consecutive polls see the same size and modification time."""
_TRUNCATED_SECONDS = 5.0
"""How long a file must stay unchanged if it became empty or lost its final newline."""
_OPEN_WRITER_SECONDS = 30.0
"""How long a file must stay unchanged while it is open for writing. NFS may report that for any file."""
_LOGGED_WARNINGS = 20

logger = logging.getLogger("expander.rules")


class RulesFile:
    """The rules of one or more files.

    An invalid file raises InputError at construction. Later it is logged, and its last valid rules stay.
    """

    def __init__(self, paths: RulesPaths, check_pin: PinValidator | None = None) -> None:
        self.paths = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
        self.generation = 0
        """Increases with each reload. Clear caches that hold a RuleSet then, to free the old rules."""
        self._files = [_WatchedFile(path, check_pin) for path in self.paths]
        self._rules = self._merge_files()
        self._reload_lock = threading.Lock()
        self._watcher_pid = 0

    @property
    def error(self) -> str:
        """Why a file's present content is not in use, or empty."""
        return "\n".join(file.error for file in self._files if file.error)

    @property
    def warnings(self) -> list[str]:
        """The lines that cannot apply as written, each with its file name and line number."""
        return list(self._rules.warnings)

    def get_rules(self) -> Rules:
        """Return the latest valid rules. The first call in a process starts the thread that reloads them."""
        if self._watcher_pid != os.getpid():
            if self._watcher_pid:
                self._reload_lock = threading.Lock()  # The parent's watcher may have held it during the fork.
            self._watcher_pid = os.getpid()
            self.reload()
            arguments = (weakref.ref(self),)
            threading.Thread(target=_watch_files, args=arguments, name="rules-reload", daemon=True).start()
        return self._rules

    def reload(self, *, settled_only: bool = False) -> None:
        """Read the changed files in the calling thread. With `settled_only`, skip those that just changed."""
        with self._reload_lock:
            if [file for file in self._files if file.reload(settled_only=settled_only)]:
                self._rules = self._merge_files()
                self.generation += 1

    def _merge_files(self) -> Rules:
        parsed = [file.rules for file in self._files]
        return Rules([s for rules in parsed for s in rules.sections], [w for r in parsed for w in r.warnings])


class _WatchedFile:
    def __init__(self, path: Path, check_pin: PinValidator | None) -> None:
        self._path = path
        self._check_pin = check_pin
        self.error = ""
        self._loaded_signature = self._observed_signature = _read_signature(path)
        self._observed_at = monotonic()
        self.rules = self._parse_text(_read_text(path))

    def reload(self, *, settled_only: bool) -> bool:
        """Parse the file if it changed and is complete. Returns whether `rules` was replaced."""
        signature = _read_signature(self._path)
        if signature != self._observed_signature:
            self._observed_signature, self._observed_at = signature, monotonic()
            if settled_only:
                return False
        if signature == self._loaded_signature:
            return False
        unchanged_seconds = monotonic() - self._observed_at
        if unchanged_seconds < _OPEN_WRITER_SECONDS and _is_open_for_writing(self._path):
            return False
        try:
            text = _read_text(self._path)
            is_truncated = not text or (self._had_final_newline and not text.endswith("\n"))
            if _read_signature(self._path) != signature or (
                settled_only and is_truncated and unchanged_seconds < _TRUNCATED_SECONDS
            ):
                return False
            rules = self._parse_text(text)
        except InputError as error:
            self._loaded_signature, self.error = signature, str(error)
            logger.error("Keeping the last valid rules. %s", error)
            return False
        for language in {
            language for section in self.rules.sections for language in list(section.stem_indexes)
        }:
            for section in rules.sections:
                section.get_stem_index(language)
        self._loaded_signature, self.rules, self.error = signature, rules, ""
        logger.info("Reloaded the rules from %s", self._path)
        return True

    def _parse_text(self, text: str) -> Rules:
        rules = parse_rules(text, name=str(self._path), check_pin=self._check_pin)
        self._had_final_newline = text.endswith("\n")
        for warning in rules.warnings[:_LOGGED_WARNINGS]:
            logger.warning("%s", warning)
        if len(rules.warnings) > _LOGGED_WARNINGS:
            logger.warning("%s has further warnings. `expander check` lists them.", self._path)
        return rules


def _watch_files(reference: weakref.ref[RulesFile]) -> None:
    """Poll until the RulesFile is garbage collected."""
    while True:
        sleep(POLL_SECONDS)
        if (rules_file := reference()) is None:
            return
        try:
            rules_file.reload(settled_only=True)
        except Exception:
            logger.exception("Reloading the rules failed.")
            sleep(_OPEN_WRITER_SECONDS)
        del rules_file


def _read_signature(path: Path) -> FileSignature | None:
    try:
        return get_file_signature(path.stat())
    except OSError:
        return None


def _is_open_for_writing(path: Path) -> bool:
    """Linux refuses a read lease on a file that is open for writing. Only its owner may request one."""
    if sys.platform != "linux":
        return False
    try:
        with path.open("rb") as file:
            # A writer that opens the file now breaks the lease. The default signal for that would be fatal.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"The rules file {path} is over the limit of {MAX_BYTES >> 20} MB.")
        text = path.read_text(encoding="utf-8-sig")
        if "\0" in text:
            raise UnicodeError
    except OSError as error:
        raise InputError(f"Cannot read the rules file {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(f"The rules file {path} is not UTF-8 text. Save it as UTF-8.") from error
    return text
