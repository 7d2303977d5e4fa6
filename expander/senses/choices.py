"""The meanings of a word as a searcher sees them: a few distinct choices, each with a label."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from heapq import nlargest
from itertools import product

from msgspec import Struct
from msgspec.structs import replace

from expander.errors import UnknownSenseError
from expander.lexicon import Lexicon
from expander.profile import Profile
from expander.senses.choice_groups import DuplicateGroup, group_meanings
from expander.senses.choice_labels import label_groups, list_hypernym_names, localize_labels
from expander.senses.priors import Meaning, find_meanings
from expander.text.words import normalize_key

MAX_CHOICES = 8
_NON_NOUN_FACTOR = 0.25
"""Most queries name things, so a verb or a name needs four times a noun's prior to displace it."""
_MAX_NON_NOUN_CHOICES = 2
_MIN_NON_NOUN_PRIOR = 0.02
_CACHED_WORD_COUNT = 2_048


class Choice(Struct, frozen=True, omit_defaults=True):
    """A meaning to offer to a searcher: one sense, near-duplicates, or an underspecified sense."""

    ids: tuple[str, ...]
    label: str
    """Short, and distinct among the word's choices and their facets. It is valid as a chosen sense."""
    definition: str
    prior: float
    facets: tuple[Choice, ...] = ()


def list_choices(
    lexicon: Lexicon,
    word: str,
    *,
    language: str | None = None,
    profile: Profile | None = None,
    every: bool = False,
    meanings: Sequence[Meaning] | None = None,
) -> list[Choice]:
    """Return the meanings to offer for a word, likeliest first. `every` keeps the rare and offensive ones.

    A profile changes the order, and so which are offered. It never changes a choice's label or ids.
    """
    key = normalize_key(word)
    meanings = meanings or find_meanings(lexicon, language, key, profile=profile)
    return list(_rank_choices(lexicon, key, language, meanings, every))


def resolve_senses(
    lexicon: Lexicon, word: str, names: Sequence[str], *, language: str | None = None
) -> tuple[str, ...]:
    """Return the ids of the senses that ids, NLTK names or labels stand for."""
    key = normalize_key(word)
    meanings = _find_distinct_meanings(lexicon, key, language)
    if not meanings:
        raise UnknownSenseError(
            f"The lexicon has no word {word!r} in language {language or lexicon.language!r}, so it has no "
            "senses to choose from. Check its spelling and its language."
        )
    ids: list[str] = []
    for name in names:
        sense_ids = _resolve_id(lexicon, meanings, name) or _resolve_label(
            lexicon, key, language, meanings, name
        )
        if not sense_ids:
            offered = _iter_with_facets(list_choices(lexicon, key, language=language))
            valid = "; ".join(f"{choice.label} ({', '.join(choice.ids)})" for choice in offered)
            raise UnknownSenseError(
                f"{name!r} is not a sense of {word!r}. Use a label or an id from: {valid}."
            )
        ids += sense_ids
    return tuple(dict.fromkeys(ids))


def _find_distinct_meanings(lexicon: Lexicon, key: str, language: str | None) -> list[Meaning]:
    """Return a word's meanings with no profile, each sense once."""
    meanings = find_meanings(lexicon, language, key)
    return list({meaning.sense.id: meaning for meaning in reversed(meanings)}.values())[::-1]


def _iter_with_facets(offered: Iterable[Choice]) -> Iterator[Choice]:
    for choice in offered:
        yield choice
        yield from choice.facets


def _resolve_id(lexicon: Lexicon, meanings: list[Meaning], name: str) -> tuple[str, ...]:
    # NLTK writes an adjective satellite with `s`, and names a synset by any of its words.
    name = normalize_key(name).replace(".s.", ".a.")
    if name[:8].isdigit() and name[8:] == "-s":
        name = f"{name[:8]}-a"
    for meaning in meanings:
        sense = meaning.sense
        synset_name = normalize_key(lexicon.synsets[sense.id].name).replace(".s.", ".a.")
        if name in (sense.id.lower(), synset_name, f"{meaning.lemma}.{sense.id[-1]}.{sense.number:02}"):
            return (sense.id,)
    return ()


def _resolve_label(
    lexicon: Lexicon, key: str, language: str | None, meanings: list[Meaning], name: str
) -> tuple[str, ...]:
    """Match a label of the form or its lemma, a foreign synonym, a facet, or one choice's hypernym."""
    name = normalize_key(name)
    vocabulary = lexicon.get_vocabulary(language)
    is_foreign = vocabulary is not lexicon.get_vocabulary()
    forms = dict.fromkeys((key, *(meaning.lemma for meaning in meanings)))
    for form, localize in product(forms, (True, False) if is_foreign else (True,)):
        for choice in _iter_with_facets(_build_choices(lexicon, form, language, localize=localize)):
            own_ids = tuple(m.sense.id for m in meanings if m.sense.id in choice.ids)
            if own_ids and normalize_key(choice.label) == name:
                return choice.ids if form == key else own_ids
    if is_foreign and name not in forms and (entry := vocabulary.entries.get(name)):
        synonym_ids = {sense.id for sense in entry.senses}
        if shared_ids := tuple(m.sense.id for m in meanings if m.sense.id in synonym_ids):
            return shared_ids
    if facet := tuple(
        meaning.sense.id for meaning in meanings if name and normalize_key(meaning.sense.facet) == name
    ):
        return facet
    hyponym_ids = {
        m.sense.id for m in meanings if name not in (key, m.lemma) and name in list_hypernym_names(lexicon, m)
    }
    leaves = (
        choice
        for choice in _iter_with_facets(_build_choices(lexicon, key, language, localize=True))
        if not choice.facets
    )
    matches = [choice.ids for choice in leaves if choice.ids[0] in hyponym_ids]
    return matches[0] if len(matches) == 1 else ()


@lru_cache(_CACHED_WORD_COUNT)
def _build_choices(lexicon: Lexicon, key: str, language: str | None, *, localize: bool) -> tuple[Choice, ...]:
    """Return all of a word's choices. They depend only on the lexicon, so a label is valid on any index."""
    vocabulary = lexicon.get_vocabulary(language)
    is_foreign = vocabulary is not lexicon.get_vocabulary()
    grouped = group_meanings(lexicon, _find_distinct_meanings(lexicon, key, language), is_foreign=is_foreign)
    groups = sorted(
        (group for facets in grouped for group in facets), key=lambda group: -group[0].probability
    )
    names = label_groups(lexicon, groups, key, is_foreign=is_foreign)
    if is_foreign and localize:
        names = localize_labels(lexicon, vocabulary, groups, names)
    labels = {group[0].sense.id: name for group, name in zip(groups, names, strict=True)}

    def create_choice(group: DuplicateGroup) -> Choice:
        ids = tuple(meaning.sense.id for meaning in group)
        return Choice(ids, labels[ids[0]], lexicon.synsets[ids[0]].definition, 0.0)

    def join_facets(facets: tuple[Choice, ...]) -> Choice:
        ids = tuple(id for facet in facets for id in facet.ids)
        names = [facet.label for facet in facets]
        label = f"{', '.join(names[:-1][:2])} or {'more' if names[3:] else names[-1]}"
        definition = "; or ".join(facet.definition.partition(";")[0] for facet in facets)
        return Choice(ids, " / ".join(names) if is_foreign and localize else label, definition, 0.0, facets)

    return tuple(
        join_facets(tuple(map(create_choice, facets))) if facets[1:] else create_choice(facets[0])
        for facets in grouped
    )


def _rank_choices(
    lexicon: Lexicon, key: str, language: str | None, meanings: Sequence[Meaning], every: bool
) -> tuple[Choice, ...]:
    common_nouns = {m.sense.id for m in meanings if m.sense.id[-1] == "n" and not m.sense.is_name}

    def sort_by_prior(choices: Iterable[Choice]) -> list[Choice]:
        ranked = []
        for choice in choices:
            prior = sum(meaning.probability for meaning in meanings if meaning.sense.id in choice.ids)
            ranked.append(replace(choice, prior=round(prior, 4), facets=tuple(sort_by_prior(choice.facets))))
        return sorted(ranked, key=lambda choice: -choice.prior)

    ranked = sort_by_prior(_build_choices(lexicon, key, language, localize=True))
    if every:
        return tuple(ranked)
    ranked = [choice for choice in ranked if not lexicon.synsets[choice.ids[0]].offensive] or ranked
    nouns = [choice for choice in ranked if choice.ids[0][-1] == "n"]
    non_nouns = [choice for choice in ranked if choice not in nouns and choice.prior >= _MIN_NON_NOUN_PRIOR]
    selected = nlargest(
        MAX_CHOICES,
        nouns + non_nouns[: _MAX_NON_NOUN_CHOICES if nouns else None],
        key=lambda choice: choice.prior * (_NON_NOUN_FACTOR if common_nouns.isdisjoint(choice.ids) else 1),
    )
    return tuple(choice for choice in ranked if choice in selected)
