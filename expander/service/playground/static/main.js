// The entry point: renders the view that the URL names.

import { fetchJson, isAborted, setCredentials } from "./api.js";
import { renderClassesView } from "./classes.js";
import { getElement, setChildren, setInputValue } from "./dom.js";
import { renderSearchView, resetIndexList } from "./search.js";
import { createLink, readState } from "./state.js";

const DEFAULT_SETTINGS = {
  index: "",
  fields: [],
  mode: "",
  from: "",
  to: "",
  language: "",
  senses: new Map(),
  feedback: null,
  relax: null,
  all: null,
};

// Each view keeps its own text across a switch of tabs, and an empty one takes the other's.
const VIEWS = {
  search: {
    title: "Search",
    render: renderSearchView,
    getChanges: ({ q, word }) => ({ view: "", q: q || word, word: !q || word === q ? "" : word }),
  },
  classes: {
    title: "Classes",
    render: renderClassesView,
    getChanges: ({ q, word }) => ({ view: "classes", word: word || q }),
  },
};

let configuration;

const getActiveInput = () => document.querySelector("section:not([hidden]) .search-box input");

async function renderPage() {
  const state = readState();
  const view = state.view === "classes" ? "classes" : "search";
  const createTab = ([name, { title, getChanges }]) =>
    createLink(getChanges, { "aria-current": name === view && "page", "data-key": name }, title);
  setChildren(getElement("views"), Object.entries(VIEWS).map(createTab));
  for (const name of Object.keys(VIEWS)) getElement(`${name}-view`).hidden = name !== view;
  setInputValue(getElement("q"), state.q);
  setInputValue(getElement("word"), state.word);
  document.title = [view === "search" ? state.q : state.word, "Expander playground"].filter(Boolean).join(" · ");

  const section = getElement(`${view}-view`);
  const errorMessage = getElement(`${view}-error`);
  section.setAttribute("aria-busy", "true");
  try {
    configuration ??= await fetchJson("configuration");
    await VIEWS[view].render(state, configuration);
    errorMessage.hidden = true;
  } catch (error) {
    if (isAborted(error)) return;
    section.querySelector(".output").hidden = true;
    setChildren(errorMessage, error.message, " ", createLink(DEFAULT_SETTINGS, {}, "Reset the settings"));
    errorMessage.hidden = false;
  }
  section.setAttribute("aria-busy", "false");
}

getElement("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  setCredentials(Object.fromEntries(new FormData(event.target)));
  event.target.reset();
  event.target.hidden = true;
  resetIndexList();
  renderPage();
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input:is(:not([type]), [type=search], [type=password])")) return;
  event.preventDefault();
  getActiveInput().select();
});
addEventListener("statechange", renderPage);

renderPage();
if (!getActiveInput().value) getActiveInput().focus();
