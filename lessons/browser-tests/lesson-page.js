// Operates a lesson by keyboard, and reads what it shows.

import assert from "node:assert/strict";
import path from "node:path";
import { pathToFileURL } from "node:url";

import { runCommand, sharedPage, testDirectory } from "./setup.js";

const MAX_TAB_COUNT = 60;

/** @type {string[]} */
const messages = [];
sharedPage.on("pageerror", (error) => messages.push(`${error.stack}`));
sharedPage.on("console", (message) => messages.push(message.text()));

/** @param {string} text A number with thousands separators, and perhaps a unit. */
export function parseNumber(text) {
  return Number.parseFloat(text.replaceAll(",", ""));
}

export class LessonPage {
  page = sharedPage;

  /** @param {string} name The file name, with an optional fragment. */
  static async open(name, viewport = { width: 800, height: 500 }) {
    const lesson = new LessonPage();
    await lesson.page.setViewportSize(viewport);
    await lesson.load(name);
    return lesson;
  }

  /** @param {string} name */
  async load(name) {
    await this.page.goto(`${pathToFileURL(path.join(testDirectory.path, "lessons"))}/${name}`);
  }

  /** Fails if a script has thrown or logged anything, or the browser has blocked a request. */
  async [Symbol.asyncDispose]() {
    await this.page.emulateMedia({ colorScheme: "light" });
    assert.deepEqual(messages.splice(0), []);
  }

  /**
   * Moves the focus to an element with the Tab key, and presses `keys` there.
   * @param {string} selector
   * @param {string[]} keys
   */
  async pressKeys(selector, ...keys) {
    for (let tabCount = 0; ; tabCount++) {
      const key = await this.page.evaluate((selector) => {
        const [focused, target] = [document.activeElement, document.querySelector(selector)];
        if (!focused || !target || focused.matches(selector)) return null;
        const position = focused.compareDocumentPosition(target);
        return position & Node.DOCUMENT_POSITION_FOLLOWING ? "Tab" : "Shift+Tab";
      }, selector);
      if (!key) break;
      assert(tabCount < MAX_TAB_COUNT, `the Tab key does not reach ${selector}`);
      await this.page.keyboard.press(key);
    }
    assert.equal(await this.page.locator(`:is(${selector}):focus`).count(), 1, selector);
    for (const key of keys) await this.page.keyboard.press(key);
  }

  /**
   * @param {string} name
   * @param {string[]} keys
   */
  operateControl(name, ...keys) {
    return this.pressKeys(`[name="${name}"]`, ...keys);
  }

  /** @param {string} selector */
  readText(selector) {
    return this.page.locator(selector).innerText();
  }

  /** @returns {Promise<Record<string, string>>} */
  readMetrics() {
    const metrics = this.page.locator("[data-metric]");
    return metrics.evaluateAll((elements) =>
      Object.fromEntries(elements.map((element) => [element.dataset.metric, element.textContent])),
    );
  }

  readCommands() {
    return this.page.locator("#commands code").allTextContents();
  }

  /** Runs a command that the page shows, and returns its JSON report. */
  async runShownCommand(index = 0) {
    return JSON.parse(await runCommand(`${(await this.readCommands())[index]} --json`));
  }
}
