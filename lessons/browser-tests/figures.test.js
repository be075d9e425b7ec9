// Each figure shows what the command under it reports.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import path from "node:path";
import { test } from "node:test";

import { LessonPage, parseNumber } from "./lesson-page.js";
import { runCommand, testDirectory } from "./setup.js";

test("granules: occupancy matches the command as each control moves", async () => {
  await using lesson = await LessonPage.open("1-granules.html");
  /** @type {[string, string[], string][]} */
  const steps = [
    ["vgprs", ["ArrowLeft"], "gfx942 --vgprs 96 --lds 8192 --block 256"],
    ["block", ["ArrowLeft"], "gfx942 --vgprs 96 --lds 8192 --block 192"],
    ["target", ["ArrowRight"], "gfx950 --vgprs 96 --lds 8192 --block 192"],
    ["lds", ["End"], "gfx950 --vgprs 96 --lds 65536 --block 192"],
    ["target", ["ArrowRight"], "gfx1030 --vgprs 96 --lds 65536 --block 192"],
    ["lds", ["Home"], "gfx1030 --vgprs 96 --lds 0 --block 192"],
    ["target", ["ArrowRight"], "gfx1100 --vgprs 96 --lds 0 --block 192"],
    ["vgprs", ["End"], "gfx1100 --vgprs 256 --lds 0 --block 192"],
    ["block", ["End"], "gfx1100 --vgprs 256 --lds 0 --block 1024"],
    ["vgprs", ["Home"], "gfx1100 --vgprs 1 --lds 0 --block 1024"],
  ];
  for (const [name, keys, options] of steps) {
    await lesson.operateControl(name, ...keys);
    const [command] = await lesson.readCommands();
    assert.equal(command, `wavetank occupancy --target ${options}`);
    const [report, metrics] = [await lesson.runShownCommand(), await lesson.readMetrics()];
    assert.deepEqual([metrics.waves, metrics.workgroups, metrics.allocated].map(parseNumber), [
      report.waves_per_simd,
      report.workgroups_per_unit,
      report.limits[0].allocated,
    ]);
    const [, summary] = /^Occupancy +(.*)$/m.exec(await runCommand(command)) ?? [];
    assert((await lesson.readText("#summary")).includes(summary), summary);
    const drawnCount = await lesson.page.locator("#register-files .primary").count();
    const ldsCount = options.includes("--lds 0") ? 0 : report.workgroups_per_unit;
    assert.equal(drawnCount, report.waves_per_simd * report.simds_per_unit + ldsCount);
  }
});

test("spills: time, live ranges and listing match the commands", async () => {
  await using lesson = await LessonPage.open("2-spills.html");
  /** @type {[string, string, RegExp][]} */
  const steps = [
    ["budget", "ArrowRight", /Spilling loses/],
    ["kernel", "ArrowRight", /Spilling loses/],
    ["budget", "ArrowLeft", /Spilling wins/],
    ["budget", "End", /Every value fits/],
  ];
  for (const [name, key, summary] of steps) {
    await lesson.operateControl(name, key);
    assert.match(await lesson.readText("#summary"), summary);
    const [report, metrics] = [await lesson.runShownCommand(), await lesson.readMetrics()];
    const spilledCount = report.workload.registers.spilled_dwords;
    assert.deepEqual(
      [metrics.waves, metrics.spilled, metrics.stored, metrics.cycles].map(parseNumber),
      [
        report.occupancy.waves_per_simd,
        spilledCount,
        report.scratch.spill_store_bytes / 1024,
        report.cycles,
      ],
    );
    assert.equal(await lesson.page.locator("#live-ranges .accent").count(), spilledCount);

    const [command] = await lesson.readCommands();
    const disassembly = await runCommand(
      command.replace("run", "disasm").replace(/ --grid.*--block \d+/, ""),
    );
    const expected = Array.from(
      disassembly.matchAll(/\t(buffer_.*?) *\/\//g),
      ([, text]) => `+ ${text}`,
    );
    assert.deepEqual(await lesson.page.locator("#listing .spill").allTextContents(), expected);
  }
});

test("swizzled scratch: address, owner and cache lines match the command", async () => {
  await using lesson = await LessonPage.open("3-swizzled-scratch.html");
  /** @type {[string, string[], string][]} */
  const steps = [
    ["lane", ["ArrowRight"], "Lane 6 spills to its byte 4096, and the store lands there."],
    ["scale", ["Space"], "Lane 6 spills to its byte 4096, but overwrites its own byte 64."],
    ["soffset", ["Home", "ArrowRight"], "but overwrites byte 0 of lane 7."],
    ["offset", ["End"], "byte 4096, but overwrites byte 4092 of lane 7."],
    ["lane", ["End"], "but overwrites byte 4096 of lane 0."],
    ["swizzle", ["Space"], "Lane 63 spills to its byte 4096, and the store lands there."],
    ["soffset", ["End"], "Lane 63 spills to its byte 8188, and the store lands there."],
    ["scale", ["Space"], "byte 4092 of lane 95, which is in another wave."],
  ];
  for (const [name, keys, summary] of steps) {
    await lesson.operateControl(name, ...keys);
    const actualSummary = await lesson.readText("#summary");
    assert(actualSummary.includes(summary), actualSummary);
    const [report, metrics] = [await lesson.runShownCommand(), await lesson.readMetrics()];
    const [command] = await lesson.readCommands();
    const isUnscaled = (await lesson.readText("#commands")).includes("Unscaled");
    const access = isUnscaled ? report.unscaled : report.access;
    const lane = Number(command.split(" ").at(-1));
    const terms = ["soffset-term", "offset-term", "lane-term"].map((id) => Number(metrics[id]));
    assert.equal(terms[0], access.soffset);
    assert.equal(terms[0] + terms[1] + terms[2], access.addresses[lane][0]);
    assert.equal(Number(metrics.lines), access.lines.length);
    const lineLabels = await lesson.page.locator("#cache-lines .monospace").allTextContents();
    assert.deepEqual(lineLabels.map(Number), access.lines);
    const [owner, offset] = metrics.owner.split(", ");
    assert((await runCommand(command)).includes(`${metrics.address} = ${offset} of ${owner}`));
  }
});

test("wave scheduling: cycles match the command, and the clock steps and plays", async () => {
  await using lesson = await LessonPage.open("4-wave-scheduling.html");
  /** @type {[string, string[], number][]} */
  const steps = [
    ["work", ["ArrowLeft"], 3],
    ["waves", ["Home"], 1],
    ["work", ["ArrowRight"], 1],
  ];
  for (const [name, keys, waveCount] of steps) {
    await lesson.operateControl(name, ...keys);
    const [{ cycles, timing, occupancy }, metrics] = [
      await lesson.runShownCommand(),
      await lesson.readMetrics(),
    ];
    assert.equal(occupancy.waves_per_simd, waveCount);
    assert.equal(await lesson.page.locator("#wave-states tr:has(td)").count(), waveCount);
    assert.deepEqual([metrics.cycles, metrics.busy, metrics["data-wait"]].map(parseNumber), [
      cycles,
      Math.round(100 * timing.utilisation.vector_alu),
      Math.round((100 * timing.causes.data) / timing.wave_cycles),
    ]);
  }

  const readCycle = async () => parseNumber(await lesson.readText('output[for="cycle-control"]'));
  await lesson.operateControl("cycle", "Home");
  assert.equal(await lesson.readText("#summary"), "No wave is resident.");
  const startCycle = parseNumber(
    await lesson.readText("#wave-states tr:nth-child(2) td:nth-child(3)"),
  );
  await lesson.pressKeys("#step-forward", "Enter");
  assert.equal(await readCycle(), startCycle);
  assert.match(await lesson.readText("#wave-states"), /waits for instructions/);
  await lesson.pressKeys("#step-forward", "Enter");
  assert.match(await lesson.readText("#wave-states .issuing"), /^1\s+issues\s.*\ss_load/);

  const pausedCycle = await readCycle();
  await lesson.pressKeys("#toggle-playback", "Enter");
  await lesson.page.locator("#wave-states", { hasText: "waits for memory" }).waitFor();
  await lesson.pressKeys("#toggle-playback", "Enter");
  assert.equal(await lesson.readText("#toggle-playback"), "Play");
  assert((await readCycle()) > pausedCycle);
});

test("CAS loops: counts and EXEC match the commands", async () => {
  await using lesson = await LessonPage.open("5-cas-loops.html");
  await lesson.pressKeys("#step-forward", "Enter", "Enter");
  assert.equal(
    await lesson.readText("#summary"),
    "In round 3, lane 2 wins. 61 lanes must try again.",
  );
  /** @type {[string, string[], number][]} */
  const steps = [
    ["round", ["ArrowRight"], 64],
    ["lanes", ["ArrowLeft", "ArrowLeft"], 16],
    ["waves", ["End"], 16],
    ["addresses", ["ArrowRight"], 16],
    ["lanes", ["Home"], 1],
    ["addresses", ["End"], 1],
  ];
  for (const [name, keys, laneCount] of steps) {
    await lesson.operateControl(name, ...keys);
    const [looped, native] = [await lesson.runShownCommand(0), await lesson.runShownCommand(1)];
    const metrics = await lesson.readMetrics();
    assert.deepEqual(
      [metrics.attempts, metrics.failures, metrics.cycles, metrics["native-cycles"]].map(
        parseNumber,
      ),
      [looped.cas.attempts, looped.cas.failures, looped.cycles, native.cycles],
    );

    const round = parseNumber(await lesson.readText('output[for="round-control"]'));
    // The array is at the end of the file.
    const file = await readFile(path.join(testDirectory.path, "attempts.npy"));
    const waveCount = looped.launch.waves;
    const attempts = new Uint32Array(
      Uint8Array.from(file.subarray(-4 * laneCount * waveCount)).buffer,
    );
    const expectedMasks = Array.from({ length: waveCount }, (_, wave) =>
      attempts
        .subarray(wave * laneCount, (wave + 1) * laneCount)
        .reduce((mask, count, lane) => mask | (BigInt(count >= round) << BigInt(lane)), 0n),
    );
    const masks = await lesson.page.locator("#exec-masks .monospace").allTextContents();
    assert.deepEqual(masks.map(BigInt), expectedMasks);
    const winnerCount = await lesson.page.locator("#exec-masks .primary").count();
    assert.equal(winnerCount, attempts.filter((count) => count === round).length);
  }
});
