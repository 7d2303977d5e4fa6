"""One representation for the full-text clauses of every type."""

import re
from dataclasses import dataclass
from typing import Any

from expander.dsl.fields import Boosts, Fields, FieldSelection, LanguageGroup
from expander.dsl.syntax import ParsedQuery, SyntaxTerm, parse_query_string, parse_simple_query_string
from expander.expansion.model import TextQuery, Word
from expander.storage.json_types import Json

MAX_CLAUSE_CHARACTERS = 8000
"""OpenSearch rejects a `query_string` over 32,000 characters, and a match constraint is about four times as
long as its text."""
UNSPACED_CHARACTER = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]")
"""A character of a script that is written without spaces, which analyzers split further."""

_COMMON = {"query", "boost", "_name", "minimum_should_match", "auto_generate_synonyms_phrase_query"}
FUZZY_PARAMETERS = {"fuzziness", "prefix_length", "max_expansions", "fuzzy_transpositions", "fuzzy_rewrite"}
_MATCH = _COMMON | FUZZY_PARAMETERS | {"operator", "analyzer", "lenient", "zero_terms_query"}
_STRING = _COMMON | {"fields", "default_operator", "analyzer", "lenient", "analyze_wildcard"}
_STRING |= {"quote_field_suffix", "fuzzy_prefix_length", "fuzzy_max_expansions", "fuzzy_transpositions"}
CLAUSE_PARAMETERS = {
    "match": _MATCH,
    "multi_match": _MATCH | {"fields", "type", "tie_breaker", "slop"},
    "combined_fields": _COMMON | {"fields", "operator", "zero_terms_query"},
    "simple_query_string": _STRING | {"flags"},
    "query_string": _STRING
    | {"default_field", "type", "tie_breaker", "fuzziness", "fuzzy_rewrite", "rewrite", "time_zone"}
    | {"allow_leading_wildcard", "enable_position_increments", "max_determinized_states"}
    | {"phrase_slop", "quote_analyzer"},
}
"""The known parameters of each expandable clause type. A clause with any other parameter is not expanded."""

QUERY_STRING_OPERATOR = re.compile(r"""[!():^\[\]"{}~*?\\/<>=&|]|(?<!\w)[-+]|\b(?:AND|OR|NOT)\b""")
_OPERATOR_PATTERNS = {
    "query_string": QUERY_STRING_OPERATOR,
    # The engine ignores an unpaired quotation mark, as in `4" trim`.
    "simple_query_string": re.compile(r"""[+|()~*\\]|"[^"]*"|(?<!\w)-"""),
}
_FLAGS = {"+": "AND", "|": "OR", "-": "NOT", "*": "PREFIX", '"': "PHRASE", "\\": "ESCAPE", "(": "PRECEDENCE"}
_FLAGS |= {")": "PRECEDENCE", "~": "ALL"}
"""The flag that makes each character an operator of `simple_query_string`."""
_MULTI_FIELD_TYPES = ("best_fields", "most_fields", "cross_fields")
_INHERITED_PARAMETERS = ("analyzer", "lenient", "auto_generate_synonyms_phrase_query")


@dataclass(slots=True)
class TextClause:
    kind: str
    parameters: Json
    """The caller's, without `boost` and `_name`."""
    outer_parameters: Json
    """`boost` and `_name`, which move to the query that replaces the clause."""
    specs: tuple[str, ...]
    """The fields as the caller listed them."""
    selection: FieldSelection
    multi_field_type: str
    """How fields combine: one of the types of `multi_match`, or `combined_fields`."""
    operator: str
    inherited_parameters: Json
    """The parameters that every added clause repeats."""
    syntax: ParsedQuery | None = None
    """Set if the text has operators."""
    selections_by_prefix: dict[str, FieldSelection] | None = None
    """The resolved fields of each `field:` prefix in `syntax`. The empty name is the clause's own fields."""

    @property
    def text(self) -> str:
        text: str = self.parameters["query"]
        return text

    @property
    def is_fuzzy(self) -> bool:
        # `query_string` applies its fuzziness only to terms that end in `~`.
        return self.kind != "query_string" and str(self.parameters.get("fuzziness", 0)) != "0"

    @property
    def counts_words(self) -> bool:
        """Whether a match may require more than one word."""
        return self.operator == "and" or self.parameters.get("minimum_should_match") is not None

    @property
    def tie_breaker(self) -> Any:
        return self.parameters.get("tie_breaker", 1.0 if self.multi_field_type == "most_fields" else 0.0)

    def list_text_queries(
        self, allow_trailing: bool, is_unfinished: bool
    ) -> list[tuple[LanguageGroup, TextQuery]]:
        """Return the text to expand, once for each language among the fields.

        With `is_unfinished`, the last word is a prefix, unless whitespace follows it.
        """
        text = self.syntax.text if self.syntax else self.text
        spans = list(self.syntax.skipped_spans) if self.syntax else []
        if is_unfinished and text[-1:].strip():
            spans.append((len(text) - len(text.rsplit(None, 1)[-1]), len(text), "unfinished"))
        queries = []
        for group in self._merge_prefix_groups() if self.syntax else self.selection.groups:
            other_spans = [
                (term.start, term.end, "other field")
                for term in (self.syntax.terms if self.syntax else ())
                if not self._find_group(term, group.language)
            ]
            skip = tuple(sorted(spans + other_spans))
            query = TextQuery(text, group.language, allow_trailing, skip, self.is_fuzzy, group.is_stemmed)
            queries.append((group, query))
        return queries

    def list_searched_texts(self) -> set[str]:
        """Return the distinct texts that the clause searches for in expandable fields."""
        if self.syntax is None:
            return {self.text}
        words_by_prefix: dict[str, list[str]] = {}
        for term in self.syntax.terms:
            if self.selections_by_prefix and self.selections_by_prefix[term.field].groups:
                words_by_prefix.setdefault(term.field, []).append(term.source_text)
        return {" ".join(words) for words in words_by_prefix.values()}

    def find_target(self, word: Word, group: LanguageGroup) -> tuple[LanguageGroup, float] | None:
        """Return the fields and the boost for a word's additions, or None if query syntax excludes them."""
        if self.syntax is None:
            return group, 1.0
        terms, tokens = self.syntax.find_terms(word.start, word.end), word.text.split()
        if not terms or len(terms) != len(tokens) or self.text[word.start : word.end].split() != tokens:
            return None
        term_group = self._find_group(terms[0], group.language)
        if term_group and all(term.field == terms[0].field for term in terms):
            return term_group, terms[0].boost
        return None

    def build_original(self, boost: float = 1.0) -> Json:
        parameters = self.parameters if boost == 1 else {**self.parameters, "boost": boost}
        return {"match": {self.specs[0]: parameters}} if self.kind == "match" else {self.kind: parameters}

    def build_typed_query(self, text: str, group: LanguageGroup, boost: float = 1.0) -> Json:
        """Return a query for typed `text`, with the operator and the minimum of the original."""
        parameters = {"query": text, **self.inherited_parameters}
        if self.operator == "and":
            parameters["operator"] = "and"
        if "minimum_should_match" in self.parameters:
            parameters["minimum_should_match"] = self.parameters["minimum_should_match"]
        return self._build_query(self.multi_field_type, parameters, group, boost)

    def build_added_query(self, text: str, group: LanguageGroup, boost: float = 1.0) -> Json:
        """Return a query that matches all of an added word or phrase."""
        parameters = {"query": text, **self.inherited_parameters}
        if text.isalnum() and (text.isascii() or not UNSPACED_CHARACTER.search(text)):
            # An analyzer may still split it, into n-grams or the parts of a compound.
            parameters["operator"] = "and"
            return self._build_query(self.multi_field_type, parameters, group, boost)
        if self.multi_field_type == "combined_fields":
            boost /= group.max_boost
        # `match_phrase` cannot be lenient, and fails on a field without positions.
        parameters["lenient"] = True
        return self._build_query("phrase", parameters, group, boost)

    def _build_query(self, query_type: str, parameters: Json, group: LanguageGroup, boost: float) -> Json:
        is_match = query_type in _MULTI_FIELD_TYPES and group.field_count == 1
        if is_match:
            boost *= group.boosts[group.names[0]]
        if boost != 1:
            parameters["boost"] = boost
        if is_match:
            return {"match": {group.names[0]: parameters}}
        parameters["fields"] = list(group.specs)
        if query_type == "combined_fields":
            return {query_type: parameters}
        parameters["type"] = query_type
        if group.field_count > 1:
            parameters |= {"tie_breaker": self.tie_breaker, "lenient": True}
        return {"multi_match": parameters}

    def _merge_prefix_groups(self) -> list[LanguageGroup]:
        boosts_by_language: dict[str | None, Boosts] = {}
        stemmed_names: set[str] = set()
        for selection in (self.selections_by_prefix or {}).values():
            for group in selection.groups:
                boosts_by_language.setdefault(group.language, {}).update(group.boosts)
                stemmed_names |= group.stemmed_names
        return [
            LanguageGroup(language, boosts, (), frozenset(stemmed_names))
            for language, boosts in boosts_by_language.items()
        ]

    def _find_group(self, term: SyntaxTerm, language: str | None) -> LanguageGroup | None:
        groups = self.selections_by_prefix[term.field].groups if self.selections_by_prefix else ()
        return next((group for group in groups if group.language == language), None)


def get_field_specs(parameters: Json) -> tuple[str, ...] | None:
    """Return the fields that a clause lists, or None if the list is not valid."""
    specs = parameters.get("fields", parameters.get("default_field", ()))
    if isinstance(specs, str):
        return (specs,)
    if isinstance(specs, list | tuple) and all(isinstance(spec, str) for spec in specs):
        return tuple(specs)
    return None


def parse_text_clause(kind: str, parameters: Json, fields: Fields) -> TextClause | None:
    """Return the clause, or None if it is not valid or cannot be expanded."""
    specs: tuple[str, ...] | None
    if kind == "match":
        if len(parameters) != 1:
            return None
        ((name, value),) = parameters.items()
        if not isinstance(name, str) or "*" in name or "^" in name:
            return None
        parameters, specs = value if isinstance(value, dict) else {"query": value}, (name,)
    else:
        specs = get_field_specs(parameters)
    text, analyzer = parameters.get("query"), parameters.get("analyzer")
    operator = str(parameters.get("operator", parameters.get("default_operator", "or"))).lower()
    multi_field_type = parameters.get(
        "type", "most_fields" if kind == "simple_query_string" else "best_fields"
    )
    if (
        specs is None
        or not isinstance(text, str)
        or len(text) > MAX_CLAUSE_CHARACTERS
        or not parameters.keys() <= CLAUSE_PARAMETERS[kind]
        or operator not in ("or", "and")
        or multi_field_type not in _MULTI_FIELD_TYPES
        or not (analyzer is None or isinstance(analyzer, str))
    ):
        return None
    parameters = dict(parameters)
    outer_parameters: Json = {key: parameters.pop(key) for key in ("boost", "_name") if key in parameters}
    clause = TextClause(
        kind,
        parameters,
        outer_parameters,
        specs,
        fields.resolve_specs(specs, analyzer),
        kind if kind == "combined_fields" else multi_field_type,
        operator,
        {key: parameters[key] for key in _INHERITED_PARAMETERS if key in parameters},
    )
    return _parse_syntax(clause, fields) if kind in _OPERATOR_PATTERNS else clause


def _parse_syntax(clause: TextClause, fields: Fields) -> TextClause | None:
    text = clause.text
    flags = set(str(clause.parameters.get("flags", "ALL")).upper().split("|"))
    if not _OPERATOR_PATTERNS[clause.kind].search(text):
        # Without the WHITESPACE flag, the whole text is one term.
        return clause if flags & {"ALL", "WHITESPACE"} or not clause.counts_words else None
    if clause.kind == "query_string":
        clause.syntax = parse_query_string(text)
    elif "ALL" in flags or {"WHITESPACE", *(_FLAGS[key] for key in _FLAGS if key in text)} <= flags:
        clause.syntax = parse_simple_query_string(text, clause.operator.upper())
    if clause.syntax is None:
        return None
    analyzer = clause.parameters.get("analyzer")
    clause.selections_by_prefix = {
        name: fields.resolve_specs((name,), analyzer) if name else clause.selection
        for name in dict.fromkeys(term.field for term in clause.syntax.terms)
    }
    return clause
