"""Learning a corpus's domain categories and sense priors."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from expander.encoder import Encoder, Vectors
from expander.lexicon import Lexicon, Vocabulary
from expander.lexicon.hierarchy import Hierarchy
from expander.lexicon.morphology import find_readings
from expander.profile.model import MIN_DOCUMENT_FREQUENCY
from expander.profile.vectors import MAX_TERM_DOCUMENTS
from expander.senses.vector_cache import get_vector_cache
from expander.tuner.categories import CategorySet, sweep_category_sets
from expander.tuner.corpus import Corpus
from expander.tuner.lemmas import CorpusLemma, find_lemmas, list_nouns
from expander.tuner.priors import Probabilities, estimate_priors, refine_priors, select_contenders
from expander.tuner.sense_evidence import ContextScorer, SenseEvidence
from expander.tuner.vectors import FittedVectors

_MAX_ENCODED_GLOSSES = 2500
"""About 100,000 tokens. They go to the lemmas that most often are nouns."""


class LeadingSenseChange(NamedTuple):
    """A word whose most probable sense in the index is not the wordnet's."""

    word: str
    documents: int
    before: str
    after: str
    prior: float
    """The prior of `after` in the index."""


class SenseStatistics(NamedTuple):
    category_sets: list[CategorySet]
    priors: dict[str, dict[str, float]]
    """By lemma and sense id."""
    sense_stems: dict[str, str]
    """What `Profile.get_sense_stems` returns."""
    changes: list[LeadingSenseChange]
    """The most informative come first: frequent words, large shifts, and shifts to a distant sense."""


def learn_senses(
    lexicon: Lexicon, corpus: Corpus, encoder: Encoder | None = None, vectors: FittedVectors | None = None
) -> SenseStatistics:
    """`vectors` are the corpus's, from `encoder`. They are used only in the wordnet's own language."""
    if corpus.language is None or corpus.language not in lexicon.about.languages:
        return SenseStatistics([], {}, {}, [])
    vocabulary = lexicon.get_vocabulary(corpus.language)
    lemmas = find_lemmas(vocabulary, corpus)
    scorer = ContextScorer(lexicon, corpus, lemmas)
    evidence = {item.word: item for item in scorer.iter_evidence(MIN_DOCUMENT_FREQUENCY)}
    estimates = {word: estimate_priors(lemmas[word], item) for word, item in evidence.items()}
    if encoder and vectors and corpus.language == lexicon.language:
        contenders = _select_encoded_senses(lemmas, estimates)
        sense_ids = {word: [list(lemmas[word].priors)[i] for i in contenders[word]] for word in contenders}
        cache = get_vector_cache(lexicon, encoder)
        cache.precompute((sense for senses in sense_ids.values() for sense in senses), sense_ids)
        directions = iter_document_directions(corpus, vectors, (lemmas[word] for word in contenders))
        for word, direction in zip(contenders, directions, strict=True):
            similarities = cache.get_gloss_vectors(sense_ids[word]) @ direction
            estimates[word] = refine_priors(
                estimates[word], evidence[word], np.array(contenders[word]), similarities
            )

    priors = {
        word: dict(zip(lemmas[word].priors, estimates[word].tolist(), strict=True)) for word in estimates
    }
    return SenseStatistics(
        sweep_category_sets(Hierarchy(lexicon), list_nouns(lemmas)),
        priors,
        scorer.glosses.list_sense_stems(),
        _list_changes(lexicon, vocabulary, lemmas, evidence.values(), priors),
    )


def iter_document_directions(
    corpus: Corpus, vectors: FittedVectors, lemmas: Iterable[CorpusLemma]
) -> Iterator[Vectors]:
    """Yield, for each lemma, the unit mean vector of a sample of the documents that contain its forms."""
    postings = corpus.word_counts[corpus.shuffled_documents].tocsc()
    for lemma in lemmas:
        numbers = [
            postings.indices[postings.indptr[form] : postings.indptr[form + 1]] for form in lemma.forms
        ]
        yield vectors.compute_direction(np.unique(np.concatenate(numbers))[:MAX_TERM_DOCUMENTS])


def _select_encoded_senses(
    lemmas: Mapping[str, CorpusLemma], estimates: Mapping[str, Probabilities]
) -> dict[str, list[int]]:
    """Return the indices of each lemma's contending senses, for as many lemmas as the budget covers."""
    contenders, remaining = {}, _MAX_ENCODED_GLOSSES
    for word in sorted(estimates, key=lambda word: (-lemmas[word].noun_count, word)):
        if remaining <= 0 or not lemmas[word].noun_count:
            break
        if indices := select_contenders(estimates[word]).tolist():
            contenders[word] = indices
            remaining -= len(indices)
    return contenders


def _list_changes(
    lexicon: Lexicon,
    vocabulary: Vocabulary,
    lemmas: Mapping[str, CorpusLemma],
    evidence: Iterable[SenseEvidence],
    priors: Mapping[str, Mapping[str, float]],
) -> list[LeadingSenseChange]:
    ratings = {}
    for item in evidence:
        tuned = priors[item.word]
        before, after = (
            max(tuned, key=lemmas[item.word].priors.__getitem__),
            max(tuned, key=tuned.__getitem__),
        )
        if before != after:
            change = LeadingSenseChange(item.word, item.document_count, before, after, tuned[after])
            shift = item.document_count**0.3 * (tuned[after] - tuned[before])
            ratings[change] = shift * _rate_informativeness(lexicon, vocabulary, change)
    return sorted(ratings, key=ratings.__getitem__, reverse=True)


def _rate_informativeness(lexicon: Lexicon, vocabulary: Vocabulary, change: LeadingSenseChange) -> float:
    """Rate, from 0 to 1, how much a change tells the reader of the report about the domain."""
    if any(reading.lemma != change.word for reading, _ in find_readings(vocabulary, change.word)):
        return 0.01  # `numbers` is mostly the plural of `number`, whichever of its own senses leads.
    is_distant = lexicon.synsets[change.before].lexfile != lexicon.synsets[change.after].lexfile
    return (1.0 if is_distant else 0.3) * (1.0 if change.before[-1] == change.after[-1] == "n" else 0.3)
