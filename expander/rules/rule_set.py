"""The rules that apply to one search, and how they match a text."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice

from msgspec.structs import replace

from expander.rules.model import MAX_SYNONYMS, InstructionMatch, RuleMatch, Synonyms, VariantGetter
from expander.rules.phrase_index import PhraseMatch
from expander.rules.section import RuleSection
from expander.rules.spellings import SpellingMatcher, list_typed_spellings
from expander.rules.tokenizer import normalize_phrase, tokenize_rule_text
from expander.text.stop_words import get_stop_words

_MAX_SYNONYMS_PER_TEXT = 1_024
_MIN_SYNONYMS_PER_SPAN = 4


class RuleSet:
    """An immutable view of sections, hashed by identity.

    `sections` cover every index of the search. `partial_sections` cover only some, so they contribute only
    blocks, protections and filters.
    """

    def __init__(
        self, sections: Sequence[RuleSection] = (), partial_sections: Sequence[RuleSection] = ()
    ) -> None:
        self._sections = [section for section in sections if not section.is_empty]
        self._all_sections = [*self._sections, *(s for s in partial_sections if not s.is_empty)]
        self.has_blocks = any(section.has_blocks for section in self._all_sections)
        self.has_actions = any(section.has_actions for section in self._all_sections)
        self.pins = {word: senses for section in self._sections for word, senses in section.pins.items()}

    def __bool__(self) -> bool:
        return bool(self._all_sections)

    def is_blocked(self, typed: str, added: str) -> bool:
        """Return whether a `@block` forbids adding `added` for `typed`. For `=> *` see RuleMatch."""
        if not self.has_blocks:
            return False
        typed_key, added_key = normalize_phrase(typed.lower()), normalize_phrase(added.lower())
        return any(section.is_blocked(typed_key, added_key) for section in self._all_sections)

    def iter_synonyms(self) -> Iterator[tuple[str, Synonyms]]:
        """Yield (input, synonyms) for each section's inputs, filtered as in `RuleMatch.synonyms`."""
        for section in self._sections:
            for key, synonyms in section.iter_synonyms():
                if selected := self._select_synonyms(key, [(key, *synonym) for synonym in synonyms], "en"):
                    yield key, selected

    def find_matches(
        self, text: str, language: str, get_variants: VariantGetter, *, stemmed: bool = False
    ) -> list[RuleMatch]:
        """Return one match for each span of `text` that a rule covers, sorted by (start, -end).

        Of overlapping synonym lines only the leftmost longest applies, as in Lucene. Spans of protections
        and of Querqy rules may overlap others. With `stemmed`, synonyms also match by Snowball stem.
        """
        if not self._all_sections:
            return []
        tokens = tokenize_rule_text(text)
        matcher = SpellingMatcher(text, tokens, language, get_variants)
        matches: dict[tuple[int, int], RuleMatch] = {}
        line_matches: list[tuple[RuleSection, PhraseMatch]] = []
        candidates: dict[tuple[int, int], list[tuple[PhraseMatch, Iterable[tuple[str, float]]]]] = {}
        for section in self._all_sections:
            phrases = matcher.find_phrases(section)
            for phrase in phrases:
                span = tokens[phrase.first].start, tokens[phrase.last].end
                if phrase.key in section.protected:
                    matches[span] = replace(matches.get(span) or RuleMatch(*span), protected=True)
                if phrase.key in section.synonyms_only:
                    matches[span] = replace(matches.get(span) or RuleMatch(*span), synonyms_only=True)
            if section not in self._sections:
                continue
            if stemmed:
                phrases = matcher.find_phrases(section, stemmed=True)
            line_matches += [
                (section, p) for p in phrases if p.key in section.synonyms.entries and not p.wildcard_text
            ]
            for phrase, fired in section.iter_instructions(phrases, tokens):
                if fired.instruction.kind == "SYNONYM":
                    synonym = fired.instruction.text, fired.instruction.weight
                    candidates.setdefault((fired.start, fired.end), []).append((phrase, [synonym]))
        for section, phrase in _select_leftmost_longest(line_matches):
            span = tokens[phrase.first].start, tokens[phrase.last].end
            candidates.setdefault(span, []).append((phrase, section.iter_line_synonyms(phrase.key)))
        limit = max(_MIN_SYNONYMS_PER_SPAN, _MAX_SYNONYMS_PER_TEXT // max(len(candidates), 1))
        for span, groups in candidates.items():
            keyed = ((phrase.key, *synonym) for phrase, synonyms in groups for synonym in synonyms)
            if selected := self._select_synonyms(text[slice(*span)], islice(keyed, limit), language):
                is_plural = any(phrase.is_plural for phrase, _ in groups)
                match = matches.get(span) or RuleMatch(*span)
                matches[span] = replace(match, synonyms=selected, is_plural=is_plural)
        return sorted(matches.values(), key=lambda match: (match.start, -match.end))

    def find_actions(self, text: str) -> list[InstructionMatch]:
        """Return the UP, DOWN, FILTER, DELETE and DECORATE instructions that `text` triggers.

        As in Querqy, they match the typed tokens only: these instructions may remove documents.
        """
        if not self.has_actions:
            return []
        tokens = tokenize_rule_text(text)
        spellings = [list_typed_spellings(text, token, len(tokens)) for token in tokens]
        actions = []
        for section in self._all_sections:
            phrases = section.inputs.iter_matches(tokens, spellings)
            for _, fired in section.iter_instructions(phrases, tokens):
                kind = fired.instruction.kind
                if kind == "FILTER" or (kind != "SYNONYM" and section in self._sections):
                    actions.append(fired)
        return actions

    def _select_synonyms(
        self, typed: str, candidates: Iterable[tuple[str, str, float]], language: str
    ) -> Synonyms:
        """Filter (input key, text, weight) triples. Only a symbol adds a stop word: `and` for `&`."""
        stop_words = get_stop_words(language) if any(map(str.isalnum, typed)) else frozenset()
        typed = typed.lower()
        weights: dict[str, float] = {}
        for key, text, weight in islice(candidates, MAX_SYNONYMS):
            if (
                text == typed
                or text in stop_words
                or self.is_blocked(key, text)
                or self.is_blocked(typed, text)
            ):
                continue
            weights[text] = max(weight, weights.get(text, 0.0))
        return tuple(sorted(weights.items(), key=lambda item: -item[1]))


class Rules:
    """The parsed content of one or more rules files."""

    def __init__(self, sections: Sequence[RuleSection] = (), warnings: Sequence[str] = ()) -> None:
        self.sections = sections
        self.warnings = warnings
        """One message, with file name and line number, for each line that cannot apply as written."""
        self._rule_sets: dict[tuple[tuple[bool, bool], ...], RuleSet] = {}

    def get_rule_set(self, indices: Sequence[str] = (), aliases: Sequence[str] = ()) -> RuleSet:
        """Return the rules for a search of `indices`, which the request named as `aliases`."""
        coverage = tuple(_get_coverage(section.index_patterns, indices, aliases) for section in self.sections)
        if coverage not in self._rule_sets:
            covered = list(zip(self.sections, coverage, strict=True))
            self._rule_sets[coverage] = RuleSet(
                [section for section, (_, covers_all) in covered if covers_all],
                [section for section, (covers_any, covers_all) in covered if covers_any and not covers_all],
            )
        return self._rule_sets[coverage]


def _get_coverage(patterns: tuple[str, ...], *name_lists: Sequence[str]) -> tuple[bool, bool]:
    """Return whether `patterns` match any name, and whether they match all names of one list."""
    if not patterns:
        return True, True
    matches = [
        [any(fnmatchcase(name, p) for p in patterns) for name in names] for names in name_lists if names
    ]
    return any(map(any, matches)), any(map(all, matches))


def _select_leftmost_longest(
    matches: list[tuple[RuleSection, PhraseMatch]],
) -> Iterator[tuple[RuleSection, PhraseMatch]]:
    selected_span = (-1, -1)
    for section, match in sorted(matches, key=lambda item: (item[1].first, -item[1].last)):
        if match.first > selected_span[1]:
            selected_span = match.first, match.last
        if (match.first, match.last) == selected_span:
            yield section, match
