"""Detection of synsets that denote a nationality, an ethnicity, a religion or its adherents.

A wordnet's neighbours of such a synset are ideologies, offices, subgroups and stereotypes, so they are unsafe
as expansions. Ancestors are matched by lemma, because synset ids differ between wordnets.
"""

import re
from collections.abc import Callable

from expander.lexicon.model import Synset, iter_ancestors

_LEXFILES = ("noun.person", "noun.group", "noun.cognition", "noun.Tops")
_PROPER_NOUN_ROOTS = frozenset(
    {
        *("inhabitant", "native", "nomad", "person of color", "religious person", "disciple"),
        *("people", "ethnic group", "race", "community", "civilization"),
        *("religion", "denomination", "religious movement"),
    }
)
"""A capitalized noun qualifies if it is below one of these: `Turk`, but not `villager`."""
_COMMON_NOUN_ROOTS = frozenset({"person of color", "nonreligious person", "pagan", "atheism"})
"""These and their descendants qualify in any letter case."""
_RACIAL_ADJECTIVE = re.compile(r"\bbelonging to a (?:racial|ethnic) group\b")


def denotes_group_of_people(get_synset: Callable[[str], Synset], synset_id: str) -> bool:
    """Tell whether a noun synset denotes such a group, or an adjective synset pertains to one."""
    synset = get_synset(synset_id)
    if synset_id[-1] == "a":
        targets = (*synset.relations.get("pertainym", ()), *synset.relations.get("derivation", ()))
        return bool(_RACIAL_ADJECTIVE.search(synset.definition)) or any(
            denotes_group_of_people(get_synset, target)
            # `French` pertains to the country, and not to its people.
            or (_is_capitalized(synset) and get_synset(target).lexfile == "noun.location")
            for target in targets
            if target[-1] == "n"
        )
    if synset.lexfile not in _LEXFILES or "instance_hypernym" in synset.relations:
        return False
    path = [node for node in (synset, *iter_ancestors(get_synset, synset_id)) if node.lemmas]
    lemmas = [node.lemmas[0] for node in path if not _is_capitalized(node)]
    if not _COMMON_NOUN_ROOTS.isdisjoint(lemmas):
        return True
    # `Jew`, `Slav` and `African` are direct hyponyms of `person`.
    return _is_capitalized(synset) and (lemmas[:1] == ["person"] or not _PROPER_NOUN_ROOTS.isdisjoint(lemmas))


def _is_capitalized(synset: Synset) -> bool:
    return bool(synset.lemmas) and synset.lemmas[0][0].isupper()
