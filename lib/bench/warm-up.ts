import { takeTurns, type Runner } from "./field.ts";

/** Of one subject's own time, in microseconds. It is warm when a spell is no faster than the one before. */
const SPELL = 15_000;
const IMPROVING = 0.9;
const LONGEST_SECONDS = 1.5;
const WARM_BLOCK = 1000;

export const callsFor = (runner: Runner, time: number, pace = runner.pace): number =>
  Math.max(
    1,
    Math.min(
      Math.round(time / Math.max(pace, 1e-4)),
      runner.venue.mostCalls?.(runner.member) ?? 1e9,
    ),
  );

/** Runs the subjects in turn until none is still getting faster, and sets their paces. */
export async function warmUp(runners: Runner[], signal: AbortSignal): Promise<void> {
  const end = performance.now() + LONGEST_SECONDS * 1e3;
  let warming = runners.map((runner) => ({
    runner,
    calls: 1,
    spent: 0,
    best: Infinity,
    before: Infinity,
  }));
  while (warming.length > 0) {
    const still = [];
    for (const state of warming) {
      const start = performance.now();
      const [{ wall }] = await takeTurns([state], signal);
      state.best = Math.min(state.best, wall / state.calls);
      state.runner.pace = Math.min(state.best, state.before);
      state.calls = Math.min(state.calls * 8, callsFor(state.runner, WARM_BLOCK));
      if ((state.spent += (performance.now() - start) * 1e3) >= SPELL) {
        if (state.best > state.before * IMPROVING || performance.now() > end) continue;
        Object.assign(state, { spent: 0, best: Infinity, before: state.best });
      }
      still.push(state);
    }
    warming = still;
  }
}
