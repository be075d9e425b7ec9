// Redraws a lesson's figure whenever a control or the page's width changes.

import { form, loadFragment, saveFragment } from "./controls.js";
import { createHtml, findElement } from "./dom.js";
import { revealResults, startPrediction } from "./prediction.js";

/**
 * The text that accompanies the panels.
 * @typedef {object} View
 * @property {[id: string, label: string, value: string][]} metrics
 * @property {string} summary
 * @property {string[]} commands
 * @property {string} [commandNote] Where to find the results in the commands' output.
 */

/** Returns the emulator's results, which are embedded in the page. */
export function loadData() {
  return JSON.parse(findElement("#data").textContent);
}

/** @param {string} command */
function createCommand(command) {
  // A line breaks between options, not in them.
  const options = command.split(/ (?=--)/).map((option) => createHtml("span", {}, option));
  const code = createHtml("code", {}, ...options.flatMap((option) => [" ", option]).slice(1));
  const button = createHtml("button", { type: "button" }, "Copy");
  button.addEventListener("click", async () => {
    // Where the clipboard is unavailable, the selection remains for copying by hand.
    getSelection()?.selectAllChildren(code);
    await navigator.clipboard.writeText(command);
    button.textContent = "Copied";
  });
  return createHtml("div", { class: "command" }, code, button);
}

/** @param {View} view */
function showView({ metrics, summary, commands, commandNote = "" }) {
  const metricElements = metrics.map(([id, label, value]) =>
    createHtml(
      "div",
      {},
      createHtml("dt", {}, label),
      createHtml("dd", { "data-metric": id }, value),
    ),
  );
  findElement("#metrics").replaceChildren(...metricElements);
  findElement("#commands").replaceChildren(...commands.map(createCommand), commandNote);
  // Screen readers announce every assignment.
  const summaryElement = findElement("#summary");
  if (summaryElement.textContent !== summary) summaryElement.textContent = summary;
}

function showLinkedState() {
  if (!location.hash.includes("=")) return;
  loadFragment(location.hash);
  saveFragment();
  findElement("#figure").focus({ preventScroll: true });
  findElement("#figure").scrollIntoView();
}

/** A link in the text scrolls to the figure, so offer a button that returns to that link. */
function startReturnButton() {
  const button = findElement("#return");
  for (const link of document.querySelectorAll("a")) {
    if (!link.hash) continue;
    link.addEventListener("click", () => {
      button.hidden = false;
      button.onclick = () => {
        button.hidden = true;
        link.focus({ preventScroll: true });
        link.scrollIntoView({ block: "center" });
      };
    });
  }
}

/** @param {() => View} drawPanels */
export function startFigure(drawPanels) {
  const redrawFigure = () => showView(drawPanels());
  let drawnWidth = form.clientWidth;
  redrawFigure();
  startPrediction();
  startReturnButton();
  form.addEventListener("input", () => {
    revealResults();
    redrawFigure();
  });
  form.addEventListener("change", saveFragment);
  form.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("resize", () => {
    if (form.clientWidth !== drawnWidth) redrawFigure();
    drawnWidth = form.clientWidth;
  });
  addEventListener("hashchange", showLinkedState);
  showLinkedState();
}
