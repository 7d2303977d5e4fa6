"""Keyword queries across languages: sense choice, language detection, and the time that expansion takes.

It needs `expander build --language es --language de --language fr`. None of these queries is in any fit.
"""

import argparse
import json
from statistics import median
from time import process_time

from benchmarks.cached_encoder import load_cached_encoder
from benchmarks.common import get_data_path, print_table
from benchmarks.cross_lingual import read_keyword_collection
from expander import Expander
from expander.expansion.translation.language_detection import detect_language

_TARGET_LANGUAGE = "en"


def measure_sense_choice(expander: Expander) -> list[object]:
    """Count the queries in which the right sense leads, and those in which the wordnet has that sense."""
    lines = get_data_path("senses", "foreign-keywords.jsonl").read_text("utf-8").splitlines()
    leading_count = available_count = 0
    for case in map(json.loads, lines):
        expansion = expander.expand(
            case["query"], from_language=case["language"], to_language=_TARGET_LANGUAGE
        )
        senses = next(word.senses for word in expansion.iter_words() if word.text == case["word"])
        is_right = [
            not set(case["translations"]).isdisjoint(expander.lexicon.synsets[s.id].lemmas) for s in senses
        ]
        leading_count += is_right[0]
        available_count += any(is_right)
    return [
        "The right sense leads",
        f"{leading_count} of {len(lines)} (the lexicon has it for {available_count})",
        19,
    ]


def read_keyword_queries() -> dict[str, list[str]]:
    """Return keyword queries by language: Multi30k's test queries, and for Spanish half of XQuAD's."""
    queries = {}
    for name, language in (("xquad-en", "es"), ("multi30k", "de"), ("multi30k", "fr")):
        collection = read_keyword_collection(name, language)
        selected = collection.queries[1::2] if language == "es" else collection.queries
        queries[language] = [query.text for query in selected]
        queries[_TARGET_LANGUAGE] = [query.original for query in selected]
    return queries


def measure_detection(expander: Expander, label: str, language: str, texts: list[str]) -> list[object]:
    correct_count = sum(
        detect_language(expander.lexicon, text, _TARGET_LANGUAGE) == language for text in texts
    )
    return [f"`auto` is right, {label}", f"{correct_count / len(texts):.1%} of {len(texts)}", "95%"]


def measure_expansion_time(expander: Expander, language: str, texts: list[str], index: str | None) -> float:
    """Return the median CPU milliseconds for a new query whose words have been seen before."""
    options = {"from_language": language, "to_language": _TARGET_LANGUAGE, "index": index}
    for text in texts:
        expander.expand(" ".join(reversed(text.split())), **options)
    durations = []
    for text in texts:
        start = process_time()
        expander.expand(text, **options)
        durations.append(process_time() - start)
    return 1000 * median(durations)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home")
    parser.add_argument("--index", help="a tuned index of Multi30k, whose profile the timing uses")
    parser.add_argument("--timed-queries", type=int, default=200)
    arguments = parser.parse_args()
    expander = Expander.load(arguments.home, model=load_cached_encoder())
    queries = read_keyword_queries()
    shop_queries = [
        line.split("\t")[1]
        for line in get_data_path("queries", "wands.tsv").read_text("utf-8").splitlines()[2::2]
    ]
    rows = [measure_sense_choice(expander)]
    rows += [measure_detection(expander, language, language, texts) for language, texts in queries.items()]
    rows.append(measure_detection(expander, "English shop queries", "en", shop_queries))
    for language in ("en", "de", "fr"):
        duration = measure_expansion_time(
            expander, language, queries[language][: arguments.timed_queries], arguments.index
        )
        rows.append(
            [f"Expansion time, {language}", f"{duration:.2f} ms", "" if language == "en" else "twice English"]
        )
    print_table(["Measure", "Expander", "Target"], rows)


if __name__ == "__main__":
    main()
