"""The lexicon, profile and rules file of release 0.1.0 open whole. `write_files.py` wrote the first two."""

import random
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest

from expander import Expander
from expander.errors import StoreError
from expander.lexicon import Lexicon
from expander.profile import Profile
from expander.storage.file_format import Store
from expander.storage.integrity import list_storage_problems

DIRECTORY = Path(__file__).parent
EXPECTED = msgspec.json.decode((DIRECTORY / "records.json").read_bytes())
OBSOLETE_TABLES = {"prepared", "additions"}
"""A cache of that release's scores, which is computed on demand instead."""


@pytest.fixture
def old_home(tmp_path):
    return shutil.copytree(DIRECTORY / "home", tmp_path / "home")


@pytest.fixture
def opened_tables(monkeypatch):
    """The tables that the readers open, with the record types that they use."""
    tables, get_table = {}, Store.get_table

    def record_table(store, name, record_type):
        tables[name] = get_table(store, name, record_type)
        return tables[name]

    monkeypatch.setattr(Store, "get_table", record_table)
    return tables


def assert_contains(actual, expected):
    """A record may have gained fields, and may have lost none."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        assert len(actual) >= len(expected)
        for actual_item, expected_item in zip(actual, expected, strict=False):
            assert_contains(actual_item, expected_item)
    else:
        assert actual == expected


def assert_tables_match(tables, expected_tables):
    for name in expected_tables.keys() - OBSOLETE_TABLES:
        assert list(tables[name]) == list(expected_tables[name]), name
        for key, expected in expected_tables[name].items():
            # The round trip decodes the fields that a record keeps as raw bytes.
            record = msgspec.msgpack.decode(msgspec.msgpack.encode(tables[name][key]))
            assert_contains(msgspec.to_builtins(record), expected)


def test_every_lexicon_record_is_read(old_home, opened_tables):
    lexicon = Lexicon(old_home / "lexicon.bin")
    for language in lexicon.about.languages:
        assert lexicon.get_parent_table(language) and lexicon.get_vocabulary(language).skeletons
    assert_contains(msgspec.to_builtins(lexicon.about), EXPECTED["lexicon"]["metadata"])
    assert_tables_match(opened_tables, EXPECTED["lexicon"]["tables"])


def test_every_profile_record_is_read(old_home, opened_tables):
    profile = Profile(old_home / "profiles" / "shop.profile")
    assert_contains(msgspec.to_builtins(profile.about), EXPECTED["profile"]["metadata"]["about"])
    assert_contains(msgspec.to_builtins(profile.analysis), EXPECTED["profile"]["metadata"]["analysis"])
    assert_tables_match(opened_tables, EXPECTED["profile"]["tables"])


@pytest.mark.parametrize("model", [None, "none"], ids=["encoder", "no encoder"])
def test_old_files_expand_together(old_home, model):
    expander = Expander.load(old_home, rules=old_home / "rules.txt", model=model)

    def get_weights(text, **options):
        words = expander.expand(text, index="shop", **options).words
        return {addition.text: addition.weight for word in words for addition in word.alternatives}

    assert "couch" in get_weights("sofa") and "sofa" not in get_weights("couch")
    assert "hooded top" in get_weights("hoodie") and "flashlight" in get_weights("torch")
    assert get_weights("kicks")["plimsolls"] == pytest.approx(get_weights("kicks")["sneakers"] / 2, abs=0.01)
    assert get_weights("table lamp") == {}
    assert "lamp" in get_weights("lampo", from_language="eo")
    assert expander.expand("baseball", index="shop").words[0].chosen == ("en-6-n",)


def test_zeroed_block_is_detected_without_a_checksum(old_home):
    path = old_home / "lexicon.bin"
    content = path.read_bytes()
    path.write_bytes(content[:4000] + bytes(9000) + content[13_000:])
    with pytest.raises(StoreError, match="damaged"):
        Lexicon(path)


def test_damage_without_a_checksum_raises_only_store_errors(old_home, opened_tables):
    path, generator = old_home / "profiles" / "shop.profile", random.Random(0)
    original = path.read_bytes()
    for _ in range(300):
        damaged = bytearray(original)
        damaged[generator.randrange(len(damaged))] ^= 1 << generator.randrange(8)
        path.write_bytes(damaged)
        with suppress(StoreError):
            Profile(path)
            for table in opened_tables.values():
                for key, _ in table.items():
                    table.get(key)
    assert str(path) in list_storage_problems(old_home)[0]
