"""Writes rule lines that the parser reads back as exactly the given words."""

import re
from collections.abc import Iterable

_SYNTAX = re.compile(r'[\\,;|^#@*"=]|(?<=-)>|[→⇒“]|^:')


def format_block_rule(typed: str, added: str) -> str:
    """Return the line that stops `typed` from adding `added`. An empty `typed` blocks it for every word."""
    return (
        f"@block {_escape_item(typed)} => {_escape_item(added)}" if typed else f"@block {_escape_item(added)}"
    )


def format_synonym_rule(typed: str, synonyms: Iterable[str]) -> str:
    """Return a one-way line. It repeats `typed`, so that it means the same in the engine's synonym filter."""
    return f"{_escape_item(typed)} => {', '.join(map(_escape_item, dict.fromkeys((typed, *synonyms))))}"


def _escape_item(text: str) -> str:
    return _SYNTAX.sub(r"\\\g<0>", " ".join(text.split()))
