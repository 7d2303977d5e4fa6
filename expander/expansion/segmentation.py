"""Grouping a query's tokens into terms: rule matches, multi-word lemmas, compounds and quantities."""

from collections.abc import Iterable
from functools import lru_cache, partial

from msgspec.structs import replace

from expander.expansion.context import ExpansionContext
from expander.expansion.model import TextQuery
from expander.expansion.sources.spelling_variants import find_word_variants, iter_attested_compounds
from expander.expansion.terms import (
    QueryTerm,
    TermSettings,
    WordAnalysis,
    WordAnalyzer,
    analyze_word,
    join_terms,
)
from expander.lexicon import Vocabulary
from expander.rules import RuleMatch
from expander.text.quantities import UNIT_SYMBOL, is_unit, list_quantity_spellings
from expander.text.query_tokenizer import STOP_WORD, SYNTAX_REASONS, Token, check_text_length, tokenize_query
from expander.weights import MAX_EXPANDED_WORDS

_NO_WORD = WordAnalysis("")


class Segmenter:
    def __init__(self, context: ExpansionContext) -> None:
        self._context = context
        self.analyze_word: WordAnalyzer = lru_cache(context.cached_word_count)(partial(analyze_word, context))
        self._is_lemma_prefix = lru_cache(context.cached_word_count)(
            partial(_is_lemma_prefix, context.vocabulary)
        )
        self._get_head_forms = lru_cache(context.cached_word_count)(_list_head_forms)
        self._get_variants = lru_cache(context.cached_word_count)(
            partial(_list_variants, context, self.analyze_word)
        )

    def segment_query(self, query: TextQuery, settings: TermSettings) -> list[QueryTerm]:
        """Return the terms in order. Where units overlap, the leftmost and then the longest wins."""
        text, rules, language = query.text, self._context.rules, self._context.language
        check_text_length(text)
        matches = (
            rules.find_matches(text, language, self._get_variants, stemmed=settings.stemmed) if rules else []
        )
        tokens = tokenize_query(text, language, query.skip, [(match.start, match.end) for match in matches])
        words = self._create_words(tokens, settings, int(MAX_EXPANDED_WORDS * query.work_share))
        rule_matches = _index_rule_matches(matches, tokens) if matches else {}
        for index, matches_by_end in rule_matches.items():
            if match := matches_by_end.get(index + 1):
                _apply_rule_match(words[index], match, text)

        terms, index = [], 0
        while index < len(tokens):
            matches_by_end = rule_matches.get(index, {})
            lemma, lemma_end = self._find_lemma(text, tokens, words, index)
            end = max(lemma_end, *matches_by_end, index + 1)
            term = words[index]
            if end > index + 1:
                key = " ".join(token.key for token in tokens[index:end])
                term = join_terms(
                    text,
                    words[index:end],
                    lemma if lemma and end == lemma_end else WordAnalysis(key),
                    settings,
                )
                if match := matches_by_end.get(end):
                    _apply_rule_match(term, match, text)
                for part in term.parts:
                    part.settings = replace(
                        part.settings,
                        literal_only=True,
                        rules_only=part.settings.rules_only or term.settings.rules_only,
                    )
                    if term.word.skip_reason and not part.settings.rule_synonyms:
                        part.word = WordAnalysis(part.word.key, term.word.skip_reason)
            terms.append(term)
            index = end
        return self._join_spelling_pairs(text, terms, settings)

    def _create_words(self, tokens: list[Token], settings: TermSettings, limit: int) -> list[QueryTerm]:
        """Look up at most `limit` content words: the longest, which tend to be the rarest."""
        excess_offsets = set()
        if len(tokens) > limit:
            content_tokens = [token for token in tokens if token.skip_reason != STOP_WORD]
            excess_offsets = {t.start for t in sorted(content_tokens, key=lambda t: -len(t.key))[limit:]}
        return [
            QueryTerm(
                t.text, t.start, t.end, WordAnalysis(t.key, t.skip_reason), replace(settings, rules_only=True)
            )
            if t.start in excess_offsets
            else QueryTerm(
                t.text, t.start, t.end, self.analyze_word(t.key, t.acronym, t.skip_reason), settings
            )
            for t in tokens
        ]

    def _find_lemma(
        self, text: str, tokens: list[Token], words: list[QueryTerm], first: int
    ) -> tuple[WordAnalysis | None, int]:
        """Return the longest multi-word lemma that starts at token `first`, and the index after it."""
        lemma, end, key = None, 0, tokens[first].key
        if tokens[first].skip_reason in SYNTAX_REASONS or words[first].settings.rules_only:
            return None, 0
        for index in range(first + 1, len(tokens)):
            token = tokens[index]
            if token.skip_reason in SYNTAX_REASONS or text[tokens[index - 1].end : token.start].strip(
                " \t\u00a0&"
            ):
                break
            is_prefix = self._is_lemma_prefix(key)
            if index == first + 1:
                if not self._may_form_lemma(words[first].word, words[index].word, is_prefix):
                    key += f" {token.key}"
                    if is_prefix:
                        continue
                    break
            elif not is_prefix:
                break
            key += f" {token.key}"
            word = self.analyze_word(key, "", "")
            is_free_standing = bool(token.acronym) or token is tokens[-1]
            if (
                word.meanings
                and self._may_delimit(tokens[first], word, False)
                and self._may_delimit(token, word, is_free_standing)
            ):
                lemma, end = word, index + 1
        return lemma, end

    def _may_form_lemma(self, first: WordAnalysis, second: WordAnalysis, is_prefix: bool) -> bool:
        """Reject most pairs of words cheaply, which keeps them out of the cache."""
        vocabulary = self._context.vocabulary
        if vocabulary.language != "en":
            return is_prefix
        if first.skip_reason or second.skip_reason:
            separators: tuple[str, ...] = (" ",) if is_prefix else ("-",)
        else:
            separators = (" ", "", "-") if is_prefix else ("", "-")
        for last_word in self._get_head_forms(second):
            for separator in separators:
                if f"{first.key}{separator}{last_word}" in vocabulary.entries:
                    return True
        return False

    def _may_delimit(self, token: Token, lemma: WordAnalysis, is_free_standing: bool) -> bool:
        """Test that a token may start or end a lemma. A stop word may if both it and the lemma are nouns."""
        if token.skip_reason != STOP_WORD:
            return not token.skip_reason
        entry = self._context.vocabulary.entries.get(token.key)
        noun_senses = [sense for sense in entry.senses if sense.id[-1] == "n"] if entry else []
        is_noun = len(token.key) > 2 and any(not sense.spelling for sense in noun_senses)
        is_letter = len(token.key) == 1 and is_free_standing
        return (is_noun or is_letter) and lemma.meanings[0].sense.id[-1] == "n"

    def _join_spelling_pairs(
        self, text: str, terms: list[QueryTerm], settings: TermSettings
    ) -> list[QueryTerm]:
        """Join two words that have another spelling together: a quantity, or a compound of the index."""
        joined_terms: list[QueryTerm] = []
        for index, term in enumerate(terms):
            previous = joined_terms[-1] if joined_terms else None
            next_word = terms[index + 1].word if index + 1 < len(terms) else _NO_WORD
            if term.word.skip_reason == "number" and (symbol := UNIT_SYMBOL.match(text, term.end)):
                term.word = WordAnalysis(term.word.key + symbol[0], "number")
            elif (
                previous
                and text[previous.end : term.start].isspace()
                and self._has_joint_spelling(previous, term, next_word)
            ):
                word = WordAnalysis(f"{previous.word.key} {term.word.key}")
                term = join_terms(text, [joined_terms.pop(), term], word, settings)
            if (
                not term.word.key.isalpha()
                and next_word.key.isalpha()
                and list_quantity_spellings(term.word.key)
            ):
                term.settings = replace(term.settings, next_word=next_word.key)
            joined_terms.append(term)
        return joined_terms

    def _has_joint_spelling(self, first: QueryTerm, second: QueryTerm, next_word: WordAnalysis) -> bool:
        if first.parts or second.parts or first.settings.rules_only or second.settings.rules_only:
            return False
        key, reasons = (
            f"{first.word.key} {second.word.key}",
            (first.word.skip_reason, second.word.skip_reason),
        )
        if reasons == ("number", STOP_WORD):
            # `4 in` is a length, unless it continues as `4 in 1`.
            return is_unit(second.word.key) and next_word.skip_reason != "number"
        if reasons == ("number", ""):
            if is_unit(second.word.key):
                second.settings = replace(second.settings, rules_only=True)
            return bool(list_quantity_spellings(key))
        if reasons == ("", "number"):
            return not is_unit(next_word.key) and bool(list_quantity_spellings(key))
        profile = self._context.query_profile
        return (
            reasons == ("", "")
            and profile is not None
            and any(iter_attested_compounds(self._context, profile, key))
        )


def _is_lemma_prefix(vocabulary: Vocabulary, key: str) -> bool:
    prefixes = vocabulary.phrase_prefixes
    first, space, rest = key.partition(" ")
    return key in prefixes or (first.endswith("s") and first[:-1] + space + rest in prefixes)


def _list_head_forms(word: WordAnalysis) -> tuple[str, ...]:
    """Return the forms that `word` may have at the end of a lemma."""
    return tuple({word.key, *word.lemma_endings} if word.meanings else {word.key, word.key[:-1]})


def _index_rule_matches(matches: Iterable[RuleMatch], tokens: list[Token]) -> dict[int, dict[int, RuleMatch]]:
    """Key the matches by the index of their first token, and then by the index after their last."""
    indexed: dict[int, dict[int, RuleMatch]] = {}
    first = 0
    for match in matches:
        while first < len(tokens) and tokens[first].start < match.start:
            first += 1
        end = first
        while end < len(tokens) and tokens[end].end <= match.end:
            end += 1
        if end > first and not any(token.skip_reason in SYNTAX_REASONS for token in tokens[first:end]):
            indexed.setdefault(first, {}).setdefault(end, match)
    return indexed


def _apply_rule_match(term: QueryTerm, match: RuleMatch, text: str) -> None:
    term.start, term.end, term.text = match.start, match.end, text[match.start : match.end]
    is_restricted = match.protected or match.synonyms_only or bool(term.word.skip_reason)
    term.settings = replace(
        term.settings, rule_synonyms=match.synonyms, is_rule_plural=match.is_plural, rules_only=is_restricted
    )
    if match.protected or (match.synonyms and term.word.skip_reason):
        term.word = WordAnalysis(term.word.key, "" if match.synonyms else "protected")


def _list_variants(context: ExpansionContext, analyze: WordAnalyzer, key: str) -> list[tuple[str, bool]]:
    """Return a token's lemmas and other spellings for rule matching, each with whether the token is its
    plural."""
    if not context.has_vocabulary:
        return []
    endings = analyze(key, "", "").lemma_endings or ({key[:-1]: "s"} if key.endswith("s") else {})
    variants = [(lemma, ending == "s") for lemma, ending in endings.items()]
    for word, is_plural in [(key, False), *variants]:
        variants += [(variant, is_plural) for variant in find_word_variants(context, word)]
    return [*variants, (key.removesuffix("'s"), False)]
