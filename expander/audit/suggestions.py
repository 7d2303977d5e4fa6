"""Suggests rules: blocks for words that flood a query, and synonyms for frequent queries with no hits."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from expander.audit.measures import group_by_word
from expander.audit.model import AuditReport, QueryAudit, SuggestedRule, is_flood
from expander.audit.searches import AuditSearcher, AuditSetup
from expander.encoder import Encoder
from expander.errors import LimitError
from expander.rules import format_block_rule, format_synonym_rule

_MAX_EVIDENCE_QUERIES = 3
_MAX_EMPTY_QUERIES = 100
_MAX_REFERENCE_QUERIES = 500
_MAX_REPLACEMENTS = 12
_MAX_PHRASE_WORDS = 3
_SYNONYM_SOURCES = ("synonym", "derived", "narrower", "broader", "translation")
_MAX_PREFIX_LENGTH = 60
_MIN_SIMILARITY = 0.65
"""Set by inspection and not fitted, since the operator reviews each suggestion."""


class _Replacement(NamedTuple):
    query: QueryAudit
    typed: str
    synonym: str
    text: str
    """The query with `synonym` in place of `typed`."""
    origin: str


def suggest_blocks(queries: Sequence[QueryAudit]) -> list[SuggestedRule]:
    """Block each word that floods a query by itself, except other spellings and the operator's synonyms."""
    suggestions = []
    for (typed, added), pairs in group_by_word(queries).items():
        floods = [
            (q, group)
            for q, group in pairs
            if not group.is_literal and is_flood(q.plain_hit_count, group.hit_count)
        ]
        if floods:
            evidence = [
                f"{_describe_query(query)} has {query.plain_hit_count:,} plain hits, "
                f"and “{added}” adds {group.hit_count:,} ({group.reason})."
                for query, group in floods[:_MAX_EVIDENCE_QUERIES]
            ]
            evidence += [f"  {title}" for title in floods[0][1].titles]
            frequency = sum(query.frequency for query, _ in floods)
            suggestions.append(SuggestedRule("block", format_block_rule(typed, added), frequency, evidence))
    return sorted(suggestions, key=lambda suggestion: -suggestion.frequency)


def suggest_synonyms(
    queries: Sequence[QueryAudit], setup: AuditSetup, searcher: AuditSearcher
) -> list[SuggestedRule]:
    """For each of the most frequent empty queries, suggest the best replacement that has hits."""
    queries = sorted((query for query in queries if not query.error), key=lambda query: -query.frequency)
    empty_queries, encoder = _select_empty_queries(queries), setup.expander.encoder
    replacements = [
        replacement
        for query in empty_queries
        for replacement in islice(_iter_lexicon_replacements(query, setup, searcher), _MAX_REPLACEMENTS)
    ]
    if encoder:
        replacements += _iter_log_replacements(empty_queries, queries, encoder)
    # Dropping words is relaxation, and not synonymy.
    replacements = [r for r in replacements if not _shares_word(r.typed, r.synonym)]
    probes = searcher.probe_replacements([(r.text, r.synonym) for r in replacements])
    matches = [
        (r, hit_count, titles)
        for r, (hit_count, titles) in zip(replacements, probes, strict=True)
        if hit_count
    ]
    if encoder:
        scored_matches = [(_compute_similarity(match[0], encoder), match) for match in matches]
        scored_matches.sort(key=lambda item: -item[0])
        matches = [match for similarity, match in scored_matches if similarity >= _MIN_SIMILARITY]

    suggestions: dict[str, SuggestedRule] = {}
    for query in empty_queries:
        for replacement, hit_count, titles in [match for match in matches if match[0].query is query][:1]:
            rule = format_synonym_rule(replacement.typed, [replacement.synonym])
            suggestion = suggestions.setdefault(rule, SuggestedRule("synonym", rule, 0, []))
            suggestion.frequency += query.frequency
            suggestion.evidence += [
                f"{_describe_query(query)} has no hits, "
                f"and “{replacement.text}” has {hit_count:,} ({replacement.origin}).",
                *(f"  {title}" for title in titles),
            ]
    return sorted(suggestions.values(), key=lambda suggestion: -suggestion.frequency)


def format_rules_file(report: AuditReport) -> str:
    """Return the suggested rules as a rules file, each under its evidence."""
    lines = ["# Suggested by `expander audit`. Review each rule, and delete those that you do not want."]
    for suggestion in report.suggested_rules:
        lines += ["", *(f"# {line}" for line in suggestion.evidence), suggestion.rule]
    empty_queries = sorted(
        (q for q in report.queries if not q.error and not q.expanded_hit_count), key=lambda q: -q.frequency
    )
    if empty_queries:
        lines += ["", "# The most frequent queries that have no hits when expanded:"]
        lines += [f"#   {_describe_query(query)}" for query in empty_queries[:_MAX_EMPTY_QUERIES]]
    return "\n".join(lines) + "\n"


def _describe_query(query: QueryAudit) -> str:
    return f"“{query.text}” ({query.frequency:,} {'search' if query.frequency == 1 else 'searches'})"


def _select_empty_queries(queries: Sequence[QueryAudit]) -> list[QueryAudit]:
    """Skip a query that stops inside a word of a more frequent one, as search-as-you-type logs them."""
    prefixes: set[str] = set()
    empty_queries = []
    for query in queries:
        text = query.text.lower()
        if not (query.plain_hit_count or query.expanded_hit_count or text in prefixes):
            empty_queries.append(query)
            if len(empty_queries) == _MAX_EMPTY_QUERIES:
                break
        if query.frequency > 1:
            prefixes.update(
                text[:end] for end, letter in enumerate(text[:_MAX_PREFIX_LENGTH]) if letter.isalpha()
            )
    return empty_queries


def _iter_log_replacements(
    empty_queries: Sequence[QueryAudit], queries: Sequence[QueryAudit], encoder: Encoder
) -> Iterator[_Replacement]:
    """Yield replacements that turn an empty query into the most similar frequent query that has hits."""
    texts = [query.text for query in queries if query.plain_hit_count][:_MAX_REFERENCE_QUERIES]
    if empty_queries and texts:
        similarities = (
            encoder.encode_batch([query.text for query in empty_queries]) @ encoder.encode_batch(texts).T
        )
        for query, index in zip(empty_queries, similarities.argmax(axis=1), strict=True):
            if replacement := _align_queries(query, texts[index]):
                yield replacement


def _iter_lexicon_replacements(
    query: QueryAudit, setup: AuditSetup, searcher: AuditSearcher
) -> Iterator[_Replacement]:
    """Yield replacements by the lexicon's words that the set-up does not let add documents."""
    languages = {"from_language": setup.options.from_language, "to_language": setup.options.to_language}
    try:
        expansion = setup.expander.expand(
            query.text, index=searcher.scope, mode="broad", include_rejected=True, **languages
        )
    except LimitError:
        return
    replacements = []
    for word in expansion.iter_words():
        candidates = [(item.text, item.source) for item in word.additions]
        candidates += [(item.text, item.source) for item in word.rejected]
        for rank, (synonym, source) in enumerate(item for item in candidates if item[1] in _SYNONYM_SOURCES):
            text = query.text[: word.start] + synonym + query.text[word.end :]
            replacements.append(
                (rank, _Replacement(query, word.text.lower(), synonym, text, f"lexicon: {source}"))
            )
    # Take each word's best candidate before any word's second best.
    yield from (replacement for _, replacement in sorted(replacements, key=lambda item: item[0]))


def _compute_similarity(replacement: _Replacement, encoder: Encoder) -> float:
    """Average the cosine of the two words and that of the two queries."""
    pairs = (replacement.typed, replacement.synonym), (replacement.query.text, replacement.text)
    return sum(float(encoder.encode(before) @ encoder.encode(after)) for before, after in pairs) / 2


def _shares_word(typed: str, synonym: str) -> bool:
    """Test whether a phrase has a word that starts with a word of `synonym`: `paper towels` and `towel`."""
    return " " in typed and any(word.startswith(tuple(synonym.split())) for word in typed.split())


def _align_queries(query: QueryAudit, other_text: str) -> _Replacement | None:
    """Return the replacement of a few words, none of them a number or code, that gives `other_text`."""
    words, other_words = query.text.lower().split(), other_text.lower().split()
    for end in (0, -1):
        while words and other_words and words[end] == other_words[end]:
            del words[end], other_words[end]
    if not all(
        0 < len(part) <= _MAX_PHRASE_WORDS and all(map(str.isalpha, part)) for part in (words, other_words)
    ):
        return None
    return _Replacement(
        query, " ".join(words), " ".join(other_words), other_text, "the closest query in the log"
    )
