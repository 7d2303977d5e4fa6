"""Reading WN-LMF, the Global WordNet Association's XML format."""

import re
from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import Element, iterparse

from expander.builder.wordnet import PARTS_OF_SPEECH, Concept, Lemma, Wordnet, normalize_headword
from expander.errors import InputError
from expander.lexicon.model import WordnetSource
from expander.text.languages import normalize_language_code

_OFFSET = re.compile(r"(\d{8})-[nvars]$")
_EXAMPLE = re.compile(r'[;:]?\s*"([^"]*)"')


def read_lmf(file: IO[bytes]) -> Iterator[Wordnet]:
    """Yield each lexicon of a file. Elements are dropped as they are read, since files reach 100 MB."""
    parser = _LexiconParser()
    for _, element in iterparse(file):
        if element.tag == "LexicalEntry":
            parser.add_entry(element)
        elif element.tag == "Synset":
            parser.add_synset(element)
        elif element.tag == "Lexicon":
            yield parser.build_wordnet(element)
            parser = _LexiconParser()
        elif element.tag == "LexiconExtension":
            raise ValueError("it is a LexiconExtension, and only whole lexicons are read")
        else:
            continue
        element.clear()


class _LexiconParser:
    """Entries precede the synsets that they reference, so references are resolved at the end."""

    def __init__(self) -> None:
        self._senses: list[tuple[str, list[str], Element]] = []
        self._concepts: dict[str, Concept] = {}
        self._ids: set[str] = set()
        self._interlingual: dict[str, str] = {}
        self._members: dict[str, list[str]] = {}

    def add_entry(self, entry: Element) -> None:
        lemma = entry.find("Lemma")
        spelling = " ".join(lemma.get("writtenForm", "").split()) if lemma is not None else ""
        forms = [form.get("writtenForm", "") for form in entry.iterfind("Form")]
        for sense in entry.iterfind("Sense") if spelling else ():
            sense.set("entry", entry.get("id", ""))
            self._senses.append((spelling, forms, sense))

    def add_synset(self, synset: Element) -> None:
        source_id = synset.attrib["id"]
        pos = synset.get("partOfSpeech") or source_id[-1]
        if pos.replace("s", "a") not in set(PARTS_OF_SPEECH):
            return
        gloss = synset.findtext("Definition", "").strip()
        # Older wordnets keep their examples in the definition.
        definition = _EXAMPLE.sub("", gloss).strip("; ") if '; "' in gloss else gloss
        examples = _EXAMPLE.findall(gloss) if definition != gloss else []
        examples += [example.text.strip() for example in synset.iterfind("Example") if example.text]
        lexfile = synset.get("lexfile") or next((v for k, v in synset.items() if k.endswith("}subject")), "")
        concept = Concept(
            self._assign_id(source_id, pos), "", lexfile, definition, tuple(examples), satellite=pos == "s"
        )
        for relation in synset.iterfind("SynsetRelation"):
            concept.relations.setdefault(relation.attrib["relType"], []).append(relation.attrib["target"])
        self._concepts[source_id] = concept
        if re.fullmatch(r"i\d+", ili := synset.get("ili", "")):
            self._interlingual[source_id] = ili
        if members := synset.get("members"):
            self._members[concept.id] = members.split()

    def _assign_id(self, source_id: str, pos: str) -> str:
        """Return an id that ends in the part of speech: `02084071-n` for `oewn-02084071-n`."""
        pos = pos.replace("s", "a")
        id = f"{match[1]}-{pos}" if (match := _OFFSET.search(source_id)) else source_id
        if id in self._ids or not id.endswith(f"-{pos}"):
            id = f"{source_id}-{pos}"
        self._ids.add(id)
        return id

    def build_wordnet(self, lexicon: Element) -> Wordnet:
        try:
            wordnet = Wordnet(normalize_language_code(lexicon.get("language", "")))
        except InputError as error:
            raise ValueError(f"its language {lexicon.get('language')!r} is not a language code") from error
        name = lexicon.get("label") or lexicon.get("id", "")
        licence = lexicon.get("license") or "not stated"
        wordnet.sources.append(WordnetSource(name, lexicon.get("version", ""), licence, wordnet.language))
        ids = {source_id: concept.id for source_id, concept in self._concepts.items()}
        for source_id, concept in self._concepts.items():
            concept.relations = {
                relation: [ids[target] for target in targets if target in ids]
                for relation, targets in concept.relations.items()
            }
            wordnet.concepts[concept.id] = concept
            if source_id in self._interlingual:
                wordnet.interlingual.setdefault(self._interlingual[source_id], concept.id)
        self._add_words(wordnet, ids)
        if not wordnet.get_index().senses:
            raise ValueError(f"its lexicon {name!r} has no words")
        wordnet.normalize_relations()
        return wordnet

    def _add_words(self, wordnet: Wordnet, ids: dict[str, str]) -> None:
        index = wordnet.get_index()
        lemmas: dict[str | None, Lemma] = {}
        positions: dict[Lemma, int] = {}
        senses = [sense for sense in self._senses if sense[2].get("synset") in ids]
        for spelling, forms, sense in senses:
            lemma = lemmas[sense.get("id")] = index.add(spelling, ids[sense.attrib["synset"]])
            lemma.count += sum(max(0, int(count.text or 0)) for count in sense.iterfind("Count"))
            index.irregular_forms += [
                (normalize_headword(form), lemma.word, lemma.pos) for form in forms if form
            ]
            member_ids = self._members.get(lemma.synset, [])
            sense_ids = (sense.get("id"), sense.get("entry"))
            positions[lemma] = next(
                (position for position, member in enumerate(member_ids) if member in sense_ids),
                len(member_ids),
            )
        for _, _, sense in senses:
            for relation in sense.iterfind("SenseRelation"):
                if sense.get("id") and (target := lemmas.get(relation.attrib["target"])):
                    wordnet.add_lexical_relation(lemmas[sense.get("id")], relation.attrib["relType"], target)
        for synset, members in index.members.items():
            members.sort(key=positions.__getitem__)
            wordnet.concepts[synset].name = index.format_synset_name(synset)
