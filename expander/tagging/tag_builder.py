"""Prunes a noun's weighted senses, and builds its Tag."""

from collections.abc import Sequence
from functools import cache
from operator import attrgetter

from msgspec.structs import replace

from expander.lexicon import Lexicon
from expander.lexicon.hierarchy import Hierarchy, get_first_lemma
from expander.profile import Profile
from expander.senses.priors import Readings, WeightedSense, weight_senses
from expander.tagging.model import Pruning, Tag

# Factors for the senses that the wordnet capitalizes.
LOWER_CASE_NAME_FACTOR = 0.1
CAPITALIZED_NAME_FACTOR = 30.0
"""Applies to a capitalized word that follows a lower-case one."""

_get_weight = attrgetter("weight")


class TagBuilder:
    def __init__(
        self, lexicon: Lexicon, profile: Profile | None, language: str, keep: float, prune: Pruning
    ) -> None:
        self._profile = profile if profile and profile.about.language == language else None
        """The source of index priors: None if the profile is in another language."""
        self._keep, self._prune_by_category = keep, prune == "categories"
        self._categories = {item.id: item.label for item in profile.about.categories} if profile else {}
        self._hierarchy = Hierarchy(lexicon)
        self._tags: dict[tuple[str, int, float], Tag] = {}
        """Bounded by the size of the lexicon."""
        self._get_name = cache(lambda synset_id: get_first_lemma(lexicon.synsets[synset_id]))
        self._is_noun_class = cache(lambda class_id: lexicon.classes[class_id].pos == "n")

    def weight_nouns(self, readings: Readings) -> tuple[list[WeightedSense], dict[str, float]]:
        """Return a form's noun senses, and the total weight of each part of speech."""
        nouns, weight_by_pos = [], {"n": 0.0, "v": 0.0, "a": 0.0, "r": 0.0}
        for item in weight_senses(readings, self._profile):
            weight_by_pos[pos := item.sense.id[-1]] += item.weight
            if pos == "n":
                nouns.append(item)
        return nouns, weight_by_pos

    def get_tag(self, text: str, nouns: Sequence[WeightedSense], name_factor: float = 1.0) -> Tag:
        """As `build_tag`, for senses with their prior weights. `cell` and `cells` share one result."""
        if nouns[0].entry is not nouns[-1].entry:
            return self.build_tag(text, nouns, name_factor)
        key = nouns[0].entry.word, len(nouns), name_factor
        if cached := self._tags.get(key):
            return replace(cached, text=text)
        tag = self._tags[key] = self.build_tag(text, nouns, name_factor)
        return tag

    def build_tag(self, text: str, nouns: Sequence[WeightedSense], name_factor: float = 1.0) -> Tag:
        """Return a tag without offsets. `name_factor` scales the senses that the wordnet capitalizes."""
        if len(nouns) == 1:
            entry, label = nouns[0].entry, nouns[0].sense.facet
            senses: tuple[str, ...] = (nouns[0].sense.id,)
            leading_senses = senses
        else:
            groups = self._prune_groups(nouns, name_factor)
            entry, label = groups[0][0].entry, " / ".join({noun.sense.facet: None for noun in groups[0]})
            senses = tuple({noun.sense.id: None for group in groups for noun in group})
            leading_senses = senses[: len(groups[0])]
        return Tag(
            text,
            0,
            0,
            entry.word,
            next(filter(self._is_noun_class, entry.classes), None) if entry.classes else None,
            label or self._get_name((self._hierarchy.get_parents(senses[0]) or senses)[0]),
            leading_senses,
            senses,
            self._find_categories(senses) if self._categories else (),
        )

    def _prune_groups(self, nouns: Sequence[WeightedSense], name_factor: float) -> list[list[WeightedSense]]:
        """Keep whole underspecified senses, most probable first."""
        if self._prune_by_category:
            kept_ids = self._hierarchy.prune_senses([noun.sense.id for noun in nouns], self._categories)
            nouns = [noun for noun in nouns if noun.sense.id in kept_ids]
        groups: dict[tuple[str, int], list[WeightedSense]] = {}
        weights: dict[tuple[str, int], float] = {}
        for noun in sorted(nouns, key=_get_weight, reverse=True):
            key = noun.entry.word, noun.sense.group
            groups.setdefault(key, []).append(noun)
            weights[key] = weights.get(key, 0.0) + noun.weight * (name_factor if noun.sense.spelling else 1.0)
        kept_groups = []
        missing_weight = self._keep * sum(weights.values())
        for key in sorted(weights, key=weights.__getitem__, reverse=True):
            kept_groups.append(groups[key])
            missing_weight -= weights[key]
            if missing_weight <= 0 and self._keep < 1 and not self._prune_by_category:
                break
        return kept_groups

    def _find_categories(self, senses: Sequence[str]) -> tuple[str, ...]:
        closures = map(self._hierarchy.get_closure, senses)
        return tuple(
            {name: None for closure in closures for id, name in self._categories.items() if id in closure}
        )
