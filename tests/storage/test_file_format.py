"""Stored files under damage, overwriting and sharing."""

import gc
import os
import random
import stat
import subprocess
import sys
import tempfile

import numpy as np
import pytest

from expander.errors import StoreError
from expander.storage.file_format import Store, write_store
from expander.storage.integrity import list_storage_problems

ROWS = {f"key {number}": [number, number**2] for number in range(2000)}


def write_file(path, kind="profile", rows=ROWS, **arguments):
    write_store(path, kind=kind, version=1, meta={"a": 1}, tables={"rows": rows.items()}, **arguments)
    return path


def open_file(path, kind="profile"):
    return Store(path, kind=kind, version=1, remedy="Rebuild it.")


def read_rows(store):
    return dict(store.get_table("rows", list[int]).items())


@pytest.fixture
def snapshot_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    return tmp_path / f"expander-snapshots-{os.geteuid()}"


def test_every_one_bit_change_is_detected(tmp_path):
    path = write_file(tmp_path / "a", rows={"a": [1], "b": [2]}, arrays={"values": np.arange(3)})
    original, generator = path.read_bytes(), random.Random(0)
    prefix_bits = [(offset, bit) for offset in range(32) for bit in range(8)]
    for offset, bit in prefix_bits + [(offset, generator.randrange(8)) for offset in range(len(original))]:
        damaged = bytearray(original)
        damaged[offset] ^= 1 << bit
        path.write_bytes(damaged)
        with pytest.raises(StoreError, match=r"damaged\. Rebuild it"):
            open_file(path)


@pytest.mark.parametrize("length", [0, 5, 31, 32, 1000, -1])
def test_truncated_file_is_rejected(tmp_path, length):
    path = write_file(tmp_path / "a")
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(StoreError, match="damaged"):
        open_file(path)


def test_open_file_survives_being_overwritten_in_place(tmp_path):
    path = write_file(tmp_path / "lexicon.bin", "lexicon")
    store = open_file(path, "lexicon")
    assert list_storage_problems(tmp_path) == []
    path.write_bytes(b"shorter")
    assert read_rows(store) == ROWS
    (problem,) = list_storage_problems(tmp_path)
    assert str(path) in problem and "overwritten" in problem


def test_readers_share_one_snapshot_and_the_last_deletes_it(tmp_path, snapshot_directory):
    stores = [open_file(write_file(tmp_path / name)) for name in "ab"]
    (snapshot,) = snapshot_directory.iterdir()
    stores.pop()
    assert snapshot.exists()
    stores.pop()
    assert not snapshot.exists()


def test_snapshot_of_a_killed_process_is_deleted(tmp_path, snapshot_directory):
    script = (
        "import os, pathlib, sys; from expander.storage.file_format import Store;"
        "store = Store(pathlib.Path(sys.argv[1]), kind='profile', version=1, remedy=''); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, write_file(tmp_path / "a")], check=True)
    (orphan,) = snapshot_directory.iterdir()
    open_file(write_file(tmp_path / "b", rows={}))
    assert not orphan.exists()


def test_snapshot_directory_that_others_can_write_is_not_used(tmp_path, snapshot_directory, caplog):
    snapshot_directory.mkdir()
    snapshot_directory.chmod(0o777)
    path = write_file(tmp_path / "a")
    store = open_file(path)
    path.write_bytes(b"")
    assert read_rows(store) == ROWS
    assert not list(snapshot_directory.iterdir()) and "TMPDIR" in caplog.text


def test_arrays_are_read_only_views_that_outlive_the_store(tmp_path):
    arrays = {
        "matrix": np.arange(12, dtype=np.float16).reshape(3, 4).T,
        "empty": np.zeros((0, 4), np.int8),
        "scalar": np.array(7),
    }
    store = open_file(write_file(tmp_path / "a", arrays=arrays))
    views = {name: store.get_array(name) for name in arrays}
    assert np.shares_memory(views["matrix"], store.get_array("matrix"))
    del store
    gc.collect()
    for name, view in views.items():
        np.testing.assert_array_equal(view, arrays[name], strict=True)
        assert not view.flags.writeable


@pytest.mark.parametrize(("directory_mode", "expected_mode"), [(0o755, 0o600), (0o2775, 0o640)])
def test_profile_is_private(tmp_path, directory_mode, expected_mode):
    tmp_path.chmod(directory_mode)
    assert stat.S_IMODE(write_file(tmp_path / "a").stat().st_mode) == expected_mode
