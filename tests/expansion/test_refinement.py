"""Choosing a sense: what its signature holds, and what it does to a search."""

import random

import pytest

from expander import Expander
from expander.bench.temporary_home import create_temporary_home
from expander.tuner import tune_index
from tests.support.lexicons import TinyWordnet
from tests.support.searches import Searcher, build_match

DOCUMENTS = {
    "product": "Official baseball: a hard round ball with a leather cover",
    "plural": "A dozen baseballs, good balls for practice",
    "report": "Baseball: the team won the game when the pitcher hit the ball for a run in the ninth inning",
    "tickets": "Baseball tickets for every game of the league",
    "bare": "Baseball",
    "sibling": "Basketball: an inflated round ball, the equipment to be thrown or kicked",
    "bird": "A crane is a wading bird of the marshes",
    "machine": "A crane lifts heavy objects on a building site",
    "bird and mouse": "The crane, a wading bird, ate a mouse or some other rodent",
    "machine and mouse": "Move the crane that lifts the load with the mouse of the computer",
    "sofa": "A sofa",
    "couch": "A couch",
    **{f"other {n}": f"A note on the weather of day {n}" for n in range(30)},
}
NAMES = list(DOCUMENTS)


@pytest.fixture(scope="module", params=["standard", "english", "english with a profile"])
def search(request, engine, make_index, home):
    field = {"type": "text", "analyzer": request.param.split()[0]}
    index = make_index([{"body": text} for text in DOCUMENTS.values()], {"body": field})
    with create_temporary_home(home) as temporary_home:
        if "profile" in request.param:
            tune_index(engine, index, home=temporary_home, fields=["body"])
        searcher = Searcher(engine, index, Expander.load(temporary_home))
        yield lambda text, **options: [
            NAMES[id] for id in searcher.get_hit_scores(build_match(text), **options)
        ]


def get_signature(expansion):
    return {addition.text: addition for addition in expansion.additions if addition.source == "signature"}


def test_a_choice_moves_its_sense_to_the_top_and_drops_nothing(search):
    ball, game = (search("baseball", senses={"baseball": sense}) for sense in ("ball", "ball game"))
    assert set(ball[:2]) == {"product", "plural"}
    assert set(game[:2]) == {"report", "tickets"}
    assert set(search("baseball", mode="off")) <= set(ball) & set(game)


def test_a_sibling_does_not_ride_the_signature_past_the_typed_word(search):
    hits = search("baseball", senses={"baseball": "ball"})
    assert hits.index("sibling") > hits.index("bare")


def test_the_typed_word_still_outranks_its_synonym(search):
    assert search("sofa", senses={"sofa": "sofa.n.01"})[:2] == ["sofa", "couch"]


def test_strict_drops_a_match_report_that_mentions_the_ball(search):
    assert set(search("baseball", senses={"baseball": "ball"}, strict=True)) == {
        "product",
        "plural",
        "sibling",
    }
    assert set(search("baseball", senses={"baseball": "ball game"}, strict=True)) == {"report", "tickets"}


def test_strict_with_no_choice_changes_nothing(search):
    assert search("baseball", strict=True) == search("baseball")


def test_several_words_are_refined_at_once(search):
    assert search("crane mouse", senses={"crane": "bird", "mouse": "rodent"})[0] == "bird and mouse"
    machines = {"crane": "lifting device", "mouse": "computer mouse"}
    assert search("crane mouse", senses=machines, strict=True) == ["machine and mouse"]


def test_a_signature_does_not_drown_the_other_typed_words(search):
    assert search("baseball tickets", senses={"baseball": "ball"})[0] == "tickets"


def test_a_refined_word_keeps_only_its_own_senses_words(expander):
    ball = expander.expand("baseball", senses={"baseball": "ball"})
    added = {addition.text for addition in ball.additions}
    assert "softball" in added and not added & {"baseball game", "inning", "pitcher"}
    assert next(iter(get_signature(ball))) == "ball"
    assert "ball" not in get_signature(expander.expand("baseball", senses={"baseball": "ball game"}))


def test_a_word_typed_twice_is_steered_once(expander):
    once, twice = (expander.expand(text, senses={"crane": "bird"}) for text in ("crane", "crane crane"))
    assert sum(addition.source == "signature" for addition in twice.additions) == len(get_signature(once))


def test_a_signature_holds_no_barred_word(expander):
    lexicon = expander.lexicon
    vocabulary = lexicon.get_vocabulary()
    # The senses next to an offensive one are where a slur could slip in.
    near = sorted(
        {id for s in lexicon.synsets.values() if s.offensive for ids in s.relations.values() for id in ids}
    )
    checked = 0
    for id in random.Random(3).sample(near, 60):
        word = lexicon.synsets[id].lemmas[0].lower()
        expansion = expander.expand(word, senses={word: id}, strict=True)
        words = {
            *get_signature(expansion),
            *(sign.text for typed in expansion.words for sign in typed.sense_indicators),
        }
        assert not [text for text in words if text in vocabulary.blocked_words], word
        checked += len(words)
    assert checked > 1000


def test_a_blocked_word_is_neither_signature_nor_sign(home, tmp_path):
    rules = tmp_path / "rules.txt"
    rules.write_text("@block bird\n")
    body = Expander.load(home, rules=rules).rewrite(
        {"query": build_match("crane")}, senses={"crane": "bird"}, strict=True
    )
    assert "'marshes'" in str(body) and "'bird" not in str(body)


def test_the_signature_is_in_the_documents_language(tmp_path):
    tiny = TinyWordnet()
    tower, key = tiny.add_synset("tower"), tiny.add_synset("key")
    castle, lock = (
        tiny.add_synset("castle", mero_part=tower),
        tiny.add_synset("lock", definition="opened by a key"),
    )
    for word, id in [("Schloss", castle), ("Schloss", lock), ("Turm", tower), ("Schlüssel", key)]:
        tiny.wordnet.get_index("de").add(word, id)
    expander = Expander.load(tiny.compile(tmp_path))

    def words(sense, target):
        return set(
            get_signature(
                expander.expand("Schloss", senses={"Schloss": sense}, from_language="de", to_language=target)
            )
        )

    assert "tower" in words("castle", "en") and "key" not in words("castle", "en")
    assert {"turm", "tower", "schlüssel"} & words("castle", "de") == {"turm"}
    assert {"turm", "key", "schlüssel"} & words("lock", "de") == {"schlüssel"}


def test_strict_across_languages_tells_the_translations_own_senses_apart(engine, make_index, tmp_path):
    tiny = TinyWordnet()
    weapon = tiny.add_synset("bow", definition="a weapon for shooting arrows")
    tiny.add_synset("bow", definition="a knot of ribbon")
    for id in (weapon, tiny.add_synset("arch")):
        tiny.wordnet.get_index("de").add("Bogen", id)
    texts = ["A bow with six arrows", "A bow of silk ribbon", "A stone arch"]
    index = make_index([{"body": text} for text in texts], {"body": {"type": "text"}})
    searcher = Searcher(engine, index, Expander.load(tiny.compile(tmp_path)))
    options = {"senses": {"Bogen": weapon}, "from_language": "de", "to_language": "en"}
    assert list(searcher.get_hit_scores(build_match("Bogen"), **options)) == [0, 1]
    assert searcher.get_hit_ids(build_match("Bogen"), strict=True, **options) == {0}
