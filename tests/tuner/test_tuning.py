"""Sampling and the command, with a tiny lexicon, since they do not depend on its size."""

import json

import pytest

from expander.cli import main
from expander.encoder import load_encoder
from expander.engine import EngineError
from expander.errors import InputError
from expander.profile import ProfileRegistry
from expander.tuner import sources, tune_documents, tune_index
from tests.support.lexicons import build_tiny_lexicon

TEXT, ENGLISH = {"type": "text"}, {"type": "text", "analyzer": "english"}
SHOP = [
    {"title": f"leather sofa {n}", "body": f"a couch for running dogs, number {n}", "status": "in stock"}
    for n in range(30)
]


@pytest.fixture(scope="module")
def model_directory():
    """The default encoder, which `tiny_home` turns off."""
    return str(load_encoder().directory)


@pytest.fixture
def tiny_home(tmp_path, monkeypatch):
    monkeypatch.setenv("EXPANDER_MODEL", "none")
    return build_tiny_lexicon(tmp_path, [("sofa", "couch"), ("leather",), ("number",)], [("violin", "viola")])


@pytest.fixture(scope="module")
def split_index(make_index):
    """2,000 documents in three shards: the first half hold `early`, and the rest `late`."""
    documents = [{"body": f"sofa {'early' if n < 1000 else 'late'} w{n}x", "n": n} for n in range(2000)]
    return make_index(documents, {"body": TEXT}, {"number_of_shards": 3})


def test_an_index_is_counted_under_its_own_analyzer_and_left_unchanged(engine, make_index, tiny_home):
    index = make_index(SHOP, {"title": ENGLISH, "body": ENGLISH, "status": TEXT})
    before = engine.request("GET", f"/{index}")
    profile = tune_index(engine, index, home=tiny_home).profile
    assert set(profile.about.fields) == {"title", "body"}
    assert (profile.about.language, profile.about.documents, profile.about.sampled) == ("en", 30, 30)
    assert (profile.get_stats("dogs").term, profile.get_stats("dogs").df) == ("dog", 30)
    assert profile.get_stats("stock") is None
    assert ProfileRegistry(tiny_home).find([index]).path == profile.path
    assert engine.request("GET", f"/{index}") == before
    totals = engine.request("GET", f"/{index}/_stats")["_all"]["total"]
    assert (totals["search"]["open_contexts"], totals["indexing"]["index_total"]) == (0, 30)


def test_the_sample_is_bounded_random_and_repeatable(engine, split_index, tiny_home):
    def sample_ids(seed):
        profile = tune_index(engine, split_index, home=tiny_home, sample=300, seed=seed).profile
        assert 230 <= profile.about.sampled <= 300
        assert 0.35 < profile.get_stats("early").df / profile.about.sampled < 0.65
        return {n for n in range(2000) if profile.get_stats(f"w{n}x")}

    assert sample_ids(1) == sample_ids(1) != sample_ids(2)


def test_a_filter_narrows_the_sample_and_progress_is_reported(engine, split_index, tiny_home):
    reports = []
    late = {"range": {"n": {"gte": 1900}}}
    profile = tune_index(
        engine, split_index, home=tiny_home, filter=late, progress=lambda *report: reports.append(report)
    ).profile
    assert (profile.about.sampled, profile.about.filtered, profile.get_stats("early")) == (100, True, None)
    assert ("Sampling", 100, 100) in reports


def test_a_pattern_or_alias_covers_its_concrete_indices(engine, make_index, tiny_home):
    first, other = make_index(SHOP), make_index(SHOP[:5])
    for index in (first, other):
        engine.request("PUT", f"/{index}/_alias/{first}-alias")
    for name in (f"{first}-alias", f"{first[:-1]}*,{other}"):
        about = tune_index(engine, name, home=tiny_home).profile.about
        assert (set(about.indices), about.sampled) == ({first, other}, 35)
        assert not about.filtered
    engine.request("PUT", f"/{first}/_alias/{first}-part", {"filter": {"ids": {"values": ["1", "2"]}}})
    about = tune_index(engine, f"{first}-part", home=tiny_home).profile.about
    assert (about.sampled, about.filtered) == (2, True)


def test_classifications_follow_the_mappings(engine, make_index, tiny_home):
    grams = {"tokenizer": "standard", "filter": ["lowercase", "grams"]}
    analysis = {"analyzer": {"grams": grams}, "filter": {"grams": {"type": "edge_ngram", "max_gram": 10}}}
    variants = {"en": ENGLISH, "raw": {"type": "keyword"}, "start": {"type": "text", "analyzer": "grams"}}
    mappings = {
        "title": {"type": "keyword", "fields": variants, "copy_to": ["all", "words"]},
        "body": {"type": "text", "analyzer": "keyword", "copy_to": "words"},
        "status": {"type": "keyword", "copy_to": "all"},
        "all": TEXT,
        "words": TEXT,
        "reviews": {"type": "nested", "properties": {"text": TEXT}},
    }
    documents = [item | {"reviews": [{"text": "a fine violin"}]} for item in SHOP]
    tuning = tune_index(engine, make_index(documents, mappings, {"analysis": analysis}), home=tiny_home)
    assert set(tuning.profile.about.fields) == {"title.en", "words", "reviews.text"}
    assert tuning.profile.get_stats("leather").cf == tuning.profile.get_stats("violin").cf == 30


def test_named_fields_override_the_classifications(engine, make_index, tiny_home):
    index = make_index(SHOP)
    assert set(tune_index(engine, index, home=tiny_home, fields=["status", "t*"]).profile.about.fields) == {
        "status",
        "title",
    }
    with pytest.raises(InputError, match="The text fields are: body, status, title"):
        tune_index(engine, index, home=tiny_home, fields=["titel"])


@pytest.mark.parametrize(
    ("documents", "mappings", "message"),
    [
        ([], {"body": TEXT}, "no documents to sample"),
        ([{"status": "open"}], None, "status: named like a label"),
        ([{"price": 3}], None, "no text fields"),
        (SHOP, {"_source": {"enabled": False}}, "_source"),
    ],
)
def test_an_index_without_prose_is_refused_with_the_cause(
    engine, make_index, tiny_home, documents, mappings, message
):
    with pytest.raises(InputError, match=message):
        tune_index(engine, make_index(documents, mappings), home=tiny_home)
    assert not list(ProfileRegistry(tiny_home))


def test_credentials_that_may_not_analyze_still_tune(engine, make_index, tiny_home, monkeypatch):
    def raise_forbidden(*_):
        raise EngineError("forbidden", status=403)

    index = make_index(SHOP)
    monkeypatch.setattr(engine, "analyze", raise_forbidden)
    profile = tune_index(engine, index, home=tiny_home).profile
    assert (profile.get_stats("sofa").df, profile.analysis.analyzers_agree) == (30, False)


FRAGMENT_ANALYSIS = {
    "analyzer": {
        "by_filter": {"tokenizer": "standard", "filter": ["lowercase", "prefixes"]},
        "by_tokenizer": {"tokenizer": "ngram"},
        "folding": {"tokenizer": "standard", "filter": ["lowercase", "asciifolding"]},
    },
    "filter": {"prefixes": {"type": "edge_ngram", "max_gram": 10}},
}


@pytest.mark.parametrize(
    ("may_read_settings", "expected"), [(True, {"title", "title.folding"}), (False, {"title"})]
)
def test_a_read_only_key_never_makes_an_ngram_field_prose(
    engine, make_index, tiny_home, monkeypatch, may_read_settings, expected
):
    subfields = {
        name: {"type": "text", "analyzer": name, "search_analyzer": "standard"}
        for name in FRAGMENT_ANALYSIS["analyzer"]
    }
    documents = [{"title": document["title"]} for document in SHOP]
    index = make_index(documents, {"title": ENGLISH | {"fields": subfields}}, {"analysis": FRAGMENT_ANALYSIS})
    send_request = engine.request

    def send_restricted_request(method, path, *arguments, **options):
        if path.endswith("/_analyze") or (path == f"/{index}" and not may_read_settings):
            raise EngineError("security_exception: the action is unauthorized", status=403)
        return send_request(method, path, *arguments, **options)

    monkeypatch.setattr(engine, "request", send_restricted_request)
    assert set(tune_index(engine, index, home=tiny_home).profile.about.fields) == expected


def test_an_index_without_sequence_numbers_is_sampled(engine, split_index, tiny_home, monkeypatch, caplog):
    send_request = engine.request

    def reject_seq_no(method, path, body=None, *arguments, **options):
        if "_seq_no" in str(body):
            raise EngineError("illegal_argument_exception: sequence numbers are disabled", status=400)
        return send_request(method, path, body, *arguments, **options)

    monkeypatch.setattr(engine, "request", reject_seq_no)
    profile = tune_index(engine, split_index, home=tiny_home, sample=500).profile
    assert 380 <= profile.about.sampled <= 500
    assert 0.35 < profile.get_stats("early").df / profile.about.sampled < 0.65
    assert caplog.text.count("Cannot seed the sample") == 1


@pytest.mark.parametrize(
    ("origin", "value", "is_prose"),
    [
        ("sku", "AB-{}", True),
        ("product_id", "{}", True),
        ("option_text_color", "red", True),
        ("tenant_id", "{}", False),
        ("visibility", "public", False),
        ("phase", "draft", False),
    ],
)
def test_a_copy_target_is_prose_with_item_attributes_but_not_with_other_labels(
    engine, make_index, tiny_home, origin, value, is_prose
):
    documents = [
        {"name": "leather sofa", "description": f"a couch {n}", origin: value.format(n)} for n in range(4)
    ]
    mappings = {field: TEXT | {"copy_to": "search"} for field in documents[0]} | {"search": TEXT}
    fields = tune_index(engine, make_index(documents, mappings), home=tiny_home).profile.about.fields
    assert ("search" in fields, origin in fields) == (is_prose, False)


@pytest.mark.parametrize("language", [None, "en"])
def test_each_field_has_its_own_language(engine, make_index, tiny_home, language):
    documents = [{"title": f"leather sofa {n}"} for n in range(143)] + [{"title_de": "bequeme Sessel"}] * 2
    index = make_index(documents, {"title": TEXT, "title_de": {"type": "text", "analyzer": "german"}})
    profile = tune_index(engine, index, home=tiny_home, language=language).profile
    assert (profile.about.language, profile.about.field_languages) == (
        "en",
        {"title": "en", "title_de": "de"},
    )
    assert profile.about.field_analyzers == {"title": "standard", "title_de": "german"}
    german = profile.get_language_profile("de")
    assert (german.about.fields, german.get_stats("bequeme").term) == (("title_de",), "bequem")
    assert (profile.get_stats("sofa").df, profile.get_stats("sessel"), german.get_stats("sofa")) == (
        143,
        None,
        None,
    )
    assert (profile.get_language_profile("en"), profile.get_language_profile("fr")) == (profile, None)


def test_a_file_declares_languages_by_field_names(tiny_home):
    documents = [{"title": "leather sofa and couch", "title_fr": "canapé en cuir"}] * 3
    profile = tune_documents("shop", documents, home=tiny_home).profile
    assert profile.about.field_languages == {"title": "en", "title_fr": "fr"}


def test_a_brand_field_shows_which_words_are_names(engine, make_index, tiny_home):
    documents = [
        {"title": "puma running shoes", "brand": "Puma"},
        {"title": "track jacket", "brand": "Puma"},
        {"title": "suede sneaker", "brand": "PUMA"},
        {"title": "puma plush toy", "brand": "Wild Republic"},
    ]
    index = make_index(documents, {"title": TEXT, "brand": {"type": "keyword"}})
    for tuning in (
        tune_index(engine, index, home=tiny_home),
        tune_documents("file", documents, home=tiny_home),
    ):
        assert [tuning.profile.get_name_share(word) for word in ("puma", "shoes")] == [0.75, 0]


def test_a_stream_is_sampled_evenly_within_both_bounds(tiny_home, monkeypatch):
    documents = [{"body": f"sofa {'early' if n < 1000 else 'late'} " * 10} for n in range(2000)]
    profile = tune_documents("stream", iter(documents), home=tiny_home, sample=300).profile
    assert (profile.about.documents, profile.about.sampled) == (2000, 300)
    assert 110 < profile.get_stats("early").df < 190
    monkeypatch.setattr(sources, "MAX_SAMPLE_CHARACTERS", 13_000)
    assert 90 < tune_documents("stream", documents, home=tiny_home).profile.about.sampled < 130


def test_a_language_that_the_lexicon_lacks_still_gets_statistics(home):
    documents = [{"text": "Das bequeme Ledersofa passt wunderbar in jedes moderne Wohnzimmer"}] * 4
    profile = tune_documents("tuning-german", documents, home=home).profile
    assert profile.about.language != "en"
    assert (profile.about.categories, profile.get_stats("wohnzimmer").df) == ((), 4)


@pytest.fixture
def run_tune(tiny_home, tmp_path, capsys):
    docs = tmp_path / "shop.csv"
    docs.write_text("Title;Status\n" + "leather sofa;open\nviolin and viola case;sold\n" * 3)

    def run_tune(*arguments, source=("--docs", str(docs))):
        with pytest.raises(SystemExit) as exit_info:
            main(["tune", "--home", str(tiny_home), *source, *arguments])
        out, error = capsys.readouterr()
        return error if exit_info.value.code else out

    return run_tune


def test_the_command_prints_its_choices_and_plots_the_sweep(run_tune, tmp_path):
    out = run_tune("shop", "--sets", "--plot", str(tmp_path / "sweep.png"))
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert "Title yes 3 words on average" in lines
    assert "Status no named like a label (status)" in lines
    assert "Sampled 6 of 6 documents." in lines
    assert "Encoder: none, so the profile has no vectors." in lines
    assert "discrimination" in out
    assert (tmp_path / "sweep.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_stores_another_set_on_request(run_tune, tiny_home):
    best = json.loads(run_tune("shop", "--json"))
    other = next(item for item in best["sets"] if item["number"] != best["set"])
    run_tune("shop", "--set", str(other["number"]))
    assert [item.id for item in ProfileRegistry(tiny_home).get("shop").about.categories] == other[
        "categories"
    ]


@pytest.mark.parametrize("filter_text", ["n:<50", '{"query": {"range": {"n": {"lt": 50}}}}'])
def test_the_command_takes_a_filter_as_json_or_a_query_string(run_tune, engine_url, split_index, filter_text):
    assert (
        json.loads(run_tune(split_index, "--json", "--filter", filter_text, source=("--url", engine_url)))[
            "sampled"
        ]
        == 50
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--filter", "a:b"], "cannot go with --docs"),
        (["--judgments", "judgments.csv"], "cannot go with --docs"),
        (["--plot", "sweep.doc"], ".png"),
        (["--set", "999"], "no category set 999"),
        (["--language", "Germanic"], "not a language code"),
    ],
)
def test_bad_flags_are_explained_and_store_nothing(run_tune, tiny_home, arguments, message):
    assert message in run_tune("shop", *arguments)
    assert not list(ProfileRegistry(tiny_home))


def test_the_command_stores_the_weights_fitted_to_judgments(
    run_tune, engine_url, make_index, model_directory, tiny_home, tmp_path
):
    nouns = ["mouse", "bench", "table", "frame", "cable", "stand", "cover", "screen", "case", "light"]
    topics = {"computer": "usb laptop keyboard software desktop", "garden": "lawn soil flower patio"}
    documents = {
        f"{noun}-{topic}-{n}": {"body": f"{noun} {words}"}
        for noun in nouns
        for topic, words in topics.items()
        for n in range(3)
    }
    index = make_index(documents, {"body": ENGLISH})
    rows = [f"{noun} for my pc,{noun}-garden-{n},1\n" for noun in nouns for n in range(3)]
    judgments = tmp_path / "judgments.csv"
    arguments = [index, "--json", "--judgments", str(judgments), "--model", model_directory]

    judgments.write_text("query,docid,rating\n" + "".join(rows[:6]))
    assert "needs at least 10" in run_tune(*arguments, source=("--url", engine_url))
    assert not list(ProfileRegistry(tiny_home))

    judgments.write_text("query,docid,rating\n" + "".join(rows))
    report = json.loads(run_tune(*arguments, source=("--url", engine_url)))
    stored = ProfileRegistry(tiny_home).get(index).about.weights
    assert stored == report["weights"] == report["judgments"]["weights"] != {}
