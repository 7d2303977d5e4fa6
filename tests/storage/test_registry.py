"""Reloading profiles, and finding them by the name that was tuned."""

import asyncio
import gc
import shutil
import threading
import weakref

import pytest

from expander.profile import ProfileRegistry, registry
from expander.storage.home import get_lexicon_path
from expander.storage.integrity import list_storage_problems
from tests.support.profiles import make_profile


@pytest.fixture
def own_home(home, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_SCAN_INTERVAL_SECONDS", 0)
    get_lexicon_path(tmp_path).symlink_to(get_lexicon_path(home))
    return tmp_path


def test_half_written_file_is_reported_and_not_applied(own_home, caplog):
    path = make_profile(own_home, ["lamp"], "shop").path
    new_content = path.read_bytes()
    make_profile(own_home, ["sofa"], "shop")
    profiles = ProfileRegistry(own_home)
    old_profile, generation = weakref.ref(profiles.find(["shop"])), profiles.generation

    path.write_bytes(new_content[: len(new_content) // 2])
    assert profiles.find(["shop"]).get_stats("sofa") and profiles.generation == generation
    (problem,) = list_storage_problems(own_home)
    assert str(path) in problem and problem in caplog.text

    path.write_bytes(new_content)
    assert profiles.find(["shop"]).get_stats("lamp") and profiles.generation != generation
    assert list_storage_problems(own_home) == []
    caplog.clear()
    gc.collect()
    assert old_profile() is None


def test_reload_does_not_block_the_event_loop(own_home, monkeypatch):
    source = make_profile(own_home, ["sofa"], "shop").path.rename(own_home / "saved")
    profiles, release, open_profile = ProfileRegistry(own_home), threading.Event(), registry.Profile
    profiles.refresh()
    monkeypatch.setattr(registry, "Profile", lambda path: release.wait(30) and open_profile(path))

    async def find_profile():
        return profiles.find(["shop"])

    shutil.copyfile(source, profiles.get_path("shop"))
    assert asyncio.run(find_profile()) is None
    release.set()
    profiles.refresh()
    assert asyncio.run(find_profile()).name == "shop"


@pytest.mark.parametrize(
    ("tuned_name", "index", "aliases", "is_covered"),
    [
        ("shop", "shop-v2", ["shop"], True),
        ("shop", "shop-v2", ["other"], False),
        ("logs", ".ds-logs-2027.01.08-000002", [], True),
        ("logs", ".ds-logs-000002", [], True),
        ("logs", ".ds-logs-app-2027.01.08-000002", [], False),
        ("logs-*", ".ds-logs-app-2027.01.08-000002", [], True),
        ("logs-*,-logs-app", ".ds-logs-app-2027.01.08-000002", [], False),
    ],
)
def test_profile_follows_the_tuned_name(own_home, tuned_name, index, aliases, is_covered):
    make_profile(own_home, ["sofa"], tuned_name, indices=("original",))
    assert bool(ProfileRegistry(own_home).find([index], {index: aliases})) == is_covered


def test_profile_that_sampled_the_index_precedes_that_of_its_alias(own_home):
    make_profile(own_home, ["lamp"], "new", indices=("shop-v2", "shop-v3"))
    make_profile(own_home, ["sofa"], "shop", indices=("shop-v1",))
    matching = ProfileRegistry(own_home).list_matching(["shop-v2"], {"shop-v2": ["shop"]})
    assert [profile.name for profile in matching] == ["new", "shop"]
