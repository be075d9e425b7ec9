// The question that precedes the figure. The figure's results are covered until it is answered.

import { createHtml, findElement } from "./dom.js";

export function revealResults() {
  findElement(".cover").hidden = true;
}

export function startPrediction() {
  const section = findElement("#predict");
  const answer = /** @type {HTMLDetailsElement} */ (findElement("#predict details"));
  const feedback = createHtml("p", { role: "status" });
  const buttons = section.querySelectorAll("button");
  answer.before(feedback);
  for (const button of buttons) {
    button.ariaPressed = "false";
    button.addEventListener("click", () => {
      for (const other of buttons) other.ariaPressed = `${other === button}`;
      feedback.textContent = button.dataset.correct === "true" ? "Correct." : "Not quite.";
      section.classList.add("answered");
      answer.open = true;
      revealResults();
    });
  }
  answer.addEventListener("toggle", revealResults);
  findElement("#reveal").addEventListener("click", revealResults);
}
