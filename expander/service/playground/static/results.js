// Plain and expanded hits, side by side.

import { announceStatus, createElement, formatCount, getElement, setChildren } from "./dom.js";

const PAGE_SIZE = 10;

const formatTotal = ({ total, is_exact: isExact }) => `${isExact ? "" : "over "}${formatCount(total, "hit")}`;

const createSegments = (segments) =>
  segments.map(({ text, mark }) => (mark ? createElement("mark", { class: mark }, text) : text));

const createBadge = (kind, text, description) =>
  createElement("span", { class: `badge ${kind}`, role: "img", title: description, "aria-label": description }, text);

function createRankBadge({ rank, plain_rank: plainRank, in_both_lists: inBothLists }) {
  if (!inBothLists) return createBadge("new", "new", "The plain search does not match this");
  if (plainRank === rank) return null;
  if (!plainRank) return createBadge("up", "▲ far", "Up from below rank 100");
  return plainRank > rank
    ? createBadge("up", `▲ ${plainRank - rank}`, `Up from rank ${plainRank}`)
    : createBadge("down", `▼ ${rank - plainRank}`, `Down from rank ${plainRank}`);
}

const createDroppedBadge = ({ in_both_lists: inBothLists }) =>
  !inBothLists && createBadge("down", "dropped", "The expanded search does not match this");

/** Highlight one document in both lists. */
function highlightDocument(key, isHighlighted) {
  for (const item of document.querySelectorAll(`[data-hit="${CSS.escape(key)}"]`))
    item.classList.toggle("highlighted", isHighlighted);
}

function createHitItem(hit, createHitBadge) {
  const key = `${hit.index}/${hit.id}`;
  return createElement(
    "li",
    {
      "data-hit": key,
      mouseenter: () => highlightDocument(key, true),
      mouseleave: () => highlightDocument(key, false),
    },
    createElement("span", { class: "rank" }, String(hit.rank ?? "…")),
    createElement(
      "div",
      { class: "text", dir: "auto" },
      hit.title.length > 0 && createElement("h3", {}, createSegments(hit.title)),
      hit.passages.map((passage) => createElement("p", {}, createSegments(passage))),
      hit.title.length + hit.passages.length === 0 && createElement("p", { class: "muted" }, `Document ${hit.id}`),
    ),
    createHitBadge(hit),
  );
}

function createColumn(heading, results, createHitBadge, headingExtras) {
  const createList = (hits) =>
    createElement(
      "ol",
      {},
      hits.map((hit) => createHitItem(hit, createHitBadge)),
    );
  const lowerHits = results.hits.slice(PAGE_SIZE);
  return [
    createElement("h2", {}, heading, createElement("span", { class: "muted" }, formatTotal(results)), headingExtras),
    results.hits.length
      ? createList(results.hits.slice(0, PAGE_SIZE))
      : createElement("p", { class: "muted" }, "Nothing found."),
    lowerHits.length > 0 && [
      createElement("p", { class: "divider" }, "The first new hits, further down"),
      createList(lowerHits),
    ],
  ];
}

function createLegend({ hits }) {
  const usedMarks = new Set(hits.flatMap((hit) => [hit.title, ...hit.passages].flat()).map(({ mark }) => mark));
  const marks = ["typed", "added", "context"].filter((mark) => usedMarks.has(mark));
  return createElement(
    "span",
    { class: "legend", "aria-hidden": "true" },
    marks.map((mark) => createElement("span", { class: mark }, mark)),
  );
}

export function renderResults({ plain, expanded, pickers }, hasCluster) {
  getElement("panels").classList.toggle("no-results", !plain);
  getElement("plain").hidden = !plain;
  if (!plain) {
    const hint = hasCluster
      ? "Name an index above to compare results."
      : [
          "There is no cluster to search. To compare results, run ",
          createElement("code", {}, "expander serve --upstream URL"),
          ".",
        ];
    setChildren(getElement("expanded"), createElement("p", { class: "muted" }, hint));
    return;
  }
  const difference = expanded.total - plain.total;
  const differenceBadge =
    difference !== 0 &&
    createElement(
      "span",
      { class: `badge ${difference > 0 ? "new" : "down"}` },
      difference.toLocaleString("en", { signDisplay: "always" }),
    );
  const heading = pickers.some((picker) => picker.chosen_ids.length) ? "Refined" : "Expanded";
  setChildren(getElement("plain"), createColumn("Plain", plain, createDroppedBadge));
  setChildren(
    getElement("expanded"),
    createColumn(heading, expanded, createRankBadge, [differenceBadge, createLegend(expanded)]),
  );
  announceStatus(`${formatTotal(plain)} plain, ${formatTotal(expanded)} ${heading.toLowerCase()}.`);
}
