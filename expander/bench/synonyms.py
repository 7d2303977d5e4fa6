"""The synonym filter peers: WordNet, or Expander's export, in the engine's `synonym_graph` filter.

WordNet gets its best configuration: one-way rules for single nouns, from their first sense only, applied
after the stemmer. Loading all of WordNet ranks far worse.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from fnmatch import fnmatchcase
from functools import lru_cache

from expander.bench.indices import create_temporary_index
from expander.dsl.mappings import iter_field_definitions
from expander.engine import Engine, build_index_path
from expander.errors import InputError
from expander.lexicon import Lexicon
from expander.storage.json_types import Json
from expander.storage.readers import Document
from expander.text.stop_words import get_stop_words

_FILTERS: Json = {
    "bench_possessive": {"type": "stemmer", "language": "possessive_english"},
    "bench_stop": {"type": "stop", "stopwords": "_english_"},
}
_BUILT_IN_ANALYZERS: Json = {
    "english": {
        "tokenizer": "standard",
        "filter": ["bench_possessive", "lowercase", "bench_stop", "porter_stem"],
    },
    "standard": {"tokenizer": "standard", "filter": ["lowercase"]},
    "simple": {"tokenizer": "lowercase"},
    "whitespace": {"tokenizer": "whitespace"},
}
"""A built-in analyzer accepts no additional filter, so each is rebuilt as a custom analyzer."""
_COPIED_SETTINGS = ("number_of_shards", "similarity", "mapping", "max_ngram_diff", "max_shingle_diff")


@lru_cache(1)
def list_first_sense_synonyms(lexicon: Lexicon) -> dict[str, list[str]]:
    stop_words = get_stop_words("en")

    def is_eligible(word: str) -> bool:
        return len(word) >= 3 and word.isalpha() and word not in stop_words

    synonyms = {}
    for word, entry in lexicon.get_vocabulary("en").entries.items():
        if is_eligible(word) and (nouns := [sense for sense in entry.senses if sense.id.endswith("n")]):
            synset = lexicon.synsets[min(nouns, key=lambda sense: sense.number).id]
            lemmas = dict.fromkeys(lemma.lower() for lemma in synset.lemmas)
            if others := [lemma for lemma in lemmas if lemma != word and is_eligible(lemma)]:
                synonyms[word] = others
    return synonyms


def copy_index_with_synonyms(
    engine: Engine,
    index: str,
    fields: Sequence[str],
    synonyms: Mapping[str, Sequence[str]],
    *,
    before_stemming: bool,
) -> AbstractContextManager[str]:
    """Copy `index`, adding `synonyms` to the search analyzers of `fields`.

    An open index cannot take a new analyzer, and the user's index must not be closed.
    """
    definitions = engine.request("GET", build_index_path(index))
    if len(definitions) != 1:
        raise InputError(f"A synonym filter needs one index to copy, but {index} names {len(definitions)}.")
    (original,) = definitions.values()
    settings, mappings = original["settings"]["index"], original["mappings"]
    analysis = settings.get("analysis", {})
    custom_analyzers = analysis.get("analyzer", {})
    new_analyzers = {}
    for name, field in iter_field_definitions(mappings):
        if field.get("type") != "text":
            continue
        if any(fnmatchcase(name, pattern) for pattern in fields):
            field.setdefault("analyzer", "default" if "default" in custom_analyzers else "standard")
            analyzer_name = str(field.get("search_analyzer", field["analyzer"]))
            analyzer = custom_analyzers.get(analyzer_name) or _BUILT_IN_ANALYZERS.get(analyzer_name, {})
            if "tokenizer" not in analyzer:
                raise InputError(
                    f"Cannot add a synonym filter to the built-in analyzer {analyzer_name!r} of {name}."
                )
            new_analyzers[f"{analyzer_name}_with_synonyms"] = analyzer | {
                "filter": _insert_synonym_filter(analyzer.get("filter", []), before_stemming)
            }
            field.setdefault("search_quote_analyzer", analyzer_name)
            field["search_analyzer"] = f"{analyzer_name}_with_synonyms"
    rules = [f"{word} => {', '.join([word, *others])}" for word, others in synonyms.items()]
    synonym_filter = {
        "bench_synonyms": {"type": "synonym_graph", "lenient": not before_stemming, "synonyms": rules}
    }
    analysis |= {
        "analyzer": custom_analyzers | new_analyzers,
        "filter": analysis.get("filter", {}) | _FILTERS | synonym_filter,
    }
    copied_settings = {name: settings[name] for name in _COPIED_SETTINGS if name in settings}
    return create_temporary_index(
        engine, _iter_documents(engine, index), mappings, copied_settings | {"analysis": analysis}
    )


def _insert_synonym_filter(filter_names: str | list[str], before_stemming: bool) -> list[str]:
    filters = [filter_names] if isinstance(filter_names, str) else filter_names
    if not before_stemming:
        return [*filters, "bench_synonyms"]
    position = filters.index("lowercase") + 1 if "lowercase" in filters else 0
    return [*filters[:position], "bench_synonyms", *filters[position:], "remove_duplicates"]


def _iter_documents(engine: Engine, index: str) -> Iterator[tuple[str, Document]]:
    for hit in engine.scroll(index, {"size": 1000}):
        yield hit["_id"], hit.get("_source", {})
