import pytest

from benchmarks.categories import read_reuters
from expander.lexicon.first_use import open_lexicon
from expander.tuner import tune_documents
from expander.tuner.corpus import read_corpus
from expander.tuner.sense_learning import learn_senses
from tests.support.lexicons import TinyWordnet

BIRD, MACHINE = "02012849-n", "03126707-n"
FINANCIAL_SENSES = {
    "bank": ["08420278-n"],
    "bond": ["13417410-n"],
    "stock": ["13333833-n"],
    "share": ["13342135-n", "13285176-n"],
    "interest": ["13318584-n"],
}
SITE = [
    "The crane lifts heavy steel beams with a hoist and tackle on the building site.",
    "A crane with a long boom moves heavy objects suspended from a cable.",
    "Hire a crane or a derrick to lift and move cargo at the dock.",
    "The operator of the crane swings the boom and raises the lifting device.",
]
MARSH = [
    "The crane is a large wading bird with a long neck that lives in marshes.",
    "A whooping crane wades through the marshes and plains in search of food.",
    "Like the heron, the crane is a long-legged bird that wades in shallow water.",
    "Each crane returns to the marsh with other wading birds in spring.",
]
OTHERS = [
    "The bank lends money, accepts deposits and holds the mortgage.",
    *["A winter tire for a car wheel", "A rubber tire and wheel", "Tire pump", "Spare tire"] * 3,
]


@pytest.fixture(scope="module", params=["none", None], ids=["no encoder", "default encoder"])
def tunings(home, request):
    corpora = {"site": SITE + OTHERS, "marsh": MARSH}
    return {
        name: tune_documents(
            f"priors-{name}", [{"text": text} for text in texts], home=home, model=request.param
        )
        for name, texts in corpora.items()
    }


def test_the_leading_sense_follows_the_index(tunings):
    site, marsh = (tunings[name].profile.get_priors("crane") for name in ("site", "marsh"))
    assert site[MACHINE] > 0.7
    assert marsh[BIRD] > 0.55 > 0.1 > site[BIRD]
    changes = [change for tuning in tunings.values() for change in tuning.changes if change.word == "crane"]
    assert changes
    assert all(change.after in (BIRD, MACHINE) and change.after != change.before for change in changes)


def test_priors_cover_every_sense_and_rule_none_out(tunings, home):
    entry, priors = (
        open_lexicon(home).get_vocabulary().entries["crane"],
        tunings["site"].profile.get_priors("crane"),
    )
    assert set(priors) == {sense.id for sense in entry.senses}
    assert sum(priors.values()) == pytest.approx(1)
    assert all(priors[sense.id] > 0.01 * sense.prior for sense in entry.senses)


def test_one_document_is_no_evidence(tunings):
    assert tunings["site"].profile.get_priors("bank") is None


def test_a_word_that_is_never_conjugated_is_hardly_a_verb(tunings):
    priors = tunings["site"].profile.get_priors("tire")
    assert sum(prior for sense, prior in priors.items() if sense.endswith("n")) > 0.85


def test_financial_senses_lead_in_financial_news(home, shared_data):
    lexicon = open_lexicon(home)
    priors = learn_senses(lexicon, read_corpus(read_reuters())).priors
    leading = {word: max(priors[word], key=priors[word].get) for word in FINANCIAL_SENSES}
    assert all(leading[word] in senses for word, senses in FINANCIAL_SENSES.items()), leading


def test_another_language_is_matched_to_glosses_through_its_leading_senses(tmp_path):
    tiny = TinyWordnet()
    root = tiny.add_synset("thing")
    bench = tiny.add_synset(
        "bench", parent=tiny.add_synset("furniture", parent=root), definition="a seat in a park"
    )
    bank = tiny.add_synset(
        "bank",
        parent=tiny.add_synset("institution", parent=root),
        definition="it keeps money and gives credit",
    )
    german = tiny.wordnet.get_index("de")
    for word, synset in [("Bank", bench), ("Bank", bank)] + [
        (word, tiny.add_synset(english, parent=root))
        for word, english in [("Geld", "money"), ("Kredit", "credit"), ("Park", "park"), ("Sitz", "seat")]
    ]:
        german.add(word, synset)
    home = tiny.compile(tmp_path)
    for text, sense in [("Die Bank gibt Geld und Kredit", bank), ("Die Bank ist ein Sitz im Park", bench)]:
        profile = tune_documents("de", [{"text": text}] * 5, home=home).profile
        assert profile.about.language == "de"
        assert profile.get_priors("bank")[sense] > 0.6
