// The page's state is its URL, so a view can be shared, reloaded and restored with the Back button.

import { createElement } from "./dom.js";

const TEXT_PARAMETERS = ["view", "index", "q", "mode", "from", "to", "word", "language"];
const BOOLEAN_PARAMETERS = ["strict", "feedback", "relax", "all"];
const DEBOUNCE_MILLISECONDS = 200;

/** Return null for an absent parameter, which leaves the choice to the service's default. */
const parseBoolean = (value) => (value === null ? null : !/^(false|0|no|off)$/i.test(value));

export const normalizeWord = (word) =>
  word
    .toLowerCase()
    .replaceAll(/[\s_]+/g, " ")
    .trim();

export function readState() {
  const parameters = new URLSearchParams(location.search);
  const senses = new Map();
  for (const pair of parameters.getAll("sense")) {
    const [, word, label] = pair.match(/^([^=]+)=(.+)$/) ?? [];
    if (word) senses.set(normalizeWord(word), [...(senses.get(normalizeWord(word)) ?? []), label]);
  }
  return {
    ...Object.fromEntries(TEXT_PARAMETERS.map((name) => [name, parameters.get(name) ?? ""])),
    ...Object.fromEntries(BOOLEAN_PARAMETERS.map((name) => [name, parseBoolean(parameters.get(name))])),
    fields: parameters.getAll("field"),
    senses,
  };
}

/** `changes` is a partial state, or a function from the current state to one. */
function buildQueryString(changes) {
  const state = readState();
  Object.assign(state, typeof changes === "function" ? changes(state) : changes);
  state.strict = (state.strict && state.senses.size > 0) || null;
  const pairs = [
    ...TEXT_PARAMETERS.map((name) => [name, state[name]]),
    ...state.fields.map((field) => ["field", field]),
    ...[...state.senses].flatMap(([word, labels]) => labels.map((label) => ["sense", `${word}=${label}`])),
    ...BOOLEAN_PARAMETERS.map((name) => [name, String(state[name] ?? "")]),
  ];
  return `?${new URLSearchParams(pairs.filter(([, value]) => value))}`;
}

/** True while the current history entry belongs to a run of keystrokes, which further keystrokes replace. */
let isTyping = false;
/** The debounced keystrokes that are not in the URL yet, as { timer, changes }. */
let pendingInput = null;

function writeHistory(changes) {
  const queryString = buildQueryString(changes);
  if (queryString === buildQueryString({})) return false;
  history[isTyping ? "replaceState" : "pushState"](null, "", queryString);
  return true;
}

function cancelInput() {
  clearTimeout(pendingInput?.timer);
  pendingInput = null;
}

function commitInput() {
  if (pendingInput && writeHistory(pendingInput.changes)) isTyping = true;
  cancelInput();
}

const notifyListeners = () => dispatchEvent(new Event("statechange"));

/** Apply `changes` as a new history entry, after any pending keystrokes, and render the page. */
export function updateState(changes) {
  commitInput();
  isTyping = false;
  writeHistory(changes);
  notifyListeners();
}

/** Update the state from a text input when typing pauses and when its form is submitted. */
export function bindInput(input, getChanges) {
  input.addEventListener("input", () => {
    cancelInput();
    const timer = setTimeout(() => {
      commitInput();
      notifyListeners();
    }, DEBOUNCE_MILLISECONDS);
    pendingInput = { timer, changes: (state) => getChanges(input.value, state) };
  });
  input.form.addEventListener("submit", (event) => {
    event.preventDefault();
    updateState({});
  });
}

/** Create a link to another state, which is followed without a page load. */
export function createLink(changes, attributes, ...children) {
  function handleClick(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    updateState(changes);
  }
  return createElement("a", { href: buildQueryString(changes), click: handleClick, ...attributes }, children);
}

addEventListener("popstate", () => {
  cancelInput();
  isTyping = false;
  notifyListeners();
});
