import random
from types import SimpleNamespace

import pytest

from expander.errors import InputError
from expander.storage.collection import Collection, Query
from expander.tuner import tune_index
from expander.tuner.judgments import fit_weights
from expander.weights import FeedbackWeights
from tests.support.lexicons import build_tiny_lexicon

NOUNS = [
    "mouse",
    "cable",
    "monitor",
    "stand",
    "cover",
    "adapter",
    "light",
    "holder",
    "case",
    "pad",
    "brush",
    "filter",
]
COMPUTER_WORDS = ["wireless", "usb", "keyboard", "laptop", "cursor", "bluetooth", "desktop", "software"]
GARDEN_WORDS = ["lawn", "soil", "hedge", "compost", "flower", "shovel", "seed", "fence"]


@pytest.fixture(scope="module")
def shop(engine, make_index, tmp_path_factory):
    """For each noun, the garden products have the shorter text, and so the higher keyword score."""
    generator = random.Random(0)
    documents = [
        {"sku": f"{noun}-{topic}-{number}", "body": " ".join([noun, *generator.sample(words, length)])}
        for noun in NOUNS
        for topic, words, length in (("computer", COMPUTER_WORDS, 5), ("garden", GARDEN_WORDS, 4))
        for number in range(4)
    ]
    home = build_tiny_lexicon(tmp_path_factory.mktemp("home"), synonyms=[("sofa", "couch")])
    index = make_index(documents, {"body": {"type": "text", "analyzer": "english"}})
    profile = tune_index(engine, index, home=home, fields=["body"]).profile

    def fit(relevant_topics, nouns=NOUNS, **settings):
        queries = [Query(noun, f"{noun} for my pc") for noun in nouns]
        judgments = {
            noun: {f"{noun}-{topic}-{number}": 1 for topic in relevant_topics for number in range(4)}
            for noun in nouns
        }
        collection = Collection("ratings", queries, judgments)
        return fit_weights(engine, index, profile, collection, **{"home": home, "id_field": "sku"} | settings)

    return SimpleNamespace(fit=fit)


def test_weights_that_win_on_held_out_queries_are_kept(shop):
    fit = shop.fit(["garden"])
    one_pass, feedback = fit.stages
    assert (one_pass.default_ndcg, one_pass.is_kept) == (pytest.approx(1), False)
    assert feedback.is_kept and feedback.default_ndcg < 0.8 and feedback.fitted_ndcg == pytest.approx(1)
    assert FeedbackWeights().override(fit.weights).query_similarity < FeedbackWeights().query_similarity
    assert f"{feedback.default_ndcg:.4f} with the default weights, 1.0000 fitted" in fit.format_lines()[2]


def test_the_defaults_stay_if_fitting_gains_nothing(shop):
    fit = shop.fit(["computer", "garden"])
    assert fit.weights == {} and not fit.stages[1].is_kept and fit.stages[1].default_ndcg > 0.9


def test_without_an_encoder_only_one_pass_is_fitted(shop):
    assert [stage.name for stage in shop.fit(["computer"], model="none").stages] == ["one pass"]


def test_unusable_judgments_are_refused(shop):
    with pytest.raises(InputError, match="at least 10"):
        shop.fit(["garden"], NOUNS[:3])
    with pytest.raises(InputError, match="--id-field"):
        shop.fit(["garden"], id_field=None)
