"""Finds the nouns of a text."""

import re
from functools import reduce
from operator import attrgetter, iadd

from msgspec.structs import replace

from expander.encoder import Encoder
from expander.errors import InputError
from expander.lexicon import Lexicon
from expander.profile import Profile
from expander.senses.vector_cache import get_vector_cache
from expander.tagging.context import ContextDisambiguator
from expander.tagging.forms import Form, FormAnalyzer
from expander.tagging.model import Pruning, Tag
from expander.tagging.part_of_speech import (
    CERTAIN_VERB,
    CLAUSE_MARKERS,
    IS_NOUN,
    MAX_TITLE_TOKENS,
    NOUN_IN_TITLE,
)
from expander.tagging.tag_builder import TagBuilder
from expander.text.languages import LANGUAGES_WITH_CAPITALIZED_NOUNS

DEFAULT_KEEP = 0.9

_LAST_SPACE = re.compile(r" (?=\S)")
_INITIAL = re.compile(r"\b\w")
_MARKUP = re.compile(r"</?[a-zA-Z][a-zA-Z0-9]*(?:\s[^<>=]*=[^<>]*|\s*/)?>|&(?:[a-z]{2,8}|#\w+);")
_get_category = attrgetter("category")


class Tagger:
    """Tags nouns with their classes and senses. It caches the words that it analyzes, and is thread-safe.

    A noun keeps its most probable underspecified senses, until they hold `keep` of its probability. With
    `prune="categories"` it keeps instead the senses under the profile's domain categories. With an `encoder`,
    the probabilities depend on the sentence; this applies to the source wordnet's language only.
    """

    def __init__(
        self,
        lexicon: Lexicon,
        profile: Profile | None = None,
        language: str | None = None,
        *,
        keep: float = DEFAULT_KEEP,
        prune: Pruning = "priors",
        encoder: Encoder | None = None,
    ) -> None:
        if not 0 <= keep <= 1:
            raise InputError(f"keep is {keep}. Give a share from 0 to 1, such as {DEFAULT_KEEP}.")
        if prune not in ("priors", "categories"):
            raise InputError(f"prune is {prune!r}. Use priors or categories.")
        if prune == "categories" and not (profile and profile.about.categories):
            raise InputError("Pruning by categories needs a profile that has them. Name a tuned index.")
        vocabulary = lexicon.get_vocabulary(language or (profile.about.language if profile else None))
        self.lexicon = lexicon
        self.language = vocabulary.language
        builder = TagBuilder(lexicon, profile, self.language, keep, prune)
        self.forms = FormAnalyzer(vocabulary, builder)
        self._disambiguator = None
        if encoder and self.language == lexicon.language:
            self._disambiguator = ContextDisambiguator(
                get_vector_cache(lexicon, encoder), self.forms, builder
            )

    @property
    def uses_context(self) -> bool:
        return self._disambiguator is not None

    def tag(self, text: str, *, use_context: bool = True) -> list[Tag]:
        """Return the nouns in order. A multi-word noun is preferred to its parts."""
        # This loop dominates the cost on a large file, so `FormAnalyzer` precomputes all that it can.
        forms = self._split_forms(text)
        is_title = len(forms) <= MAX_TITLE_TOKENS and CLAUSE_MARKERS.isdisjoint(map(_get_category, forms))
        min_decision = NOUN_IN_TITLE if is_title else IS_NOUN
        previous = form = forms[-1]
        tags = []
        position, phrase_end = -form.width, 0
        for next_index, following in enumerate(forms):
            if form.is_candidate and (start := position + form.offset) >= phrase_end:
                decision = form.decisions[previous.category][following.category]
                if (
                    (continuations := form.continuations)
                    and (following.key in continuations or following.singular in continuations)
                    and decision != CERTAIN_VERB
                    and (phrase := self._match_phrase(text, forms, next_index - 1, position))
                ):
                    tags.append(phrase)
                    phrase_end = phrase.end
                elif form.name_tag is not None and previous.is_lower_case:
                    tags.append(replace(form.name_tag, start=start, end=start + form.length))
                elif decision >= min_decision and form.tag and previous.key not in form.idiom_prefixes:
                    tags.append(replace(form.tag, start=start, end=start + form.length))
                elif form.part_tags:
                    tags += [replace(t, start=start + t.start, end=start + t.end) for t in form.part_tags]
            position += form.width
            previous, form = form, following
        if self.language in LANGUAGES_WITH_CAPITALIZED_NOUNS:
            for tag in tags:
                tag.text = text[tag.start : tag.end]
        return (
            self._disambiguator.disambiguate_tags(text, tags) if use_context and self._disambiguator else tags
        )

    def _split_forms(self, text: str) -> list[Form]:
        """Return the text's forms, followed by a full stop as a sentinel."""
        if self.language in LANGUAGES_WITH_CAPITALIZED_NOUNS and text.islower():
            text = _INITIAL.sub(lambda letter: letter[0].title()[0], text)
        if "<" in text or "&" in text:
            text = _MARKUP.sub(lambda markup: ",".ljust(len(markup[0])), text)
        chunks = _LAST_SPACE.split(text) if "  " in text else text.split(" ")
        chunks.append(".")
        return reduce(iadd, map(self.forms.chunks.__getitem__, chunks), [])

    def _match_phrase(self, text: str, forms: list[Form], index: int, position: int) -> Tag | None:
        """Return the longest multi-word noun that starts with `forms[index]`, which is at `position`."""
        form = forms[index]
        key, continuations, start = form.key, form.continuations, position + form.offset
        longest_tag, end = None, 0
        for next_index in range(index + 1, len(forms) - 1):
            following = forms[next_index]
            is_continuation = following.key in continuations or following.singular in continuations
            if not is_continuation or not form.joins_next or following.offset:
                break
            position += form.width
            form, key = following, f"{key} {following.key}"
            phrase = self.forms.phrases[key]
            continuations = phrase.continuations
            if phrase.tag:
                longest_tag, end = phrase.tag, position + form.length
        return longest_tag and replace(longest_tag, text=text[start:end], start=start, end=end)
