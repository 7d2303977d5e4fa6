"""The file format of lexicons and profiles: memory-mapped hash tables of MessagePack records, and arrays.

A file holds, in order: the magic, the offset of the header, a checksum marker, the XXH3 checksum of all other
bytes, the tables, the arrays, and a JSON header. Files written by release 0.1.0 have no marker or checksum.
A table is its concatenated keys and records, their offsets, and an open-addressing index by CRC-32. Numbers
are little-endian.
"""

import mmap
import os
import stat
from array import array
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, ClassVar
from zlib import crc32

import msgspec
import xxhash
lazy import numpy as np
lazy from filelock import FileLock
lazy from numpy.typing import NDArray

from expander.errors import StoreError
from expander.storage.integrity import get_file_signature, report_problem, watch_lexicon
lazy from expander.storage.snapshots import map_snapshot

_MAGIC = b"EXPANDER"
_CHECKSUM_MARKER = b"\xffXXH3-64"
"""It is not valid UTF-8, so it cannot be the first key of a file without a checksum."""
_CHECKSUM_OFFSET = 24
_PREFIX_SIZE = 32
_ARRAY_ALIGNMENT = 64
_CHUNK_SIZE = 2**18
_ZERO_BLOCK = bytes(4096)
_DECODE_ERRORS = (msgspec.MsgspecError, ValueError, LookupError, TypeError, OverflowError, RecursionError)


class _TableLayout(msgspec.Struct):
    offsets_start: int = msgspec.field(name="bounds")
    row_count: int = msgspec.field(name="rows")
    slots_start: int = msgspec.field(name="slots")
    slot_count: int = msgspec.field(name="size")


class _ArrayLayout(msgspec.Struct):
    offset: int
    dtype: str
    shape: tuple[int, ...]


class _FileHeader(msgspec.Struct):
    kind: str
    format: int
    meta: msgspec.Raw
    tables: dict[str, _TableLayout]
    arrays: dict[str, _ArrayLayout] = {}
    has_checksum: bool = False


class Table[T]:
    """A read-only map from text to records. It iterates in the order it was written."""

    def __init__(self, store: Store, layout: _TableLayout, record_type: type[T]) -> None:
        view = memoryview(store.data)
        self._store = store
        self._data = store.data
        self._row_count = layout.row_count
        self._offsets = view[layout.offsets_start : layout.slots_start].cast("Q")
        self._slots = view[layout.slots_start : layout.slots_start + 4 * layout.slot_count].cast("I")
        self._mask = layout.slot_count - 1
        self._decode = msgspec.msgpack.Decoder(record_type).decode

    def _find_record(self, key: str) -> int:
        """Return the index in `_offsets` of the start of the key's record, or 0."""
        encoded_key = key.encode("utf-8", "surrogatepass")
        slots, offsets, mask = self._slots, self._offsets, self._mask
        slot = first_slot = crc32(encoded_key) & mask
        try:
            while index := slots[slot]:
                if self._data[offsets[index - 1] : offsets[index]] == encoded_key:
                    return index
                if (slot := (slot + 1) & mask) == first_slot:
                    raise self._store.report_damage()
        except _DECODE_ERRORS as error:
            raise self._store.report_damage() from error
        return 0

    def _read_record(self, index: int) -> T:
        try:
            return self._decode(self._data[self._offsets[index] : self._offsets[index + 1]])
        except _DECODE_ERRORS as error:
            raise self._store.report_damage() from error

    def get(self, key: str) -> T | None:
        return self._read_record(index) if (index := self._find_record(key)) else None

    def __getitem__(self, key: str) -> T:
        if index := self._find_record(key):
            return self._read_record(index)
        raise KeyError(key)

    def __contains__(self, key: str) -> bool:
        return self._find_record(key) > 0

    def __len__(self) -> int:
        return self._row_count

    def __iter__(self) -> Iterator[str]:
        try:
            for index in range(0, 2 * self._row_count, 2):
                key = self._data[self._offsets[index] : self._offsets[index + 1]]
                yield key.decode("utf-8", "surrogatepass")
        except _DECODE_ERRORS as error:
            raise self._store.report_damage() from error

    def values(self) -> Iterator[T]:
        return map(self._read_record, range(1, 2 * self._row_count, 2))

    def items(self) -> Iterator[tuple[str, T]]:
        return zip(self, self.values(), strict=True)


class Store:
    """An open, verified file. It stays readable after its path is overwritten, replaced or removed."""

    use_snapshots: ClassVar[bool] = True
    """A command that exits within a second turns this off, and maps the file itself to start faster."""

    def __init__(self, path: Path, *, kind: str, version: int, remedy: str) -> None:
        """Open a file of type `kind` whose format is at most `version`. Error messages end with `remedy`."""
        self._path = path
        self._damage_message = f"The {kind} {path} is damaged. {remedy}"
        try:
            with path.open("rb") as file:
                signature = get_file_signature(os.fstat(file.fileno()))
                checksum = _compute_checksum(file)
                self.data = self._map_file(file, checksum)
            header_offset = int.from_bytes(self.data[8:16], "little")
            self._header = msgspec.json.decode(self.data[header_offset:], type=_FileHeader)
        except OSError as error:
            if isinstance(error, PermissionError):
                remedy = "Run Expander as the file's owner, or change the owner with `chown`."
            raise StoreError(f"Cannot read the {kind} {path}: {error.strerror}. {remedy}") from error
        except _DECODE_ERRORS as error:
            raise StoreError(self._damage_message) from error
        if not self._is_intact(checksum):
            raise StoreError(self._damage_message)
        if self.data[:8] != _MAGIC or self._header.kind != kind:
            raise StoreError(f"{path} is not a {kind}. {remedy}")
        if self._header.format > version:
            raise StoreError(
                f"The {kind} {path} has format {self._header.format}, and this release reads up to "
                f"{version}. Upgrade Expander, or: {remedy}"
            )
        self.format = self._header.format
        self.size = len(self.data)
        self.checksum = checksum.hex()
        """A fingerprint of the content, also of a file that stores no checksum."""
        if kind == "lexicon":
            watch_lexicon(path, signature)

    def _map_file(self, file: BinaryIO, checksum: bytes) -> mmap.mmap:
        file.seek(16)
        marker, stored_checksum = file.read(len(_CHECKSUM_MARKER)), file.read(len(checksum))
        if marker == _CHECKSUM_MARKER and stored_checksum != checksum:
            raise ValueError("The checksum does not match.")
        if not self.use_snapshots:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        # The stored checksum is the only part of the file that `checksum` does not cover.
        data, is_new = map_snapshot(file, (checksum + stored_checksum).hex())
        if is_new and _compute_checksum(data) != checksum:
            raise ValueError("The file changed while it was copied.")
        return data

    def _is_intact(self, checksum: bytes) -> bool:
        if self._header.has_checksum:
            return self.data[_CHECKSUM_OFFSET:_PREFIX_SIZE] == checksum
        # Release 0.1.0 never wrote a block of zeros, which is what a failed disk or copy leaves.
        return all(
            self.data[offset : offset + len(_ZERO_BLOCK)] != _ZERO_BLOCK
            for offset in range(0, len(self.data), len(_ZERO_BLOCK))
        )

    def report_damage(self) -> StoreError:
        """Record that a file without a checksum could not be decoded, and return the error to raise."""
        report_problem(self._path, self._damage_message)
        return StoreError(self._damage_message)

    def __contains__(self, name: str) -> bool:
        """Tell whether the file has a table or an array called `name`."""
        return name in self._header.tables or name in self._header.arrays

    @property
    def table_names(self) -> list[str]:
        return list(self._header.tables)

    @property
    def array_names(self) -> list[str]:
        return list(self._header.arrays)

    def read_metadata[T](self, record_type: type[T]) -> T:
        try:
            return msgspec.json.decode(self._header.meta, type=record_type)
        except _DECODE_ERRORS as error:
            raise StoreError(self._damage_message) from error

    def get_table[T](self, name: str, record_type: type[T]) -> Table[T]:
        try:
            return Table(self, self._header.tables[name], record_type)
        except _DECODE_ERRORS as error:
            raise StoreError(self._damage_message) from error

    def get_array(self, name: str) -> NDArray[Any]:
        """Return a read-only view of a stored array. No data is copied."""
        try:
            layout = self._header.arrays[name]
            return np.ndarray(layout.shape, layout.dtype, memoryview(self.data).toreadonly(), layout.offset)
        except _DECODE_ERRORS as error:
            raise StoreError(self._damage_message) from error


def _compute_checksum(file: BinaryIO | mmap.mmap) -> bytes:
    """Hash the whole file except the stored checksum."""
    file.seek(0)
    digest = xxhash.xxh3_64(file.read(_PREFIX_SIZE)[:_CHECKSUM_OFFSET])
    while chunk := file.read(_CHUNK_SIZE):
        digest.update(chunk)
    return digest.digest()


def write_store(
    path: Path,
    *,
    kind: str,
    version: int,
    meta: object,
    tables: Mapping[str, Iterable[tuple[str, Any]]],
    arrays: Mapping[str, NDArray[Any]] | None = None,
) -> None:
    """Write tables of (distinct key, record) pairs and numeric arrays. The file is replaced atomically."""
    # Writers share one temporary name under a lock, so each removes what a killed writer left.
    temporary_path = path.with_name(".writing")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(".writing.lock")):
            try:
                temporary_path.unlink(missing_ok=True)
                if kind == "profile":
                    _create_private_file(temporary_path)
                with temporary_path.open("w+b") as file:
                    file.write(bytes(_PREFIX_SIZE))
                    header = _FileHeader(
                        kind,
                        version,
                        msgspec.Raw(msgspec.json.encode(meta)),
                        {name: _write_table(file, rows) for name, rows in tables.items()},
                        {name: _write_array(file, values) for name, values in (arrays or {}).items()},
                        has_checksum=True,
                    )
                    _write_header(file, header)
                temporary_path.replace(path)
            finally:
                temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise StoreError(
            f"Cannot write the {kind} {path}: {error.strerror}. Set EXPANDER_HOME to a writable directory "
            "with enough space."
        ) from error


def _create_private_file(path: Path) -> None:
    """Create a file that only its owner can read, because a profile holds words from documents.

    In a setgid directory the group can read it too. Root gives it to the directory's owner, who serves it.
    """
    directory = path.parent.stat()
    path.touch(0o640 if directory.st_mode & stat.S_ISGID else 0o600)
    if directory.st_uid != 0 and os.geteuid() == 0:
        os.chown(path, directory.st_uid, directory.st_gid, follow_symlinks=False)


def _write_header(file: BinaryIO, header: _FileHeader) -> None:
    header_offset = file.tell()
    file.write(msgspec.json.encode(header))
    file.seek(0)
    file.write(_MAGIC + header_offset.to_bytes(8, "little") + _CHECKSUM_MARKER)
    checksum = _compute_checksum(file)
    file.seek(_CHECKSUM_OFFSET)
    file.write(checksum)
    file.flush()
    os.fsync(file.fileno())


def _write_array(file: BinaryIO, values: NDArray[Any]) -> _ArrayLayout:
    file.write(bytes(-file.tell() % _ARRAY_ALIGNMENT))
    layout = _ArrayLayout(file.tell(), values.dtype.str, values.shape)
    file.write(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)
    return layout


def _write_table(file: BinaryIO, rows: Iterable[tuple[str, Any]]) -> _TableLayout:
    encode = msgspec.msgpack.Encoder().encode
    position = file.tell()
    offsets, hashes = array("Q", [position]), array("I")
    for key, record in rows:
        encoded_key = key.encode("utf-8", "surrogatepass")
        hashes.append(crc32(encoded_key))
        for part in (encoded_key, encode(record)):
            position += file.write(part)
            offsets.append(position)

    slot_count = 2 << len(hashes).bit_length()
    slots = array("I", bytes(4 * slot_count))
    for row, key_hash in enumerate(hashes):
        slot = key_hash % slot_count
        while slots[slot]:
            slot = (slot + 1) % slot_count
        slots[slot] = 2 * row + 1

    position += file.write(bytes(-position % 8))
    layout = _TableLayout(position, len(hashes), position + file.write(offsets), slot_count)
    file.write(slots)
    return layout
