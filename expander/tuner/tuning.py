"""Making a profile from an index or from a stream of documents."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from expander.encoder import Encoder, ModelSource, load_encoder
from expander.engine import Engine
from expander.errors import InputError
from expander.lexicon import Lexicon
from expander.lexicon.first_use import open_lexicon
from expander.lexicon.hierarchy import get_first_lemma
from expander.profile import Category, Profile, ProfileMetadata, ProfileRegistry
from expander.prose.field_classifier import FieldClassification
from expander.prose.fields import get_prose_fields
from expander.storage.home import find_home
from expander.storage.progress import Progress, ignore_progress, track_progress
from expander.text.languages import normalize_language_code
from expander.tuner.categories import CategorySet, select_category_set
from expander.tuner.corpus import read_corpus
from expander.tuner.precompute import precompute_word_vectors
from expander.tuner.saving import SectionData, build_section, write_profile
from expander.tuner.sense_learning import LeadingSenseChange, SenseStatistics, learn_senses
from expander.tuner.sources import (
    DocumentSource,
    FieldGroup,
    SampleOptions,
    collect_texts,
    open_index_source,
    open_stream_source,
)
from expander.tuner.vectors import TOKEN_BUDGET, encode_documents, fit_vectors

DEFAULT_SAMPLE_SIZE = 100_000


@dataclass(frozen=True)
class Tuning:
    """A stored profile, and the decisions behind it. Categories and changes cover its main language."""

    profile: Profile
    fields: Sequence[FieldClassification]
    sets: Sequence[CategorySet]
    """Every category set of the sweep."""
    chosen: CategorySet | None
    """None if the sample has no nouns that the lexicon knows."""
    changes: Sequence[LeadingSenseChange]


def tune_index(
    engine: Engine,
    index: str,
    *,
    home: str | os.PathLike[str] | None = None,
    fields: Sequence[str] | None = None,
    sample: int = DEFAULT_SAMPLE_SIZE,
    filter: dict[str, Any] | None = None,
    language: str | None = None,
    category_set: int | None = None,
    seed: int = 0,
    model: ModelSource = None,
    progress: Progress = ignore_progress,
) -> Tuning:
    """Sample an index, alias or pattern, and store its profile. `filter` is a query clause."""
    options = _parse_options(index, fields, sample, language, seed)
    tuner = _Tuner(find_home(home), model, progress)
    progress("Classifying fields", 0, None)
    return tuner.tune(index, open_index_source(engine, index, filter, tuner.lexicon, options), category_set)


def tune_documents(
    name: str,
    documents: Iterable[Mapping[str, Any]],
    *,
    home: str | os.PathLike[str] | None = None,
    fields: Sequence[str] | None = None,
    sample: int = DEFAULT_SAMPLE_SIZE,
    language: str | None = None,
    category_set: int | None = None,
    seed: int = 0,
    model: ModelSource = None,
    progress: Progress = ignore_progress,
) -> Tuning:
    """Sample a stream of documents, and store the profile for the index called `name`."""
    options = _parse_options(name, fields, sample, language, seed)
    tuner = _Tuner(find_home(home), model, progress)
    documents = track_progress(documents, "Reading", None, progress)
    return tuner.tune(name, open_stream_source(name, documents, tuner.lexicon, options), category_set)


def _parse_options(
    name: str, fields: Sequence[str] | None, sample: int, language: str | None, seed: int
) -> SampleOptions:
    if not name.strip():
        raise InputError("The index name is empty.")
    if sample < 1:
        raise InputError(
            f"A sample of {sample} documents is too small. The default is {DEFAULT_SAMPLE_SIZE}."
        )
    return SampleOptions(fields, sample, language and normalize_language_code(language), seed)


class _Tuner:
    def __init__(self, home: Path, model: ModelSource, progress: Progress) -> None:
        self._home, self._progress = home, progress
        self.lexicon = open_lexicon(home)
        self._encoder: Encoder | None = load_encoder(model, home, retry=True)

    def tune(self, name: str, source: DocumentSource, category_set: int | None) -> Tuning:
        documents = track_progress(source.documents, "Sampling", source.expected_size, self._progress)
        sampled_count = collect_texts(source.groups, documents)
        sized_groups = [(sum(map(len, group.texts)), group) for group in source.groups]
        sized_groups.sort(key=lambda pair: -pair[0])
        total_size = sum(size for size, _ in sized_groups) or 1
        about = ProfileMetadata(
            name=name,
            indices=source.indices,
            fields=get_prose_fields(source.classifications),
            language=sized_groups[0][1].language,
            documents=source.document_count,
            sampled=sampled_count,
            created=datetime.now(UTC).isoformat(timespec="milliseconds"),
            filtered=source.is_filtered,
            field_languages={f: g.language for g in source.groups for f in g.fields if g.language},
            field_analyzers=source.field_analyzers,
            encoder=self._encoder.identity if self._encoder else None,
        )
        results = [self._tune_group(group, size / total_size) for size, group in sized_groups]
        primary_section, senses = results[0]
        if not primary_section.tables["words"]:
            raise InputError(f"The sample of {name!r} holds no words. Check --fields, or raise --sample.")
        chosen = select_category_set(senses.category_sets, category_set)
        about = replace(about, categories=_label_categories(self.lexicon, chosen.shares if chosen else {}))
        path = ProfileRegistry(self._home).get_path(name)
        self._progress("Precomputing frequent words", 0, None)
        profile = write_profile(path, about, [section for section, _ in results], self.lexicon)
        if self._encoder:
            precompute_word_vectors(profile, self.lexicon, self._encoder)
        return Tuning(profile, source.classifications, senses.category_sets, chosen, senses.changes)

    def _tune_group(self, group: FieldGroup, budget_share: float) -> tuple[SectionData, SenseStatistics]:
        """Build one language's section. It gets `budget_share` of the tokens that may be encoded."""
        self._progress("Tokenizing", 0, None)
        corpus = read_corpus(group.pop_texts(), group.analyzers, group.language)
        vectors = None
        if self._encoder and corpus.documents:
            token_budget = int(budget_share * TOKEN_BUDGET) + 1
            vectors = fit_vectors(
                corpus, encode_documents(corpus, self._encoder, token_budget, self._progress)
            )
        self._progress("Estimating sense priors", 0, None)
        senses = learn_senses(self.lexicon, corpus, self._encoder, vectors)
        self._progress("Counting words", 0, None)
        return build_section(group.fields, corpus, self.lexicon, senses, vectors, group.brands), senses


def _label_categories(lexicon: Lexicon, shares: Mapping[str, float]) -> tuple[Category, ...]:
    """Label each category by its first lemma, or by its NLTK name where two lemmas would be equal."""
    synsets = [lexicon.synsets[synset_id] for synset_id in shares]
    lemmas = [get_first_lemma(synset) for synset in synsets]
    return tuple(
        Category(synset.id, lemma if lemmas.count(lemma) == 1 else synset.name, shares[synset.id])
        for synset, lemma in zip(synsets, lemmas, strict=True)
    )
