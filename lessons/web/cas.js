// Draws the rounds of a compare-and-swap loop. The data is from src/topics/cas.rs.

import { createScale, drawPanel, getPanelWidth } from "./chart.js";
import { startClock } from "./clock.js";
import { getNumber, labelSlider, limitSlider } from "./controls.js";
import { createPath, createRect, createText, formatNumber, listRange, pluralize } from "./dom.js";
import { loadData, startFigure } from "./figure.js";

/**
 * @typedef {object} Experiment
 * @property {string} command
 * @property {number} cycles
 * @property {number} attemptCount
 * @property {number} failureCount
 * @property {number[]} successRounds
 * @property {{execMasks: string[], activeCount: number}[]} rounds
 * @property {string} nativeCommand
 * @property {number} nativeCycles
 */

/** @type {{experiments: Record<string, Experiment>}} */
const { experiments } = loadData();

const WAVE_SIZE = 64;
const MAX_LISTED_WINNER_COUNT = 4;
const [ROUNDS_LEFT, ROUNDS_TOP, ROUNDS_HEIGHT] = [32, 56, 224];

function getExperiment() {
  return experiments[["lanes", "waves", "addresses"].map(getNumber).join()];
}

/**
 * @param {Experiment} experiment
 * @param {number} round
 * @param {number} laneCount
 */
function drawExecMasks({ successRounds, rounds }, round, laneCount) {
  const [width, pitch, height] = [getPanelWidth("exec-masks"), 44, 20];
  const lanePitch = width / WAVE_SIZE;
  const cellWidth = lanePitch - (lanePitch > 8 ? 2 : 1);
  const { execMasks, activeCount } = rounds[round - 1];
  const shapes = execMasks.flatMap((mask, wave) => {
    const y = wave * pitch + 18;
    const cells = listRange(0, WAVE_SIZE).flatMap((lane) => {
      const successRound = lane < laneCount ? successRounds[wave * laneCount + lane] : 0;
      const x = lane * lanePitch;
      if (successRound < round) return [createRect("empty", x, y, cellWidth, height, 2)];
      if (successRound > round) return [createRect("accent-hatched", x, y, cellWidth, height, 2)];
      const cell = createRect("primary", x, y - 2, cellWidth, height + 4, 2);
      return lanePitch > 10
        ? [cell, createText("inverse middle", x + cellWidth / 2, y + height / 2, "✓")]
        : [cell];
    });
    return [
      createText("", 0, y - 11, `wave ${wave + 1}`),
      createText("strong monospace end", width, y - 11, mask),
      ...cells,
    ];
  });
  drawPanel(
    "exec-masks",
    execMasks.length * pitch,
    `${pluralize(activeCount, "lane")} active`,
    shapes,
  );
}

/**
 * Returns a column for each work-item: its failures from round 1 down, and then its success.
 * @param {number[]} successRounds
 * @param {{width: number, rowHeight: number, round: number}} layout Rounds after `round` are faded.
 */
function createAttempts(successRounds, { width, rowHeight, round }) {
  const pitch = Math.min((width - ROUNDS_LEFT) / successRounds.length, 28);
  const columnWidth = pitch > 4 ? pitch - 1 : pitch;
  const markHeight = Math.max(rowHeight - (rowHeight > 6 ? 1 : 0), 2.5);
  return successRounds.flatMap((successRound, item) => {
    const x = ROUNDS_LEFT + item * pitch;
    const [failureCount, pastCount] = [successRound - 1, Math.min(successRound - 1, round)];
    const successClass = successRound > round ? "primary faded" : "primary";
    return [
      createRect("accent-hatched faded", x, ROUNDS_TOP, columnWidth, failureCount * rowHeight),
      createRect("accent-hatched", x, ROUNDS_TOP, columnWidth, pastCount * rowHeight),
      createRect(successClass, x, ROUNDS_TOP + failureCount * rowHeight, columnWidth, markHeight),
    ];
  });
}

/**
 * @param {number} cycles
 * @param {import("./chart.js").Scale} scale
 */
function createTimeBar(cycles, scale) {
  return [
    createText("", 0, 8, "time"),
    createRect("selected", ROUNDS_LEFT, 3, scale(cycles) - ROUNDS_LEFT, 10, 2),
    createText("strong", ROUNDS_LEFT, 24, `${formatNumber(cycles)} cycles`),
    createText("", 0, ROUNDS_TOP - 10, "round ↓   work-items →"),
  ];
}

/**
 * @param {Experiment} experiment
 * @param {number} round
 */
function drawRounds({ successRounds, rounds, cycles, nativeCycles, attemptCount }, round) {
  const width = getPanelWidth("loop-rounds");
  const rowHeight = Math.min(ROUNDS_HEIGHT / rounds.length, 28);
  const scale = createScale([0, Math.max(cycles, nativeCycles)], [ROUNDS_LEFT, width]);
  /** @type {(round: number) => SVGElement} */
  const createRoundLabel = (round) =>
    createText(
      "strong end",
      ROUNDS_LEFT - 6,
      ROUNDS_TOP + Math.max((round - 0.5) * rowHeight, 6),
      round,
    );
  drawPanel(
    "loop-rounds",
    ROUNDS_TOP + ROUNDS_HEIGHT,
    `${attemptCount} attempts in ${cycles} cycles`,
    [
      ...createTimeBar(cycles, scale),
      ...createAttempts(successRounds, { width, rowHeight, round }),
      createPath("cursor", `M${ROUNDS_LEFT} ${ROUNDS_TOP + round * rowHeight}H${width}`),
      createRoundLabel(round),
    ],
  );
  const nativeRounds = successRounds.map(() => 1);
  drawPanel("native", ROUNDS_TOP + 64, `One instruction, in ${nativeCycles} cycles`, [
    ...createTimeBar(nativeCycles, scale),
    ...createAttempts(nativeRounds, { width, rowHeight, round }),
    createRoundLabel(1),
    createText("", ROUNDS_LEFT, ROUNDS_TOP + rowHeight + 18, "One instruction. No lane retries."),
  ]);
}

/**
 * @param {Experiment} experiment
 * @param {number} round
 * @param {number} laneCount
 */
function describeRound({ successRounds, rounds }, round, laneCount) {
  const winners = successRounds.flatMap((successRound, item) => {
    const wave =
      successRounds.length > laneCount ? ` of wave ${Math.floor(item / laneCount) + 1}` : "";
    return successRound === round ? [`lane ${item % laneCount}${wave}`] : [];
  });
  const failedCount = rounds[round - 1].activeCount - winners.length;
  const subject =
    winners.length > MAX_LISTED_WINNER_COUNT
      ? `${winners.length} lanes`
      : new Intl.ListFormat("en").format(winners) || "no lane";
  const rest =
    failedCount > 0
      ? `${pluralize(failedCount, "lane")} must try again`
      : "EXEC is then zero, and the loop ends";
  return `In round ${round}, ${subject} ${winners.length > 1 ? "win" : "wins"}. ${rest}.`;
}

startClock({
  name: "round",
  getRate: () => Math.max(getExperiment().rounds.length / 12, 2),
  listStops: () => listRange(1, getExperiment().rounds.length + 1),
});

startFigure(() => {
  const [laneCount, waveCount] = ["lanes", "waves"].map(getNumber);
  const addressCount = limitSlider("addresses", laneCount * waveCount);
  const experiment = getExperiment();
  const round = limitSlider("round", experiment.rounds.length);
  labelSlider("lanes", `${laneCount}`);
  labelSlider("waves", `${waveCount}`);
  labelSlider("addresses", `${addressCount}`);
  labelSlider("round", `${round} of ${experiment.rounds.length}`);
  drawExecMasks(experiment, round, laneCount);
  drawRounds(experiment, round);
  return {
    metrics: [
      ["attempts", "Attempts", formatNumber(experiment.attemptCount)],
      ["failures", "Failures", formatNumber(experiment.failureCount)],
      ["cycles", "Cycles, CAS loop", formatNumber(experiment.cycles)],
      ["native-cycles", "Cycles, native", formatNumber(experiment.nativeCycles)],
    ],
    summary: describeRound(experiment, round, laneCount),
    commands: [experiment.command, experiment.nativeCommand],
    commandNote: "attempts.npy has the round in which each work-item wins.",
  };
});
