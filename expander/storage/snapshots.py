"""Immutable, memory-mapped copies of stored files.

Reading a mapped file that was truncated raises SIGBUS, and `cp` truncates its target. So a long-running
process maps a snapshot in the temporary directory. Snapshots are named by content, so all processes of one
user share the same pages. Each reader holds a shared `flock`, and an unlocked snapshot is deleted.
"""

import errno
import mmap
import os
import sys
import weakref
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO
lazy import fcntl
lazy import logging
lazy import shutil
lazy import tempfile


def map_snapshot(source: BinaryIO, name: str) -> tuple[mmap.mmap, bool]:
    """Map the snapshot `name`. Also return whether it was copied from `source` by this call."""
    if sys.platform != "win32":
        try:
            return _map_shared_copy(source, name)
        except OSError as error:
            logging.getLogger("expander").warning(
                "Each process holds its own copy of %s in memory: %s. To share one copy, set TMPDIR to a "
                "writable directory with enough space.",
                source.name,
                error,
            )
    size = max(os.fstat(source.fileno()).st_size, 1)
    mapping = mmap.mmap(-1, size)
    source.seek(0)
    while chunk := source.read(min(2**20, size - mapping.tell())):
        mapping.write(chunk)
    return mapping, True


def _map_shared_copy(source: BinaryIO, name: str) -> tuple[mmap.mmap, bool]:
    directory = Path(tempfile.gettempdir(), f"expander-snapshots-{os.geteuid()}")
    directory.mkdir(mode=0o700, exist_ok=True)
    directory_lock = os.open(directory, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        status = os.fstat(directory_lock)
        if status.st_uid != os.geteuid() or status.st_mode & 0o077:
            raise PermissionError(errno.EACCES, "Other users have access", str(directory))
        fcntl.flock(directory_lock, fcntl.LOCK_EX)
        # This removes the snapshots of killed processes, including incomplete ones.
        for path in directory.iterdir():
            _delete_if_unlocked(path)
        return _map_locked(directory / name, source)
    finally:
        fcntl.flock(directory_lock, fcntl.LOCK_UN)
        os.close(directory_lock)


def _map_locked(path: Path, source: BinaryIO) -> tuple[mmap.mmap, bool]:
    try:
        with path.open("a+b") as snapshot:
            if is_new := snapshot.tell() == 0:
                source.seek(0)
                shutil.copyfileobj(source, snapshot, 2**20)
                snapshot.flush()
            mapping = mmap.mmap(snapshot.fileno(), 0, access=mmap.ACCESS_READ)
            fcntl.flock(snapshot, fcntl.LOCK_SH)
            weakref.finalize(mapping, _release_snapshot, path, os.dup(snapshot.fileno()))
            return mapping, is_new
    except OSError:
        _delete_if_unlocked(path)
        raise


def _release_snapshot(path: Path, descriptor: int) -> None:
    fcntl.flock(descriptor, fcntl.LOCK_UN)
    os.close(descriptor)
    _delete_if_unlocked(path)


def _delete_if_unlocked(path: Path) -> None:
    """Deleting never affects an existing mapping, so a race costs at most one extra copy."""
    with suppress(OSError), path.open("rb") as snapshot:
        fcntl.flock(snapshot, fcntl.LOCK_EX | fcntl.LOCK_NB)
        path.unlink()
