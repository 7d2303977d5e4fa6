"""How well choosing a sense steers a search to it: `python -m benchmarks.refinement`.

Each query is one ambiguous noun, and the sentences that use it in the chosen sense are relevant.
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from zlib import crc32

import ir_measures

from benchmarks import semcor
from benchmarks.common import connect_engine, get_data_path, print_table
from expander.bench import Collection, Query, Testbed, read_collection
from expander.builder.build import DEFAULT_THRESHOLD, disable_gc
from expander.builder.compiler import compile_lexicon
from expander.builder.database import BUNDLED, read_database
from expander.lexicon import Lexicon
from expander.search.options import Options
from expander.storage.home import get_lexicon_path

MIN_USE_COUNT = 5
MEASURES = (ir_measures.P @ 10, ir_measures.nDCG @ 10)

Method = Callable[[Query], dict]


def compile_without_semcor(home: Path) -> Lexicon:
    """Compile WordNet without its examples and tag counts, which were taken from SemCor."""
    if not get_lexicon_path(home).exists():
        with disable_gc():
            wordnet = read_database(BUNDLED)
            for concept in wordnet.concepts.values():
                concept.examples = ()
            for members in wordnet.get_index().members.values():
                for lemma in members:
                    lemma.count = 0
            compile_lexicon(wordnet, get_lexicon_path(home), threshold=DEFAULT_THRESHOLD)
    return Lexicon(get_lexicon_path(home))


def build_semcor_collection(lexicon: Lexicon) -> Collection:
    """Query each well-attested sense of the nouns that have such senses in two lexicographer files."""
    documents = {}
    uses: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for number, sentence in enumerate(semcor.read_sentences()):
        documents[str(number)] = {"text": sentence.text}
        for token in sentence.tokens:
            if token.senses and token.senses[0][-1] == "n" and token.lemma.isalpha():
                uses[token.lemma][token.senses[0]].append(str(number))
    queries, judgments = [], {}
    for word, by_sense in sorted(uses.items()):
        entry = lexicon.get_vocabulary().entries.get(word)
        senses = [s.id for s in entry.senses if len(by_sense[s.id]) >= MIN_USE_COUNT] if entry else []
        if len({lexicon.synsets[sense].lexfile for sense in senses}) > 1:
            for sense in sorted(senses):
                queries.append(Query(f"{word}.{sense}", word, {"senses": {word: [sense]}}))
                judgments[queries[-1].id] = dict.fromkeys(by_sense[sense], 1)
    return Collection("SemCor sentences", queries, judgments, documents.items)


def build_refined_method(testbed: Testbed, *, use_profile: bool, strict: bool = False) -> Method:
    scope = testbed.expander.resolve_scope(
        testbed.index, testbed.mappings, fields=testbed.fields, use_profile=use_profile
    )

    def build_body(query: Query) -> dict:
        options = Options(senses=query.record["senses"], strict=strict)
        return testbed.expander.plan_rewrite(testbed.template.fill(query.text), scope, options).body

    return build_body


def build_plain_method(testbed: Testbed) -> Method:
    return lambda query: testbed.template.fill(query.text)


def build_synonym_method(testbed: Testbed) -> Method:
    def build_body(query: Query) -> dict:
        synsets = [testbed.expander.lexicon.synsets[sense] for sense in query.record["senses"][query.text]]
        names = dict.fromkeys(name.lower() for synset in synsets for name in synset.lemmas)
        synonym_clauses = [
            {"match_phrase": {testbed.fields[0]: name}} for name in names if name != query.text
        ]
        return {
            "query": {"bool": {"must": testbed.template.fill(query.text)["query"], "should": synonym_clauses}}
        }

    return build_body


def search_collection(testbed: Testbed, method: Method, size: int) -> dict[str, list[str]]:
    queries = testbed.collection.queries
    bodies = [{**method(query), "size": size, "_source": False} for query in queries]
    responses = zip(queries, testbed.engine.msearch(testbed.index, bodies), strict=True)
    return {query.id: [hit["_id"] for hit in response["hits"]["hits"]] for query, response in responses}


def report_ranking(testbed: Testbed, methods: dict[str, Method], *, halves: bool) -> None:
    collection = testbed.collection
    judgments = {
        query: {id: int(grade) for id, grade in grades.items()}
        for query, grades in collection.judgments.items()
    }
    # The weights were set on words of the even half.
    held_out_ids = {query.id for query in collection.queries if crc32(query.text.encode()) % 2}
    rows = []
    for name, method in methods.items():
        run = {
            query: {id: -rank for rank, id in enumerate(ids)}
            for query, ids in search_collection(testbed, method, 10).items()
        }
        scores = list(ir_measures.iter_calc(MEASURES, judgments, run))
        means = [mean(s.value for s in scores if s.measure == measure) for measure in MEASURES]
        if halves:
            means.append(
                mean(s.value for s in scores if s.measure == MEASURES[1] and s.query_id in held_out_ids)
            )
        rows.append((name, *(f"{value:.3f}" for value in means)))
    title = f"{collection.name}: {len(collection.queries):,} senses"
    print_table(
        ("Search", "P@10", "nDCG@10", *["nDCG@10, odd half of the words"] * halves), rows, title=title
    )


def report_strict(testbed: Testbed, methods: dict[str, Method]) -> None:
    plain = search_collection(testbed, build_plain_method(testbed), 10_000)
    rows = []
    for name, method in methods.items():
        kept: dict[bool, list[float]] = {True: [], False: []}
        for query, hits in search_collection(testbed, method, 10_000).items():
            for is_relevant, shares in kept.items():
                if ids := {
                    id
                    for id in plain[query]
                    if bool(testbed.collection.judgments[query].get(id)) == is_relevant
                }:
                    shares.append(len(ids.intersection(hits)) / len(ids))
        rows.append((name, f"{mean(kept[True]):.0%}", f"{mean(kept[False]):.0%}"))
    print_table(("Search", "Kept, of the chosen sense", "Kept, of other senses"), rows)


def report_collection(testbed: Testbed, *, distinct: bool) -> None:
    """Strictness is measured on the few `distinct` senses, and halves on the many fine ones."""
    testbed.tune()
    profile_settings = {"no profile": False, "with a profile": True}
    peers = {
        "The bare word": build_plain_method(testbed),
        "With the sense's synonyms": build_synonym_method(testbed),
    }
    methods = {
        f"Refined, {label}": build_refined_method(testbed, use_profile=use_profile)
        for label, use_profile in profile_settings.items()
    }
    report_ranking(testbed, peers | methods, halves=not distinct)
    if distinct:
        strict = {
            f"Strict, {label}": build_refined_method(testbed, use_profile=use_profile, strict=True)
            for label, use_profile in profile_settings.items()
        }
        report_strict(testbed, strict)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="coarsewsd or semcor. The default is both.")
    parser.add_argument("--url")
    parser.add_argument("--analyzer", default="english")
    parser.add_argument("--queries", type=int, default=10_000, help="The most SemCor senses to query.")
    parser.add_argument("--blind-home", type=Path, help="Keep the lexicon for SemCor here between runs.")
    arguments = parser.parse_args()
    parts = arguments.parts or ("coarsewsd", "semcor")
    with connect_engine(arguments.url) as engine, tempfile.TemporaryDirectory() as temporary_directory:
        print(engine.describe_version(), end="\n\n")
        if "coarsewsd" in parts:
            collection = read_collection(get_data_path("senses", "coarsewsd"))
            with Testbed(engine, collection, analyzer=arguments.analyzer) as testbed:
                report_collection(testbed, distinct=True)
        if "semcor" in parts:
            home = arguments.blind_home or Path(temporary_directory)
            collection = build_semcor_collection(compile_without_semcor(home)).sample(arguments.queries)
            with Testbed(engine, collection, analyzer=arguments.analyzer, home=home) as testbed:
                report_collection(testbed, distinct=False)


if __name__ == "__main__":
    main()
