import sys
import threading
import weakref

import pytest

from expander.rules import RulesFile, file
from tests.support.waiting import wait_until


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(file, "POLL_SECONDS", 0.01)
    (tmp_path / "rules.txt").write_text("zork => blorb\n")
    return tmp_path / "rules.txt"


def get_synonyms(rules_file):
    matches = rules_file.get_rules().get_rule_set().find_matches("zork", "en", lambda _: ())
    return [text for match in matches for text, _ in match.synonyms]


def poll_repeatedly(rules_file):
    for _ in range(3):
        rules_file.reload(settled_only=True)


def test_the_last_valid_rules_stay(path, caplog):
    rules_file = RulesFile(path)
    for text in ("zork => quux\n", "zork =>\n"):
        path.write_text(text)
        rules_file.reload()
        assert get_synonyms(rules_file) == ["quux"]
    assert "line 1" in rules_file.error and "line 1" in caplog.text
    path.unlink()
    rules_file.reload()
    assert "No such file" in rules_file.error and get_synonyms(rules_file) == ["quux"]


def test_callers_get_the_old_rules_while_the_new_ones_are_parsed(path):
    is_parsing, may_finish = threading.Event(), threading.Event()

    def check_pin(*_):
        is_parsing.set()
        may_finish.wait(20)

    rules_file = RulesFile(path, check_pin)
    assert get_synonyms(rules_file) == ["blorb"]
    path.write_text("zork => quux\n@pin a = b\n")
    assert is_parsing.wait(20)
    assert get_synonyms(rules_file) == ["blorb"]
    may_finish.set()
    wait_until(lambda: get_synonyms(rules_file) == ["quux"])


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has file leases.")
def test_a_file_that_is_open_for_writing_is_not_applied(path):
    rules_file = RulesFile(path)
    with path.open("w") as writer:
        print("zork => quux", file=writer, flush=True)
        poll_repeatedly(rules_file)
        assert get_synonyms(rules_file) == ["blorb"]
        print("zork => foo", file=writer)
    wait_until(lambda: get_synonyms(rules_file) == ["quux", "foo"])


@pytest.mark.parametrize("fragment", ["", "zork => qu"])
def test_a_truncated_file_is_applied_only_after_a_delay(path, monkeypatch, fragment):
    monkeypatch.setattr(file, "_TRUNCATED_SECONDS", 1e9)
    rules_file = RulesFile(path)
    assert get_synonyms(rules_file) == ["blorb"]
    path.write_text(fragment)
    poll_repeatedly(rules_file)
    assert get_synonyms(rules_file) == ["blorb"]
    monkeypatch.setattr(file, "_TRUNCATED_SECONDS", 0)
    wait_until(lambda: get_synonyms(rules_file) != ["blorb"])


def test_a_reload_frees_the_old_rules_without_a_garbage_collection(load_rules):
    expander = load_rules("zork, blorb\n")
    expander.expand("zork")
    old_section = weakref.ref(expander.rules.get_rules().sections[0])
    expander.rules.paths[0].write_text("zork, quux\n")
    expander.rules.reload()
    assert [addition.text for addition in expander.expand("zork").additions] == ["quux"]
    assert old_section() is None
