// Reads and writes the figure's controls by name, and mirrors them in the URL's fragment.

import { findElement } from "./dom.js";

export const form = /** @type {HTMLFormElement} */ (findElement("form"));

/**
 * Returns the named input; of radio buttons, the checked one.
 * @param {string} name
 */
export function findInput(name) {
  const selector = `[name="${name}"]:is(:checked, :not([type="radio"]))`;
  return /** @type {HTMLInputElement} */ (findElement(selector));
}

/**
 * Returns the numbers that a slider's positions stand for, unless they stand for themselves.
 * @param {HTMLInputElement} input
 * @returns {number[] | null}
 */
function getValueList(input) {
  return JSON.parse(input.dataset.values ?? "null");
}

/** @param {string} name */
export function getString(name) {
  const input = findInput(name);
  if (input.type === "checkbox") return `${input.checked}`;
  return `${getValueList(input)?.[input.valueAsNumber] ?? input.value}`;
}

/** @param {string} name */
export function getNumber(name) {
  return Number(getString(name));
}

/**
 * Sets a control as the user would. A slider takes the nearest of its values, and radio buttons
 * ignore a value that they do not have.
 * @param {string} name
 * @param {string | number} value
 */
export function setControl(name, value) {
  for (const input of form.querySelectorAll("input")) {
    if (input.name !== name) continue;
    if (input.type === "checkbox") input.checked = value !== "false";
    else if (input.type === "radio") input.checked ||= input.value === `${value}`;
    else input.value = `${getSliderPosition(input, Number(value))}`;
  }
  form.dispatchEvent(new Event("input"));
}

/**
 * @param {HTMLInputElement} input
 * @param {number} value
 */
function getSliderPosition(input, value) {
  const distances = getValueList(input)?.map((listed) => Math.abs(listed - value));
  return distances ? distances.indexOf(Math.min(...distances)) : value;
}

/**
 * Limits a slider to `maxValue`, and returns its value.
 * @param {string} name
 * @param {number} maxValue
 */
export function limitSlider(name, maxValue) {
  const input = findInput(name);
  input.max = `${getSliderPosition(input, maxValue)}`;
  return getNumber(name);
}

/**
 * Shows a slider's value beside it, and to screen readers.
 * @param {string} name
 * @param {string} text
 */
export function labelSlider(name, text) {
  const input = findInput(name);
  input.ariaValueText = text;
  findElement(`output[for="${input.id}"]`).textContent = text;
}

/** In the order of the page, where a slider follows those that limit it. */
function listControlNames() {
  return [...new Set(Array.from(form.querySelectorAll("input"), (input) => input.name))];
}

/**
 * Sets the controls that `fragment` names, and resets the others.
 * @param {string} fragment
 */
export function loadFragment(fragment) {
  const values = new URLSearchParams(fragment.slice(1));
  form.reset();
  form.dispatchEvent(new Event("input"));
  for (const name of listControlNames()) {
    const input = findInput(name);
    // A reset clamps a slider to the limit of the previous state.
    if (input.type === "range") input.value = input.defaultValue;
    setControl(name, values.get(name) ?? getString(name));
  }
}

export function saveFragment() {
  const values = new URLSearchParams(listControlNames().map((name) => [name, getString(name)]));
  history.replaceState(null, "", `#${values}`);
}
