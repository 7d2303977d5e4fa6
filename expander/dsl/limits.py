"""The limits on one search, which are checked before any text is expanded, and counting its clauses."""

from collections.abc import Iterable, Sequence
from typing import Any

from expander.dsl.clauses import UNSPACED_CHARACTER, get_field_specs
from expander.dsl.fields import Fields
from expander.dsl.syntax import list_searched_fields
from expander.dsl.tree import ClauseNode
from expander.errors import LimitError
from expander.storage.json_types import Json
from expander.text.words import WORD

MAX_TEXT_CLAUSES = 200
MAX_SEARCH_WORDS = 1_000
MAX_SEARCH_CHARACTERS = 20_000
MAX_FIELD_NAMES = 10_000
MAX_FIELD_PATTERNS = 64
MAX_HIGHLIGHTERS = 32

# A fuzzy word becomes up to 50 of the index's terms, and seldom more than this.
_TERMS_PER_FUZZY_WORD = 10
_MORE_LIKE_THIS_TERMS = 25
# These many characters or JSON nodes count as a clause, so that the count also bounds the time to parse them.
_CHARACTERS_PER_CLAUSE = 64
_NODES_PER_CLAUSE = 16

_SINGLE_FIELD_TYPES = frozenset({"match", "match_bool_prefix"})
_MULTI_FIELD_TYPES = frozenset({"multi_match", "combined_fields", "query_string", "simple_query_string"})
_CHILD_KEYS = frozenset({"must", "should", "filter", "must_not", "query", "queries", "positive", "negative"})
_CHILD_KEYS |= {"organic", "clauses", "retriever", "retrievers"}


def check_limit(count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise LimitError(f"The search has {count:,} {unit}; the limit is {limit:,}. Send a smaller search.")


def check_text_limits(clauses: Sequence[ClauseNode]) -> None:
    """Raise LimitError if `clauses` hold too much text. A text counts once for each clause and language."""
    texts = [query.text for node in clauses for _, query in node.text_queries]
    check_limit(len(clauses), MAX_TEXT_CLAUSES, "full-text clauses")
    check_limit(sum(map(len, texts)), MAX_SEARCH_CHARACTERS, "characters of text in all its clauses")
    check_limit(sum(map(count_words, texts)), MAX_SEARCH_WORDS, "words in all its clauses")


def count_words(text: str) -> int:
    """Count words as an analyzer might, which splits `t-shirt` and unspaced scripts."""
    if not text.isascii():
        return max(1, len(WORD.findall(text.replace("-", " "))) + len(UNSPACED_CHARACTER.findall(text)))
    if text.replace(" ", "").isalnum():
        return len(text.split())
    return max(1, len(WORD.findall(text.replace("-", " "))))


def count_clauses(body: Json, fields: Fields, limit: int) -> int:
    """Estimate the Lucene clauses of a search body, valid or not. Counting stops once past `limit`."""
    return _ClauseCounter(fields, limit).count_queries([body.get("query"), body.get("retriever")])


class _ClauseCounter:
    def __init__(self, fields: Fields, limit: int) -> None:
        self._fields, self._limit = fields, limit
        self._field_counts: dict[tuple[str, ...], int] = {}
        self._field_name_count = 0
        self._patterns: set[str] = set()

    def count_queries(self, stack: list[Any]) -> int:
        clause_count = node_count = 0
        while stack and clause_count <= self._limit:
            node = stack.pop()
            node_count += len(node) if isinstance(node, list | dict) else 1
            if node_count > _NODES_PER_CLAUSE * (self._limit + 1):
                return self._limit + 1
            if isinstance(node, list):
                stack += node
                continue
            for kind, parameters in node.items() if isinstance(node, dict) else ():
                if kind in _CHILD_KEYS:
                    stack.append(parameters)
                elif not isinstance(parameters, dict):
                    continue
                elif kind in _SINGLE_FIELD_TYPES:
                    value = next(iter(parameters.values()), None)
                    clause_count += self._count_terms(value if isinstance(value, dict) else {"query": value})
                elif kind in _MULTI_FIELD_TYPES:
                    clause_count += self._count_multi_field(kind, parameters)
                elif children := _CHILD_KEYS & parameters.keys():
                    stack += [parameters[key] for key in sorted(children)]
                else:
                    clause_count += _MORE_LIKE_THIS_TERMS if kind == "more_like_this" else 1
        return clause_count

    def _count_terms(self, parameters: Json) -> int:
        text = parameters.get("query")
        if not isinstance(text, str):
            return 1
        minimum = len(text) // _CHARACTERS_PER_CLAUSE
        if minimum > self._limit or parameters.get("type") == "phrase":
            return max(minimum, 1)
        return max(minimum, count_words(text)) * (_TERMS_PER_FUZZY_WORD if "fuzziness" in parameters else 1)

    def _count_multi_field(self, kind: str, parameters: Json) -> int:
        field_count, text = self._count_fields(get_field_specs(parameters) or ()), parameters.get("query")
        if kind == "query_string" and isinstance(text, str):
            minimum = len(text) // _CHARACTERS_PER_CLAUSE
            if minimum <= self._limit:
                names = list_searched_fields(text)
                term_count = sum(self._count_fields((name,)) if name else field_count for name in names)
                return max(minimum, 1, term_count + text.count("~") * _TERMS_PER_FUZZY_WORD * field_count)
        return self._count_terms(parameters) * field_count

    def _count_fields(self, specs: tuple[str, ...]) -> int:
        if specs not in self._field_counts:
            self._check_field_limits(specs)
            self._field_counts[specs] = self._fields.resolve_specs(specs, None).field_count
        return self._field_counts[specs]

    def _check_field_limits(self, specs: Iterable[str]) -> None:
        for spec in specs:
            self._field_name_count += 1 + len(spec) // _CHARACTERS_PER_CLAUSE
            check_limit(self._field_name_count, MAX_FIELD_NAMES, "field names or more")
            if "*" in spec:
                self._patterns.add(spec.partition("^")[0])
                check_limit(len(self._patterns), MAX_FIELD_PATTERNS, "field patterns or more")
