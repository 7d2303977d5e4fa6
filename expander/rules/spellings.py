"""Matches rule inputs under a text's other spellings: lemmas, accents, compounds, quantities and stems."""

import re
from collections.abc import Iterator, Sequence

from expander.lexicon.morphology import strip_clitics
from expander.rules.model import VariantGetter
from expander.rules.phrase_index import PhraseMatch
from expander.rules.section import RuleSection
from expander.rules.tokenizer import RuleToken, normalize_phrase, normalize_rule_key
from expander.text.compounds import iter_compound_spellings
from expander.text.languages import stem_words
from expander.text.quantities import list_quantity_spellings
from expander.text.words import strip_accents

_SKIN_TONE = re.compile("[\U0001f3fb-\U0001f3ff]")


def list_typed_spellings(text: str, token: RuleToken, token_count: int) -> dict[str, bool]:
    """Return the token's key, and the token itself if it is upper case and the rest of the text is not."""
    typed = text[token.start : token.end]
    is_acronym = typed.isupper() and (token_count == 1 or not text.isupper())
    return {token.key: False, typed: False} if is_acronym else {token.key: False}


class SpellingMatcher:
    def __init__(
        self, text: str, tokens: Sequence[RuleToken], language: str, get_variants: VariantGetter
    ) -> None:
        self._tokens, self._language, self._get_variants = tokens, language, get_variants
        self._spellings = [self._list_spellings(text, token) for token in tokens]

    def find_phrases(self, section: RuleSection, *, stemmed: bool = False) -> list[PhraseMatch]:
        spellings = [self._add_section_words(section, item, stemmed) for item in self._spellings]
        return [*section.inputs.iter_matches(self._tokens, spellings), *self._iter_compound_matches(section)]

    def _list_spellings(self, text: str, token: RuleToken) -> dict[str, bool]:
        """Map each spelling under which `token` matches to is_plural."""
        key = token.key
        variants = [key.replace(" ", ""), key.removesuffix("'s"), _SKIN_TONE.sub("", key)]
        if (unaccented := strip_accents(key)).isascii():
            variants.append(unaccented)
        if "'" in key and self._language != "en":
            variants.append(strip_clitics(self._language, key))
        if not key.isalpha():
            variants += map(normalize_phrase, list_quantity_spellings(key))
        spellings = list_typed_spellings(text, token, len(self._tokens)) | dict.fromkeys(
            filter(None, variants), False
        )
        if key[0].isalnum():
            for variant, is_plural in self._get_variants(
                normalize_rule_key(text[token.start : token.end].lower())
            ):
                spellings.setdefault(normalize_phrase(variant), is_plural)
        return spellings

    def _add_section_words(
        self, section: RuleSection, spellings: dict[str, bool], stemmed: bool
    ) -> dict[str, bool]:
        """Add the section's words that differ from a token in accents or, if `stemmed`, share its stem."""
        words = list(section.accented_tokens.get_values(next(iter(spellings))))
        if stemmed:
            for stem in stem_words(self._language, [word for word in spellings if word.isalpha()]):
                words += section.get_stem_index(self._language).get_values(stem)
        return dict.fromkeys(words, False) | spellings if words else spellings

    def _iter_compound_matches(self, section: RuleSection) -> Iterator[PhraseMatch]:
        """Match a one-word input to two tokens (`tea pot`, `16 gb`), and a two-word input to one token."""
        keys = section.inputs.keys
        for index, token in enumerate(self._tokens):
            for spelling, is_plural in self._spellings[index].items():
                for opened in iter_compound_spellings(spelling) if spelling.isalpha() else ():
                    if opened in keys and self._is_compound(opened, spelling):
                        yield PhraseMatch(opened, index, index, is_plural)
                if (
                    index
                    and token.separator == " "
                    and (closed := self._tokens[index - 1].key + spelling) in keys
                ):
                    opened = f"{self._tokens[index - 1].key} {spelling}"
                    if self._is_compound(opened, closed):
                        yield PhraseMatch(closed, index - 1, index, is_plural)

    def _is_compound(self, opened: str, closed: str) -> bool:
        """The lexicon or the index must confirm it, since `no table` is not `notable`."""
        return closed in list_quantity_spellings(opened) or any(
            variant == second
            for first, second in ((opened, closed), (closed, opened))
            for variant, _ in self._get_variants(first)
        )
