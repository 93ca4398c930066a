import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { PATIENTLY, sharedKernel } from "./kernel.ts";
import { eventsOf, fileOf } from "./traces.ts";

/** Stopping a busy script rests on a private part of Node, so these run on each supported version. */
export function interruptSuite(node: string) {
  const kernel = sharedKernel(() => ({ node }));

  async function interrupted(code: string, options = {}) {
    const cell = kernel.start(code, options);
    await expect.poll(() => cell.stdout, PATIENTLY).toContain("go");
    await kernel.interrupt();
    return cell.done;
  }

  const GO = "if (++turns === 2) console.log('go')";
  test.each([
    ["a busy loop", `for (;;) { ${GO} }`],
    ["a busy loop in a function", `function spin() { for (;;) { ${GO} } }\nspin()`],
    [
      "a busy loop after an await",
      `await new Promise((r) => setTimeout(r, 1)); for (;;) { ${GO} }`,
    ],
    [
      "a busy loop after reading a file",
      `await require("fs").promises.stat("."); for (;;) { ${GO} }`,
    ],
    ["a busy loop in a timer", `await new Promise(() => setTimeout(() => { for (;;) { ${GO} } }))`],
    [
      "a busy loop in an interval",
      `await new Promise(() => setInterval(() => { for (;;) { ${GO} } }, 1))`,
    ],
    [
      "a busy loop in nextTick",
      `await new Promise(() => process.nextTick(() => { for (;;) { ${GO} } }))`,
    ],
    [
      "a busy loop in an async context",
      `await new (require("async_hooks").AsyncLocalStorage)().run(1, async () => { await null; for (;;) { ${GO} } })`,
    ],
    ["a loop that catches everything", `for (;;) try { for (;;) { ${GO} } } catch {} finally {}`],
    [
      "a loop of nextTicks",
      `(function again() { ${GO}; process.nextTick(again) })(); await new Promise(() => {})`,
    ],
    [
      "a loop of busy immediates",
      `await new Promise(() => setImmediate(function again() { setImmediate(again); for (;;) { ${GO} } }))`,
    ],
    [
      "a busy immediate that is not the first of its turn",
      `setImmediate(() => {}); setImmediate(() => { for (;;) { ${GO} } }); await new Promise(() => {})`,
    ],
    [
      "the same in an async context of its own",
      `setImmediate(() => {}); setImmediate(() => new (require("async_hooks").AsyncResource)("x").runInAsyncScope(() => { for (;;) { ${GO} } })); await new Promise(() => {})`,
    ],
    [
      "a busy loop between two immediates",
      `setImmediate(async () => { await null; for (;;) { ${GO} } }); setImmediate(() => older.push("too far")); await new Promise(() => {})`,
    ],
    [
      "a busy loop that has cleared the next immediate",
      `setImmediate(async () => { await null; clearImmediate(next); for (;;) { ${GO} } }); const next = setImmediate(() => {}); await new Promise(() => {})`,
    ],
    [
      "a loop in a program that exits on errors",
      `process.once("uncaughtException", () => process.exit(1)); for (;;) { ${GO} }`,
    ],
    ["a loop of microtasks", `for (;;) { await null; ${GO} }`],
    ["a loop that prints", `for (;;) { ${GO}; console.log(turns) }`],
    [
      "a runaway regular expression",
      `turns = 2; console.log('go'); /(a+)+$/.test("a".repeat(60) + "!")`,
    ],
    ["a promise that never settles", `turns = 2; console.log('go'); await new Promise(() => {})`],
    [
      "a loop that awaits files",
      `for (;;) try { await require("fs").promises.stat(turns % 2 ? "." : "absent"); ${GO} } catch { ${GO} }`,
    ],
    [
      "a function that sleeps in a loop",
      `async function poll() { for (;;) { await new Promise((r) => setTimeout(r, 5)); ${GO} } }\nawait poll()`,
    ],
    [
      "the same with timers/promises",
      `import { setTimeout as nap } from "node:timers/promises"; await (async () => { for (;;) { await nap(5); ${GO} } })()`,
    ],
    ["a command", `turns = 2\n!echo go; sleep 600`],
    [
      "execSync",
      `turns = 2; require("child_process").execSync("echo go; sleep 600", { stdio: "inherit" })`,
    ],
    ["a prompt", `turns = 2; console.log('go'); await input()`],
  ])("an interrupt stops %s, and keeps every variable", async (_, code) => {
    await kernel.value("const older = [1]; let turns = 0");
    const cell = await interrupted(`const sameCell = 2; ${code}\nolder.push("too far")`, {
      allow_stdin: true,
    });
    expect(cell.reply).toMatchObject({ status: "error", ename: "Interrupted" });
    const turns = await kernel.value("turns");
    expect(Number(turns)).toBeGreaterThanOrEqual(2);
    const after = await kernel.run(
      "await new Promise((r) => setTimeout(r, 30)); console.log('alive'); [older, sameCell, turns]",
    );
    expect([after.stdout, after.text]).toEqual(["alive\n", `[ [ 1 ], 2, ${turns} ]`]);
  });

  test.each([
    "for await (const _ of (async function* () { await gate })());",
    "try { await gate.then(() => Promise.reject()) } finally { resumed = true }",
  ])("an interrupted cell stays stopped when what it waited for comes: %s", async (code) => {
    await kernel.value(
      "let resumed = false, release; const gate = new Promise((r) => (release = r))",
    );
    await interrupted(`console.log("go"); ${code}\nresumed = true`);
    expect(
      await kernel.value("release(); await new Promise((r) => setTimeout(r, 20)); resumed"),
    ).toBe("false");
  });

  test.each(
    ["setImmediate", "setTimeout", "setInterval"].flatMap((start) => [
      [start, "first", `${start}(spin)`],
      [start, "second", `${start}(() => {}); ${start}(spin)`],
      [start, "in a tick", `${start}(() => process.nextTick(spin))`],
    ]),
  )("a library's %s outlives a busy one ahead of it: %s", async (start, _, code) => {
    const cell = await interrupted(`
      const ran = [];
      function spin() { console.log("go"); for (;;); }
      ${code};
      ${start}(() => ran.push("cell"));
      const spared = require("timers").${start}(() => { ran.push("library"); spared.close?.() });
      await new Promise(() => {})`);
    expect([cell.reply.ename, cell.stderr]).toEqual(["Interrupted", ""]);
    await expect.poll(() => kernel.value("ran"), PATIENTLY).toBe("[ 'library' ]");
  });

  test("an interrupt stops a busy cell amid a library's immediates, which go on", async () => {
    await kernel.value(
      `let beats = 0, beat; (function again() { beats++; beat = require("timers").setImmediate(again) })()`,
    );
    const cell = await interrupted(`console.log("go"); for (;;);`);
    expect([cell.reply.ename, cell.stderr]).toEqual(["Interrupted", ""]);
    await kernel.value("beats = 0");
    await expect.poll(() => kernel.value("beats > 0"), PATIENTLY).toBe("true");
    await kernel.value("clearImmediate(beat)");
  });

  // Node checks its record of async contexts most strictly while a hook is on. An interrupt has to
  // land just as a context is entered to unbalance that record, hence the many rounds.
  test("interrupts amid changes of async context never cost the variables", async () => {
    await kernel.value(
      `const hook = require("async_hooks").createHook({ init() {} }).enable(); let rounds = 0`,
    );
    for (let round = 0; round < 30; round++) {
      const loop =
        round % 2
          ? `for (;;) { await null; ${GO} }`
          : `(function again() { ${GO}; process.nextTick(again) })(); await new Promise(() => {})`;
      const cell = await interrupted(`rounds++; let turns = 0; ${loop}`);
      expect(cell.reply.ename, cell.stderr).toBe("Interrupted");
    }
    expect(await kernel.value("hook.disable(); rounds")).toBe("30");
  });

  test("an interrupt cancels a load", async () => {
    const path = fileOf(`[${`${JSON.stringify(eventsOf("op a 0-1")[0])},`.repeat(200_000)}`);
    await interrupted(`
      import { loadTrace } from "tracebook";
      let reason;
      console.log("go");
      await (async () => { for (;;) await loadTrace(${JSON.stringify(path)}) })().catch((error) => (reason = error.name))`);
    await expect.poll(() => kernel.value("reason"), PATIENTLY).toBe("'Interrupted'");
  });

  test("an interrupt stops a timer that spins between cells, and spares earlier cells' timers", async () => {
    await kernel.value("let ticks = 0; const ticker = setInterval(() => ticks++, 1)");
    const cell = await kernel.run("void setTimeout(() => { console.log('go'); for (;;); }, 50)");
    await expect.poll(() => cell.stdout, PATIENTLY).toBe("go\n");
    await kernel.interrupt();
    await expect
      .poll(async () => (await kernel.run("ticks = 0")).reply.status, PATIENTLY)
      .toBe("ok");
    await expect.poll(() => kernel.value("ticks > 0"), PATIENTLY).toBe("true");
    await kernel.value("clearInterval(ticker)");
  });

  test("interrupts with nothing to stop, by message or by signal, do no harm", async () => {
    await kernel.value("const calm = 1");
    await Promise.all([kernel.interrupt(), kernel.interrupt(), kernel.child.kill("SIGINT")]);
    await sleep(500);
    expect(await kernel.value("calm")).toBe("1");
  });

  test("an interrupt from before a cell does not stop it, however late the runner hears of it", async () => {
    const first = await kernel.run(
      `void setTimeout(() => require("child_process").execSync("echo go; while [ ! -e woken ]; do sleep 0.02; done", { stdio: "inherit" }), 50)`,
    );
    await expect.poll(() => first.stdout, PATIENTLY).toBe("go\n");
    await Promise.all([kernel.interrupt(), kernel.interrupt()]);
    const next = kernel.start("await new Promise((r) => setTimeout(r, 200, 7))");
    await expect.poll(() => next.messages.length, PATIENTLY).toBeGreaterThan(1);
    writeFileSync(`${kernel.folder}/woken`, "");
    expect((await next.done).text).toBe("7");
    expect((await interrupted(`console.log("go"); for (;;);`)).reply.ename).toBe("Interrupted");
  });

  test("a cell that cannot be interrupted says so, and how to restart", async () => {
    const cell = kernel.start(
      `require("child_process").execSync("trap '' INT; echo go; while [ ! -e released ]; do sleep 0.1; done", { stdio: "inherit" }); for (;;);`,
    );
    await expect.poll(() => cell.stdout, PATIENTLY).toContain("go");
    await kernel.interrupt();
    await expect
      .poll(() => cell.stderr, PATIENTLY)
      .toMatch(/cannot be interrupted.*restart the kernel/);
    writeFileSync(`${kernel.folder}/released`, "");
    expect((await cell.done).reply.ename).toBe("Interrupted");
  });
}
