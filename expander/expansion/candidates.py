"""Candidates: the words that a source proposes for a query term, before any evidence is weighed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, Protocol

from msgspec import Struct

from expander.expansion.context import ExpansionContext
from expander.expansion.model import Role
from expander.expansion.terms import QueryTerm
from expander.lexicon import Link, Vocabulary
from expander.lexicon.morphology import inflect_lemma
from expander.senses.priors import Meaning
from expander.text.words import get_stop_words
from expander.weights import MIN_NAME_SHARE

_UNCOUNTABLE_ENDINGS = ("ness", "ing", ".", "ware", "wear", "ment", "ity", "ism")
_MIN_PLURAL_FAMILIARITY = 0.2
"""A rarer synonym does not get a second clause for its plural."""


class Relation(Struct, frozen=True, eq=False, gc=False):
    """How candidates relate to their query term. Later stages read these attributes, and never `name`."""

    name: str
    """Reported as `Addition.source`."""
    role: Role = "equivalent"
    evidence: Literal["none", "normal", "strong"] = "normal"
    """What it needs to add documents. With `none`, `Candidate.strength` is final."""
    limits: tuple[int, int, int] | None = None
    """The most candidates in the modes precise, balanced and broad. None is unlimited, in mode literal too."""
    weight_range: tuple[float, float] = (0.0, 1.0)
    """The range of `Addition.weight` when it is not scored. Closer relations have higher ranges."""
    trailing: bool = False
    replaces_term: bool = False
    """The documents contain it instead of the query word, so all such candidates of a term share one IDF."""
    correction: bool = False

    @property
    def is_literal(self) -> bool:
        return self.limits is None

    def get_limit(self, mode: str) -> int:
        if self.limits is None:
            return 1 << 30
        return dict(zip(("precise", "balanced", "broad"), self.limits, strict=True)).get(mode, 0)


class Candidate(Struct, gc=False):
    forms: Sequence[str]
    """The texts to search for. The first is the lemma."""
    relation: Relation
    reason: str
    strength: float = 1.0
    """From 0 to 1: how good the source finds it among its candidates of this relation."""
    sense_groups: Sequence[tuple[str, int]] = ()
    """The underspecified senses of the term that propose it. Empty if it does not depend on the sense."""
    sense_prior: float = 1.0
    """The probability that it has the linked sense where a text uses it."""
    from_index: bool = False
    is_usual_name: bool = False
    """It is the first lemma of the linked synset."""


class CandidateSource(Protocol):
    """`term.meanings` holds the probable meanings, with their priors. Results are cached across queries."""

    def generate_candidates(self, term: QueryTerm, context: ExpansionContext) -> Iterable[Candidate]: ...


def generate_candidates(
    term: QueryTerm, context: ExpansionContext, sources: Sequence[CandidateSource]
) -> list[Candidate]:
    """Return the sources' candidates that the mode and the rules allow. The first proposal of a word wins."""
    candidates: dict[str, Candidate] = {}
    for source in sources:
        for candidate in source.generate_candidates(term, context):
            if candidate.relation.get_limit(term.settings.mode) and (
                candidate.forms[0] != term.word.key or candidate.relation.is_literal
            ):
                candidates.setdefault(candidate.forms[0], candidate)
    if not context.rules.has_blocks:
        return list(candidates.values())
    keys = (term.word.key, *term.word.lemma_endings)
    return [
        c for word, c in candidates.items() if not any(context.rules.is_blocked(key, word) for key in keys)
    ]


def list_source_meanings(term: QueryTerm, context: ExpansionContext) -> list[Meaning]:
    """Return the meanings whose links may be followed."""
    word, profile = term.word, context.query_profile
    # A single letter is more often a size, a model or an initial than the symbol that the wordnet lists.
    is_letter = len(word.key) == 1 and word.key.isascii() and not word.chosen
    if term.settings.literal_only or term.settings.mode == "literal" or is_letter:
        return []
    meanings = list(term.meanings)
    if meanings and profile and not word.chosen and profile.get_name_share(word.key) >= MIN_NAME_SHARE:
        return [meaning for meaning in meanings if meaning.sense.spelling or meaning.sense.is_name]
    return meanings


def list_link_forms(
    vocabulary: Vocabulary, lemma: str, meaning: Meaning, *, add_plural: bool = False
) -> list[str]:
    """Return `lemma` and its form with the query word's ending. With `add_plural`, a singular adds its plural."""
    pos, ending = meaning.sense.id[-1], meaning.ending
    is_countable = pos == "n" and not meaning.sense.spelling and not lemma.endswith(_UNCOUNTABLE_ENDINGS)
    # Phrases are costly clauses, so only the query's own phrase is searched in both numbers.
    if add_plural and is_countable and not ending and (" " not in lemma or lemma == meaning.lemma):
        ending = "s"
    if (
        pos in "ar"
        or (pos == "v" and " " in lemma)
        or (form := inflect_lemma(vocabulary, lemma, pos, ending)) == lemma
    ):
        return [lemma]
    # The lexicon does not list a past tense that equals its lemma, as for `shut` and `spread`.
    if ending == "ed" and form == f"{lemma}ed" and lemma.endswith(("t", "d")):
        return [lemma]
    return [lemma] if form in get_stop_words(vocabulary.language) else [lemma, form]


def merge_links(
    links: Iterable[tuple[Meaning, Link]],
    relations: Mapping[str, tuple[Relation, str]],
    vocabulary: Vocabulary,
) -> list[Candidate]:
    """Return one candidate for each linked word, under the first of `relations` that reaches it.

    `relations` maps a kind of link to its relation and to a template of the reason.
    """
    candidates: dict[str, Candidate] = {}
    kinds = list(relations)
    for meaning, link in sorted(links, key=lambda item: kinds.index(item[1].kind)):
        relation, reason = relations[link.kind]
        if candidate := candidates.get(link.word):
            if candidate.relation is relation and meaning.group not in candidate.sense_groups:
                candidate.sense_groups = (*candidate.sense_groups, meaning.group)
                candidate.sense_prior = min(1.0, candidate.sense_prior + link.sense_prior)
        elif not any(map(str.isdigit, link.word)):
            reason = reason.format(meaning.lemma) + (
                f" ({meaning.sense.facet})" if meaning.sense.facet else ""
            )
            # A derived word is of another part of speech, so the query word's ending does not apply.
            forms = [link.word]
            if link.kind != "derived":
                add_plural = link.kind == "synonym" and link.familiarity >= _MIN_PLURAL_FAMILIARITY
                forms = list_link_forms(vocabulary, link.word, meaning, add_plural=add_plural)
            strength = link.similarity * (
                1.0 if relation.trailing else link.sense_prior**0.5 * (0.3 + 0.7 * link.familiarity)
            )
            candidates[link.word] = Candidate(
                forms, relation, reason, strength, (meaning.group,), link.sense_prior
            )
    return list(candidates.values())
