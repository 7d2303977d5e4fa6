// DOM helpers. Strings only ever become text nodes, so markup in a document is never interpreted.

export const getElement = (id) => document.getElementById(id);

/** Create an element. An attribute whose value is a function becomes a listener for the event of that name. */
export function createElement(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  setChildren(element, children);
  return element;
}

/** Replace an element's children, skipping falsy ones. Focus moves to the new child with the same `data-key`. */
export function setChildren(element, ...children) {
  const focusedKey = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  if (focusedKey) element.querySelector(`[data-key="${CSS.escape(focusedKey)}"]`)?.focus();
}

/** Set an input's value. Assigning an equal value is skipped, because it would move the caret. */
export function setInputValue(input, value) {
  if (input.value !== value) input.value = value;
}

/** Write to the live region that screen readers announce. */
export const announceStatus = (text) => setChildren(getElement("status"), text);

/** Copy an element's text and return true. Plain HTTP has no clipboard except on localhost: select it there. */
export async function copyText(element) {
  try {
    await navigator.clipboard.writeText(element.textContent);
    return true;
  } catch {
    getSelection().selectAllChildren(element);
    return false;
  }
}

export const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const languageNames = new Intl.DisplayNames(["en"], { type: "language" });

export const getLanguageName = (code) => (/^[a-z]{2,3}$/.test(code) ? languageNames.of(code) : code);

/** Fill a `select` from [value, label] pairs. */
export function setOptions(select, options, selectedValue) {
  const createOption = ([value, label]) => createElement("option", { value, selected: value === selectedValue }, label);
  setChildren(select, options.map(createOption));
}
