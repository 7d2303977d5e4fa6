// The Search view: its settings, and the comparison for the current query.

import { renderAdditions } from "./additions.js";
import { fetchJson } from "./api.js";
import {
  announceStatus,
  copyText,
  createElement,
  getElement,
  getLanguageName,
  setChildren,
  setInputValue,
  setOptions,
} from "./dom.js";
import { renderResults } from "./results.js";
import { renderSensePickers } from "./senses.js";
import { bindInput, createLink, updateState } from "./state.js";

const EXAMPLE_QUERIES = ["baseball", "bat", "mouse", "bow", "trunk", "almond"];
const MODE_DESCRIPTIONS = {
  off: "Add nothing",
  literal: "Add only other forms and spellings, and your rules",
  precise: "Also add words that mean the same",
  balanced: "Also add the closest related words",
  broad: "Add whole classes, and unlikely senses",
};
const SWITCH_DESCRIPTIONS = {
  feedback: "Re-rank with words from the best hits of a first search",
  relax: "If a search for all words has under ten hits, add hits that lack a word",
  all: "Require every typed word: operator AND",
};

/** The promise of the index names. It is cleared after a failure, so that the next search retries. */
let indexList = null;

export function resetIndexList() {
  indexList = null;
}

function loadIndexList() {
  indexList ??= fetchJson("indices").then(
    (names) => {
      setChildren(
        getElement("indices"),
        names.map((value) => createElement("option", { value })),
      );
      return names;
    },
    (error) => {
      resetIndexList();
      throw error;
    },
  );
  return indexList;
}

/** Return the state changes for a new query. A chosen sense is kept while its word is in the query. */
function getQueryChanges(q, { senses }) {
  const padWords = (text) =>
    ` ${text
      .toLowerCase()
      .split(/[^\p{L}\p{N}]+/u)
      .join(" ")} `;
  return { q, senses: new Map([...senses].filter(([word]) => padWords(q).includes(padWords(word)))) };
}

function createToggle({ label, title, ...attributes }) {
  const input = createElement("input", { type: "checkbox", value: label, "data-key": label, ...attributes });
  return createElement("label", { title }, input, createElement("span", {}, label));
}

function renderSettings(state, { defaults, languages }) {
  const createModeToggle = ([mode, title]) =>
    createToggle({
      type: "radio",
      name: "mode",
      label: mode,
      title,
      checked: mode === (state.mode || defaults.mode),
      change: () => updateState({ mode }),
    });
  setChildren(getElement("modes"), Object.entries(MODE_DESCRIPTIONS).map(createModeToggle));

  const createSwitch = ([name, title]) =>
    createToggle({
      label: name === "all" ? "all words" : name,
      title,
      checked: state[name] ?? defaults[name],
      change: ({ target }) =>
        updateState({ [name]: target.checked === Boolean(defaults[name]) ? null : target.checked }),
    });
  setChildren(getElement("switches"), Object.entries(SWITCH_DESCRIPTIONS).map(createSwitch));

  const languageOptions = languages.map((code) => [code, getLanguageName(code)]);
  setOptions(getElement("from"), [["", "Default"], ["auto", "Detect"], ...languageOptions], state.from);
  setOptions(getElement("to"), [["", "Default"], ...languageOptions], state.to);
}

function renderFields({ available_fields: availableFields, fields: selectedFields }) {
  function handleChange({ target }) {
    const fields = [...getElement("fields").querySelectorAll(":checked")].map((checkbox) => checkbox.value);
    if (fields.length) return updateState({ fields });
    target.checked = true;
    target.setCustomValidity("A search needs at least one field.");
    target.reportValidity();
    setTimeout(() => target.setCustomValidity(""), 2000);
  }
  const createFieldToggle = (label) =>
    createToggle({ label, form: "none", checked: selectedFields.includes(label), change: handleChange });
  getElement("fields-setting").hidden = !availableFields.length;
  setChildren(getElement("fields"), availableFields.map(createFieldToggle));
}

async function resolveIndex(state, hasCluster) {
  const names = loadIndexList();
  // With an index in the URL the list only fills the suggestions, and the search reports any failure.
  if (state.index) names.catch(() => {});
  const [firstName = ""] = state.index ? [] : await names;
  const index = state.index || (hasCluster ? firstName : "");
  getElement("index-setting").hidden = !(hasCluster || index || firstName);
  if (document.activeElement !== getElement("index")) setInputValue(getElement("index"), index);
  return index;
}

export async function renderSearchView(state, configuration) {
  const isEmpty = !state.q.trim();
  renderSettings(state, configuration);
  getElement("welcome").hidden = !isEmpty;
  setChildren(
    getElement("examples"),
    EXAMPLE_QUERIES.map((q) => createLink((current) => getQueryChanges(q, current), {}, q)),
  );

  const index = await resolveIndex(state, configuration.has_cluster);
  const { mode, from, to, strict, feedback, relax } = state;
  const options = Object.entries({ mode, from, to, strict, feedback, relax, senses: Object.fromEntries(state.senses) });
  const body = {
    text: state.q,
    index,
    fields: state.fields,
    operator: state.all ? "and" : "or",
    options: Object.fromEntries(options.filter(([, value]) => value !== "" && value !== null)),
  };
  const comparison = await fetchJson("compare", { body });

  renderFields(comparison);
  getElement("comparison").hidden = isEmpty;
  if (isEmpty) return;
  renderSensePickers(comparison, state);
  renderResults(comparison, configuration.has_cluster);
  renderAdditions(comparison, state);
  setChildren(getElement("query"), JSON.stringify(comparison.body, null, 2));
  setChildren(getElement("copy"), "Copy");
}

async function copyQuery() {
  const isCopied = await copyText(getElement("query"));
  if (!isCopied) getElement("query").closest("details").open = true;
  setChildren(getElement("copy"), isCopied ? "Copied" : "Selected: now copy it");
  announceStatus(`${isCopied ? "Copied" : "Selected"} the rewritten query.`);
}

bindInput(getElement("q"), getQueryChanges);
getElement("index").addEventListener("change", ({ target }) => updateState({ index: target.value.trim(), fields: [] }));
getElement("from").addEventListener("change", ({ target }) => updateState({ from: target.value, senses: new Map() }));
getElement("to").addEventListener("change", ({ target }) => updateState({ to: target.value }));
getElement("copy").addEventListener("click", copyQuery);
