// Draws the register files and the occupancy curves. The data is from src/topics/granules.rs.

import {
  createAxes,
  createCurve,
  createMarker,
  createScale,
  drawPanel,
  getPanelWidth,
} from "./chart.js";
import { getNumber, getString, labelSlider } from "./controls.js";
import { createPath, createRect, createText, formatNumber, listRange, pluralize } from "./dom.js";
import { loadData, startFigure } from "./figure.js";

/**
 * @typedef {object} Outcome
 * @property {number} wavesPerSimd
 * @property {number} workgroupCount
 * @property {number[]} waveCounts
 * @property {string} limiters
 * @property {string} summary
 */

/**
 * @typedef {object} Chip
 * @property {string} target
 * @property {string} product
 * @property {string} unit
 * @property {number} waveSize
 * @property {number} waveSlotCount
 * @property {number} registerCount
 * @property {number} granule
 * @property {number} ldsCapacityBytes
 * @property {{allocated: number, row: number}[]} vgprAllocations
 * @property {number[]} ldsAllocations
 * @property {number[][][]} outcomeIndices
 * @property {Outcome[]} outcomes
 */

/** @typedef {{chip: Chip, vgprs: number, lds: number, block: number}} State */

/** @type {{ldsStepBytes: number, blockStep: number, chips: Chip[]}} */
const { ldsStepBytes, blockStep, chips } = loadData();

/** @param {State} state */
function getOutcome({ chip, vgprs, lds, block }) {
  const row = chip.outcomeIndices[chip.vgprAllocations[vgprs - 1].row];
  return chip.outcomes[row[block / blockStep - 1][lds / ldsStepBytes]];
}

/**
 * Returns a bar of `capacity` units that holds `count` allocations.
 * @param {{left: number, right: number, y: number, height: number}} box
 * @param {{capacity: number, granule: number, used: number, allocated: number, count: number}} fill
 * @param {string} noun The owner of an allocation, or "" for no label.
 */
function createBar(
  { left, right, y, height },
  { capacity, granule, used, allocated, count },
  noun,
) {
  const scale = createScale([0, capacity], [left, right]);
  const unitWidth = scale(1) - left;
  const starts = listRange(0, count).map((index) => scale(index * allocated));
  const boundaries = listRange(granule, capacity, granule).map(scale);
  const tickHeight = height / 4;
  const shapes = [
    createRect("empty", left, y, right - left, height),
    ...starts.flatMap((x) => [
      createRect("accent-hatched", x + used * unitWidth, y, (allocated - used) * unitWidth, height),
      createRect("primary", x, y, used * unitWidth, height),
    ]),
    createPath("gap", boundaries.map((x) => `M${x} ${y + height}v${-tickHeight}`).join("")),
    ...starts.slice(1).map((x) => createRect("inverse", x - 1, y, 2, height)),
  ];
  const labelWidth = used * unitWidth;
  if (noun && labelWidth > 16) {
    const prefix = labelWidth > 8 * noun.length + 24 ? `${noun} ` : "";
    for (const [index, x] of starts.entries()) {
      shapes.push(
        createText("inverse middle", x + labelWidth / 2, y + height * 0.42, prefix + (index + 1)),
      );
    }
  }
  return shapes;
}

/** @param {State} state */
function drawRegisterFiles(state) {
  const { chip, vgprs, lds } = state;
  const { waveCounts, workgroupCount, summary } = getOutcome(state);
  const { allocated } = chip.vgprAllocations[vgprs - 1];
  const [left, right, height, pitch] = [54, getPanelWidth("register-files"), 28, 33];
  const fill = { capacity: chip.registerCount, granule: chip.granule, used: vgprs, allocated };
  const shapes = waveCounts.flatMap((count, simd) => {
    const y = 22 + simd * pitch;
    return [
      createText("", 0, y + height / 2, `SIMD ${simd}`),
      ...createBar({ left, right, y, height }, { ...fill, count }, "wave"),
    ];
  });

  const ldsY = 50 + waveCounts.length * pitch;
  const ldsFill = {
    capacity: chip.ldsCapacityBytes,
    granule: chip.ldsCapacityBytes,
    used: lds,
    allocated: chip.ldsAllocations[lds / ldsStepBytes],
    count: lds > 0 ? workgroupCount : 0,
  };
  shapes.push(
    createText(
      "",
      left,
      9,
      `${formatNumber(chip.registerCount)} VGPRs in granules of ${chip.granule}`,
    ),
    createText("", left, ldsY - 13, `${chip.ldsCapacityBytes / 1024} KiB for the ${chip.unit}`),
    createText("", 0, ldsY + height / 2, "LDS"),
    ...createBar({ left, right, y: ldsY, height }, ldsFill, "workgroup"),
  );
  drawPanel("register-files", ldsY + height, summary, shapes);
}

/**
 * Draws occupancy as a step function of one slider.
 * @param {State} state
 * @param {"vgprs" | "lds"} sliderName
 * @param {{id: string, title: string, values: number[], tickUnit: number}} options
 */
function drawOccupancyChart(state, sliderName, { id, title, values, tickUnit }) {
  const [height, maxValue, slotCount] = [190, Math.max(...values), state.chip.waveSlotCount];
  const { scaleX, scaleY, axes, bottom } = createAxes({
    id,
    height,
    sliderName,
    title,
    x: {
      domain: [0, maxValue],
      ticks: listRange(0, maxValue + 1, maxValue / 8),
      formatTick: (tick) => `${tick / tickUnit}`,
    },
    y: { domain: [0, slotCount], ticks: listRange(0, slotCount + 1, slotCount > 10 ? 4 : 2) },
  });
  /** @param {number} value */
  const getY = (value) => scaleY(getOutcome({ ...state, [sliderName]: value }).wavesPerSimd);
  const points = values.flatMap((value, index) => [
    [scaleX(values[index - 1] ?? 0), getY(value)],
    [scaleX(value), getY(value)],
  ]);
  drawPanel(id, height, `Waves per SIMD fall in steps as ${title} grow.`, [
    createCurve("band", [[scaleX(0), bottom], ...points, [scaleX(maxValue), bottom]]),
    ...axes,
    createCurve("curve", points),
    createMarker(scaleX(state[sliderName]), getY(state[sliderName])),
  ]);
}

startFigure(() => {
  const chip = chips.find(({ target }) => target === getString("target")) ?? chips[0];
  const [vgprs, lds, block] = ["vgprs", "lds", "block"].map(getNumber);
  const state = { chip, vgprs, lds, block };
  const outcome = getOutcome(state);
  labelSlider("vgprs", `${vgprs}`);
  labelSlider("lds", `${lds / 1024} KiB`);
  labelSlider("block", formatNumber(block));
  drawRegisterFiles(state);
  drawOccupancyChart(state, "vgprs", {
    id: "vgpr-chart",
    title: "VGPRs per wave",
    values: chip.vgprAllocations.map((_, index) => index + 1),
    tickUnit: 1,
  });
  drawOccupancyChart(state, "lds", {
    id: "lds-chart",
    title: "KiB of LDS per workgroup",
    values: chip.ldsAllocations.map((_, index) => index * ldsStepBytes),
    tickUnit: 1024,
  });
  return {
    metrics: [
      ["waves", "Waves per SIMD", formatNumber(outcome.wavesPerSimd)],
      ["allocated", "VGPRs allocated", `${chip.vgprAllocations[vgprs - 1].allocated}`],
      ["workgroups", `Workgroups per ${chip.unit}`, `${outcome.workgroupCount}`],
      ["limiters", "Limited by", outcome.limiters],
    ],
    summary: `${chip.product}, with ${pluralize(chip.waveSize, "lane")} in a wave: ${outcome.summary}.`,
    commands: [
      `wavetank occupancy --target ${chip.target} --vgprs ${vgprs} --lds ${lds} --block ${block}`,
    ],
  };
});
