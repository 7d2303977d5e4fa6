"""Lemmatization of typed words, and inflection of added lemmas."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from expander.lexicon.model import Entry
from expander.lexicon.reader import Vocabulary
from expander.text.stop_words import get_stop_words
from expander.text.words import normalize_word


class Reading(NamedTuple):
    """One analysis of a form: `leaves` is the plural of `leaf`, and a form of the verb `leave`."""

    lemma: str
    pos: str
    """The parts of speech that the reading allows, as letters."""
    ending: str
    """`s`, `ed`, `ing`, `er` or `est`. Empty for the lemma itself, and outside English."""


_POS_OF_ENDING = {"s": "nv", "ed": "v", "ing": "v", "er": "a", "est": "a"}
_ENDING = re.compile(r"(?<=..)(?:(?<!s)s|ed|ing|er|est)$")
_BEFORE_PREPOSITION = re.compile(r"(?<=\w) (?:of|in|on|at|for|to|de) ")
# WordNet lists learned and archaic plurals, such as `camerae` and `brethren`, beside the everyday ones.
_RARE_PLURAL = re.compile(r"(?:ae|ata|im|[^u]x|brethren|pence|kine|pease|busses|(?<!fung)(?<!cact)i)$")


def find_readings(vocabulary: Vocabulary, form: str) -> list[tuple[Reading, Entry]]:
    """Return the lemmas that a lower-case form may stand for, with their entries. Its own is first."""
    entry = vocabulary.get_entry(form)
    readings = [(Reading(form, "nvar", ""), entry)] if entry else []
    if vocabulary.language != "en":
        return readings + _find_listed_readings(vocabulary, form, is_lemma=entry is not None)
    before, head, after = _split_head(form, "n")
    for lemma, pos, ending in _iter_english_lemmas(vocabulary, head, is_lemma=entry is not None):
        headword = before + lemma + after
        if headword != form and (base := vocabulary.get_entry(headword)):
            reading = Reading(headword, pos, ending)
            if any(sense.id[-1] in pos for sense in base.senses) and (reading, base) not in readings:
                readings.append((reading, base))
    return readings


def inflect_lemma(vocabulary: Vocabulary, lemma: str, pos: str, ending: str) -> str:
    """Give a lemma an ending: `couch` to `couches`, `bird of prey` to `birds of prey`."""
    if not ending:
        return lemma
    if vocabulary.language != "en":
        # Only nouns have forms listed, and the likeliest plural is first.
        return next(
            (form for form, form_pos in vocabulary.irregular_forms.get(lemma) or () if form_pos == pos), lemma
        )
    before, head, after = _split_head(lemma, pos)
    for form, irregular_pos in vocabulary.irregular_forms.get(head) or ():
        if irregular_pos == pos and _classify_ending(form, pos) == ending and not _RARE_PLURAL.search(form):
            return before + form + after
    if pos == "n" and head.endswith("s") and not head.endswith(("ss", "us", "as")):
        return lemma
    if pos == "v" and ending == "s" and head.endswith(("go", "do")):
        return before + head + "es" + after
    if pos == "n" and head.endswith("men") and head not in ("specimen", "omen", "abdomen", "regimen"):
        return lemma
    if pos == "n" and head.endswith("man") and not head.endswith(("human", "german", "roman")):
        return before + head[:-2] + "en" + after
    return before + _inflect_regularly(head, ending) + after


def _find_listed_readings(
    vocabulary: Vocabulary, form: str, *, is_lemma: bool
) -> list[tuple[Reading, Entry]]:
    """Outside English the builder lists the inflected forms, so no lemmatizer is loaded at query time."""
    if not is_lemma and (stripped := strip_clitics(vocabulary.language, form)) != form:
        return find_readings(vocabulary, stripped)
    return [
        (Reading(lemma, pos, ""), entry)
        for lemma, pos in vocabulary.irregular_lemmas.get(form) or ()
        if (entry := vocabulary.entries.get(lemma))
    ]


def strip_clitics(language: str, form: str) -> str:
    """Drop vowel marks, and an article or preposition that an apostrophe joins on: `l'eau`, `dell'acqua`."""
    before, _, after = form.partition("'")
    stop_words = get_stop_words(language)
    if len(after) > 1 and (len(before) < 2 or before in stop_words or f"{before}'" in stop_words):
        form = after
    return normalize_word(form)


def _split_head(words: str, pos: str) -> tuple[str, str, str]:
    """Split a phrase into the text before its head word, the head word, and the text after it."""
    if " " not in words:
        return "", words, ""
    if pos == "v":
        head, space, after = words.partition(" ")
        return "", head, space + after
    end = match.start() if (match := _BEFORE_PREPOSITION.search(words)) else len(words)
    before, space, head = words[:end].rpartition(" ")
    return before + space, head, words[end:]


def _iter_english_lemmas(
    vocabulary: Vocabulary, word: str, *, is_lemma: bool
) -> Iterator[tuple[str, str, str]]:
    irregular = vocabulary.irregular_lemmas.get(word)
    for lemma, pos in irregular or ():
        yield lemma, pos, _classify_ending(word, pos)
    if word.endswith("men"):
        yield word[:-2] + "an", "n", "s"
    if not (match := _ENDING.search(word)):
        return
    ending, stem = match.group(), word[: match.start()]
    if is_lemma and ending in ("er", "est"):
        return
    candidates = (stem, stem[:-1], stem[:-2] + "y") if ending == "s" else (stem, stem + "e", stem[:-1] + "y")
    for lemma in candidates:
        if len(lemma) > 1 and _inflect_regularly(lemma, ending) == word:
            # `hoped` is not from `hop`, which makes `hopped`, nor `seed` from `see`, which makes `saw`.
            irregular_forms = (
                [form for form, _ in vocabulary.irregular_forms.get(lemma) or ()] if ending != "s" else []
            )
            doubles_consonant = lemma + lemma[-1] + ending in irregular_forms and not lemma.endswith("l")
            if not doubles_consonant and not (
                is_lemma and ending == "ed" and lemma.endswith("e") and irregular_forms
            ):
                yield lemma, _POS_OF_ENDING[ending], ending


def _classify_ending(irregular_form: str, pos: str) -> str:
    if pos == "n":
        return "s"
    if pos == "v":
        return next((ending for ending in ("ing", "s") if irregular_form.endswith(ending)), "ed")
    return "est" if irregular_form.endswith("st") else "er"


def _inflect_regularly(word: str, ending: str) -> str:
    if ending != "ing" and word.endswith("y") and word[-2:-1] not in "aeiou":
        return word[:-1] + ("ies" if ending == "s" else "i" + ending)
    if ending == "s":
        return word + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s")
    if word.endswith("e") and not (ending == "ing" and word.endswith(("ee", "oe", "ye"))):
        return word[:-1] + ending
    return word + ending
