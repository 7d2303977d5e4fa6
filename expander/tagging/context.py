"""Reweights the senses of a text's nouns by their sentence, with the disambiguation that search uses."""

import re
from collections.abc import Iterator
from itertools import chain

from msgspec.structs import replace

from expander import weights
from expander.senses.disambiguation import weight_by_context
from expander.senses.priors import WeightedSense
from expander.senses.vector_cache import VectorCache
from expander.tagging.forms import FormAnalyzer, LoadingCache
from expander.tagging.model import Tag
from expander.tagging.tag_builder import LOWER_CASE_NAME_FACTOR, TagBuilder
from expander.text.words import normalize_key

MAX_CHARACTERS = 20_000
"""Of one text. Later nouns keep their priors, which bounds the encoder's work for one call."""
_MIN_SENSE_SHARE = 0.005
"""A less probable sense keeps its prior, so its gloss is never encoded."""
# A sentence of 10 to 240 characters, or else up to 240 characters that end between words.
_WINDOW = re.compile(r".{10,240}?(?:[.!?]\s|\n\s*\n|[。！？]|\Z)|.{1,240}(?:\s|\Z)|.{1,240}", re.DOTALL)


class ContextDisambiguator:
    def __init__(self, vectors: VectorCache, analyzer: FormAnalyzer, builder: TagBuilder) -> None:
        self._vectors, self._analyzer, self._builder = vectors, analyzer, builder
        self._senses = LoadingCache(self._list_senses)

    def disambiguate_tags(self, text: str, tags: list[Tag]) -> list[Tag]:
        """Return `tags` with their senses in context. Each window with an ambiguous noun is encoded once."""
        windows: Iterator[re.Match[str]] = _WINDOW.finditer(text, 0, MAX_CHARACTERS)
        window, window_vector = next(windows, None), None
        results = list(tags)
        for index, tag in enumerate(tags):
            while window and window.end() <= tag.start:
                window, window_vector = next(windows, None), None
            if window is None:
                break
            senses, rare_senses = self._senses[tag.text]
            is_name = any(
                s.sense.spelling and s.sense.id == tag.senses[0] for s in chain(senses, rare_senses)
            )
            if not senses or (is_name and not tag.text.islower()) or window[0].strip(" \n.") == tag.text:
                continue
            if window_vector is None:
                window_vector = self._vectors.encoder.encode(window[0])
            ids = [item.sense.id for item in senses]
            likelihoods = weight_by_context(self._vectors, tag.lemma, ids, [1.0] * len(ids), window_vector)
            exponent = weights.SENSE_TEMPERATURE / weights.SENTENCE_TEMPERATURE
            posteriors = [s.weight * p**exponent for s, p in zip(senses, likelihoods, strict=True)]
            total = sum(posteriors)
            weighted = [replace(item, weight=p / total) for item, p in zip(senses, posteriors, strict=True)]
            new_tag = self._builder.build_tag(tag.text, weighted + rare_senses)
            results[index] = replace(new_tag, start=tag.start, end=tag.end)
        return results

    def _list_senses(self, text: str) -> tuple[list[WeightedSense], list[WeightedSense]]:
        """Return a noun's plausible senses and its rare ones, with priors, or none if it is unambiguous."""
        nouns, _ = self._builder.weight_nouns(self._analyzer.find_token_readings(normalize_key(text)))
        for noun in nouns:
            if noun.sense.spelling and text.islower():
                noun.weight *= LOWER_CASE_NAME_FACTOR
        total = sum(noun.weight for noun in nouns) or 1.0
        nouns = sorted((replace(n, weight=n.weight / total) for n in nouns), key=lambda noun: -noun.weight)
        plausible = [noun for noun in nouns if noun.weight >= _MIN_SENSE_SHARE]
        if len({(noun.entry.word, noun.sense.group) for noun in plausible}) < 2:
            return [], []
        return plausible, nouns[len(plausible) :]
