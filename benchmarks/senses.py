"""Sense choice on short queries without a profile: does the right sense lead, and which words are added?

python -m benchmarks.senses [--model none] [--development] [--verbose]

The test set is senses/short-queries.jsonl. `--development` reads sense_queries.tsv, which has other nouns.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.common import get_data_path, print_table
from expander import Expander
from expander.lexicon import Lexicon
from expander.senses.priors import find_meanings
from expander.senses.vector_cache import get_vector_cache


def read_development_cases(lexicon: Lexicon) -> Iterator[dict[str, Any]]:
    """Yield cases like the test set's: `wrong` holds the lemmas and hyponyms of the noun's other senses."""
    for line in Path(__file__).with_name("sense_queries.tsv").read_text(encoding="utf-8").splitlines()[1:]:
        query, word, offsets = line.split("\t")
        sense_ids = [f"{offset}-n" for offset in offsets.split()]
        lemmas: dict[bool, set[str]] = {True: set(), False: set()}
        synonyms = set()
        for meaning in find_meanings(lexicon, "en", word):
            synset, is_right = lexicon.synsets[meaning.sense.id], meaning.sense.id in sense_ids
            hyponyms = [lexicon.synsets[id] for id in synset.relations.get("hyponym", ())]
            if synset.id[-1] == "n":
                lemmas[is_right] |= {lemma.lower() for other in (synset, *hyponyms) for lemma in other.lemmas}
            if is_right:
                synonyms |= {lemma.lower() for lemma in synset.lemmas} - {meaning.lemma}
        yield {
            "query": query,
            "word": word,
            "senses": sense_ids,
            "synonyms": synonyms,
            "wrong": lemmas[False] - lemmas[True],
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    expander = Expander.load(model=arguments.model)
    if arguments.development:
        cases = list(read_development_cases(expander.lexicon))
    else:
        cases = list(
            map(json.loads, get_data_path("senses", "short-queries.jsonl").read_bytes().splitlines())
        )
    leads, adds_wrong, adds_synonym = [], [], []
    for case in cases:
        word = next(word for word in expander.expand(case["query"]).iter_words() if word.text == case["word"])
        added = {addition.text for addition in word.additions if not addition.literal}
        leads.append(
            any(sense.id in case["senses"] for sense in word.senses if sense.prior == word.senses[0].prior)
        )
        adds_wrong.append(not added.isdisjoint(case["wrong"]))
        if case["synonyms"]:
            adds_synonym.append(not added.isdisjoint(case["synonyms"]))
        if arguments.verbose:
            print(
                case["query"],
                leads[-1],
                added.intersection(case["wrong"]),
                added.intersection(case["synonyms"]),
                sep=" | ",
            )
    if expander.encoder:
        get_vector_cache(expander.lexicon, expander.encoder).save()
    shares = [f"{mean(values):.0%}" for values in (leads, adds_wrong, adds_synonym)]
    print_table(["Right sense leads", "A wrong sense's word is added", "A right synonym is added"], [shares])


if __name__ == "__main__":
    main()
