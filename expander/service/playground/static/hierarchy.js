// The hierarchy of a lemma's senses, as an indented tree with a legend.

import { createElement } from "./dom.js";

const LEGEND = { sense: "sense", facet: "facet", ancestor: "broader concept", skip: "levels omitted" };

function createNode({ label, definition, kind, skips_levels: skipsLevels, children }) {
  return createElement(
    "li",
    { class: skipsLevels && "skips-levels" },
    createElement(
      "p",
      {},
      createElement("span", { class: `node ${kind}`, title: definition }, label),
      kind === "sense" && createElement("span", { class: "gloss" }, " ", definition),
    ),
    children.length > 0 && createElement("ul", {}, children.map(createNode)),
  );
}

const listKinds = (nodes, isRoot) =>
  nodes.flatMap((node) => [node.kind, node.skips_levels && !isRoot && "skip", ...listKinds(node.children, false)]);

export function createHierarchy(roots) {
  const usedKinds = listKinds(roots, true);
  const legend = Object.entries(LEGEND)
    .filter(([kind]) => usedKinds.includes(kind))
    .map(([kind, label]) => createElement("span", { class: `node ${kind}` }, label));
  return createElement(
    "figure",
    { class: "hierarchy" },
    createElement("ul", {}, roots.map(createNode)),
    createElement("figcaption", {}, "Legend:", legend),
  );
}
