"""The same word written otherwise finds the same documents."""

from itertools import product

import pytest

from expander import Expander
from expander.bench.temporary_home import create_temporary_home
from expander.tuner import tune_index
from tests.support.searches import Searcher, build_match

GROUPS = [
    ("18-Volt drill", "18v drill", "18 volts drill"),
    ("4 in. trim", "4 inch trim", '4" trim', "4in trim"),
    ("16 GB card", "16gb card", "16-gigabyte card"),
    ("2-door cabinet", "two door cabinet", "2 door cabinet", "two-door cabinet"),
    ("6ft hdmi", "6 ft hdmi", "6 feet hdmi"),
    ("usb2.0 hub", "usb 2.0 hub"),
    ("Mens shirt", "Men's shirt", "Men’s shirt"),
    ("personalization service", "personalisation service"),
    ("Color wheel", "Colour wheel"),
    ("gray jewelry", "grey jewellery"),
    ("teapot", "tea pot"),
]
DISTRACTORS = ["18 in. 12-Volt drill", "BC1011", "4 pack trim", "8 door cabinet 2", "tor guide", "Café table"]
TITLES = [*(title for group in GROUPS for title in group), *DISTRACTORS]


@pytest.fixture(scope="module", params=[False, True], ids=["untuned", "tuned"])
def searcher(request, engine, make_index, home):
    index = make_index([{"body": title} for title in TITLES], {"body": {"type": "text"}})
    with create_temporary_home(home) as temporary_home:
        if request.param:
            tune_index(engine, index, home=temporary_home, fields=["body"], language="en", model="none")
        yield Searcher(engine, index, Expander.load(temporary_home, model="none"))


def search_titles(searcher, text, mode="literal"):
    return {TITLES[id] for id in searcher.get_hit_ids(build_match(text, operator="and"), mode=mode)}


@pytest.mark.parametrize("group", GROUPS, ids=lambda group: group[0])
def test_each_spelling_finds_the_others(searcher, group):
    for text, mode in product(group, ["literal", "balanced"]):
        assert search_titles(searcher, text, mode) == {*group, *search_titles(searcher, text, "off")}, text


@pytest.mark.parametrize("text", ["BC1010", "tour guide", "18w drill", "three door cabinet"])
def test_a_different_number_or_word_is_not_found(searcher, text):
    assert not search_titles(searcher, text)


def test_accents_are_optional(searcher):
    assert "cafe" in {
        addition.text for addition in searcher.expander.expand("café", mode="literal").additions
    }
    assert search_titles(searcher, "cafe table") == {"Café table"}


@pytest.mark.parametrize(
    ("typed", "wrong"),
    [("four", "for"), ("prise", "price"), ("promise", "promize"), ("filled", "filed"), ("poet", "pet")],
)
def test_a_regional_pattern_does_not_change_an_unrelated_word(expander, typed, wrong):
    assert wrong not in {addition.text for addition in expander.expand(typed, mode="literal").additions}
