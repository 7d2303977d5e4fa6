"""Synonym rules for the engine's `synonym_graph` filter, for clusters that run without the proxy.

The filter has no weights and no context, so only synonyms of a clearly leading sense are exported. Rules are
one-way, keep the typed word, and hold single words only: a phrase would change what AND matches, and a stop
word would not load.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from expander.errors import InputError
from expander.expansion.context import ExpansionContext
from expander.lexicon import Link
from expander.lexicon.morphology import inflect_lemma
from expander.library import Expander
from expander.profile import Profile
from expander.search.options import Options
from expander.senses.choices import resolve_senses
from expander.senses.priors import find_meanings, restrict_meanings
from expander.text.stop_words import get_stop_words

MAX_SYNONYM_SET_SIZE = 10_000
"""The most rules that every release of Elasticsearch accepts in one synonyms set."""

_MIN_PROBABILITY = 0.6
"""Of the word's sense, and of that sense for the synonym."""
_MAX_SYNONYMS = 3
_OPERATOR_RULE_UTILITY = 1e30
_MAX_FREQUENCY_RATIO = 2.0
"""The filter scores all of a rule's words by the commonest, so a much commoner synonym would lower the word's
score."""


class SynonymRule(NamedTuple):
    word: str
    synonyms: tuple[str, ...]
    utility: float
    """Decides which rules are kept under a limit."""

    def __str__(self) -> str:
        """Return the rule in Solr's format."""
        return f"{self.word} => {', '.join((self.word, *self.synonyms))}"


class SynonymExport(NamedTuple):
    rules: list[SynonymRule]
    """In alphabetical order."""
    notes: list[str]

    def to_solr(self) -> str:
        return "".join(f"{rule}\n" for rule in self.rules)

    def to_synonyms_set(self) -> dict[str, list[dict[str, str]]]:
        """Return the body for Elasticsearch's `PUT _synonyms/NAME`."""
        return {"synonyms_set": [{"id": rule.word, "synonyms": str(rule)} for rule in self.rules]}


def export_synonyms(
    expander: Expander, *, index: str | None = None, language: str | None = None, limit: int | None = None
) -> SynonymExport:
    """Return rules under the profile of `index` and the operator's rules. `limit` keeps the most useful."""
    context = expander.get_pipeline(expander.resolve_scope(index), Options(), language).context
    rules = {rule.word: rule for rule in _iter_rules(context)}
    kept_rules = sorted(rules.values(), key=lambda rule: (-rule.utility, rule.word))[:limit]
    notes = []
    if not context.profile:
        notes.append("No profile prunes these rules. Run `expander tune`, and name the index with --index.")
    if dropped_count := len(rules) - len(kept_rules):
        notes.append(f"The {dropped_count:,} least useful rules were left out, to keep {len(kept_rules):,}.")
    pairs = [(key, word) for key, synonyms in context.rules.iter_synonyms() for word, _ in synonyms]
    if omitted_count := sum(not all(_is_exportable(word, context) for word in pair) for pair in pairs):
        notes.append(
            f"{omitted_count:,} pairs of your rules were left out: only single words can be exported."
        )
    return SynonymExport(sorted(kept_rules), notes)


def _iter_rules(context: ExpansionContext) -> Iterator[SynonymRule]:
    vocabulary = context.vocabulary
    rule_inputs = dict.fromkeys(key for key, _ in context.rules.iter_synonyms())
    for lemma in dict.fromkeys((*vocabulary.entries, *rule_inputs)):
        if not _is_exportable(lemma, context):
            continue
        senses = entry.senses if (entry := vocabulary.entries.get(lemma)) else ()
        if lemma not in rule_inputs and not any(_is_safe(link) for sense in senses for link in sense.links):
            continue
        # The filter runs before the stemmer, so a plural needs its own rule.
        is_noun = not senses or any(sense.id.endswith("n") for sense in senses)
        for word in dict.fromkeys([lemma, inflect_lemma(vocabulary, lemma, "n", "s" * is_noun)]):
            if _is_exportable(word, context) and (rule := _build_rule(word, lemma, context)):
                yield rule if word == lemma else rule._replace(utility=rule.utility / 2)


def _build_rule(word: str, lemma: str, context: ExpansionContext) -> SynonymRule | None:
    vocabulary, profile, rules = context.vocabulary, context.profile, context.rules
    matches = (
        rules.find_matches(word, context.language, lambda _: [(lemma, True)] if word != lemma else [])
        if rules
        else []
    )
    operator_synonyms = [
        form
        for match in matches
        for synonym, _ in match.synonyms
        for form in (synonym, inflect_lemma(vocabulary, synonym, "n", "s" * match.is_plural))
        if _is_exportable(form, context)
    ]
    utilities: dict[str, float] = {}
    is_restricted = len(word) <= 2 or any(match.protected or match.synonyms_only for match in matches)
    meanings = (
        () if is_restricted else find_meanings(context.lexicon, context.language, word, profile=profile)
    )
    if pinned_names := rules.pins.get(lemma):
        with suppress(InputError):
            meanings = restrict_meanings(
                meanings, resolve_senses(context.lexicon, lemma, pinned_names, language=context.language)
            )
    for meaning in meanings:
        if meaning.group_probability < _MIN_PROBABILITY or meaning.sense.is_name:
            continue
        for link in filter(_is_safe, meaning.sense.links):
            form = inflect_lemma(vocabulary, link.word, meaning.sense.id[-1], meaning.ending)
            if (
                len(form) > 2
                and form != word
                and _is_exportable(form, context)
                and not rules.is_blocked(lemma, link.word)
            ):
                # A plural that the sample lacks still finds its singular after stemming.
                pair = (word, form) if profile and profile.get_stats(form) else (meaning.lemma, link.word)
                if usage := _estimate_usage(*pair, profile) if profile else 1 + meaning.sense.count:
                    utilities.setdefault(form, meaning.group_probability * link.sense_prior * usage)
    best = sorted(utilities, key=lambda form: (-utilities[form], form))[:_MAX_SYNONYMS]
    utility = _OPERATOR_RULE_UTILITY if operator_synonyms else sum(utilities[form] for form in best)
    synonyms = tuple(dict.fromkeys((*operator_synonyms, *best)))
    return SynonymRule(word, synonyms, utility) if synonyms else None


def _estimate_usage(word: str, synonym: str, profile: Profile) -> float:
    """Return how useful a synonym is in this index: 0 if it finds nothing new, or lowers the word's score."""
    stats, synonym_stats = profile.get_stats(word), profile.get_stats(synonym)
    if not synonym_stats or (
        stats and (stats.term == synonym_stats.term or synonym_stats.df > _MAX_FREQUENCY_RATIO * stats.df)
    ):
        return 0
    # Queries mostly use words that the documents contain.
    return synonym_stats.df * (1 + stats.df if stats else 0.1)


def _is_safe(link: Link) -> bool:
    return link.kind == "synonym" and link.sense_prior >= _MIN_PROBABILITY


def _is_exportable(word: str, context: ExpansionContext) -> bool:
    return word.isalnum() and word.islower() and word not in get_stop_words(context.language)
