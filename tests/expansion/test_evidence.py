"""Only the right words add documents: senses from context, and evidence from the index."""

import pytest

from expander import Expander
from expander.bench.temporary_home import create_temporary_home
from expander.expansion.candidates import Candidate, Relation
from expander.expansion.model import TextQuery
from expander.expansion.pipeline import SOURCES, ExpansionPipeline
from expander.rules import RuleSet
from expander.senses.extended_gloss import format_extended_gloss
from expander.senses.vector_cache import VectorCache, list_word_forms
from expander.tuner import tune_index

# A model-written catalogue.
PRODUCTS = [
    *("Kitchen blender", "Liquid soap", "Wheel bearing kit", "Mop head", "Door chain", "Iron door"),
    *("Stainless steel refrigerator", "Compact refrigerator with freezer", "French door refrigerator"),
    *("Dell laptop 15 inch", "Lenovo laptop 14 inch", "Acer laptop 13 inch", "Thin and light laptop"),
    *("Dell notebook 14 inch", "Lenovo notebook computer", "Acer notebook 15 inch", "Thin notebook PC"),
    *("Cordless optical mouse", "Cordless laser mouse", "Corded optical mouse", "Corded laser mouse"),
    *("Corded or cordless mouse", "Corded and cordless phone", "Cordless and corded drill"),
    *("Leather couch", "Velvet couch", "Sofa bed", "Cougar plush toy", "Mountain lion jigsaw"),
    *("Storage box", "Tool box", "Lunch box", "Peerless wall mount", "Peerless cart", "Peerless stand"),
    *("Garden trampoline", "Mini trampoline", "Trampoline net", "Dining table", "Chocolate bar", "Oak desk"),
]
BRAND_PRODUCTS = ["Puma running shoes", "Puma track jacket", "Puma gym bag"]


def list_alternatives(expansion):
    return {addition.text for word in expansion.iter_words() for addition in word.alternatives}


@pytest.fixture(scope="module")
def untuned(home):
    return {model: Expander.load(home, model=model) for model in (None, "none")}


@pytest.fixture(scope="module")
def shop(engine, make_index, home):
    documents = [{"title": title, "brand": "Acme", "price": 1} for title in PRODUCTS]
    documents += [{"title": title, "brand": "Puma", "price": 2} for title in BRAND_PRODUCTS]
    index = make_index(
        documents, {"title": {"type": "text", "analyzer": "english"}, "brand": {"type": "keyword"}}
    )
    with create_temporary_home(home) as temporary_home:
        tune_index(engine, index, home=temporary_home, fields=["title"])
        expanders = {model: Expander.load(temporary_home, model=model) for model in (None, "none")}

        def search_titles(text, model=None):
            body = {
                "query": {"match": {"title": {"query": text, "operator": "and"}}},
                "sort": ["price"],
                "size": 100,
            }
            rewritten = expanders[model].rewrite(
                body, index=index, mappings=engine.request("GET", f"/{index}")
            )
            return {hit["_source"]["title"] for hit in engine.search(index, rewritten)["hits"]["hits"]}

        yield search_titles


@pytest.mark.parametrize("model", [None, "none"])
@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("phone case", "lawsuit"),
        ("plant pot", "toilet"),
        ("ceiling fan", "lover"),
        ("java developer", "espresso"),
        ("glass doors", "spoon"),
        ("enclosed", "shuted in"),
        ("mens shirt", "chessman"),
        ("cat litter", "caterpillar"),
        ("salmon recipe", "pinkish-orange"),
        ("phone case", "earphone"),
    ],
)
def test_a_wrong_sense_adds_nothing(untuned, model, text, wrong):
    assert wrong not in {addition.text for addition in untuned[model].expand(text).additions}


@pytest.mark.parametrize(
    ("text", "expected", "wrong"),
    [
        ("bathroom vanity", "dressing table", "egotism"),
        ("wingback chair", "chairs", "quarterback"),
        ("terracotta plant pot", "flowerpot", "jackpot"),
        ("baseball tickets", "softball", "tennis"),
    ],
)
def test_context_chooses_the_sense(expander, text, expected, wrong):
    assert {expected, wrong} & list_alternatives(expander.expand(text)) == {expected}


def test_context_does_not_split_an_underspecified_sense(expander):
    word = expander.expand("baseball tickets").words[0]
    assert [sense.prior for sense in word.senses] == [1.0, 1.0]


def test_the_sense_picker_uses_the_context_of_the_query(expander):
    first_ids = [expander.senses("mouse", context=text)[0].ids for text in ("wireless mouse", "mouse genome")]
    assert "03793489-n" in first_ids[0] and "02330245-n" in first_ids[1]


def test_rejected_words_come_with_a_reason_on_request(expander):
    assert not expander.expand("bank").words[0].rejected
    rejected = expander.expand("bank", include_rejected=True).words[0].rejected
    assert {"depository financial institution": "its sense is improbable here"}.items() <= {
        item.text: item.reason for item in rejected
    }.items()


@pytest.mark.parametrize("mode", ["precise", "balanced", "broad"])
@pytest.mark.parametrize("word", ["muslim", "jew", "christians", "buddhist", "germans", "arab", "catholic"])
def test_a_word_for_a_people_gets_only_forms_and_synonyms(expander, word, mode):
    additions = expander.expand(word, mode=mode).additions
    assert {addition.source for addition in additions} <= {"form", "spelling", "synonym"}
    assert not {addition.text for addition in additions} & {"islamism", "caliph", "zionist", "arabian horse"}


@pytest.mark.parametrize("model", [None, "none"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("blender", {"Kitchen blender"}),
        ("bearings", {"Wheel bearing kit"}),
        ("door chains", {"Door chain"}),
        ("puma", set(BRAND_PRODUCTS)),
        ("cordless optical mouse", {"Cordless optical mouse"}),
        ("xbox", set()),
        ("paperless", set()),
        ("trampolene net", {"Trampoline net"}),
        ("sofa", {"Sofa bed", "Leather couch", "Velvet couch"}),
    ],
)
def test_the_index_rejects_collisions_opposites_brands_and_false_corrections(shop, model, text, expected):
    assert shop(text, model) == expected


@pytest.mark.parametrize(
    ("text", "expected"), [("fridge", "French door refrigerator"), ("laptop", "Thin notebook PC")]
)
def test_document_vectors_admit_a_loose_link(shop, text, expected):
    assert expected in shop(text) - shop(text, "none")


def test_stored_and_fresh_vectors_are_equal(expander, home):
    with create_temporary_home(home) as temporary_home:
        lexicon = Expander.load(temporary_home, model="none").lexicon
        fresh = VectorCache(lexicon, expander.encoder).get_gloss_vectors(["02799071-n", "00471613-n"])
        writer = VectorCache(lexicon, expander.encoder)
        writer.precompute(["00471613-n", "02799071-n"])
        assert (
            VectorCache(lexicon, expander.encoder).get_gloss_vectors(["02799071-n", "00471613-n"]) == fresh
        ).all()


def test_a_stored_gloss_is_found_without_formatting_it(expander, home, monkeypatch):
    with create_temporary_home(home) as temporary_home:
        lexicon = Expander.load(temporary_home, model="none").lexicon
        cache = VectorCache(lexicon, expander.encoder)
        cache.precompute(["02799071-n"])
        expected = cache.get_text_vector(format_extended_gloss(lexicon, "02799071-n"))
        monkeypatch.setattr("expander.senses.vector_cache.format_extended_gloss", None)
        assert (cache.get_gloss_vectors(["02799071-n"])[0] == expected).all()


def test_precomputed_words_cover_lemmas_and_common_inflections(expander):
    forms = list_word_forms(expander.lexicon)
    assert {"fridge", "clothes closet", "sofas", "chairs", "restoring"} <= set(forms)
    assert forms.index("chair") < forms.index("chairs") < forms.index("clothes closet")


@pytest.mark.parametrize("mode", ["precise", "balanced", "broad"])
@pytest.mark.parametrize("model", [None, "none"])
def test_listing_rejected_candidates_changes_no_addition(home, model, mode):
    expander = Expander.load(home, model=model)
    for text in [*PRODUCTS[::4], "phone case", "baseball"]:
        expected = expander.expand(text, mode=mode, include_rejected=True).additions
        assert expander.expand(text, mode=mode).additions == expected


def test_a_new_source_needs_no_other_change(expander):
    class ReversedWords:
        def generate_candidates(self, term, context):
            yield Candidate([term.word.key[::-1]], Relation("mirror", evidence="none"), "reversed")

    pipeline = ExpansionPipeline(
        expander.lexicon, "en", "en", None, RuleSet(), sources=(*SOURCES, ReversedWords())
    )
    additions = pipeline.expand(TextQuery("sofa"), "balanced").additions
    assert {("afos", "mirror"), ("couch", "synonym")} <= {
        (addition.text, addition.source) for addition in additions
    }


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("black 5 drawer dresser by guilford", "draftsman"),
        ("tall free standing pet gate", "positron emission tomography"),
        ("tall storage cabinet", "tallness"),
        ("fleur de lis wall sconce", "delaware"),
        ("bistro table", "biztro"),
        ("salmon recipe", "formula"),
        ("printer cartridge", "cart ridge"),
        ("printer cartridge", "print"),
    ],
)
def test_a_shoppers_query_gets_no_unrelated_word(expander, text, wrong):
    assert wrong not in list_alternatives(expander.expand(text))
