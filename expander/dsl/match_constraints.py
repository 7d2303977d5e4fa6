"""Match constraints: queries that match as the original would if each typed word could be an alternative.

A constraint is a `query_string` with one group for each typed word, because only the engine knows which words
its analyzer removes, and there it removes their groups before it counts. Alternatives have a boost of 0, so a
constraint scores the typed words alone.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from expander.dsl.clauses import TextClause
from expander.dsl.fields import LanguageGroup
from expander.dsl.syntax import ParsedQuery, SyntaxTerm, escape_term, quote_phrase
from expander.expansion.model import Expansion, Word
from expander.storage.json_types import Json
from expander.text.stop_words import get_stop_words
from expander.text.words import WORD

_FUZZY_PARAMETER_NAMES = {
    "fuzziness": "fuzziness",
    "prefix_length": "fuzzy_prefix_length",
    "max_expansions": "fuzzy_max_expansions",
    "fuzzy_transpositions": "fuzzy_transpositions",
}


class _WordGroup(NamedTuple):
    word: Word
    alternatives: list[str] | None
    """The quoted alternatives that satisfy the word. None if the word does not count."""


def needs_constraint(clause: TextClause, expansion: Expansion) -> bool:
    """Return whether a match of one alternative may be too little to match the clause."""
    if clause.syntax:
        return True
    if not clause.counts_words or not expansion.words:
        return False
    word = expansion.words[0]
    remainder = clause.text[: word.start] + clause.text[word.end :]
    return bool(word.parts) or len(clause.text.split()) > len(word.text.split()) or is_indexable(remainder)


def can_build_constraint(clause: TextClause, group: LanguageGroup) -> bool:
    """Counting words field by field needs the fields' names, which a pattern without mappings hides."""
    return not _is_counted_per_field(clause) or group.field_count == len(group.names)


def is_indexable(text: str) -> bool:
    """Return whether the standard tokenizer keeps part of `text`: a letter, a digit or an emoji."""
    return any(character.isalnum() or unicodedata.category(character) == "So" for character in text)


def is_bare_number(alternative: str, clause: TextClause, group: LanguageGroup, expansion: Expansion) -> bool:
    """Return whether a stop filter leaves only the `4` of `4 in.`, with no other word required beside it."""
    if not alternative[:1].isdigit() or (clause.counts_words and len(expansion.words) > 1):
        return False
    _, *other_tokens = WORD.findall(alternative.lower().replace("-", " "))
    return bool(other_tokens) and get_stop_words(group.language or "en").issuperset(other_tokens)


def build_constraints(clause: TextClause, group: LanguageGroup, expansion: Expansion) -> list[list[Json]]:
    """Return one or two constraints, of which a document must match one.

    Each has a query for each field, or for each analyzer under `cross_fields`.
    """
    stop_words = get_stop_words(expansion.language)

    def is_removable(word: Word) -> bool:
        is_stop_word = word.left_alone == "function word" or word.text.lower() in stop_words
        return is_stop_word or not is_indexable(word.text)

    word_groups = list(_iter_word_groups(clause, group, expansion))
    variants = [word_groups]
    # If the analyzer removes the `of` in `bird of prey`, a group of `of` and `raptor` would require `raptor`.
    if any(alternatives and is_removable(word) for word, alternatives in word_groups):
        variants.append(
            [
                _WordGroup(word, [] if alternatives and is_removable(word) else alternatives)
                for word, alternatives in word_groups
            ]
        )
    return [_build_field_queries(clause, group, variant) for variant in variants]


def _iter_word_groups(clause: TextClause, group: LanguageGroup, expansion: Expansion) -> Iterator[_WordGroup]:
    def list_alternatives(word: Word) -> list[str]:
        if not word.additions or not clause.find_target(word, group):
            return []
        return [
            quote_phrase(addition.text)
            for addition in word.alternatives
            if not (group.is_stemmed and is_bare_number(addition.text, clause, group, expansion))
        ]

    for run in expansion.words:
        run_alternatives = list_alternatives(run) if run.parts else []
        if len(run.parts) > len(run.text.split()):
            # The index may hold `16gb` as one term, which neither of its parts matches.
            run_alternatives.append(quote_phrase(run.text))
        for word in run.parts or (run,):
            if expansion.target_language and word.left_alone in ("function word", "negated"):
                # The fields' analyzer would not remove a stop word of the query's language, and a negated
                # word is not translated.
                yield _WordGroup(word, None)
            elif clause.operator == "or" and clause.counts_words and not is_indexable(word.text):
                # The original does not count `&`, so `and` must not count towards the minimum.
                yield _WordGroup(word, [])
            else:
                yield _WordGroup(word, list_alternatives(word) + run_alternatives)


def _build_field_queries(
    clause: TextClause, group: LanguageGroup, word_groups: list[_WordGroup]
) -> list[Json]:
    if clause.syntax:
        return [_insert_alternatives(clause, clause.syntax, group, word_groups)]

    def format_text(names: tuple[str, ...]) -> str:
        return " ".join(_format_groups(clause, word_groups, names, 0, len(clause.text)))

    if _is_counted_per_field(clause):
        text = format_text(())
        return [_build_query_string(clause, text, (spec,)) for spec in group.specs]
    if clause.kind == "simple_query_string":
        text = format_text(() if clause.selection.is_complete else group.names)
        return [_build_query_string(clause, text, clause.specs)]
    return [
        _build_query_string(clause, format_text(names if len(names) < len(specs) else ()), specs)
        for specs, names in group.analyzer_groups
    ]


def _is_counted_per_field(clause: TextClause) -> bool:
    return (
        not clause.syntax
        and clause.kind != "simple_query_string"
        and clause.multi_field_type in ("best_fields", "most_fields")
    )


def _format_disjunction(typed: str, alternatives: list[str] | None, names: tuple[str, ...]) -> str:
    """Format a word with its alternatives. With `names`, the alternatives match only in those fields."""
    if not alternatives:
        return typed
    unscoped = f"({' OR '.join(alternatives)})^0"
    scoped = [f"{escape_term(name)}:{unscoped}" for name in names] or [unscoped]
    return f"({typed} OR {' OR '.join(scoped)})"


def _format_groups(
    clause: TextClause, word_groups: Sequence[_WordGroup], names: tuple[str, ...], start: int, end: int
) -> Iterator[str]:
    """Yield a group for each word, and for the other tokens between the offsets `start` and `end`."""
    for word, alternatives in word_groups:
        yield from _quote_gap(clause.text, start, word.start)
        start = word.end
        if alternatives is None:
            continue
        typed = quote_phrase(word.text)
        if clause.is_fuzzy and word.left_alone != "function word" and is_indexable(word.text):
            typed = f"({typed} OR {escape_term(word.text.lower())}~^0)"
        disjunction = _format_disjunction(typed, alternatives, names)
        # When the analyzer leaves one group, `+` keeps `minimum_should_match` from counting inside it.
        yield disjunction if clause.syntax else f"(+{disjunction})"
    yield from _quote_gap(clause.text, start, end)


def _quote_gap(text: str, start: int, end: int) -> list[str]:
    """Quote the tokens between two words, except punctuation that is attached to one of them."""
    tokens = text[start:end].split()
    if tokens and start and not text[start].isspace() and not is_indexable(tokens[0]):
        del tokens[0]
    if tokens and end < len(text) and not text[end - 1].isspace() and not is_indexable(tokens[-1]):
        del tokens[-1]
    return [quote_phrase(token) for token in tokens]


def _build_query_string(clause: TextClause, text: str, specs: tuple[str, ...]) -> Json:
    parameters = clause.inherited_parameters | {"query": text, "default_operator": clause.operator}
    parameters["lenient"] = True
    if specs:
        parameters["fields"] = list(specs)
    if not _is_counted_per_field(clause):
        parameters["tie_breaker"] = clause.tie_breaker
    if (minimum := clause.parameters.get("minimum_should_match")) is not None:
        # If the analyzer leaves one word, that word is enough for the original, and so it must be here.
        is_count = clause.operator == "or" and str(minimum).isdigit()
        parameters["minimum_should_match"] = f"1<{minimum}" if is_count else minimum
    if clause.is_fuzzy:
        for name, query_string_name in _FUZZY_PARAMETER_NAMES.items():
            if name in clause.parameters:
                parameters[query_string_name] = clause.parameters[name]
    return {"query_string": parameters}


def _insert_alternatives(
    clause: TextClause, syntax: ParsedQuery, group: LanguageGroup, word_groups: list[_WordGroup]
) -> Json:
    """Insert the alternatives into the caller's query, keeping its operators, phrases and exclusions."""
    groups_by_offset: dict[int, list[_WordGroup]] = {}
    for word_group in word_groups:
        for term in syntax.find_terms(word_group.word.start, word_group.word.start + 1):
            groups_by_offset.setdefault(term.start, []).append(word_group)

    def format_term(term: SyntaxTerm) -> str:
        term_groups = groups_by_offset.get(term.start, [])
        if clause.operator == "and" and term_groups and all(g.alternatives is None for g in term_groups):
            return "(*:*^0)"
        if not any(word_group.alternatives for word_group in term_groups):
            return term.source_text
        selection = (clause.selections_by_prefix or {})[term.field]
        names = next((g.names for g in selection.groups if g.language == group.language), ())
        names = () if selection.is_complete else names
        groups = list(_format_groups(clause, term_groups, names, term.start, term.end))
        if len(groups) == 1:
            return f"(+{_format_disjunction(term.source_text, term_groups[0].alternatives, names)})"
        # The term is a compound, an unspaced token, or words with only a comma between them.
        return f"({' '.join(groups)})"

    text = "".join(
        fragment if isinstance(fragment, str) else format_term(fragment) for fragment in syntax.fragments
    )
    parameters = {**clause.parameters, "query": text, "lenient": True}
    if clause.kind == "simple_query_string":
        parameters.pop("flags", None)
        parameters["type"] = "most_fields"
    return {"query_string": parameters}
