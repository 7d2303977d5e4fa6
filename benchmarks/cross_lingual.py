"""Search across languages: nDCG@10 on a real engine, as a share of plain search in the documents' language.

It needs `expander build --language es --language de --language fr`. The weights were chosen on every other
XQuAD question in es→en and de→en, and on Multi30k's dev queries. So en→es and Multi30k's test are held out.
"""

import argparse
import sys
from collections import Counter
from dataclasses import replace

from nltk.translate import AlignedSent, IBMModel2

from benchmarks.cached_encoder import load_cached_encoder
from benchmarks.common import connect_engine, get_data_path, print_table
from expander.bench import Collection, Testbed, read_collection
from expander.text.stop_words import get_stop_words
from expander.text.words import WORD

RUNS = {
    "xquad": [("xquad-en", "es", "en"), ("xquad-en", "de", "en"), ("xquad-es", "en", "es")],
    "multi30k": [("multi30k", "fr", "en"), ("multi30k", "de", "en")],
    "keywords": [("multi30k", "fr", "en"), ("multi30k", "de", "en")],
}
TARGETS = {"xquad": "97% on average; 99%", "multi30k": "93%; 110%", "keywords": "90%"}
METHODS = {"No profile": "balanced", "Profile": "balanced+profile", "Feedback": "balanced+profile+feedback"}


def list_content_words(text: str, language: str) -> list[str]:
    tokens = (token.rpartition("'")[2] for token in WORD.findall(text.replace("’", "'")))
    return list(dict.fromkeys(token for token in tokens if token.lower() not in get_stop_words(language)))


def read_keyword_collection(name: str, language: str, split: str = "test") -> Collection:
    """Reduce each query to its two or three longest English content words, and the words aligned with them.

    The alignment is the intersection of IBM Model 2 in both directions, trained on the collection's own
    queries, so it does not depend on the lexicon. A query with fewer than two aligned words is dropped.
    """
    path = get_data_path("retrieval", name)
    splits = [split, *(file.stem for file in sorted(path.glob("qrels/*.tsv")) if file.stem != split)]
    collections = [read_collection(path, language=language, split=split_name) for split_name in splits]
    pairs = [
        (list_content_words(query.original, "en"), list_content_words(query.text, language))
        for collection in collections
        for query in collection.queries
    ]
    forward = [AlignedSent(*([word.lower() for word in words] for words in pair)) for pair in pairs]
    backward = [AlignedSent(sentence.mots, sentence.words) for sentence in forward]
    for sentences in (forward, backward):
        IBMModel2([sentence for sentence in sentences if sentence.words and sentence.mots], 2)

    # A rare word's alignment is a guess, so a pair must be aligned twice.
    alignments = [
        [(i, j) for i, j in sorted(first.alignment, key=lambda link: link[0]) if (j, i) in second.alignment]
        for first, second in zip(forward, backward, strict=True)
    ]
    counts = Counter(
        (s.words[i], s.mots[j]) for s, links in zip(forward, alignments, strict=True) for i, j in links
    )

    queries = []
    for position, query in enumerate(collections[0].queries):
        english, foreign = pairs[position]
        links = [
            (i, j) for i, j in alignments[position] if counts[english[i].lower(), foreign[j].lower()] > 1
        ]
        links = sorted(links, key=lambda link: -len(english[link[0]]))[: 2 + position % 2]
        if len(links) > 1:
            original = " ".join(english[i] for i in sorted(i for i, _ in links))
            text = " ".join(foreign[j] for j in sorted(j for _, j in links))
            queries.append(replace(query, text=text, original=original))
    judgments = {query.id: collections[0].judgments[query.id] for query in queries}
    return replace(collections[0], queries=queries, judgments=judgments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url")
    parser.add_argument("--home")
    parser.add_argument("--model", help="an encoder other than the default")
    parser.add_argument("--queries", type=int, default=2_000, help="the maximum for each run")
    parser.add_argument("--only", nargs="+", default=list(RUNS), choices=list(RUNS))
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=list(METHODS))
    parser.add_argument("--index", nargs="+", default=[], metavar="COLLECTION=INDEX", help="reuse an index")
    arguments = parser.parse_args()
    indices = dict(pair.split("=") for pair in arguments.index)
    model = arguments.model or load_cached_encoder()
    methods = {label: METHODS[label] for label in arguments.methods}

    rows = []
    with connect_engine(arguments.url) as engine:
        for family in arguments.only:
            for name, source, target in RUNS[family]:
                if family == "keywords":
                    collection = read_keyword_collection(name, source)
                else:
                    collection = read_collection(get_data_path("retrieval", name), language=source)
                collection = collection.sample(arguments.queries)
                with Testbed(
                    engine,
                    collection,
                    index=indices.get(name),
                    fields="text" if name in indices else None,
                    home=arguments.home,
                    model=model,
                    from_language=source,
                    to_language=target,
                ) as testbed:
                    results = testbed.compare({"native": "native", **methods})
                native = results["native"].ndcg
                shares = [f"{results[label].ndcg / native:.1%}" for label in ("plain", *methods)]
                label = f"{family} {source}→{target}"
                rows.append([label, len(collection.queries), f"{native:.3f}", *shares, TARGETS[family]])
                print(*rows[-1], file=sys.stderr)
        columns = ["Collection", "Queries", "Monolingual", "Untranslated", *methods, "Target"]
        print_table(columns, rows, title=engine.describe_version())


if __name__ == "__main__":
    main()
