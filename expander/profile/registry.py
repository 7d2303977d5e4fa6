"""The profiles of one home, reloaded when their files change, and which of them covers a search."""

import os
import re
import sys
import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
lazy import asyncio
lazy from hashlib import sha256
lazy from urllib.parse import quote

from expander.errors import StoreError
from expander.profile.reader import Profile
from expander.storage.home import get_profile_directory
from expander.storage.integrity import FileSignature, clear_problem, get_file_signature, report_problem

_SUFFIX = ".profile"
_MAX_STEM_LENGTH = 200
_SCAN_INTERVAL_SECONDS = 0.25
"""How soon a file that is overwritten in place is noticed. Renames and deletions are noticed at once."""
_MTIME_RESOLUTION_NS = 20_000_000
"""A directory can change again without a new mtime until its mtime is this old."""
_BACKING_INDEX = re.compile(r"(?:partial-|restored-)?\.ds-(.+?)-(?:\d{4}\.\d\d\.\d\d-)?\d{6}")


class ProfileRegistry:
    """A home's profiles. It notices files that are added, changed or removed.

    A damaged or half-written file is reported to `storage.integrity`, and its last valid version stays in
    use. On an event loop files are reloaded in a thread. Elsewhere the first caller that notices a change
    reloads, so a script sees the profile that it has just tuned, and other threads do not wait.
    """

    def __init__(self, home: Path) -> None:
        self.directory = get_profile_directory(home)
        self._profiles: dict[Path, Profile] = {}
        self._signatures: dict[Path, FileSignature] | None = None
        self._generation = 0
        self._directory_mtime: int | None = None
        self._next_scan_time = 0.0
        self._reload_lock = threading.Lock()

    def get_path(self, name: str) -> Path:
        """Return where the profile of an index, alias or pattern is stored."""
        stem = quote(name, safe="", errors="surrogatepass")
        if len(stem) > _MAX_STEM_LENGTH:
            stem = f"{stem[:180]}-{sha256(stem.encode()).hexdigest()[:16]}"
        return self.directory / f"{stem}{_SUFFIX}"

    def get(self, name: str) -> Profile | None:
        """Open the file of the profile `name`. Unlike `find`, raise StoreError if it is damaged."""
        path = self.get_path(name)
        return Profile(path) if path.exists() else None

    def __iter__(self) -> Iterator[Profile]:
        self._check_for_changes()
        return iter(self._profiles.values())

    @property
    def generation(self) -> int:
        """A number that changes with each reload. Drop whatever caches a profile when it does."""
        self._check_for_changes()
        return self._generation

    def find_by_name(self, name: str) -> Profile | None:
        """Return the profile that was tuned as `name`, whatever indices the name stands for now."""
        return next((profile for profile in self if profile.name == name), None)

    def find(
        self, indices: Sequence[str], aliases: Mapping[str, Collection[str]] | None = None
    ) -> Profile | None:
        """Return the best profile that covers all `indices`. `aliases` gives each one's current aliases."""
        return next(iter(self.list_matching(indices, aliases)), None)

    def list_matching(
        self, indices: Sequence[str], aliases: Mapping[str, Collection[str]] | None = None
    ) -> list[Profile]:
        """Return the profiles that cover all `indices`, best first.

        A profile covers the indices that it sampled, and those that its name stands for now: as an alias, a
        data stream or a pattern. One that sampled them all comes first, then the narrowest, then the newest.
        """
        matching = [
            profile
            for profile in (self if indices else ())
            if all(_covers_index(profile, index, (aliases or {}).get(index, ())) for index in indices)
        ]
        return sorted(
            matching,
            key=lambda profile: (
                {profile.name, *profile.about.indices}.issuperset(indices),
                -len(profile.about.indices),
                profile.about.created,
            ),
            reverse=True,
        )

    def refresh(self) -> None:
        """Load every changed file, and wait until that is done."""
        with self._reload_lock:
            self._reload()

    def _check_for_changes(self) -> None:
        if self._signatures is None:
            self.refresh()
        elif self._is_scan_due() and self._scan_directory() != self._signatures:
            if self._reload_lock.locked():
                return
            if _is_on_event_loop():
                threading.Thread(target=self.refresh, name="profile-reload", daemon=True).start()
            else:
                self.refresh()

    def _is_scan_due(self) -> bool:
        try:
            mtime = self.directory.stat().st_mtime_ns
        except OSError:
            mtime = 0
        if mtime == self._directory_mtime and time.monotonic() < self._next_scan_time:
            return False
        self._directory_mtime = mtime if abs(time.time_ns() - mtime) > _MTIME_RESOLUTION_NS else None
        self._next_scan_time = time.monotonic() + _SCAN_INTERVAL_SECONDS
        return True

    def _scan_directory(self) -> dict[Path, FileSignature]:
        signatures = {}
        try:
            with os.scandir(self.directory) as entries:
                for entry in entries:
                    if entry.name.endswith(_SUFFIX):
                        with suppress(FileNotFoundError):
                            signatures[Path(entry.path)] = get_file_signature(entry.stat())
        except FileNotFoundError:
            pass
        except OSError as error:
            report_problem(self.directory, f"Cannot list the profiles in {self.directory}: {error.strerror}.")
            return self._signatures or {}
        clear_problem(self.directory)
        return signatures

    def _reload(self) -> None:
        signatures, previous_signatures = self._scan_directory(), self._signatures or {}
        profiles = {path: profile for path, profile in self._profiles.items() if path in signatures}
        for path in previous_signatures.keys() - signatures.keys():
            clear_problem(path)
        for path, signature in signatures.items():
            if signature != previous_signatures.get(path):
                try:
                    profiles[path] = Profile(path)
                    clear_problem(path)
                except StoreError as error:
                    suffix = " The last valid version stays in use." if path in profiles else ""
                    report_problem(path, f"{error}{suffix}")
        if profiles != self._profiles:
            self._profiles = dict(sorted(profiles.items()))
            self._generation += 1
        self._signatures = signatures


def _is_on_event_loop() -> bool:
    try:
        return "asyncio" in sys.modules and asyncio.get_running_loop() is not None
    except RuntimeError:
        return False


def _covers_index(profile: Profile, index: str, aliases: Collection[str]) -> bool:
    if index == profile.name or index in profile.about.indices:
        return True
    # The profile of a filtered alias does not describe the whole of the alias's new indices.
    if profile.about.filtered:
        aliases = ()
    backing_index = _BACKING_INDEX.fullmatch(index)
    names = (index, *aliases, *(backing_index.groups() if backing_index else ()))
    is_covered = False
    for pattern in profile.name.split(","):
        if any(fnmatchcase(name, pattern.removeprefix("-").replace("[", "[[]")) for name in names):
            is_covered = not pattern.startswith("-")
    return is_covered
