// The sense picker: a row of chips for each ambiguous word.

import { createElement, getElement, setChildren } from "./dom.js";
import { normalizeWord, updateState } from "./state.js";

const formatProbability = (probability) => (probability < 0.005 ? "<1%" : `${Math.round(probability * 100)}%`);

function createPicker({ word, lemma, choices, chosen_ids: chosenIds }) {
  const selectedChoice = choices
    .flatMap((choice) => [choice, ...(choice.facets ?? [])])
    .find(({ ids }) => ids.length === chosenIds.length && ids.every((id) => chosenIds.includes(id)));
  const defaultText =
    selectedChoice?.definition ?? (chosenIds.join(", ") || "Pick a meaning to move its results to the top.");
  const definition = createElement("p", { class: "definition" }, defaultText);

  // Reads the state at click time: the response for an earlier pick may still be pending.
  function selectChoice(choice) {
    updateState(({ senses }) => {
      const isRepeated = senses.has(word) ? senses.get(word).join() === choice?.label : choice === selectedChoice;
      for (const key of [word, lemma]) senses.delete(normalizeWord(key));
      if (choice && !isRepeated) senses.set(word, [choice.label]);
      return { senses };
    });
  }

  /** A null `choice` is the chip that clears the selection. */
  function createChip(choice) {
    const label = choice?.label ?? "any meaning";
    const showDefinition = () => setChildren(definition, choice?.definition ?? defaultText);
    const resetDefinition = () => setChildren(definition, defaultText);
    const attributes = {
      type: "button",
      class: "chip",
      title: choice && `${formatProbability(choice.prior)} likely in this query: ${choice.definition}`,
      "aria-pressed": String(choice ? choice === selectedChoice : !chosenIds.length),
      "data-key": `${word}=${choice?.label ?? ""}`,
      click: () => selectChoice(choice),
      mouseenter: showDefinition,
      focus: showDefinition,
      mouseleave: resetDefinition,
      blur: resetDefinition,
    };
    const probability =
      choice && createElement("span", { class: "probability", "aria-hidden": "true" }, formatProbability(choice.prior));
    return createElement("button", attributes, label, probability);
  }

  const createChipGroup = (choice) =>
    createElement(
      "div",
      { class: "chip-group", role: "group", "aria-label": choice.label },
      createChip(choice),
      createElement("div", { class: "facets" }, choice.facets.map(createChip)),
    );

  return createElement(
    "div",
    { class: "picker", role: "group", "aria-label": `Meanings of ${word}` },
    createElement("h2", {}, word),
    createElement(
      "div",
      { class: "chips" },
      createChip(null),
      choices.map((choice) => (choice.facets ? createChipGroup : createChip)(choice)),
    ),
    definition,
  );
}

export function renderSensePickers({ pickers }, state) {
  const handleChange = ({ target }) => updateState({ strict: target.checked });
  const checkbox = createElement("input", {
    type: "checkbox",
    checked: state.strict,
    change: handleChange,
    "data-key": "strict",
  });
  getElement("senses").hidden = !pickers.length;
  setChildren(
    getElement("senses"),
    pickers.map(createPicker),
    state.senses.size > 0 &&
      createElement("label", { class: "strict" }, checkbox, "Strict: drop hits with no sign of the meaning"),
  );
}
