"""How every command handles I/O errors, encodings and interrupts."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from expander import cli


@pytest.fixture
def run_command(home):
    def run_command(*arguments, stdout=subprocess.PIPE, **variables):
        command = [sys.executable, "-m", "expander", *arguments]
        variables = os.environ | {"EXPANDER_HOME": str(home)} | variables
        return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, env=variables, timeout=60)

    return run_command


@pytest.mark.parametrize("arguments", [("expand", "car", "--json"), ("senses", "car"), ("classes", "--csv")])
def test_closed_pipe_exits_without_output(run_command, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        assert run_command(*arguments, stdout=pipe).stderr == b""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="There is no device that is always full.")
@pytest.mark.parametrize("arguments", [("expand", "car"), ("classes", "--json")])
def test_a_full_disk_is_one_message(run_command, arguments):
    with Path("/dev/full").open("wb") as full_device:
        result = run_command(*arguments, stdout=full_device)
    assert result.returncode == 1
    assert result.stderr.splitlines() == [b"Error: Reading or writing failed: No space left on device."]


def test_output_is_utf8_under_any_default_encoding(run_command):
    assert "猫" in run_command("expand", "猫 car", PYTHONIOENCODING="cp1252").stdout.decode()


def test_an_argument_in_another_encoding_is_one_message(run_command):
    result = run_command("expand", b"caf\xe9", "--json")
    assert result.returncode == 1 and result.stderr.startswith(b"Error: An argument is not UTF-8")


def test_ctrl_c_during_import_exits_with_130(monkeypatch):
    def raise_interrupt(name):
        raise KeyboardInterrupt

    monkeypatch.setattr(cli, "import_module", raise_interrupt)
    with pytest.raises(SystemExit, match="130"):
        cli.main(["serve"])


def test_senses_in_a_variable_may_hold_spaces(run_command):
    result = run_command(
        "expand", "baseball hot dog", EXPANDER_SENSE="baseball=field game, hot dog=frank.n.02"
    )
    assert result.stdout.count(b"refined to") == 2
