// Draws the timeline of one SIMD. The data is from src/topics/scheduling.rs.

import {
  createAxes,
  createCurve,
  createMarker,
  createScale,
  drawPanel,
  enableDragging,
  getPanelWidth,
} from "./chart.js";
import { startClock } from "./clock.js";
import { getNumber, getString, labelSlider, limitSlider } from "./controls.js";
import {
  createHtml,
  createPath,
  createRect,
  createText,
  findElement,
  formatNumber,
  listRange,
} from "./dom.js";
import { loadData, startFigure } from "./figure.js";

/** @typedef {[start: number, end: number, cause: string, pc: number]} Span */

/**
 * @typedef {object} Run
 * @property {string} command
 * @property {number} waveCount
 * @property {number} cycles
 * @property {number} cyclesPerWave
 * @property {number} busyPercent
 * @property {number} dataWaitPercent
 * @property {Span[][]} waves
 * @property {Record<number, string>} instructions
 */

/** @type {{series: Record<string, Run[]>}} */
const { series } = loadData();

const MEMORY_WAIT = { label: "waits for memory", className: "empty", height: 6 };
/** The marks by cause. The kernel's other causes are all memory accesses. */
const CAUSE_STYLES = new Map([
  ["issue", { label: "issues", className: "primary", height: 18 }],
  ["unit", { label: "waits for the ALU", className: "accent-hatched", height: 10 }],
  ["fetch", { label: "waits for instructions", className: "dotted", height: 8 }],
]);
const PLAYBACK_CYCLES_PER_SECOND = 300;

function getRun() {
  return series[getString("work")][getNumber("waves") - 1];
}

/**
 * @param {Span[]} spans
 * @param {number} cycle
 */
function findSpan(spans, cycle) {
  return spans.find(([start, end]) => start <= cycle && cycle < end);
}

/**
 * @param {Run[]} runs The longest sets the scale, so that adding a wave does not change it.
 * @param {Run} run
 * @param {number} cycle
 */
function drawTimeline(runs, run, cycle) {
  const [left, right, top, pitch] = [54, getPanelWidth("timeline"), 42, 23];
  const maxCycles = Math.max(...runs.map(({ cycles }) => cycles));
  const bottom = top + runs.length * pitch;
  const scaleX = createScale([0, maxCycles], [left, right]);
  enableDragging("timeline", "cycle", [0, maxCycles], scaleX);
  /** @type {(span: Span, centerY: number) => SVGElement} */
  const createSpan = ([start, end, cause], centerY) => {
    const { className, height } = CAUSE_STYLES.get(cause) ?? MEMORY_WAIT;
    return createRect(
      className,
      scaleX(start),
      centerY - height / 2,
      scaleX(end) - scaleX(start),
      height,
    );
  };
  const rows = runs.flatMap((_, wave) => {
    const [spans, y] = [run.waves[wave], top + (wave + 0.5) * pitch];
    if (!spans) return [createText("faded", 0, y, `wave ${wave + 1}`)];
    const isIssuing = findSpan(spans, cycle)?.[2] === "issue";
    const label = createText(isIssuing ? "strong" : "", 0, y, `wave ${wave + 1}`);
    return [label, ...spans.map((span) => createSpan(span, y))];
  });
  const issueSpans = run.waves.flat().filter(([, , cause]) => cause === "issue");
  const tickStep = 1000 * Math.ceil((maxCycles / 1000) * (70 / (right - left)));
  const ticks = listRange(0, maxCycles - tickStep / 3, tickStep).flatMap((tick) => [
    createPath("grid", `M${scaleX(tick)} ${bottom}v5`),
    createText("middle", scaleX(tick), bottom + 14, formatNumber(tick)),
  ]);
  drawPanel(
    "timeline",
    bottom + 22,
    `The states of ${run.waveCount} waves over ${run.cycles} cycles`,
    [
      createText("strong", 0, 20, "SIMD"),
      createRect("band", left, 7, scaleX(run.cycles) - left, 26, 3),
      ...issueSpans.map((span) => createSpan(span, 20)),
      ...rows,
      ...ticks,
      createPath("grid", `M${left} ${bottom}H${right}`),
      createPath("cursor", `M${scaleX(cycle)} 0V${bottom}`),
      createPath("selected", `M${scaleX(cycle)} 6l-5 -7h10z`),
    ],
  );
}

/**
 * @param {Run} run
 * @param {number} cycle
 */
function drawWaveStates(run, cycle) {
  const rows = run.waves.map((spans, wave) => {
    const span = findSpan(spans, cycle);
    let cells =
      cycle < spans[0][0] ? ["not started", formatNumber(spans[0][0]), ""] : ["has ended", "", ""];
    if (span) {
      const [, end, cause, pc] = span;
      cells = [
        (CAUSE_STYLES.get(cause) ?? MEMORY_WAIT).label,
        formatNumber(end),
        run.instructions[pc],
      ];
    }
    const [state, end, instruction] = cells;
    const contents = [
      `${wave + 1}`,
      state,
      end,
      createHtml("code", { title: instruction }, instruction),
    ];
    const className = span?.[2] === "issue" ? "issuing" : "";
    return createHtml(
      "tr",
      { class: className },
      ...contents.map((content) => createHtml("td", {}, content)),
    );
  });
  const headings = ["Wave", "State", "Until", "At"].map((heading) => createHtml("th", {}, heading));
  const table = createHtml(
    "table",
    { class: "wave-states" },
    createHtml("tr", {}, ...headings),
    ...rows,
  );
  findElement("#wave-states").replaceChildren(table);
}

/**
 * @param {Run[]} runs
 * @param {Run} run
 */
function drawBusyChart(runs, run) {
  const height = 210;
  const { scaleX, scaleY, axes } = createAxes({
    id: "busy-chart",
    height,
    sliderName: "waves",
    title: "Waves per SIMD",
    x: { domain: [0.8, runs.length + 0.7], ticks: runs.map(({ waveCount }) => waveCount) },
    y: { domain: [0, 100], ticks: listRange(0, 101, 25), formatTick: (tick) => `${tick}%` },
  });
  /** @param {Run} run */
  const locateRun = ({ waveCount, busyPercent }) => [scaleX(waveCount), scaleY(busyPercent)];
  const curves = Object.entries(series).flatMap(([workCount, other]) => {
    const [x, y] = locateRun(other[other.length - 1]);
    return [
      createCurve(other === runs ? "curve" : "other-curve", other.map(locateRun)),
      createText(other === runs ? "strong halo" : "halo", x + 10, y, workCount),
    ];
  });
  const [x, y] = locateRun(run);
  const description = "Each added wave keeps the ALU busier, by less than the one before.";
  drawPanel("busy-chart", height, description, [...axes, ...curves, createMarker(x, y)]);
}

/**
 * @param {Run} run
 * @param {number} cycle
 */
function describeCycle(run, cycle) {
  const causes = run.waves.map((spans) => findSpan(spans, cycle)?.[2]);
  const issuing = causes.flatMap((cause, wave) => (cause === "issue" ? [`${wave + 1}`] : []));
  if (issuing.length === 1) return `Wave ${issuing[0]} issues.`;
  if (issuing.length > 1) return `Waves ${new Intl.ListFormat("en").format(issuing)} issue.`;
  return causes.some(Boolean) ? "No wave issues: all of them wait." : "No wave is resident.";
}

startClock({
  name: "cycle",
  getRate: () => PLAYBACK_CYCLES_PER_SECOND,
  listStops: () =>
    getRun()
      .waves.flat()
      .flatMap(([start, end]) => [start, end])
      .sort((a, b) => a - b),
});

startFigure(() => {
  const [runs, run] = [series[getString("work")], getRun()];
  const cycle = limitSlider("cycle", run.cycles);
  labelSlider("waves", `${run.waveCount}`);
  labelSlider("cycle", formatNumber(cycle));
  drawTimeline(runs, run, cycle);
  drawWaveStates(run, cycle);
  drawBusyChart(runs, run);
  return {
    metrics: [
      ["cycles", "Cycles", formatNumber(run.cycles)],
      ["cycles-per-wave", "Cycles ÷ waves", formatNumber(run.cyclesPerWave)],
      ["busy", "Vector ALU busy", `${run.busyPercent}%`],
      ["data-wait", "Wave time on memory", `${run.dataWaitPercent}%`],
    ],
    summary: describeCycle(run, cycle),
    commands: [run.command],
    commandNote:
      "The trace opens in Perfetto, with this SIMD first. The JSON report has the ALU’s utilisation.",
  };
});
