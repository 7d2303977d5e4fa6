"""How much a linked word says about relevance, by kind of link and part of speech. It needs no engine.

Among documents that lack the typed word, lift is how many times as often the relevant ones hold the linked
word as all do. At 1 the link is noise. It decides which parts of speech get siblings.
"""

import argparse
from collections import Counter, defaultdict

import Stemmer

from benchmarks.common import SEVEN_COLLECTIONS, get_data_path, print_table
from expander import Expander
from expander.bench import read_collection
from expander.senses.priors import find_meanings
from expander.text.stop_words import get_stop_words
from expander.text.words import WORD

KINDS = ("synonym", "sibling")
PARTS_OF_SPEECH = {"n": "noun", "v": "verb", "a": "adjective"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home")
    lexicon = Expander.load(parser.parse_args().home, model="none").lexicon
    stem = Stemmer.Stemmer("en").stemWord
    pairs, observed, expected = Counter(), Counter(), Counter()
    for name in SEVEN_COLLECTIONS:
        collection = read_collection(get_data_path("retrieval", name))
        postings, document_count = defaultdict(set), 0
        for key, document in collection.documents():
            document_count += 1
            for word in set(WORD.findall(f"{document.get('title', '')} {document['text']}".lower())):
                postings[stem(word)].add(key)
        for query in collection.queries:
            relevant = {key for key, grade in collection.judgments[query.id].items() if grade > 0}
            for word in set(WORD.findall(query.text.lower())) - get_stop_words("en"):
                typed = postings[stem(word)]
                missed_relevant = relevant - typed
                links = {
                    (link.kind, meaning.sense.id[-1], stem(link.word))
                    for meaning in find_meanings(lexicon, "en", word)
                    if meaning.group_probability >= 0.25
                    for kind in KINDS
                    for link in [link for link in meaning.sense.links if link.kind == kind][:4]
                }
                for kind, pos, term in links:
                    if missed_relevant and (added_documents := postings[term] - typed):
                        pairs[kind, pos] += 1
                        observed[kind, pos] += len(added_documents & missed_relevant) / len(missed_relevant)
                        expected[kind, pos] += len(added_documents) / (document_count - len(typed))
    rows = [
        [
            f"{name} {kind}s",
            f"{pairs[key]:,}",
            f"{observed[key] / expected[key]:.1f}" if pairs[key] else "none",
        ]
        for kind in KINDS
        for pos, name in PARTS_OF_SPEECH.items()
        for key in [(kind, pos)]
    ]
    print_table(["Link", "Pairs tried", "Lift"], rows)


if __name__ == "__main__":
    main()
