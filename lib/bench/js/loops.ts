/**
 * The timing loops, which all functions share, so that none has a luckier loop than another. V8 does
 * not inline a call that has had several targets, and so cannot drop its result or hoist its work.
 * Callgrind's process imports this file too.
 */
import { performance } from "node:perf_hooks";

export type Callable = (input?: unknown) => unknown;

/** When the last loop began and ended, in milliseconds. */
export const span: Float64Array = new Float64Array(2);

export function loop(work: Callable, calls: number, inputs?: unknown[]): unknown {
  let result;
  span[0] = performance.now();
  if (inputs) for (let i = 0; i < calls; i++) result = work(inputs[i]);
  else for (let i = 0; i < calls; i++) result = work();
  span[1] = performance.now();
  return result;
}

export async function awaitingLoop(
  work: Callable,
  calls: number,
  inputs?: unknown[],
): Promise<unknown> {
  let result;
  const start = performance.now();
  if (inputs) for (let i = 0; i < calls; i++) result = await work(inputs[i]);
  else for (let i = 0; i < calls; i++) result = await work();
  span[1] = performance.now();
  span[0] = start;
  return result;
}

export const idle: Callable = () => undefined;

/** Gives every call in the loops several targets. V8 notes them only after a function's first few runs. */
export async function primeLoops(): Promise<void> {
  for (let pass = 0; pass < 8; pass++) {
    for (const work of [idle, () => 1, () => "two"]) {
      for (const inputs of [undefined, [0, {}]]) {
        loop(work, 2, inputs);
        await awaitingLoop(work, 2, inputs);
      }
    }
  }
}

export const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === "function";

export async function makeInputs(
  setup: (() => unknown) | undefined,
  calls: number,
): Promise<unknown[] | undefined> {
  if (!setup) return undefined;
  const inputs = [];
  while (inputs.length < calls) {
    const input = setup();
    inputs.push(isThenable(input) ? await input : input);
  }
  return inputs;
}
