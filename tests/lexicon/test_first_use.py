"""First use, in real processes. They compile a tiny wordnet in place of the bundled one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from expander.errors import StoreError
from expander.lexicon.first_use import open_lexicon
from tests.support.wordnets import ENGLISH, format_lmf

BUILD = """
import os, runpy, sys
from pathlib import Path
from expander.builder import build, compiler, sources

build.read_sources = lambda *_: sources.read_sources([Path(sys.argv[2])])
if "--die" in sys.argv:
    compiler._create_synset = lambda *_: os._exit(9)
runpy.run_module("expander.builder", run_name="__main__")
"""


def start_build(tmp_path, *flags):
    if not (source := tmp_path / "en.xml").exists():
        source.write_text(format_lmf("en", ENGLISH))
    command = [sys.executable, "-c", BUILD, tmp_path / "home", source, *flags]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_of_processes_that_start_at_once_one_builds(tmp_path):
    processes = [start_build(tmp_path) for _ in range(2)]
    outputs = [process.communicate() for process in processes]
    assert [process.returncode for process in processes] == [0, 0]
    assert [out for out, _ in outputs] == ["", ""]
    assert sum("Linking words" in progress for _, progress in outputs) == 1
    assert "castle" in open_lexicon(tmp_path / "home").get_vocabulary().entries


def test_a_build_killed_while_writing_leaves_no_lexicon_and_no_lock(tmp_path):
    killed = start_build(tmp_path, "--die")
    killed.communicate()
    assert killed.returncode == 9
    assert not (tmp_path / "home" / "lexicon.bin").exists()
    start_build(tmp_path).communicate()
    assert [path.name for path in (tmp_path / "home").iterdir() if path.stat().st_size] == ["lexicon.bin"]


def test_a_home_that_cannot_be_written_is_a_clear_error():
    with pytest.raises(StoreError, match=r"Cannot write the lexicon.*Set EXPANDER_HOME"):
        open_lexicon(Path(os.devnull, "home"))
