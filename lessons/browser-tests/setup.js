// Writes the pages and starts Chromium, once for all tests.

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdtempDisposable } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, before } from "node:test";
import { promisify } from "node:util";

import { chromium } from "playwright-core";

const WAVETANK_PATH = path.resolve(
  process.env.WAVETANK ?? path.join(import.meta.dirname, "../../target/debug/wavetank"),
);

/** The working directory of the commands. The pages are in its subdirectory `lessons`. */
export const testDirectory = await mkdtempDisposable(path.join(tmpdir(), "wavetank-lessons-"));

function findChromium() {
  const directories = (process.env.PATH ?? "").split(path.delimiter);
  const found = directories.map((directory) => path.join(directory, "chromium")).find(existsSync);
  if (!found) throw new Error("chromium is not on PATH");
  return found;
}

/**
 * Returns the output of a command line that starts with `wavetank`.
 * @param {string} command
 */
export async function runCommand(command) {
  const [program, ...args] = command.split(" ");
  if (program !== "wavetank") throw new Error(`expected a wavetank command, got ${command}`);
  const { stdout } = await promisify(execFile)(WAVETANK_PATH, args, { cwd: testDirectory.path });
  return stdout;
}

const browser = await chromium.launch({
  executablePath: findChromium(),
  args: ["--disable-gpu", "--disable-quic"],
});

/** All tests use this one page, since starting a renderer takes longer than most of them. */
export const sharedPage = await browser.newPage({ reducedMotion: "reduce" });

before(() => runCommand("wavetank lessons -o lessons"));

after(async () => {
  await browser.close();
  await testDirectory.remove();
});
