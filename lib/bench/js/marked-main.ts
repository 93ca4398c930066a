/** The process that Callgrind counts a function in. marked.ts starts it. */
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { getPriority } from "node:os";
import { join } from "node:path";
import { deserialize, setFlagsFromString } from "node:v8";
import { runInThisContext } from "node:vm";
import type { Detached } from "./detach.ts";
import { awaitingLoop, isThenable, loop, makeInputs, primeLoops, type Callable } from "./loops.ts";
import { natives } from "./natives.ts";

const job = deserialize(readFileSync(process.argv[2])) as Detached & {
  hasSetup: boolean;
  counts: number[];
};
Object.assign(globalThis, { require: createRequire(join(process.cwd(), "/")) });

const made: Callable[] = [];
const patches = job.order.map((number) => {
  const { name, source, captures } = job.functions[number];
  const values = (): unknown[] =>
    captures.map((one) => ("value" in one ? one.value : made[one.function]));
  const names = captures.map((one) => one.name).join(", ");
  // Only a cycle needs its variables set later, which keeps V8 from treating them as constants.
  const isEarly = captures.some((one) => "function" in one && !made[one.function]);
  const patch = isEarly ? `(...$$values) => void ([${names}] = $$values)` : "() => {}";
  const key = JSON.stringify(name);
  const text = `"use strict"; (${names}) => [{ ${key}: ${source} }[${key}], ${patch}]`;
  const make = runInThisContext(text, { filename: "function" }) as (
    ...args: unknown[]
  ) => Callable[];
  const [fn, setLater] = make(...values());
  made[number] = fn;
  return () => (setLater as (...args: unknown[]) => void)(...values());
});
for (const patch of patches) patch();

const [work, setup] = [made[0], job.hasSetup ? made[1] : undefined];
await primeLoops();
const first = work(...((await makeInputs(setup, 1)) ?? []));
const run = isThenable(first) ? awaitingLoop : loop;
await first;

// Warmed by a count of calls, never by time. After that nothing is compiled, so that no count includes the compiler.
const calls = Math.max(...job.counts);
for (let pass = 0; pass < 2; pass++) {
  await run(work, calls, await makeInputs(setup, calls));
  if (pass === 0) natives()?.recompile([run, ...made]);
}
for (const tier of ["turbofan", "maglev", "sparkplug"]) setFlagsFromString(`--no-${tier}`);

for (const count of job.counts) {
  const inputs = await makeInputs(setup, count);
  gc!({ type: "minor" });
  getPriority();
  await run(work, count, inputs);
  getPriority();
}
process.exit(0);
