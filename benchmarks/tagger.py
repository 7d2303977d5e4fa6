"""The tagger on SemCor: noun detection, how often a tag holds the right sense, and how many senses it prunes.

WordNet's tag counts come from SemCor, which favors them. So the test set is every tenth file, with its own
uses subtracted from the counts, and `--fit` fits the noun classifier on the other files. `--context` compares
priors with the encoder, on a sample of that test set and of CoarseWSD.
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks import semcor
from benchmarks.categories import read_reuters
from benchmarks.common import get_data_path, print_table
from benchmarks.priors import count_labels, subtract_tag_counts
from expander.encoder import load_encoder
from expander.lexicon import Lexicon
from expander.lexicon.first_use import open_lexicon
from expander.storage.home import find_home, get_lexicon_path
from expander.storage.readers import read_documents, read_rows
from expander.tagging import Tagger
from expander.tagging.forms import TOKEN
from expander.tagging.part_of_speech import CATEGORIES, COMPETING_READINGS
from expander.tuner import tune_documents


def measure_accuracy(tagger: Tagger, sentences: Sequence[semcor.Sentence]) -> dict[str, float]:
    """Names that SemCor tags only as a person, group or location are excluded from every measure."""
    entries, counts = tagger.lexicon.get_vocabulary().entries, Counter()
    for sentence in sentences:
        tags = {(tag.start, tag.end): tag for tag in tagger.tag(sentence.text)}
        for start, end in tags:
            covered = [token for token in sentence.tokens if token.start < end and start < token.end]
            if not any(token.pos.startswith("NNP") and not token.senses for token in covered):
                counts["tags"] += 1
                counts["tags on nouns"] += any(token.pos.startswith("NN") for token in covered)
        for token in sentence.tokens:
            if token.senses and token.senses[0].endswith("n") and token.lemma in entries:
                counts["nouns"] += 1
                if tag := tags.get((token.start, token.end)):
                    counts["tagged"] += 1
                    counts["right kept"] += not set(token.senses).isdisjoint(tag.senses)
                    counts["right first"] += not set(token.senses).isdisjoint(tag.underspecified)
                    counts["senses"] += sum(sense.id.endswith("n") for sense in entries[token.lemma].senses)
                    counts["kept senses"] += len(tag.senses)
    return {
        "Tags on nouns": counts["tags on nouns"] / counts["tags"],
        "Nouns found": counts["tagged"] / counts["nouns"],
        "Right sense kept": counts["right kept"] / counts["tagged"],
        "Senses pruned": 1 - counts["kept senses"] / counts["senses"],
        "Underspecified sense is right": counts["right first"] / counts["tagged"],
    }


def measure_coarse_senses(tagger: Tagger, sample_size: int) -> dict[str, float]:
    """Score the target noun in CoarseWSD's sentences. The map to WordNet's senses is model-labeled."""
    directory = get_data_path("senses", "coarsewsd")
    texts = {document["_id"]: document["text"] for document in read_documents(directory / "corpus.jsonl")}
    queries = {query["_id"]: query for query in read_documents(directory / "queries.jsonl")}
    rows = [row.cells for row in read_rows(directory / "qrels" / "test.tsv") if row.cells["score"] != "0"]
    counts = Counter()
    for row in rows[:: len(rows) // sample_size]:
        ((word, senses),) = queries[row["query-id"]]["senses"].items()
        if tag := next((tag for tag in tagger.tag(texts[row["corpus-id"]]) if tag.lemma == word), None):
            counts["tagged"] += 1
            counts["right kept"] += not set(senses).isdisjoint(tag.senses)
            counts["right first"] += not set(senses).isdisjoint(tag.underspecified)
    return {
        "Right sense kept": counts["right kept"] / counts["tagged"],
        "Underspecified sense is right": counts["right first"] / counts["tagged"],
    }


def create_held_out_profile(lexicon: Lexicon, sentences: Sequence[semcor.Sentence]) -> SimpleNamespace:
    """Return a stub profile whose priors are the wordnet's without the uses in `sentences`."""
    entries = lexicon.get_vocabulary().entries
    priors = {
        w: subtract_tag_counts(entries[w], uses)
        for w, uses in count_labels(sentences).items()
        if w in entries
    }
    return SimpleNamespace(about=SimpleNamespace(language="en", categories=()), get_priors=priors.get)


def fit_noun_classifier(tagger: Tagger, sentences: Sequence[semcor.Sentence]) -> None:
    """Print the weights of `expander.tagging.part_of_speech`, fitted by logistic regression."""
    rows = []
    for sentence in sentences:
        pos_by_start = {token.start: token.pos for token in sentence.tokens if " " not in token.text}
        matches = list(TOKEN.finditer(sentence.text))
        forms = [tagger.forms.words[word] for word in (*(match[0] for match in matches), ".")]
        for index, (match, form) in enumerate(zip(matches, forms, strict=False)):
            if form.competing_reading and match.start() in pos_by_start:
                reading = COMPETING_READINGS.index(form.competing_reading)
                neighbors = forms[index - 1].category, forms[index + 1].category
                rows.append(
                    (reading, *neighbors, pos_by_start[match.start()].startswith("NN"), form.log_odds)
                )
    *columns, log_odds = zip(*rows, strict=True)
    readings, previous, following, is_noun = np.array(columns, int)
    shape = (len(CATEGORIES), 2, len(COMPETING_READINGS))
    indices = [
        np.ravel_multi_index((c, side, readings), shape) for side, c in enumerate((previous, following))
    ]

    def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = weights[indices[0]] + weights[indices[1]] + log_odds
        gradient = sum(np.bincount(side, expit(logits) - is_noun, len(weights)) for side in indices)
        return (np.logaddexp(0, logits) - is_noun * logits).sum() + weights @ weights, gradient + 2 * weights

    fitted = minimize(compute_loss, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B").x.reshape(shape)
    for category, sides in zip(CATEGORIES, (fitted.round(1) + 0.0).tolist(), strict=True):
        print(f'    "{category}": {tuple(map(tuple, sides))},')


def compare_context(lexicon: Lexicon, sentences: Sequence[semcor.Sentence], sample_size: int) -> None:
    profile, sample = create_held_out_profile(lexicon, sentences), sentences[:: len(sentences) // sample_size]
    tagger = Tagger(lexicon, profile, encoder=load_encoder(None))
    rows = []
    for name, subject in (("Priors", Tagger(lexicon, profile)), ("Encoder", tagger), ("Second pass", tagger)):
        start_time = time.process_time()
        measures = measure_accuracy(subject, sample)
        milliseconds = 1000 * (time.process_time() - start_time) / len(sample)
        rows.append((name, *(f"{value:.1%}" for value in measures.values()), f"{milliseconds:.1f}"))
    print_table(("Tagger", *measures, "CPU ms a sentence"), rows, title=f"SemCor, {len(sample)} sentences")
    rows = []
    for name, encoder in (("Priors", None), ("Encoder", load_encoder(None))):
        measures = measure_coarse_senses(Tagger(lexicon, encoder=encoder), sample_size)
        rows.append((name, *(f"{value:.1%}" for value in measures.values())))
    print_table(("Tagger", *measures), rows, title="CoarseWSD")


def compare_settings(lexicon: Lexicon, sentences: Sequence[semcor.Sentence]) -> None:
    economic = list(semcor.read_sentences(semcor.ECONOMIC))
    held_out = create_held_out_profile(lexicon, sentences)
    with tempfile.TemporaryDirectory() as home:
        get_lexicon_path(Path(home)).symlink_to(lexicon.path.resolve())
        profile = tune_documents(
            "reuters", ({"text": text} for text in read_reuters()), home=home, model="none"
        ).profile
        cases = {
            "`--model none`": (Tagger(lexicon, held_out), sentences),
            "`--keep 0.7`": (Tagger(lexicon, held_out, keep=0.7), sentences),
            "Test files left in the counts": (Tagger(lexicon), sentences),
            "Economic files, left in the counts": (Tagger(lexicon), economic),
            "The same, with Reuters's profile": (Tagger(lexicon, profile), economic),
            "The same, `--prune categories`": (Tagger(lexicon, profile, prune="categories"), economic),
        }
        results = {name: measure_accuracy(*case) for name, case in cases.items()}
    rows = [(name, *(f"{value:.1%}" for value in result.values())) for name, result in results.items()]
    print_table(("Tagger", *results["`--model none`"]), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--fit", action="store_true", help="print newly fitted weights for the noun classifier"
    )
    parser.add_argument("--context", type=int, nargs="?", const=500, metavar="SENTENCES")
    arguments = parser.parse_args()
    lexicon = open_lexicon(find_home())
    sentences = list(semcor.read_sentences())
    test_files = set(sorted({sentence.file for sentence in sentences})[::10])
    test_sentences = [sentence for sentence in sentences if sentence.file in test_files]
    if arguments.fit:
        fit_noun_classifier(Tagger(lexicon), [s for s in sentences if s.file not in test_files])
    elif arguments.context:
        compare_context(lexicon, test_sentences, arguments.context)
    else:
        compare_settings(lexicon, test_sentences)


if __name__ == "__main__":
    main()
