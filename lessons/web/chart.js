// Draws into panels at their width in pixels, so that text keeps its size on a phone.

import { saveFragment, setControl } from "./controls.js";
import { createPath, createSvg, createText, findElement, formatNumber } from "./dom.js";

/** @typedef {(value: number) => number} Scale */

/**
 * @typedef {object} Axis
 * @property {[number, number]} domain
 * @property {number[]} ticks
 * @property {(tick: number) => string} [formatTick]
 */

/**
 * @param {[number, number]} domain
 * @param {[number, number]} range
 * @returns {Scale}
 */
export function createScale([domainStart, domainEnd], [rangeStart, rangeEnd]) {
  const factor = (rangeEnd - rangeStart) / (domainEnd - domainStart);
  return (value) => rangeStart + (value - domainStart) * factor;
}

/** @param {string} id */
export function getPanelWidth(id) {
  return findElement(`#${id}`).clientWidth;
}

/**
 * @param {string} id
 * @param {number} height
 * @param {string} description For screen readers.
 * @param {SVGElement[]} shapes
 */
export function drawPanel(id, height, description, shapes) {
  const attributes = { width: "100%", height, role: "img", "aria-label": description };
  findElement(`#${id}`).replaceChildren(createSvg("svg", attributes, ...shapes));
}

/**
 * Makes a horizontal drag in a panel set a slider.
 * @param {string} id
 * @param {string} sliderName
 * @param {[number, number]} domain
 * @param {Scale} scaleX
 */
export function enableDragging(id, sliderName, domain, scaleX) {
  const panel = findElement(`#${id}`);
  const getValue = createScale([scaleX(domain[0]), scaleX(domain[1])], domain);
  /** @param {PointerEvent} event */
  const moveSlider = (event) => {
    setControl(sliderName, getValue(event.clientX - panel.getBoundingClientRect().left));
  };
  panel.classList.add("draggable");
  // A touch may be the start of a scroll, so only its movement or its end sets the slider.
  panel.onpointerdown = (event) => {
    panel.setPointerCapture(event.pointerId);
    if (event.pointerType === "mouse") moveSlider(event);
  };
  panel.onpointermove = (event) => {
    if (panel.hasPointerCapture(event.pointerId)) moveSlider(event);
  };
  panel.onpointerup = (event) => {
    if (!panel.hasPointerCapture(event.pointerId)) return;
    moveSlider(event);
    saveFragment();
  };
}

/**
 * Returns the scales, grid and labels of a chart that sets `sliderName` when it is dragged.
 * @param {{id: string, height: number, sliderName: string, title: string, x: Axis, y: Axis}} chart
 */
export function createAxes({ id, height, sliderName, title, x, y }) {
  const [left, right, top, bottom] = [40, getPanelWidth(id) - 12, 10, height - 38];
  const scaleX = createScale(x.domain, [left, right]);
  const scaleY = createScale(y.domain, [bottom, top]);
  enableDragging(id, sliderName, x.domain, scaleX);
  const axes = [
    ...y.ticks.flatMap((tick) => [
      createPath("grid", `M${left} ${scaleY(tick)}H${right}`),
      createText("end", left - 6, scaleY(tick), (y.formatTick ?? formatNumber)(tick)),
    ]),
    ...x.ticks.map((tick) =>
      createText("middle", scaleX(tick), bottom + 13, (x.formatTick ?? formatNumber)(tick)),
    ),
    createText("middle", (left + right) / 2, height - 7, title),
  ];
  return { scaleX, scaleY, axes, left, right, top, bottom };
}

/**
 * @param {string} className
 * @param {number[][]} points Each has x and y in pixels.
 */
export function createCurve(className, points) {
  return createPath(className, `M${points.join("L")}`);
}

/**
 * @param {number} x
 * @param {number} y
 */
export function createMarker(x, y) {
  return createSvg("circle", { class: "marker", cx: x, cy: y, r: 7 });
}
