"""Applies Querqy's DELETE instruction to a text."""

import re
from collections.abc import Iterable

from expander.rules.model import InstructionMatch
from expander.rules.tokenizer import normalize_phrase, tokenize_rule_text


def delete_terms(text: str, deletions: Iterable[InstructionMatch]) -> str:
    """Return `text` without the deleted terms. As in Querqy, no instruction deletes the last word."""
    characters = list(text)
    word_starts = {token.start for token in tokenize_rule_text(text) if token.key[0].isalnum()}
    for match in deletions:
        keys = match.instruction.text.split()
        spans = [(match.start, match.end)]
        if keys:
            terms = re.compile(r"\S+").finditer(text, match.start, match.end)
            spans = [
                term.span() for term in terms if set(normalize_phrase(term[0].lower()).split()) <= set(keys)
            ]
        deleted_starts = {index for span in spans for index in range(*span) if index in word_starts}
        if not match.instruction.replacement:
            if len(deleted_starts) == len(word_starts):
                continue
            word_starts -= deleted_starts
        for start, end in spans:
            characters[start:end] = [f" {match.instruction.replacement} ", *[""] * (end - start - 1)]
    shortened = " ".join("".join(characters).split())
    return text if shortened.split() == text.split() else shortened
