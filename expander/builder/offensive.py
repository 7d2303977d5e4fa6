"""Offensive senses, and the words that are never added to a query."""

import re

from expander.builder.frequencies import SenseFrequencies
from expander.builder.wordnet import Lemma, LemmaIndex, Wordnet
from expander.text.stop_words import get_stop_words

_DOMAINS = {"ethnic slur", "obscenity", "disparagement", "derogation"}
_OFFENSIVE_LABEL = r"(?:offensive|derogatory|pejorative|vulgar|obscene|disparaging)"
_OFFENSIVE_DEFINITION = re.compile(
    rf"\b{_OFFENSIVE_LABEL}\)? (?:\w+ )?(?:terms?|names?|words?|slang|reference) (?:for|to|used)\b"
    rf"|\((?:ethnic slur|{_OFFENSIVE_LABEL}(?: slang)?)\)"
)
_UNMARKED_WORDS = {
    "en": """ass ballock bimbo bitch bollock boob chink cock coon crapper cretin cunt dyke fag faggot fatso
        floozie floozy fuck gimp gimpy gook gyp harlot hottentot hussy imbecile imbecilic jewess kike knocker
        midget mongolism mongoloid moron moronic mulatto negress negro negroid nigger octoroon pussy quadroon
        queer retard retarded shit slattern slut spic squaw strumpet tit tits titty twat wank wanker wench
        whore wop"""
}
"""Words that some or all English wordnets leave unmarked in their commonest offensive sense."""
_MIN_NEUTRAL_FREQUENCY = 4
_MIN_NEUTRAL_FREQUENCY_OF_SLUR = 30


def find_offensive_synsets(wordnet: Wordnet) -> set[str]:
    """Find the synsets marked as slurs, obscene or disparaging, by usage domain or in the definition."""
    domains = _find_usage_domains(wordnet)
    return {
        id
        for id, concept in wordnet.concepts.items()
        if not domains.isdisjoint(concept.relations.get("exemplifies", ()))
        or _OFFENSIVE_DEFINITION.search(concept.definition)
    }


def find_offensive_senses(wordnet: Wordnet, index: LemmaIndex, synsets: set[str]) -> set[Lemma]:
    domains = _find_usage_domains(wordnet)
    return {
        lemma
        for synset, members in index.members.items()
        for lemma in members
        if synset in synsets or not domains.isdisjoint(lemma.usage_domains)
    }


def _find_usage_domains(wordnet: Wordnet) -> set[str]:
    senses = wordnet.languages["en"].senses if "en" in wordnet.languages else {}
    return {synset for word in _DOMAINS for synset in senses.get(word, ())}


def find_blocked_words(index: LemmaIndex, frequencies: SenseFrequencies, offensive: set[Lemma]) -> set[str]:
    """Return the words that nothing may link to.

    The engine matches words and not senses, so a word that is mostly offensive is blocked in every sense: a
    search for `bundle` must not add `faggot`. An everyday word (`queen`, `tool`) keeps its other senses.
    """
    blocked = {word for word in index.senses if len(word) < 2 and word.isascii()}
    blocked |= get_stop_words(index.language)
    blocked.update(_UNMARKED_WORDS.get(index.language, "").split())
    for word in {sense.word for sense in offensive}:
        senses = index.senses[word].values()
        marked = [sense for sense in senses if sense in offensive]
        is_mainly_slur = len(marked) > 1 or marked[0].count or index.members[marked[0].synset][0] is marked[0]
        neutral = sum(frequencies.frequency[sense] for sense in senses if sense not in offensive)
        if neutral < (_MIN_NEUTRAL_FREQUENCY_OF_SLUR if is_mainly_slur else _MIN_NEUTRAL_FREQUENCY):
            blocked.add(word)
    return blocked
