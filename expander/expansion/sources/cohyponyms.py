"""Nouns under the same hypernym that the index uses for the same things: `notebook` for `laptop`.

Most co-hyponyms contrast, as `cat` and `dog` do, so they are proposed only where document vectors can judge
them.
"""

from collections.abc import Iterator

from expander.encoder import normalize_vectors
from expander.expansion.candidates import Candidate, Relation, list_link_forms, list_source_meanings
from expander.expansion.context import ExpansionContext
from expander.expansion.terms import QueryTerm
from expander.profile.model import MIN_DOCUMENT_FREQUENCY
from expander.weights import MIN_COHYPONYM_CENTROID_SIMILARITY

_COHYPONYM = Relation("synonym", evidence="strong", limits=(0, 1, 2), weight_range=(0.4, 0.45))
_MAX_COHYPONYMS = 100
"""A hypernym with more hyponyms says little about each."""


def generate_candidates(term: QueryTerm, context: ExpansionContext) -> Iterator[Candidate]:
    lexicon, profile, vectors = context.lexicon, context.profile, context.document_vectors
    if not profile or not vectors or context.language != lexicon.language:
        return
    # Things that people make go by several names. Organisms, substances and people are distinct kinds.
    meanings = [
        meaning
        for meaning in list_source_meanings(term, context)
        if lexicon.get_lexfile(meaning.sense.id) == "noun.artifact"
    ]
    if not meanings or (centroid := vectors.get_centroid(term.word.key)) is None:
        return
    direction = normalize_vectors(centroid - vectors.mean)
    for meaning in meanings:
        synset = lexicon.synsets[meaning.sense.id]
        parents = [lexicon.synsets[id] for id in synset.relations.get("hypernym", ())]
        sibling_ids = [
            id for parent in parents for id in parent.relations.get("hyponym", ()) if id != synset.id
        ]
        for id in sibling_ids if len(sibling_ids) <= _MAX_COHYPONYMS else ():
            for link in context.vocabulary.synset_words.get(id) or ():
                stats = profile.get_stats(link.word) if link.word.isalpha() else None
                if (
                    stats
                    and stats.df >= MIN_DOCUMENT_FREQUENCY
                    and (other := vectors.get_centroid(link.word)) is not None
                ):
                    similarity = round(float(normalize_vectors(other - vectors.mean) @ direction), 2)
                    if similarity >= MIN_COHYPONYM_CENTROID_SIMILARITY:
                        forms = list_link_forms(context.vocabulary, link.word, meaning, add_plural=True)
                        reason = f"used like {meaning.lemma} in this index"
                        yield Candidate(
                            forms,
                            _COHYPONYM,
                            reason,
                            similarity,
                            (meaning.group,),
                            link.sense_prior,
                            from_index=True,
                        )
