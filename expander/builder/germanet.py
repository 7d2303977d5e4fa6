"""Reading GermaNet's XML distribution."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, parse

from expander.builder.database import Directory
from expander.builder.linking import get_wordnet30_interlingual_ids
from expander.builder.wordnet import Concept, Lemma, Wordnet
from expander.lexicon.model import WordnetSource

RELATIONS_FILE = "gn_relations.xml"

_POS_BY_CATEGORY = {"nomen": "n", "verben": "v", "adj": "a"}
_SPELLING_TAGS = ("orthForm", "orthVar", "oldOrthForm", "oldOrthVar")
_RELATIONS = {
    "has_hypernym": "hypernym",
    "has_hyponym": "hyponym",
    "has_component_meronym": "mero_part",
    "has_component_holonym": "holo_part",
    "has_member_meronym": "mero_member",
    "has_member_holonym": "holo_member",
    "has_substance_meronym": "mero_substance",
    "has_substance_holonym": "holo_substance",
    "has_portion_meronym": "mero_part",
    "has_portion_holonym": "holo_part",
    "entails": "entails",
    "is_entailed_by": "is_entailed_by",
    "causes": "causes",
    "is_related_to": "also",
    "has_antonym": "antonym",
    "has_pertainym": "pertainym",
    "has_participle": "participle",
}
_NOUN_LEXFILES = {
    "Artefakt": "artifact",
    "Attribut": "attribute",
    "Besitz": "possession",
    "Form": "shape",
    "Gefuehl": "feeling",
    "Geschehen": "event",
    "Gruppe": "group",
    "Koerper": "body",
    "Kognition": "cognition",
    "Kommunikation": "communication",
    "Menge": "quantity",
    "Mensch": "person",
    "Motiv": "motive",
    "Nahrung": "food",
    "natGegenstand": "object",
    "natPhaenomen": "phenomenon",
    "Ort": "location",
    "Pflanze": "plant",
    "Relation": "relation",
    "Substanz": "substance",
    "Tier": "animal",
    "Tops": "Tops",
    "Zeit": "time",
}
"""WordNet's lexicographer file for each semantic field, because the builder's features refer to those."""


def read_germanet(directory: Directory) -> Wordnet:
    """Read synsets and relations, and the interlingual index and Wiktionary definitions where present."""
    wordnet = Wordnet("de")
    version = re.search(r"GN_V(\d+)(\d)", directory.name)
    wordnet.sources.append(
        WordnetSource("GermaNet", ".".join(version.groups()) if version else "", "GermaNet licence", "de")
    )
    concepts: dict[str, Concept] = {}
    lemmas: dict[str, Lemma] = {}
    named_entities = []
    for element in _iter_elements(directory, r"(nomen|verben|adj)\..*\.xml", "synset"):
        concept = concepts[element.attrib["id"]] = _add_synset(wordnet, element, lemmas)
        if all(unit.get("namedEntity") == "yes" for unit in element.iterfind("lexUnit")):
            named_entities.append(concept)
    if not lemmas:
        raise ValueError(f"it contains {RELATIONS_FILE}, but no synset file such as nomen.Tier.xml")

    for element in _iter_elements(directory, RELATIONS_FILE, "*"):
        source, target = element.attrib["from"], element.attrib["to"]
        if not (relation := _RELATIONS.get(element.attrib["name"])):
            continue
        if source in concepts and target in concepts:
            concepts[source].relations.setdefault(relation, []).append(concepts[target].id)
        elif source in lemmas and target in lemmas:
            wordnet.add_lexical_relation(lemmas[source], relation, lemmas[target])
    for concept in named_entities:
        concept.relations["instance_hypernym"] = concept.relations.pop("hypernym", [])

    for element in _iter_elements(directory, r"wiktionaryParaphrases.*\.xml", "wiktionaryParaphrase"):
        if lemma := lemmas.get(element.attrib["lexUnitId"]):
            concept = wordnet.concepts[lemma.synset]
            concept.definition = concept.definition or element.get("wiktionarySense", "")
    for element in _iter_elements(directory, r"interLingualIndex.*\.xml", "iliRecord"):
        english_id = element.get("pwn30Id", "").removeprefix("ENG30-").replace("-s", "-a")
        lemma = lemmas.get(element.attrib["lexUnitId"])
        is_equivalent = lemma and element.get("ewnRelation") == "synonym" and english_id[-1:] == lemma.pos
        if lemma and is_equivalent and (interlingual_id := get_wordnet30_interlingual_ids().get(english_id)):
            wordnet.interlingual.setdefault(interlingual_id, lemma.synset)
    wordnet.normalize_relations()
    return wordnet


def _iter_elements(directory: Directory, file_pattern: str, tag: str) -> Iterator[Element]:
    """Yield the top-level `tag` elements of each file whose name matches `file_pattern`."""
    for name in sorted(file.name for file in directory.iterdir() if re.fullmatch(file_pattern, file.name)):
        with (directory / name).open("rb") as file:
            try:
                root = parse(file).getroot()
            except ParseError as error:
                raise ValueError(f"{name} is not well-formed XML ({error})") from error
        yield from root.iterfind(tag)


def _add_synset(wordnet: Wordnet, element: Element, lemmas: dict[str, Lemma]) -> Concept:
    """Add a `synset` element to `wordnet`, and record its lemmas in `lemmas` by lexical unit id."""
    category, field = element.attrib["category"], element.get("class", "")
    pos = _POS_BY_CATEGORY[category]
    concept = Concept(
        id=f"{element.attrib['id']}-{pos}",
        name=element.findtext("lexUnit/orthForm", ""),
        lexfile=f"noun.{_NOUN_LEXFILES.get(field, field)}" if pos == "n" else f"{category}.{field}",
        definition=element.findtext("paraphrase", "").strip(),
        examples=tuple(text.text.strip() for text in element.iterfind("lexUnit/example/text") if text.text),
    )
    wordnet.concepts[concept.id] = concept
    index = wordnet.get_index()
    # An artificial unit labels a node of the hierarchy, and is not a German word.
    for unit in element.iterfind("lexUnit[@artificial!='yes']"):
        for spelling in filter(None, (unit.findtext(tag, "").strip() for tag in _SPELLING_TAGS)):
            lemmas.setdefault(unit.attrib["id"], index.add(spelling, concept.id))
    if concept.id in index.members:
        concept.name = index.format_synset_name(concept.id)
    return concept
