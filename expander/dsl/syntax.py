"""Parsers for `query_string` and `simple_query_string`, which find the positive, unquoted terms.

Both return the query in `query_string` syntax, as fragments, so that alternatives can be inserted beside the
terms. They return None for a malformed query, which is then not expanded. Both run in linear time.
"""

import re
from bisect import bisect_left, bisect_right
from collections import deque
from dataclasses import dataclass, field

MAX_NESTING = 10

type SkippedSpan = tuple[int, int, str]
"""The start, the end and the reason of a span that gets no additions."""


@dataclass(slots=True)
class SyntaxTerm:
    """A positive, unquoted term."""

    start: int
    end: int
    source_text: str
    """The term in `query_string` syntax."""
    field: str = ""
    """Empty for the clause's own fields."""
    boost: float = 1.0


type Fragment = str | SyntaxTerm


class ParsedQuery:
    def __init__(
        self,
        text: str,
        fragments: list[Fragment],
        skipped_spans: list[SkippedSpan],
    ) -> None:
        self.text = text
        """The query with spaces in place of field prefixes and infix operators, so offsets are unchanged."""
        self.fragments = fragments
        self.skipped_spans = skipped_spans
        self.terms = [fragment for fragment in fragments if isinstance(fragment, SyntaxTerm)]
        self._starts = [term.start for term in self.terms]
        self._ends = [term.end for term in self.terms]

    def find_terms(self, start: int, end: int) -> list[SyntaxTerm]:
        """Return the terms that overlap the span from `start` to `end`."""
        return self.terms[bisect_right(self._ends, start) : bisect_left(self._starts, end)]


_SPECIAL_CHARACTER = re.compile(r"""[-+=&|!(){}\[\]^"~*?:\\/\s]""")
_ESCAPED_CHARACTER = re.compile(r"\\(.)", re.DOTALL)
_KEYWORDS = ("AND", "OR", "NOT", "&&", "||")
_NON_TERMS = frozenset({*_KEYWORDS, "+", "-", "!"})


def escape_term(text: str) -> str:
    return _SPECIAL_CHARACTER.sub(r"\\\g<0>", text)


def quote_phrase(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


_SPACE = r" \t\n\r\u3000"
_RESERVED = _SPACE + r"""!():^\[\]"{}~\\/"""
_TERM = rf"(?:[^-+{_RESERVED}]|\\.)(?:[^{_RESERVED}]|\\.)*+"
_QUERY_STRING_TOKEN = re.compile(
    rf"""(?P<space>[{_SPACE}]+)
    |(?P<bare>[-+!](?=[{_SPACE}]))
    |(?P<sign>[-+!])
    |(?P<field>{_TERM})[{_SPACE}]*+:
    |(?P<open>\()
    |(?:(?P<close>\))
       |(?P<quoted>"(?:[^"\\]|\\.)*+")
       |(?P<pattern>/(?:[^/\\]|\\.)*+/|[\[{{][^\]}}"]*+[\]}}])
       |(?P<term>{_TERM})
     )(?P<suffix>(?:[{_SPACE}]*+(?:\^\d+(?:\.\d+)?|~[^{_RESERVED}]*))*)""",
    re.VERBOSE | re.DOTALL,
)
_BOOST = re.compile(r"\^([\d.]+)")
_RANGE_OR_WILDCARD = re.compile(r"^[<>=]|[*?\\]")


def parse_query_string(text: str) -> ParsedQuery | None:
    characters = list(text)
    fragments: list[Fragment] = []
    skipped_spans: list[SkippedSpan] = []
    # For each open parenthesis: its field, whether it is negated, and the index of its first fragment.
    groups = [("", False, 0)]
    field_name, is_negated, end = "", False, 0
    while end < len(text):
        token = _QUERY_STRING_TOKEN.match(text, end)
        if token is None or len(groups) > MAX_NESTING:
            return None
        start, end = token.span()
        fragment = token[0]
        suffix = token["suffix"] or ""
        boost = float(match[1]) if suffix and (match := _BOOST.search(suffix)) else 1.0
        if token["sign"] or token["term"] in _KEYWORDS:
            is_negated = is_negated or fragment in ("-", "!", "NOT")
            skipped_spans.append((start, end, "operator"))
        elif token["field"]:
            field_name = _ESCAPED_CHARACTER.sub(r"\1", token["field"])
            characters[start:end] = " " * (end - start)
        elif not token["space"]:
            field_name, is_negated = field_name or groups[-1][0], is_negated or groups[-1][1]
            if token["open"]:
                groups.append((field_name, is_negated, len(fragments)))
            elif token["close"]:
                if len(groups) == 1:
                    return None
                for inner in fragments[groups.pop()[2] :]:
                    if isinstance(inner, SyntaxTerm):
                        inner.boost *= boost
            elif is_negated or token["quoted"]:
                skipped_spans.append((start, end, "negated" if is_negated else "quoted"))
            elif not token["term"] or "~" in suffix or _RANGE_OR_WILDCARD.search(token["term"]):
                skipped_spans.append((start, end, "unfinished"))
            else:
                fragments.append(SyntaxTerm(start, token.end("term"), token["term"], field_name, boost))
                fragment = suffix
            field_name, is_negated = "", False
        fragments.append(fragment)
    if len(groups) > 1:
        return None
    return ParsedQuery("".join(characters), fragments, skipped_spans)


_OPERAND = re.compile(r'"(?:[^"\\]|\\.)*+"?|([()])|((?:[^\s():"\\]|\\.)++)(:?)')


def list_searched_fields(text: str) -> list[str]:
    """Return the field prefix of each term and phrase of a `query_string`, which is empty if it has none.

    This is an estimate for counting clauses. It accepts any text, and is several times as fast as parsing.
    """
    names, enclosing_names, name = [], [""], ""
    for parenthesis, term, colon in _OPERAND.findall(text):
        if colon:
            name = term.lstrip("+-!").replace("\\", "")
            continue
        if parenthesis == "(":
            enclosing_names.append(name or enclosing_names[-1])
        elif parenthesis:
            del enclosing_names[max(1, len(enclosing_names) - 1) :]
        elif term not in _NON_TERMS and term[:1] not in ("^", "~"):
            names.append(name or enclosing_names[-1])
        name = ""
    return names


_SIMPLE_TOKEN = re.compile(
    r"""(?P<space>[ \t\n\r]+)|(?P<sign>[-+|])|(?P<open>\()|(?P<close>\))
    |(?:"(?P<quoted>(?:[^"\\]|\\.)++)"|(?P<term>(?:[^ \t\n\r+|()"~\\]|\\.)++))
    (?P<near>~\d+(?![^ \t\n\r+|()"]))?""",
    re.VERBOSE | re.DOTALL,
)


@dataclass(slots=True)
class _OperandChain:
    """Operands that `simple_query_string` combines from left to right, with no operator precedence."""

    is_negated: bool = False
    is_excluded: bool = False
    """This chain or an enclosing one is negated."""
    outer_operator: str = ""
    """The operator that precedes the chain's opening parenthesis."""
    fragments: deque[Fragment] = field(default_factory=deque)
    operator: str = ""

    def append_operand(self, operand: list[Fragment], operator: str, is_negated: bool) -> None:
        if self.fragments:
            if self.operator not in ("", operator):
                self.fragments.appendleft("(")
                self.fragments.append(")")
            self.operator = operator
            self.fragments.append(f" {operator} ")
        self.fragments += ["(*:* AND NOT ", *operand, ")"] if is_negated else operand


def parse_simple_query_string(text: str, default_operator: str) -> ParsedQuery | None:
    characters = list(text)
    skipped_spans: list[SkippedSpan] = []
    chains = [_OperandChain()]
    operator, is_negated, end = "", False, 0
    while end < len(text):
        token = _SIMPLE_TOKEN.match(text, end)
        if token is None or len(chains) > MAX_NESTING:
            return None
        start, end = token.span()
        if token[0] == "-":
            is_negated = not is_negated
            continue
        if token["sign"]:
            operator = operator or ("AND" if token[0] == "+" else "OR")
            characters[start] = " "
        elif token["open"]:
            is_excluded = is_negated or chains[-1].is_excluded
            chains.append(_OperandChain(is_negated, is_excluded, operator or default_operator))
            operator = ""
        elif token["close"]:
            chain = chains.pop()
            if not chains or not chain.fragments:
                return None
            chains[-1].append_operand(["(", *chain.fragments, ")"], chain.outer_operator, chain.is_negated)
            operator = ""
        elif not token["space"]:
            source_text, skip_reason = _convert_simple_operand(token)
            skip_reason = "negated" if is_negated or chains[-1].is_excluded else skip_reason
            if skip_reason:
                skipped_spans.append((start, end, skip_reason))
            operand = source_text if skip_reason else SyntaxTerm(start, end, source_text)
            chains[-1].append_operand([operand], operator or default_operator, is_negated)
            operator = ""
        is_negated = False
    if len(chains) > 1:
        return None
    return ParsedQuery("".join(characters), list(chains[0].fragments), skipped_spans)


def _convert_simple_operand(token: re.Match[str]) -> tuple[str, str]:
    """Return a phrase or a term in `query_string` syntax, and the reason to skip it, if there is one."""
    proximity = token["near"] or ""
    if token["quoted"]:
        return quote_phrase(_ESCAPED_CHARACTER.sub(r"\1", token["quoted"])) + proximity, "quoted"
    term = _ESCAPED_CHARACTER.sub(r"\1", token["term"])
    if term in _KEYWORDS or term[0] in "<>":
        # `query_string` has no escape for these.
        return quote_phrase(term), "operator"
    if proximity:
        return f"{escape_term(term)}~{min(int(proximity[1:3]), 2)}", "unfinished"
    if len(term) > 1 and term.endswith("*") and not token["term"].endswith("\\*"):
        return escape_term(term[:-1]) + "*", "unfinished"
    return escape_term(term), ""
