"""One collection in one engine, ready to be searched by several methods."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property
from pathlib import Path
from typing import Self

from expander.bench import indices, synonyms
from expander.bench.hybrid import VectorIndex, fuse_rankings
from expander.bench.measures import compare_rankings, parse_measures
from expander.bench.methods import (
    CROSS_LINGUAL_METHODS,
    HYBRID_METHODS,
    MONOLINGUAL_METHODS,
    SYNONYM_FILTER_METHODS,
    MethodSelection,
    label_methods,
    parse_expander_method,
)
from expander.bench.relevance_models import RM3, Bo1, build_feedback_search
from expander.bench.report import AddedTerm, Comparison
from expander.bench.runner import SEARCH_PARAMETERS, Method, MethodRunner, Ranking, Search
from expander.bench.temporary_home import create_temporary_home
from expander.dsl import Fields
from expander.dsl.analyzers import LANGUAGE_ANALYZERS
from expander.encoder import Encoder, ModelSource, get_unavailable_reason, load_encoder
from expander.engine import Engine, EngineError
from expander.errors import InputError
from expander.expansion.model import Expansion
from expander.export.synonyms import export_synonyms
from expander.library import Expander
from expander.profile import Profile, ProfileRegistry
from expander.rules import RulesPaths
from expander.search.drivers import EngineSearcher
from expander.search.options import Options
from expander.storage.collection import Collection, Query
from expander.storage.home import find_home
from expander.storage.json_types import Json
from expander.storage.name_lists import Names, parse_field_names, split_names
from expander.storage.progress import Progress, ignore_progress, track_progress
from expander.storage.query_template import QueryTemplate
from expander.storage.readers import Document
from expander.text.words import WORD
lazy from expander.tuner import tune_index

_MAX_DEFAULT_HYBRID_DOCUMENTS = 20_000
"""Hybrid search encodes every document, so on a larger collection it runs only on request."""


class Testbed:
    """A context manager. It loads the collection's documents into a temporary index, unless given `index`.

    The search is `template`, or one over `fields` (`title^2,text`), or by default a `match` on one field that
    holds each document's title and text. `to_language` is the documents', and `from_language` the queries'.
    The lexicon and the encoder come from `home`. Tuning writes to a temporary home, `Testbed.home`.
    """

    __test__ = False  # pytest would collect it by its name

    def __init__(
        self,
        engine: Engine,
        collection: Collection,
        *,
        index: str | None = None,
        fields: Names = None,
        template: QueryTemplate | Json | str | Path | None = None,
        id_field: str | None = None,
        analyzer: str | None = None,
        from_language: str | None = None,
        to_language: str | None = None,
        home: str | os.PathLike[str] | None = None,
        rules: RulesPaths | None = None,
        model: ModelSource = None,
        depth: int = 100,
        rm3_documents: int = RM3.document_count,
        rm3_terms: int = RM3.term_count,
        rm3_query_weight: float = RM3.query_weight,
        progress: Progress = ignore_progress,
    ) -> None:
        check_document_source(collection, index, has_search=bool(fields or template))
        if not 10 <= depth <= 10_000:
            raise InputError(f"A depth of {depth} is out of range. Use 10 to 10000.")
        self.engine, self.collection, self.index, self.depth = engine, collection, index or "", depth
        self._owns_index, self._joins_fields = not index, not (fields or template)
        if isinstance(template, str | Path):
            template = QueryTemplate.read(template)
        template = template or QueryTemplate.for_fields(split_names(fields) or [indices.JOINED_FIELD])
        self.template = template if isinstance(template, QueryTemplate) else QueryTemplate(template)
        self.fields = list(parse_field_names(fields) or self.template.boosts)
        self._id_field = id_field if index and id_field != "_id" else None
        self._analyzer, self._from_language, self._to_language = analyzer, from_language, to_language
        self._user_home, self._rules, self._model = find_home(home), rules, model
        self._relevance_models: dict[str, RM3 | Bo1] = {
            "rm3": RM3(rm3_documents, rm3_terms, rm3_query_weight),
            "bo1": Bo1(),
        }
        self._progress = progress
        self._exit_stack = ExitStack()
        self._notes = dict.fromkeys(collection.notes)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.home = stack.enter_context(create_temporary_home(self._user_home))
            self.encoder: Encoder | None = load_encoder(self._model, self._user_home)
            self.expander = Expander.load(self.home, rules=self._rules, model=self.encoder or "none")
            if self._owns_index and self.collection.documents:
                self.index = stack.enter_context(self._load_documents(self.collection.documents()))
            self.mappings = self.engine.get_mappings(self.index)
            if not self.mappings:
                raise InputError(f"No index matches {self.index!r}.")
            self._runner = MethodRunner(self.engine, self.index, self.depth, self._id_field)
            self._exit_stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exit_stack.close()

    def tune(self) -> Profile:
        """Return the profile. The first call copies the user's own for this index, or else tunes."""
        profiles, index_names = self.expander.profiles, list(self.mappings)
        if profile := profiles.find(index_names):
            return profile
        user_profiles = ProfileRegistry(self._user_home)
        if not self._owns_index and (
            profile := user_profiles.find_by_name(self.index) or user_profiles.find(index_names)
        ):
            profiles.directory.mkdir(exist_ok=True)
            shutil.copyfile(profile.path, profiles.get_path(profile.name))
            self._notes[f"The profile is your own, {profile.name}, of {profile.about.created[:10]}."] = None
            return profile
        return tune_index(
            self.engine,
            self.index,
            home=self.home,
            fields=None if "*" in self.fields else self.fields,
            language=self._to_language,
            model=self.encoder or "none",
            progress=self._progress,
        ).profile

    def compare(
        self,
        methods: MethodSelection = (),
        *,
        measures: Names = None,
        baseline: str = "plain",
        relevant: int = 1,
    ) -> Comparison:
        """Run every query by every method, and compare each with `baseline` by the first of `measures`.

        `methods` holds names, or maps labels to names and to functions from a `Query` to a search body.
        `relevant` is the lowest grade that binary measures count.
        """
        parse_measures(measures, relevant)
        labeled = {"plain": "plain"} | label_methods(methods or self.list_default_methods())
        labeled = label_methods({baseline: labeled.get(baseline, baseline)}) | labeled
        functions = {
            label: self.create_method(method) if isinstance(method, str) else method
            for label, method in labeled.items()
        }
        labels, queries = list(functions), self.collection.queries
        rankings: dict[str, list[Ranking]] = {label: [] for label in labels}
        for position, query in enumerate(
            track_progress(queries, "Searching", len(queries), self._progress, every=1)
        ):
            # Rotating the order spreads cold caches and background load evenly over the methods.
            offset = position % len(labels)
            for label in labels[offset:] + labels[:offset]:
                rankings[label].append(self._runner.run_method(label, functions[label], query))
        if all(ranking.error for ranking in rankings["plain"]):
            raise EngineError(f"Every plain search failed. {rankings['plain'][0].error}")
        return compare_rankings(
            self.collection,
            rankings,
            self.template.body,
            self.depth,
            measure_names=measures,
            min_grade=relevant,
            notes=list(self._notes),
        )

    def list_default_methods(self) -> list[str]:
        """Return the methods that apply here, and note why a costly one is skipped."""
        if self._from_language not in (None, self._to_language or "en"):
            has_originals = all(query.original for query in self.collection.queries)
            return [name for name in CROSS_LINGUAL_METHODS if has_originals or name != "native"]
        skipped: set[str] = set()
        if not self._owns_index:
            skipped.update(SYNONYM_FILTER_METHODS)
            self._notes["synonym_graph and export copy the index. To run them, name them in --methods."] = (
                None
            )
        elif self._to_language not in (None, "en") or self._analyzer not in (None, "english", "standard"):
            skipped.update(SYNONYM_FILTER_METHODS)
        if not self.encoder:
            skipped.update(HYBRID_METHODS)
        elif self._count_documents() > _MAX_DEFAULT_HYBRID_DOCUMENTS:
            skipped.update(HYBRID_METHODS)
            note = "hybrid_rrf and hybrid_minmax encode every document. To run them, name them in --methods."
            self._notes[note] = None
        return [name for name in MONOLINGUAL_METHODS if name not in skipped]

    def create_method(self, name: str) -> Method:
        """Prepare a method by name, which may tune, copy or encode the index."""
        if name == "plain":
            return lambda query: self.template.fill(query.text)
        if name == "native":
            if not all(query.original for query in self.collection.queries):
                raise InputError(
                    "The method `native` needs a BEIR directory with translated queries, and --from."
                )
            return lambda query: self.template.fill(query.original)
        if not self.fields:
            raise InputError("Cannot tell which fields the template searches. Name them with --fields.")
        if name in SYNONYM_FILTER_METHODS:
            return self._create_synonym_filter_method(name)
        if model := self._relevance_models.get(name):
            fields = Fields(self.fields, self.mappings)
            return lambda query: build_feedback_search(model, self._runner, self.template, fields, query.text)
        if name in HYBRID_METHODS:
            return self._create_hybrid_method(name)
        return self._create_expander_method(name)

    def _count_documents(self) -> int:
        response = self.engine.search(self.index, {"size": 0, "track_total_hits": True})
        return int(response["hits"]["total"]["value"])

    def _load_documents(self, documents: Iterable[tuple[str, Document]]) -> AbstractContextManager[str]:
        documents = track_progress(documents, f"Loading {self.collection.name}", None, self._progress)
        if self._joins_fields:
            documents = ((document_id, indices.join_fields(document)) for document_id, document in documents)
        analyzer = self._analyzer or LANGUAGE_ANALYZERS.get(self._to_language or "en", "standard")
        return indices.create_temporary_index(
            self.engine, documents, indices.build_text_mappings(analyzer), {}
        )

    def _create_synonym_filter_method(self, name: str) -> Method:
        """Search a copy of the index whose analyzer holds WordNet's synonyms, or Expander's export."""
        synonyms_by_word: Mapping[str, Sequence[str]]
        if name == "export":
            rules = export_synonyms(self.expander, index=self.tune().name).rules
            synonyms_by_word = {rule.word: rule.synonyms for rule in rules}
        else:
            synonyms_by_word = synonyms.list_first_sense_synonyms(self.expander.lexicon)
        self._progress(f"Copying the index for {name}", 0, None)
        index_copy = self._exit_stack.enter_context(
            synonyms.copy_index_with_synonyms(
                self.engine, self.index, self.fields, synonyms_by_word, before_stemming=name == "export"
            )
        )

        def build_search(query: Query) -> Search:
            added = [
                AddedTerm(word, synonym, 1, "synonym")
                for word in dict.fromkeys(WORD.findall(query.text.lower()))
                for synonym in synonyms_by_word.get(word, ())
            ]
            return Search(self.template.fill(query.text), added, index_copy)

        return build_search

    @cached_property
    def _vector_index(self) -> VectorIndex:
        if not self.encoder:
            reason = get_unavailable_reason(self._model) or "The model is `none`."
            raise InputError(f"Hybrid search needs an encoder. {reason}")
        fields = Fields(self.fields, self.mappings)
        source_fields = list(dict.fromkeys(map(fields.get_source_path, fields.list_expandable_fields())))
        filter_query = self.template.build_filter_query()
        return VectorIndex(self._runner, self.encoder, filter_query, source_fields, self._progress)

    def _create_hybrid_method(self, name: str) -> Method:
        vector_index = self._vector_index

        def search(query: Query) -> Ranking:
            keyword_scores = self._runner.search(self.template.fill(query.text))
            return Ranking(fuse_rankings(name, keyword_scores, vector_index.search(query.text)))

        return search

    def _create_expander_method(self, name: str) -> Method:
        method = parse_expander_method(name)
        if method.uses_profile:
            self.tune()
        searcher = EngineSearcher(
            self.expander, self.engine, fields=self.fields, use_profile=method.uses_profile
        )
        to_language = self._to_language or ("en" if self._from_language and self._owns_index else None)
        options = Options(
            mode=method.mode,
            feedback=method.uses_feedback,
            from_language=self._from_language or to_language,
            to_language=to_language,
        )

        def search(query: Query) -> Ranking:
            body = self._runner.prepare_body(self.template.fill(query.text))
            result = searcher.search(self.index, body, options, SEARCH_PARAMETERS)
            plan = result.sent_plan
            return Ranking(
                self._runner.read_scores(result.response.decode() if result.response else {}),
                _list_added_terms(plan.expansions[0]) if plan and plan.expansions else (),
                " ".join(result.notes) or "The original was sent." if result.rejection else "",
            )

        return search


def check_document_source(collection: Collection, index: str | None, *, has_search: bool) -> None:
    """Check that there are documents to search. `has_search` is whether fields or a template are given."""
    if index and not has_search:
        raise InputError(f"Say how {index} is searched, with --fields title^2,body or with --template.")
    if not (index or collection.documents):
        raise InputError(f"{collection.name} has no documents. Give them with --docs, or name --index.")


def _list_added_terms(expansion: Expansion) -> list[AddedTerm]:
    groups = [*((word.text, word.additions) for word in expansion.iter_words()), ("", expansion.context)]
    return [AddedTerm(word, a.text, a.weight, a.source) for word, additions in groups for a in additions]
