"""The in-memory wordnet model that every reader populates."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from msgspec import Struct, field

from expander.lexicon.model import WordnetSource
from expander.text.words import normalize_word

PARTS_OF_SPEECH = "nvar"

_RELATION_PAIRS = {
    "hypernym": "hyponym",
    "instance_hypernym": "instance_hyponym",
    "holo_member": "mero_member",
    "holo_part": "mero_part",
    "holo_substance": "mero_substance",
    "domain_topic": "has_domain_topic",
    "domain_region": "has_domain_region",
    "exemplifies": "is_exemplified_by",
    "entails": "is_entailed_by",
    "causes": "is_caused_by",
    "similar": "similar",
    "attribute": "attribute",
    "antonym": "antonym",
    "derivation": "derivation",
}
_INVERSE_RELATIONS = _RELATION_PAIRS | {inverse: name for name, inverse in _RELATION_PAIRS.items()}


def normalize_headword(spelling: str) -> str:
    """Return the key under which a lemma is stored."""
    return normalize_word(" ".join(spelling.lower().split()))


class Concept(Struct, gc=False):
    """The language-independent part of a synset."""

    id: str
    name: str = ""
    lexfile: str = ""
    definition: str = ""
    examples: tuple[str, ...] = ()
    relations: dict[str, list[str]] = field(default_factory=dict)
    satellite: bool = False
    """Whether it is a satellite adjective, whose `similar` relation points to its head adjective."""

    def get_targets(self, *relations: str) -> list[str]:
        return [target for relation in relations for target in self.relations.get(relation, ())]


class Lemma(Struct, eq=False, gc=False):
    """One word in one sense."""

    word: str
    spelling: str
    synset: str
    count: int = 0
    """Its tag count in a sense-annotated corpus."""
    source_count: int = 1
    """How many sources link the word to the synset."""
    derived: tuple[tuple[str, str], ...] = ()
    """The (word, synset) pairs of its derivations and pertainyms."""
    usage_domains: tuple[str, ...] = ()
    """The synset ids of usage domains that apply to this word and not to its whole synset."""

    @property
    def pos(self) -> str:
        return self.synset[-1]


class LemmaIndex:
    """The lemmas of one language, by word and by synset."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.senses: dict[str, dict[str, Lemma]] = {}
        """For each word, its lemmas by synset, in the source's order."""
        self.members: dict[str, list[Lemma]] = {}
        """For each synset, its lemmas in the source's order."""
        self.irregular_forms: list[tuple[str, str, str]] = []
        """(form, lemma, part of speech) triples."""
        self.parents: dict[str, list[str]] = {}
        """The hypernyms from this language's own wordnet, if that is linked to another."""

    def add(self, spelling: str, synset: str) -> Lemma:
        """Return the word's lemma in `synset`, creating it if necessary."""
        word = normalize_headword(spelling)
        senses = self.senses.setdefault(word, {})
        lemma = senses.get(synset)
        if lemma is None:
            lemma = senses[synset] = Lemma(word, spelling, synset)
            self.members.setdefault(synset, []).append(lemma)
        elif spelling == word:
            # A synset that lists both `Earth` and `earth` is not a proper noun.
            lemma.spelling = word
        return lemma

    def add_source(self, senses: Iterable[tuple[str, str]]) -> None:
        """Add one source's (spelling, synset) pairs, and mark those that an earlier source also has."""
        added: set[Lemma] = set()
        for spelling, synset in senses:
            is_known = synset in self.senses.get(normalize_headword(spelling), ())
            lemma = self.add(spelling, synset)
            if is_known and lemma not in added:
                lemma.source_count = 2
            added.add(lemma)

    def format_synset_name(self, synset: str) -> str:
        """Name a synset after its first word, as NLTK does: `baseball.n.02`."""
        first = self.members[synset][0]
        number = [id for id in self.senses[first.word] if id[-1] == first.pos].index(synset) + 1
        return f"{first.word.replace(' ', '_')}.{first.pos}.{number:02d}"

    @cached_property
    def capitalizes_nouns(self) -> bool:
        """Whether common nouns are capitalized, as in German."""
        nouns = [lemma for id, members in self.members.items() if id[-1] == "n" for lemma in members]
        capitalized_count = sum(noun.spelling != noun.word for noun in nouns)
        return self.language == "de" or (len(nouns) > 50 and capitalized_count > 0.8 * len(nouns))

    def is_capitalized_name(self, lemma: Lemma) -> bool:
        return lemma.spelling != lemma.word and not self.capitalizes_nouns

    def get_polysemous_words(self, pos: str, *, include_phrases: bool = False) -> dict[str, list[Lemma]]:
        """Return, in alphabetical order, the words that have several senses in the part of speech `pos`."""
        return {word: senses for word, senses in self._polysemous[pos] if include_phrases or " " not in word}

    @cached_property
    def _polysemous(self) -> dict[str, list[tuple[str, list[Lemma]]]]:
        words_by_pos = defaultdict(list)
        for word in sorted(word for word, senses in self.senses.items() if len(senses) > 1):
            senses_by_pos = defaultdict(list)
            for lemma in self.senses[word].values():
                senses_by_pos[lemma.pos].append(lemma)
            for pos, senses in senses_by_pos.items():
                if len(senses) > 1:
                    words_by_pos[pos].append((word, senses))
        return words_by_pos


class Wordnet:
    """Concepts, and their lemmas in one or more languages."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.concepts: dict[str, Concept] = {}
        self.languages: dict[str, LemmaIndex] = {language: LemmaIndex(language)}
        self.sources: list[WordnetSource] = []
        self.interlingual: dict[str, str] = {}
        """From an interlingual id, such as `i46360`, to the synset id."""
        self.sense_keys: dict[str, str] = {}
        """From Princeton's sense keys, which are stable across versions, to synset ids."""

    def get_index(self, language: str | None = None) -> LemmaIndex:
        """Return the lemmas of `language`, by default the base language. A new language starts empty."""
        language = language or self.language
        if language not in self.languages:
            self.languages[language] = LemmaIndex(language)
        return self.languages[language]

    def add_lexical_relation(self, lemma: Lemma, relation: str, target: Lemma) -> None:
        """Record a relation that holds between two words, and not between all words of their synsets."""
        if relation == "exemplifies":
            lemma.usage_domains += (target.synset,)
            return
        self.concepts[lemma.synset].relations.setdefault(relation, []).append(target.synset)
        if relation in ("derivation", "pertainym"):
            for first, second in ((lemma, target), (target, lemma)):
                if (second.word, second.synset) not in first.derived:
                    first.derived += ((second.word, second.synset),)

    def normalize_relations(self) -> None:
        """Drop relations to missing synsets, add the inverse of the others, and sort them."""
        concepts = self.concepts
        relations: dict[str, dict[str, set[str]]] = {id: {} for id in concepts}
        for id, concept in concepts.items():
            for relation, targets in concept.relations.items():
                inverse = _INVERSE_RELATIONS.get(relation)
                for target in targets:
                    if target != id and target in concepts:
                        relations[id].setdefault(relation, set()).add(target)
                        if inverse:
                            relations[target].setdefault(inverse, set()).add(id)
        for id, concept in concepts.items():
            concept.relations = {name: sorted(targets) for name, targets in sorted(relations[id].items())}

    def get_lemmas(self, synset: str) -> list[Lemma]:
        """Return a synset's lemmas in the first language that has any."""
        for index in self.languages.values():
            if members := index.members.get(synset):
                return members
        return []

    def get_tag_count(self, synset: str) -> int:
        return sum([lemma.count for lemma in self.get_lemmas(synset)])

    def is_name(self, synset: str) -> bool:
        """Tell whether a synset is an instance, or a noun with no lower-case lemma (unlike `T-shirt`)."""
        if "instance_hypernym" in self.concepts[synset].relations:
            return True
        index = self.languages[self.language]
        members = index.members.get(synset)
        return synset[-1] == "n" and bool(members) and all(map(index.is_capitalized_name, members or ()))

    def is_common_noun(self, lemma: Lemma, index: LemmaIndex) -> bool:
        """Tell whether a lemma of `index` is neither capitalized nor an instance."""
        is_instance = "instance_hypernym" in self.concepts[lemma.synset].relations
        return not is_instance and not index.is_capitalized_name(lemma)

    def get_label(self, synset: str) -> str:
        lemmas = self.get_lemmas(synset)
        return lemmas[0].spelling if lemmas else self.concepts[synset].name or synset
