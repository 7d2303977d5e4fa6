// The Added words panel: what was sent for each typed word, and which candidates were rejected.

import { announceStatus, copyText, createElement, getElement, getLanguageName, setChildren } from "./dom.js";
import { createLink } from "./state.js";

const ROLE_HEADINGS = {
  equivalent: "Means the same",
  related: "Related, ranked lower",
  context: "Context, only re-ranks",
};
const MAX_VISIBLE_ROWS = 6;

/** Create a button that shows `rule` under its row and copies it. */
function createBlockButton(text, rule) {
  async function handleClick({ target }) {
    const code = createElement("code", {}, rule);
    const hint = createElement("span", { class: "muted" });
    const row = target.closest("li");
    row.querySelector(".rule")?.remove();
    row.append(createElement("p", { class: "rule" }, code, hint));
    setChildren(hint, `${(await copyText(code)) ? "Copied" : "Selected"}. Add it to your rules file.`);
    announceStatus(hint.textContent);
  }
  return createElement(
    "button",
    { type: "button", class: "block", "aria-label": `Rule to block ${text}`, click: handleClick },
    "block",
  );
}

function createAdditionRow({ text, role, weight, reason, scored }, blockRules) {
  const weightHelp = scored
    ? "A boost on the word's own score"
    : "Matches documents, and ranks them below the plain hits";
  return createElement(
    "li",
    { class: role },
    createElement("span", { class: "word" }, text),
    createElement("meter", { value: weight, "aria-hidden": "true" }),
    createElement("span", { class: "weight", title: weightHelp }, weight.toFixed(2)),
    createElement("span", { class: "reason" }, reason),
    Object.hasOwn(blockRules, text) && createBlockButton(text, blockRules[text]),
  );
}

const createDisclosure = (summary, rows, className) =>
  rows.length > 0 &&
  createElement("details", { class: className }, createElement("summary", {}, summary), createElement("ul", {}, rows));

function createRoleSections(additions, blockRules = {}) {
  return Object.entries(ROLE_HEADINGS).map(([role, heading]) => {
    const rows = additions
      .filter((addition) => addition.role === role)
      .map((addition) => createAdditionRow(addition, blockRules));
    const hiddenRows = rows.length > MAX_VISIBLE_ROWS + 1 ? rows.splice(MAX_VISIBLE_ROWS) : [];
    return (
      rows.length > 0 && [
        createElement("h4", { class: role }, heading),
        createElement("ul", {}, rows),
        createDisclosure(`${hiddenRows.length} more`, hiddenRows),
      ]
    );
  });
}

const createRejectedRow = ({ text, source, reason }) =>
  createElement(
    "li",
    {},
    createElement("span", { class: "word" }, text),
    createElement("span", { class: "reason" }, `${source}: ${reason}`),
  );

function createWordSection(word, language, blockRules) {
  const { text, lemma, left_alone: skipReason, additions = [], rejected = [], parts = [], underspecified } = word;
  const note = skipReason ? `left alone: ${skipReason}` : !additions.length && "nothing added";
  const classLink = underspecified && createLink({ view: "classes", word: lemma, language }, {}, "class");
  return [
    createElement("h3", {}, text, note && createElement("span", { class: "muted" }, note), classLink),
    createRoleSections(additions, blockRules[text]),
    createDisclosure(`${rejected.length} rejected`, rejected.map(createRejectedRow), "rejected"),
    parts.map((part) => createWordSection(part, language, blockRules)),
  ];
}

function describeRelaxation({ dropped, substituted }) {
  const changes = [
    ...dropped.map((word) => `without “${word}”`),
    ...Object.entries(substituted).map(([word, siblings]) => `with ${siblings.join(" or ")} for “${word}”`),
  ];
  return `Relaxed: hits ${changes.join(", ")}.`;
}

export function renderAdditions({ expansion, profile, notes, relaxations, block_rules: blockRules }, state) {
  const { words = [], context = [], language } = expansion ?? {};
  const detectionNote = state.from === "auto" && words.length > 0 && `Detected language: ${getLanguageName(language)}.`;
  const allNotes = [detectionNote, ...relaxations.map(describeRelaxation), ...notes];
  setChildren(
    getElement("added"),
    createElement(
      "h2",
      {},
      "Added words",
      createElement("span", { class: "muted" }, profile ? `profile: ${profile}` : "no profile"),
    ),
    allNotes.map((note) => note && createElement("p", { class: "note" }, note)),
    words
      .filter((word) => word.left_alone !== "function word")
      .map((word) => createWordSection(word, language, blockRules)),
    context.length > 0 && [createElement("h3", {}, "The whole text"), createRoleSections(context)],
  );
}
