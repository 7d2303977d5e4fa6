"""Small wordnets in the formats that the builder reads."""

import zipfile

ENGLISH = {
    "i1": ("thing", None),
    "i2": ("object", "i1"),
    "i3": ("building", "i2"),
    "i4": ("device", "i2"),
    "i5": ("castle palace", "i3"),
    "i6": ("lock", "i4"),
}
GERMAN = {"i5": ("Schloss Burg", None), "i6": ("Schloss", None)}


def format_lmf(language, synsets, *, interlingual=True):
    """Return WN-LMF. `synsets` maps each interlingual id to its words and its hypernym."""
    entries = [
        f'<LexicalEntry id="{language}-{word}-{ili}"><Lemma writtenForm="{word}" partOfSpeech="n"/>'
        f'<Sense id="{language}-{word}-{ili}-1" synset="{language}-{ili}-n"/></LexicalEntry>'
        for ili, (words, _) in synsets.items()
        for word in words.split()
    ]
    concepts = [
        f'<Synset id="{language}-{ili}-n" ili="{ili if interlingual else ""}" partOfSpeech="n">'
        f"<Definition>a kind of {words.split()[0]}</Definition>"
        + (f'<SynsetRelation relType="hypernym" target="{language}-{parent}-n"/>' if parent else "")
        + "</Synset>"
        for ili, (words, parent) in synsets.items()
    ]
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<!DOCTYPE LexicalResource SYSTEM "http://globalwordnet.github.io/schemas/WN-LMF-1.1.dtd">\n'
        f'<LexicalResource><Lexicon id="{language}" label="Tiny {language}" language="{language}" '
        f'license="CC0" version="2">{"".join(entries + concepts)}</Lexicon></LexicalResource>'
    )


def write_database(directory, *, newline="\n"):
    """Write WordNet database files in which a `sofa` or `couch` is a `seat`."""
    notice = "  1 WordNet 3.1 Copyright 2011 by Princeton University.\n"
    seat = len(notice)
    first = "{:08d} 06 n 01 seat 0 001 ~ {:08d} n 0000 | furniture to sit on\n"
    sofa = seat + len(first.format(0, 0))
    files = {f"{kind}.{pos}": notice for kind in ("data", "index") for pos in ("noun", "verb", "adj", "adv")}
    files["data.noun"] += first.format(seat, sofa)
    files["data.noun"] += (
        f'{sofa:08d} 06 n 02 sofa 0 couch 0 001 @ {seat:08d} n 0000 | a long seat; "a red sofa"\n'
    )
    for word, offset in (("couch", sofa), ("seat", seat), ("sofa", sofa)):
        files["index.noun"] += f"{word} n 1 0 1 0 {offset:08d}\n"
    files["index.sense"] = f"sofa%1:06:00:: {sofa:08d} 1 7\n"
    directory.mkdir(parents=True)
    for name, text in files.items():
        (directory / name).write_text(text, newline=newline)
    return directory


def write_nltk_package(root, package, files):
    """Write one of NLTK's archives under a directory that NLTK_DATA could name."""
    (root / "corpora").mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(root / "corpora" / f"{package}.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(f"{package}/{name}", text)


GERMANET_NOUNS = {
    "s1": ("Tops", "?GNROOT", None),
    "s2": ("Tops", "Objekt", "s1"),
    "s3": ("Pflanze", "Pflanze", "s2"),
    "s4": ("Pflanze", "?essbarer_Baum", "s3"),
    "s5": ("Nahrung", "Nahrung", "s2"),
    "s6": ("Nahrung", "Obst", "s5"),
    "s7": ("Pflanze", "Kirsche Kirschbaum", "s4"),
    "s8": ("Nahrung", "Kirsche", "s6"),
    "s9": ("Pflanze", "Birne", "s4"),
    "s10": ("Nahrung", "Birne", "s6"),
    "s11": ("Pflanze", "Quitte", "s4"),
    "s12": ("Nahrung", "Quitte", "s6"),
    "s13": ("Artefakt", "Sofa Couch/Kautsch", "s2"),
    "s14": ("Artefakt", "Lehne", "s2"),
    "s15": ("Ort", "Stadt", "s2"),
    "s16": ("Ort", "!Köln", "s15"),
}
"""Semantic field, lexical units and hypernym. `?` marks an artificial unit, `!` a name and `/` a variant."""
GERMANET_SYNSETS = {
    "nomen": GERMANET_NOUNS,
    "verben": {"s20": ("Lokation", "bewegen", "s1"), "s21": ("Lokation", "laufen rennen", "s20")},
    "adj": {
        "s30": ("Ort", "städtisch", "s1"),
        "s31": ("Ort", "ländlich", "s1"),
    },
}


def write_germanet(directory, *, interlingual=False):
    """Write a small model-written wordnet in GermaNet's XML format. It contains none of GermaNet's data."""

    def format_unit(id, unit):
        form, _, variant = unit.lstrip("?!").replace("_", " ").partition("/")
        artificial, named = ("yes" if unit[0] == mark else "no" for mark in "?!")
        return (
            f'<lexUnit id="{id}" sense="1" source="core" namedEntity="{named}" artificial="{artificial}" '
            f'styleMarking="no"><orthForm>{form}</orthForm>'
            + (f"<orthVar>{variant}</orthVar>" if variant else "")
            + ("<example><text>Sie läuft.</text><exframe>NN</exframe></example>" if form == "laufen" else "")
            + "</lexUnit>"
        )

    files, relations = {}, []
    for category, synsets in GERMANET_SYNSETS.items():
        for id, (field, units, parent) in synsets.items():
            content = "".join(format_unit(f"l{id[1:]}{n}", unit) for n, unit in enumerate(units.split()))
            content += "<paraphrase>Stütze für den Rücken</paraphrase>" if units == "Lehne" else ""
            element = f'<synset id="{id}" category="{category}" class="{field}">{content}</synset>'
            files.setdefault(f"{category}.{field}.xml", ["synsets"]).append(element)
            if parent:
                relations.append(
                    f'<con_rel name="has_hypernym" from="{id}" to="{parent}" dir="revert" inv="has_hyponym"/>'
                )
    files["gn_relations.xml"] = [
        "relations",
        *relations,
        '<con_rel name="has_component_meronym" from="s13" to="s14" dir="revert" '
        'inv="has_component_holonym"/>',
        '<lex_rel name="has_pertainym" from="l300" to="l150" dir="one"/>',
        '<lex_rel name="has_antonym" from="l300" to="l310" dir="both" inv="has_antonym"/>',
        '<lex_rel name="has_habitat" from="l70" to="l150" dir="one"/>',
    ]
    files["wiktionaryParaphrases-nomen.xml"] = [
        "wiktionaryParaphrases",
        '<wiktionaryParaphrase lexUnitId="l130" wiktionaryId="w1" wiktionarySenseId="0" '
        'wiktionarySense="gepolsterter Sitz" edited="no"/>',
    ]
    if interlingual:
        files["interLingualIndex_DE-EN.xml"] = ["interLingualIndex"] + [
            f'<iliRecord lexUnitId="{unit}" ewnRelation="{relation}" pwnWord="sofa" pwn20Id="ENG20-0-n" '
            f'pwn30Id="ENG30-{offset}-n" source="initial"/>'
            for unit, relation, offset in (
                ("l140", "has_holonym", "04256520"),
                ("l130", "synonym", "04256520"),
                ("l150", "synonym", "00000000"),
            )
        ]
    directory.mkdir(parents=True)
    for name, (root, *elements) in files.items():
        xml = f'<?xml version="1.0" encoding="UTF-8"?>\n<{root}>\n{"\n".join(elements)}\n</{root}>\n'
        (directory / name).write_text(xml, "utf-8")
    return directory
