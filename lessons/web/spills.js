// Draws live ranges, times and listings. The data is from src/topics/spills.rs.

import {
  createAxes,
  createCurve,
  createMarker,
  createScale,
  drawPanel,
  getPanelWidth,
} from "./chart.js";
import { getNumber, getString, labelSlider } from "./controls.js";
import {
  createHtml,
  createPath,
  createRect,
  createText,
  findElement,
  formatNumber,
  listRange,
  pluralize,
} from "./dom.js";
import { loadData, startFigure } from "./figure.js";

/** @typedef {{spillCount: number, lines: ["code" | "spill" | "fold", string][]}} Section */

/**
 * @typedef {object} Point
 * @property {string} command
 * @property {number} budget
 * @property {number} wavesPerSimd
 * @property {number} spilledCount
 * @property {number} spillStoreBytes
 * @property {number} spillLoadBytes
 * @property {number} cycles
 * @property {number} timePercent
 * @property {number[]} locations
 * @property {Section[]} listing
 */

/**
 * @typedef {object} Kernel
 * @property {string} name
 * @property {string} label
 * @property {number} requiredVgprs
 * @property {number} instructionCount
 * @property {[number, number]} loopRange
 * @property {[number, number][]} liveRanges
 * @property {Point[]} points
 */

/** @type {{kernels: Kernel[]}} */
const { kernels } = loadData();
const allPoints = kernels.flatMap((kernel) => kernel.points);

const [VGPR_TOP, VGPR_PITCH, SLOT_PITCH] = [18, 2, 4];
const SCRATCH_TOP = VGPR_TOP + kernels[0].requiredVgprs * VGPR_PITCH + 22;
const PANEL_HEIGHT =
  SCRATCH_TOP + Math.max(...allPoints.map((point) => point.spilledCount)) * SLOT_PITCH + 4;

/**
 * The previous drawing, from which live ranges move to their new locations.
 * @type {{kernel: Kernel, point: Point} | undefined}
 */
let previous;

/** @param {number} location A VGPR, or the complement of a spill slot. */
function getLocationY(location) {
  return location < 0 ? SCRATCH_TOP + 2 + ~location * SLOT_PITCH : VGPR_TOP + location * VGPR_PITCH;
}

/**
 * @param {Kernel} kernel
 * @param {Point} point
 */
function drawLiveRanges(kernel, point) {
  const [left, right] = [0, getPanelWidth("live-ranges")];
  const scaleX = createScale([0, kernel.instructionCount], [left, right]);
  const [loopStart, loopEnd] = kernel.loopRange.map(scaleX);
  const budgetY = getLocationY(point.budget);
  const isAnimated = previous?.kernel === kernel && !matchMedia("(prefers-reduced-motion)").matches;
  const bars = kernel.liveRanges.map(([start, end], index) => {
    const location = point.locations[index];
    const [x, y] = [scaleX(start), getLocationY(location)];
    const width = Math.max(scaleX(end) - x, 1);
    const bar =
      location < 0
        ? createRect("accent", x, y, width, SLOT_PITCH - 1)
        : createRect("primary", x, y, width, VGPR_PITCH - 1);
    const previousLocation = previous?.point.locations[index] ?? location;
    if (isAnimated && previousLocation < 0 !== location < 0) {
      const translate = [`0 ${getLocationY(previousLocation) - y}px`, "0 0"];
      bar.animate({ translate }, { duration: 450, easing: "ease-out" });
    }
    return bar;
  });
  previous = { kernel, point };
  const description = `${pluralize(point.spilledCount, "value")} in scratch, the others in VGPRs`;
  drawPanel("live-ranges", PANEL_HEIGHT, description, [
    createRect("band", loopStart, 0, loopEnd - loopStart, PANEL_HEIGHT),
    createText("middle", (loopStart + loopEnd) / 2, 8, "loop"),
    createText("", left, 8, "VGPRs"),
    createText("end", right, 8, "instructions →"),
    createPath("grid", `M${left} ${SCRATCH_TOP}H${right}`),
    ...bars,
    createPath("cursor", `M${left} ${budgetY + 1}H${right}`),
    createText("strong halo", left, budgetY - 9, `budget ${point.budget}`),
    createText("halo", left, SCRATCH_TOP - 9, "Scratch"),
  ]);
}

/**
 * @param {Kernel} kernel
 * @param {Point} point
 */
function drawTimeChart(kernel, point) {
  const budgets = kernel.points.map(({ budget }) => budget);
  const margin = (budgets[1] - budgets[0]) / 2;
  const maxPercent = 50 * Math.ceil(Math.max(...allPoints.map((p) => p.timePercent)) / 50 + 0.4);
  const height = PANEL_HEIGHT + 24;
  const { scaleX, scaleY, axes, left, right, top, bottom } = createAxes({
    id: "time-chart",
    height,
    sliderName: "budget",
    title: "VGPR budget",
    x: { domain: [budgets[0] - margin, Math.max(...budgets) + margin], ticks: budgets },
    y: {
      domain: [0, maxPercent],
      ticks: listRange(0, maxPercent, 50),
      formatTick: (tick) => `${tick}%`,
    },
  });
  /** @param {Point} point */
  const locatePoint = ({ budget, timePercent }) => [scaleX(budget), scaleY(timePercent)];
  const bands = [...Map.groupBy(kernel.points, (p) => p.wavesPerSimd)].flatMap(
    ([waveCount, points], index) => {
      const start = scaleX(points[0].budget - margin);
      const end = scaleX(points[points.length - 1].budget + margin);
      return [
        ...(index % 2 === 0 ? [createRect("band", start, top, end - start, bottom - top)] : []),
        createText(
          "strong middle",
          (start + end) / 2,
          bottom - 14,
          `${pluralize(waveCount, "wave")} per SIMD`,
        ),
      ];
    },
  );
  const curves = kernels.flatMap((other) => {
    const [x, y] = locatePoint(other.points[0]);
    const labelY = other.points[0].timePercent > 100 ? y - 14 : y + 38;
    return [
      createCurve(other === kernel ? "curve" : "other-curve", other.points.map(locatePoint)),
      createText(other === kernel ? "strong" : "", x - 6, labelY, other.label),
    ];
  });
  const [x, y] = locatePoint(point);
  const baseline = createPath("cursor", `M${left} ${scaleY(100)}H${right}`);
  const description = `The time is ${point.timePercent}% of that without spills.`;
  drawPanel("time-chart", height, description, [
    ...bands,
    ...axes,
    baseline,
    ...curves,
    createMarker(x, y),
  ]);
}

/** @param {Point} point */
function drawListing(point) {
  const titles = ["Before the loop", "In the loop", "After the loop"];
  const prefixes = { code: "  ", spill: "+ ", fold: "  ⋮ " };
  const sections = point.listing.map(({ spillCount, lines }, index) => {
    const count = createHtml("strong", {}, pluralize(spillCount, "spill instruction"));
    const spans = lines.map(([kind, text]) =>
      createHtml("span", { class: kind }, prefixes[kind] + text),
    );
    const listing = createHtml(
      "pre",
      { tabindex: 0, role: "group", "aria-label": titles[index] },
      ...spans,
    );
    return createHtml("div", {}, createHtml("p", {}, `${titles[index]}: `, count), listing);
  });
  findElement("#listing").replaceChildren(createHtml("div", { class: "listings" }, ...sections));
  for (const listing of document.querySelectorAll("#listing pre")) {
    const firstSpill = /** @type {HTMLElement | null} */ (listing.querySelector(".spill"));
    if (firstSpill) listing.scrollTop = firstSpill.offsetTop - 2 * firstSpill.offsetHeight;
  }
}

/** @param {Point} point */
function describeOutcome({ spilledCount, timePercent }) {
  if (spilledCount === 0) return "Every value fits in a VGPR. This is the time to beat.";
  const outcome = timePercent < 100 ? "wins" : timePercent > 100 ? "loses" : "breaks even";
  return `Spilling ${outcome}: the kernel takes ${timePercent}% of its time without spills.`;
}

startFigure(() => {
  const kernel = kernels.find(({ name }) => name === getString("kernel")) ?? kernels[0];
  const point =
    kernel.points.find(({ budget }) => budget === getNumber("budget")) ?? kernel.points[0];
  labelSlider("budget", `${point.budget} VGPRs`);
  drawLiveRanges(kernel, point);
  drawTimeChart(kernel, point);
  drawListing(point);
  return {
    metrics: [
      ["waves", "Waves per SIMD", `${point.wavesPerSimd}`],
      ["spilled", "Values in scratch", `${point.spilledCount}`],
      ["stored", "Spill stores", `${formatNumber(point.spillStoreBytes / 1024)} KiB`],
      ["cycles", "Cycles", formatNumber(point.cycles)],
    ],
    summary: describeOutcome(point),
    commands: [point.command],
  };
});
