// Creates and finds elements, and formats numbers.

/** @typedef {Record<string, string | number>} Attributes */
/** @typedef {Node | string} Child */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fillElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function createHtml(tag, attributes, ...children) {
  return fillElement(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function createSvg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fillElement(element, attributes, children);
}

/**
 * @param {string} className
 * @param {number} x
 * @param {number} y
 * @param {number} width
 * @param {number} height
 */
export function createRect(className, x, y, width, height, cornerRadius = 0) {
  const size = { width: Math.max(width, 0), height: Math.max(height, 0) };
  return createSvg("rect", { class: className, x, y, ...size, rx: cornerRadius });
}

/**
 * @param {string} className
 * @param {string} commands
 */
export function createPath(className, commands) {
  return createSvg("path", { class: className, d: commands });
}

/**
 * @param {string} className
 * @param {number} x
 * @param {number} y
 * @param {string | number} text
 */
export function createText(className, x, y, text) {
  return createSvg("text", { class: className, x, y }, `${text}`);
}

/** @param {string} selector */
export function findElement(selector) {
  const element = document.querySelector(selector);
  if (!(element instanceof HTMLElement)) throw new Error(`no HTML element matches ${selector}`);
  return element;
}

/** @param {number} value */
export function formatNumber(value) {
  return value.toLocaleString("en-US");
}

/** @param {number} value */
export function formatHex(value) {
  return `0x${value.toString(16)}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function pluralize(count, noun, plural = `${noun}s`) {
  return `${formatNumber(count)} ${count === 1 ? noun : plural}`;
}

/**
 * Returns the integers from `start` up to, but excluding, `end`.
 * @param {number} start
 * @param {number} end
 */
export function listRange(start, end, step = 1) {
  return Array.from(
    { length: Math.ceil((end - start) / step) },
    (_, index) => start + index * step,
  );
}
