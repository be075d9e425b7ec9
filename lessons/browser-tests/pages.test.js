// The behaviour that all pages share.

import assert from "node:assert/strict";
import { readdir } from "node:fs/promises";
import path from "node:path";
import { test } from "node:test";

import { LessonPage } from "./lesson-page.js";
import { testDirectory } from "./setup.js";

const LESSON_NAMES = [
  "1-granules",
  "2-spills",
  "3-swizzled-scratch",
  "4-wave-scheduling",
  "5-cas-loops",
];
const FILE_NAMES = LESSON_NAMES.map((name) => `${name}.html`);
const PHONE = { width: 320, height: 640 };

/** @param {LessonPage} lesson */
async function assertNoOverflow({ page }) {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.width);
}

test("the index links to every page, in light and dark", async () => {
  await using index = await LessonPage.open("index.html", PHONE);
  const links = index.page.locator("a");
  assert.deepEqual(
    await links.evaluateAll((all) => all.map((link) => link.getAttribute("href"))),
    FILE_NAMES,
  );
  assert.deepEqual(await readdir(path.join(testDirectory.path, "lessons")), [
    ...FILE_NAMES,
    "index.html",
  ]);
  await assertNoOverflow(index);
  const readColors = () =>
    index.page.evaluate(() => {
      const { color, backgroundColor } = getComputedStyle(document.body);
      return [color, backgroundColor].map((rgb) => Number(/\d+/.exec(rgb)) > 128);
    });
  assert.deepEqual(await readColors(), [false, true]);
  await index.page.emulateMedia({ colorScheme: "dark" });
  assert.deepEqual(await readColors(), [true, false]);
});

for (const fileName of FILE_NAMES) {
  test(`${fileName}: prediction, answers and links work at a phone's width`, async () => {
    await using lesson = await LessonPage.open(fileName, PHONE);
    const { page } = lesson;
    assert(await page.locator(".cover").isVisible());
    assert.equal(await page.locator("details[open]").count(), 0);
    await lesson.pressKeys('[data-correct="false"]', "Enter");
    assert.equal(await lesson.readText('#predict [role="status"]'), "Not quite.");
    assert(await page.locator(".cover").isHidden());
    await lesson.pressKeys('[data-correct="true"]', "Space");
    assert.equal(await lesson.readText('#predict [role="status"]'), "Correct.");
    await lesson.pressKeys("#exercises summary", "Enter");
    assert(await page.locator("#exercises details p").first().isVisible());

    await lesson.pressKeys("#predict a", "Enter");
    await page.locator("#figure:focus").waitFor();
    await lesson.pressKeys("#return", "Enter");
    assert.equal(await page.locator("a:focus").count(), 1);

    // The page writes all its controls to the fragment, so a link's values must be among them.
    const links = page.locator('a[href^="#"]');
    for (const link of await links.evaluateAll((all) =>
      all.map((link) => `${link.getAttribute("href")}`),
    )) {
      const fragment = await page.evaluate(async (link) => {
        location.hash = link;
        await new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
        return location.hash;
      }, link);
      const state = new Set(fragment.slice(1).split("&"));
      assert(state.isSupersetOf(new Set(link.slice(1).split("&"))), `${link} gives ${fragment}`);
      await assertNoOverflow(lesson);
    }
  });
}

test("a fragment with invalid values gives a valid state", async () => {
  await using lesson = await LessonPage.open("1-granules.html#target=%22%5D&vgprs=999&lds=-1&x=1");
  assert.deepEqual(await lesson.readCommands(), [
    "wavetank occupancy --target gfx942 --vgprs 256 --lds 0 --block 256",
  ]);
  await lesson.load("5-cas-loops.html#lanes=x&addresses=64&round=9");
  assert.equal((await lesson.readMetrics()).failures, "0");
});

test("dragging in a chart moves its slider", async () => {
  await using lesson = await LessonPage.open("1-granules.html#vgprs=1");
  const tick = lesson.page.locator("#vgpr-chart text", { hasText: /^128$/ });
  await tick.hover();
  await lesson.page.mouse.down();
  assert.equal((await lesson.readMetrics()).waves, "4");
  await lesson.page.mouse.move(790, 300);
  await lesson.page.mouse.up();
  await lesson.page.waitForURL(/vgprs=256/);
});
