import { expect, test } from "vitest";
import { PATIENTLY, sharedKernel } from "../support/kernel.ts";

const kernel = sharedKernel();

test("%%bench times a cell, with its types, and keeps its last value alive", async () => {
  await kernel.run('import { bench } from "tracebook"; let calls = 0;');
  const cell = await kernel.run(
    "%%bench { seconds: 0.05 }\nconst step: number = 1;\n({ n: calls += step }).n // done",
  );
  expect(cell.text).toMatch(/^name +median[^]*\ncell +\d/);
  expect(cell.data["text/html"]).toContain("<img");
  expect(await kernel.value("[calls > 8, typeof step]")).toBe("[ true, 'undefined' ]");
  expect((await kernel.run("%%bench { seconds: 0.05 }\nawait calls")).text).toContain("cell");
});

test.each([
  ["%%bench\nconst a = 1;\nnull.x", /cell failed[^]*In\[\d+\], line 3/],
  ["%%bench\n\nconst = 1", /line 3/],
  ['%%bench\nimport fs from "node:fs"', /imports in a cell above/],
  ["%%bench 5", /only options, in braces/],
])("%j points at its mistake", async (code, message) => {
  expect((await kernel.run(code)).traceback).toMatch(message);
});

test.each([
  ["between calls", "calls++"],
  ["inside a call that never ends", "{ while (Date.now() > deadline); }"],
])("an interrupt %s shows and keeps the samples so far", async (_, body) => {
  await kernel.run("let deadline = Infinity");
  const cell = kernel.start(`
    const host = globalThis[Symbol.for("tracebook.host")], show = host.display;
    // Progress beyond 0% shows that there are samples.
    host.display = (bundle, ...rest) => {
      show.call(host, bundle, ...rest);
      if (/ [1-9]\\d*% /.test(bundle["text/plain"])) (deadline = 0), (host.display = show);
    };
    await bench.time(() => ${body}, { seconds: 50 })`);
  const shown = () =>
    JSON.stringify(cell.messages.map(({ content }) => content.data?.["text/plain"]));
  await expect.poll(shown, PATIENTLY).toMatch(/ [1-9]\d*% bench.time/);
  await kernel.interrupt();
  expect((await cell.done).error.ename).toBe("Interrupted");
  expect(shown()).toContain("The run was interrupted");
  expect(await kernel.value("bench.last().samples.numRows() > 0")).toBe("true");
});
