import random
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse import random_array

from expander.encoder import load_encoder, normalize_vectors
from expander.profile.reader import open_profile_store
from expander.tuner import tune_documents, tuning
from expander.tuner.saving import replace_weights
from expander.tuner.vectors import _solve_ridge
from tests.support.lexicons import build_tiny_lexicon
from tests.support.profiles import make_profile

TOPICS = {
    "furniture": ["sofa", "couch", "leather", "cushion", "armchair", "velvet"],
    "power tools": ["drill", "cordless", "battery", "saw", "volt", "sander"],
    "fruit": ["apple", "ripe", "banana", "juicy", "mango", "pear"],
}
rng = random.Random(0)
TEXTS = [" ".join(rng.sample(words, 4)) for words in TOPICS.values() for _ in range(40)]


@pytest.fixture(scope="module")
def encoder():
    return load_encoder()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return build_tiny_lexicon(tmp_path_factory.mktemp("home"), [("sofa", "couch")])


@pytest.fixture(scope="module")
def profile(home, encoder):
    return make_profile(home, TEXTS, encoder=encoder)


def embed_texts(vectors, texts):
    return normalize_vectors(vectors.project_texts(texts)[0])


def read_document_vectors(profile, word):
    """Return the stored vector of each document that contains `word`."""
    store = open_profile_store(profile.path)
    rows = np.frombuffer(store.get_table("postings", bytes)[profile.get_stats(word).term], np.uint32) - 1
    return store.get_array("document_vectors")[rows] * store.get_array("document_scales")[rows, None]


def find_topics(encoder, vectors):
    return [list(TOPICS)[row] for row in (vectors @ encoder.encode_batch(list(TOPICS)).T).argmax(axis=1)]


def test_a_terms_documents_have_the_encoders_vectors(profile, encoder):
    vectors = profile.get_vectors(encoder)
    expected = encoder.encode_batch([text for text in TEXTS if "drill" in text])
    stored = read_document_vectors(profile, "drills")
    assert stored.shape == expected.shape
    assert (stored @ expected.T).max(axis=1).min() > 0.999
    assert vectors.get_centroid("drill") == pytest.approx(expected.mean(axis=0), abs=0.002)
    assert vectors.mean == pytest.approx(encoder.encode_batch(TEXTS).mean(axis=0), abs=0.002)


def test_an_absent_word_has_no_documents(profile, encoder):
    vectors = profile.get_vectors(encoder)
    assert vectors.get_centroid("violin") is None


def test_the_added_centroid_omits_the_documents_of_the_other_word(profile, encoder):
    vectors = profile.get_vectors(encoder)
    other = next(word for word in TEXTS[0].split() if len(word) > 3)
    word = next(word for word in TEXTS[0].split() if len(word) > 3 and word != other)
    expected = encoder.encode_batch([t for t in TEXTS if word in t.split() and other not in t.split()])
    assert vectors.get_added_centroid((word,), other) == pytest.approx(expected.mean(axis=0), abs=0.002)
    assert np.array_equal(vectors.get_added_centroid((word,), word), vectors.get_centroid(word))


def test_new_texts_are_embedded_without_the_encoder(profile, encoder):
    vectors = profile.get_vectors(encoder)
    texts = ["Velvet COUCHES, on sale!", "a cordless-sander", "mango \ud800", "", "unknown words"]
    embedded = embed_texts(vectors, texts * 30)
    assert find_topics(encoder, embedded[:3]) == list(TOPICS)
    assert np.linalg.norm(embedded, axis=1) == pytest.approx(1, abs=1e-5)
    assert embedded[-5:] == pytest.approx(embedded[:5], abs=1e-5)
    assert embedded[3] == pytest.approx(vectors.mean / np.linalg.norm(vectors.mean), abs=1e-5)


def test_documents_past_the_token_budget_are_projected(home, encoder, monkeypatch):
    monkeypatch.setattr(tuning, "TOKEN_BUDGET", 300)
    reports = []
    documents = [{"text": text} for text in TEXTS]
    profile = tune_documents(
        "budget", documents, home=home, language="en", progress=lambda *r: reports.append(r)
    ).profile
    assert 30 < max(done for stage, done, _ in reports if stage == "Encoding") <= 51
    vectors = profile.get_vectors(encoder)
    for topic, words in TOPICS.items():
        assert set(find_topics(encoder, read_document_vectors(profile, words[0]))) == {topic}
        assert find_topics(encoder, vectors.get_centroid(words[0])[None]) == [topic]


def test_vectors_do_not_depend_on_the_order_of_the_documents(home, profile, encoder):
    original = profile.get_vectors(encoder)
    reordered = make_profile(home, TEXTS[::-1], "reversed", encoder=encoder).get_vectors(encoder)
    assert np.array_equal(original.get_centroid("sofa"), reordered.get_centroid("sofa"))


def test_vectors_are_used_only_with_their_own_encoder(home, profile, encoder):
    assert profile.about.encoder == encoder.identity
    assert profile.get_vectors(SimpleNamespace(fingerprint="0" * 12)) is None
    assert profile.get_vectors(None) is None
    assert make_profile(home, TEXTS, "plain").get_vectors(encoder) is None


@pytest.mark.parametrize("texts", [["sofa"], ["the"], ["sofa"] * 5, ["...", "sofa"]])
def test_a_degenerate_sample_gives_finite_vectors(home, encoder, texts):
    vectors = make_profile(home, texts, "tiny", encoder=encoder).get_vectors(encoder)
    assert np.linalg.norm(embed_texts(vectors, ["sofa", ""]), axis=1) == pytest.approx(1, abs=1e-5)


def test_replacing_the_weights_keeps_the_rest(home, encoder):
    before = make_profile(home, TEXTS, "weighted", encoder=encoder)
    after = replace_weights(before, {"term.burstiness": 0.5})
    assert (after.about.weights, after.get_stats("sofa")) == (
        {"term.burstiness": 0.5},
        before.get_stats("sofa"),
    )
    assert np.array_equal(*(embed_texts(profile.get_vectors(encoder), TEXTS) for profile in (before, after)))


def test_the_iterative_solver_agrees_with_the_closed_form():
    generator = np.random.default_rng(0)
    features = random_array((200, 30), density=0.2, format="csr", dtype=np.float32, rng=generator)
    targets = generator.normal(1, 1, (200, 4)).astype(np.float32)
    centered = features.toarray() - features.toarray().mean(axis=0)
    expected = np.linalg.solve(centered.T @ centered + 2 * np.eye(30), centered.T @ targets)
    coefficients, intercept = _solve_ridge(features, targets, 2.0)
    assert coefficients == pytest.approx(expected, abs=1e-3)
    assert (features @ coefficients + intercept).mean(axis=0) == pytest.approx(targets.mean(axis=0), abs=1e-4)
