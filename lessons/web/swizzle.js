// Draws the address, frames and cache lines of a spill. The data is from src/topics/swizzle.rs.

import { createScale, drawPanel, enableDragging, getPanelWidth } from "./chart.js";
import { getNumber, getString, labelSlider } from "./controls.js";
import {
  createHtml,
  createPath,
  createRect,
  createSvg,
  createText,
  findElement,
  formatHex,
  listRange,
  pluralize,
} from "./dom.js";
import { loadData, startFigure } from "./figure.js";

/**
 * @typedef {object} Store
 * @property {string} command
 * @property {string} column
 * @property {number} slotOffset
 * @property {number} soffset
 * @property {number} offsetTerm
 * @property {number} laneStride
 * @property {[laneTerm: number, address: number, owner: number, ownerOffset: number][]} lanes
 * @property {number[]} lines
 * @property {number} misplacedCount
 */

/** @type {{laneCount: number, lineBytes: number, stores: Record<string, Store>}} */
const { laneCount, lineBytes, stores } = loadData();

const DWORD_BYTES = 4;
const FRAME_ROW_COUNT = 8;

/**
 * @param {Store} store
 * @param {number} lane
 * @param {[soffset: string, offset: string]} formulas
 */
function drawTerms(store, lane, [soffsetFormula, offsetFormula]) {
  const [laneTerm, address] = store.lanes[lane];
  /** @type {[string, string, number, string][]} */
  const terms = [
    ["soffset-term", "soffset", store.soffset, soffsetFormula],
    ["offset-term", "+ offset term", store.offsetTerm, offsetFormula],
    ["lane-term", "+ lane term", laneTerm, `${lane} × ${store.laneStride}`],
    ["address", "= address", address, "from the base"],
  ];
  const elements = terms.map(([id, label, value, formula]) =>
    createHtml(
      "div",
      {},
      createHtml("dt", {}, label),
      createHtml("dd", { "data-metric": id }, formatHex(value)),
      createHtml("dd", {}, formula),
    ),
  );
  findElement("#terms").replaceChildren(createHtml("dl", { class: "terms" }, ...elements));
}

/**
 * Returns the frame offsets to draw: those that the store concerns, and their neighbours.
 * @param {Store} store
 */
function listFrameRows(store) {
  const offsets = new Set([store.slotOffset, ...store.lanes.map(([, , , offset]) => offset)]);
  const involved = [...offsets];
  for (let distance = DWORD_BYTES; offsets.size < FRAME_ROW_COUNT; distance += DWORD_BYTES) {
    for (const offset of involved.flatMap((offset) => [offset - distance, offset + distance])) {
      if (offset >= 0 && offsets.size < FRAME_ROW_COUNT) offsets.add(offset);
    }
  }
  return [...offsets].sort((a, b) => a - b);
}

/**
 * @param {Store} store
 * @param {number} selectedLane
 */
function drawFrames(store, selectedLane) {
  const [left, right, top, pitch, gapHeight] = [68, getPanelWidth("frames"), 22, 17, 14];
  const scaleX = createScale([0, laneCount], [left, right]);
  const lanePitch = scaleX(1) - left;
  const cellWidth = lanePitch - (lanePitch > 8 ? 2 : 1);
  /** @param {number} lane */
  const getCenterX = (lane) => scaleX(lane) + cellWidth / 2;
  enableDragging("frames", "lane", [0, laneCount], getCenterX);

  /** @type {SVGElement[]} */
  const shapes = [];
  /** @type {Record<number, number>} */
  const rowTops = {};
  let y = top;
  for (const offset of listFrameRows(store)) {
    if (y > top && !(offset - DWORD_BYTES in rowTops)) {
      shapes.push(createText("end", left - 16, y + gapHeight / 2 - 1, "⋮"));
      y += gapHeight;
    }
    rowTops[offset] = y;
    const labelClass = offset === store.slotOffset ? "strong end" : "end";
    shapes.push(createText(labelClass, left - 6, y + pitch / 2 - 1, `byte ${offset}`));
    y += pitch;
  }
  /** @type {(className: string, lane: number, offset: number) => SVGElement} */
  const createCell = (className, lane, offset) =>
    createRect(className, scaleX(lane), rowTops[offset], cellWidth, pitch - 2, 1.5);
  const lanes = listRange(0, laneCount);
  for (const offset of Object.keys(rowTops).map(Number)) {
    const className = offset === store.slotOffset ? "outlined" : "empty";
    shapes.push(...lanes.map((lane) => createCell(className, lane, offset)));
  }
  for (const [lane, [, , owner, offset]] of store.lanes.entries()) {
    const isInSlot = owner === lane && offset === store.slotOffset;
    if (owner < laneCount)
      shapes.push(createCell(isInSlot ? "primary" : "accent-hatched", owner, offset));
  }

  const [, , owner, ownerOffset] = store.lanes[selectedLane];
  const [startX, startY] = [getCenterX(selectedLane), rowTops[store.slotOffset] + pitch / 2 - 1];
  const endX = owner < laneCount ? getCenterX(owner) : right + 4;
  const endY = rowTops[ownerOffset] + pitch / 2 - 1;
  const bend = Math.min(Math.hypot(endX - startX, endY - startY) / 3, 24);
  const labelX = Math.min(Math.max(startX, left + 20), right - 24);
  shapes.push(
    createText("strong middle", labelX, 7, `lane ${selectedLane}`),
    createPath("other-curve", `M${startX} 15V${startY}`),
    createPath(
      "cursor",
      `M${startX} ${startY}Q${(startX + endX) / 2 + bend} ${(startY + endY) / 2 - bend} ${endX} ${endY}`,
    ),
    createSvg("circle", { class: "selected halo", cx: endX, cy: endY, r: 4.5 }),
  );
  drawPanel(
    "frames",
    top + FRAME_ROW_COUNT * pitch + gapHeight,
    describeStore(store, selectedLane),
    shapes,
  );
}

/**
 * @param {Store} store
 * @param {number} selectedLane
 */
function drawCacheLines(store, selectedLane) {
  const width = getPanelWidth("cache-lines");
  const isDense = store.lines.length > 8;
  const columnCount = isDense ? (width > 600 ? 8 : 4) : width > 600 ? 4 : 1;
  const [columnPitch, rowPitch] = [(width + 10) / columnCount, isDense ? 26 : 40];
  const [cellPitch, cellHeight] = [((columnPitch - 10) * DWORD_BYTES) / lineBytes, rowPitch - 18];
  const lanesByAddress = new Map(store.lanes.map(([, address], lane) => [address, lane]));
  const shapes = store.lines.flatMap((line, index) => {
    const [left, top] = [
      (index % columnCount) * columnPitch,
      Math.floor(index / columnCount) * rowPitch,
    ];
    const cells = listRange(line, line + lineBytes, DWORD_BYTES).flatMap((address, dword) => {
      const [lane, x] = [lanesByAddress.get(address), left + dword * cellPitch];
      const className =
        lane === undefined ? "empty" : lane === selectedLane ? "selected" : "primary";
      const cell = createRect(className, x, top + 14, cellPitch - 1, cellHeight, 1.5);
      if (lane === undefined || cellPitch < 14) return [cell];
      return [
        cell,
        createText(
          "inverse middle small",
          x + cellPitch / 2 - 0.5,
          top + 14 + cellHeight / 2,
          lane,
        ),
      ];
    });
    return [createText("monospace", left, top + 6, formatHex(line)), ...cells];
  });
  const height = Math.ceil(store.lines.length / columnCount) * rowPitch;
  drawPanel("cache-lines", height, pluralize(store.lines.length, "cache line"), shapes);
}

/**
 * @param {Store} store
 * @param {number} lane
 */
function describeStore(store, lane) {
  const [, , owner, offset] = store.lanes[lane];
  const slot = `Lane ${lane} spills to its byte ${store.slotOffset}`;
  if (owner === lane && offset === store.slotOffset) return `${slot}, and the store lands there.`;
  const victim = owner === lane ? `its own byte ${offset}` : `byte ${offset} of lane ${owner}`;
  return `${slot}, but overwrites ${victim}${owner < laneCount ? "" : ", which is in another wave"}.`;
}

startFigure(() => {
  const [lane, offset, soffset] = ["lane", "offset", "soffset"].map(getNumber);
  const [isSwizzled, isScaled] = ["swizzle", "scale"].map((name) => getString(name) === "true");
  const store = stores[[offset, soffset, isSwizzled, isScaled].join()];
  const soffsetFormula = isScaled ? `${soffset} × ${laneCount}` : `${soffset}`;
  const offsetFormula = isSwizzled ? `${offset} / 4 × ${laneCount * DWORD_BYTES}` : `${offset}`;
  labelSlider("lane", `${lane}`);
  labelSlider("offset", `${offset}`);
  labelSlider("soffset", soffsetFormula);
  drawTerms(store, lane, [soffsetFormula, offsetFormula]);
  drawFrames(store, lane);
  drawCacheLines(store, lane);
  const [, , owner, ownerOffset] = store.lanes[lane];
  const explanation = isSwizzled
    ? " With the swizzle, soffset must be scaled."
    : " Without the swizzle, soffset must not be scaled.";
  return {
    metrics: [
      ["slot", "Spill slot", `byte ${store.slotOffset}`],
      ["owner", "Your lane writes", `lane ${owner}, byte ${ownerOffset}`],
      ["misplaced", "Lanes that miss", `${store.misplacedCount}`],
      ["lines", "Cache lines", `${store.lines.length}`],
    ],
    summary: describeStore(store, lane) + (store.misplacedCount > 0 ? explanation : ""),
    commands: [`${store.command} --lane ${lane}`],
    commandNote: `This store is the column “${store.column}” of its output.`,
  };
});
