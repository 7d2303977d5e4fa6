// The Classes view: a word's base forms, each with its class or siblings and the hierarchy of its senses.

import { fetchJson } from "./api.js";
import {
  announceStatus,
  createElement,
  formatCount,
  getElement,
  getLanguageName,
  setChildren,
  setOptions,
} from "./dom.js";
import { createHierarchy } from "./hierarchy.js";
import { bindInput, createLink, updateState } from "./state.js";

const PARTS_OF_SPEECH = { n: "noun", v: "verb", a: "adjective", r: "adverb" };

function createWordList(words, currentWord) {
  const createWordLink = (word) =>
    createLink({ word }, { "aria-current": word === currentWord && "true", "data-key": word }, word);
  return createElement("p", { class: "words" }, words.map(createWordLink));
}

function createFacet({ label, lexfile, definition }) {
  return [
    createElement("dt", {}, label, createElement("span", { class: "muted" }, lexfile)),
    createElement("dd", {}, definition),
  ];
}

function createFacetGroup({ is_class: isClass, facets, words }, { lemma, pos }) {
  const description = isClass
    ? `a class of ${formatCount(words.length, PARTS_OF_SPEECH[pos])}`
    : "an underspecified sense";
  return [
    createElement(
      "h3",
      {},
      facets.map(({ label }) => label).join(" / "),
      createElement("span", { class: "muted" }, description),
    ),
    createElement("dl", {}, facets.map(createFacet)),
    words.length > 0 && [createElement("h4", {}, isClass ? "Members" : "Siblings"), createWordList(words, lemma)],
  ];
}

function createCard(card, language, defaultLanguage) {
  const { lemma, pos, sense_count: senseCount, groups, hierarchy } = card;
  const searchState = {
    view: "",
    q: lemma,
    word: "",
    senses: new Map(),
    from: language === defaultLanguage ? "" : language,
  };
  return createElement(
    "article",
    { class: "card lemma" },
    createElement(
      "div",
      {},
      createElement(
        "h2",
        {},
        lemma,
        createElement("span", { class: "muted" }, `${PARTS_OF_SPEECH[pos]}, ${formatCount(senseCount, "sense")}`),
      ),
      groups.map((group) => createFacetGroup(group, card)),
      createElement("p", {}, createLink(searchState, {}, `Search for ${lemma} →`)),
    ),
    createHierarchy(hierarchy),
  );
}

function describeStatus(status, word, language) {
  return {
    examples: [
      "Words that are ambiguous in the same way",
      "A hazelnut is a tree and a nut, and so is a cashew. Look up a word, or start from a class.",
    ],
    unknown: ["Unknown word", `“${word}” is not in the ${getLanguageName(language)} lexicon.`],
    one_sense: ["One sense", `“${word}” has one sense, and a class holds only ambiguous words.`],
    no_class: ["No class", `“${word}” has several senses, but clustering put it in no class.`],
  }[status];
}

export async function renderClassesView(state, { languages }) {
  const language = state.language || (languages.includes(state.from) ? state.from : languages[0]);
  const word = state.word.trim();
  setOptions(
    getElement("language"),
    languages.map((code) => [code, getLanguageName(code)]),
    language,
  );
  getElement("language").hidden = languages.length < 2;

  const { status, cards, known_words: knownWords } = await fetchJson("classes", { body: { word, language } });
  const [heading, explanation] = describeStatus(status, word, language) ?? [];
  getElement("classes").hidden = false;
  setChildren(
    getElement("classes"),
    heading &&
      createElement(
        "div",
        { class: word ? "welcome compact" : "welcome" },
        createElement("h2", {}, heading),
        createElement("p", {}, explanation, knownWords.length > 0 && " Look up one of its words:"),
        knownWords.length > 0 && createWordList(knownWords),
      ),
    cards.map((card) => createCard(card, language, languages[0])),
  );
  announceStatus(heading ?? `“${word}” is in a class.`);
}

bindInput(getElement("word"), (word) => ({ word }));
getElement("language").addEventListener("change", ({ target }) => updateState({ language: target.value }));
