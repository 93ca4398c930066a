import { join } from "node:path";
import { constants, type PerformanceEntry } from "node:perf_hooks";
import type { Trace } from "../../api/trace.ts";
import { writePieces } from "../../atomic-write.ts";
import { checkFunction, checkOptions, checkText } from "../../error.ts";
import { Collections } from "../../os/collections.ts";
import { withScope } from "../../os/scope.ts";
import { loadCaptured } from "../load.ts";

/** Times are the milliseconds of `performance.now()`. */
interface Region {
  name: string;
  start: number;
  /** NaN while it is open. */
  end: number;
  isAsync: boolean;
}

/** The regions of each recording in progress. */
const recordings = new Set<Region[]>();

/**
 * Runs a function, sync or async, as a named region of `capture.record`, and gives its result. Outside
 * a recording it only runs the function.
 *
 * @example
 * const rows = capture.range("parse", () => JSON.parse(text));
 */
export function range<T>(name: string, work: () => T): T {
  checkText("capture.range: the name", name);
  checkFunction("capture.range", work);
  if (recordings.size === 0) return work();
  const region = { name, start: NaN, end: NaN, isAsync: false };
  for (const regions of recordings) regions.push(region);
  const close = (): void => void (region.end = performance.now());
  region.start = performance.now();
  try {
    const result = work();
    region.isAsync = typeof (result as PromiseLike<unknown> | undefined)?.then === "function";
    return region.isAsync ? (Promise.resolve(result).finally(close) as T) : result;
  } finally {
    if (!region.isAsync) close();
  }
}

const COLLECTIONS = {
  [constants.NODE_PERFORMANCE_GC_MINOR]: "GC (minor)",
  [constants.NODE_PERFORMANCE_GC_MAJOR]: "GC (major)",
  [constants.NODE_PERFORMANCE_GC_INCREMENTAL]: "GC (incremental marking)",
  [constants.NODE_PERFORMANCE_GC_WEAKCB]: "GC (weak callbacks)",
};

function* traceText(regions: Region[], collections: PerformanceEntry[]): Generator<string> {
  const { pid } = process;
  const nanoseconds = (time: number): number => Math.round(time * 1e6);
  const event = (fields: object, start: number, end?: number): string => {
    const length = end === undefined ? "" : `,"dur":${nanoseconds(end) - nanoseconds(start)}e-3`;
    return `,\n${JSON.stringify({ pid, tid: pid, ...fields }).slice(0, -1)},"ts":${nanoseconds(start)}e-3${length}}`;
  };
  const base = BigInt(Math.round(performance.timeOrigin * 1e3)) * 1000n;
  yield `{"baseTimeNanoseconds":${base},"traceEvents":[`;
  yield JSON.stringify({
    ph: "M",
    name: "thread_name",
    pid,
    tid: pid,
    args: { name: "JavaScript" },
  });
  for (const [id, { name, start, end, isAsync }] of regions.entries()) {
    if (!isAsync) {
      yield event({ ph: "X", cat: "user_annotation", name }, start, end);
      continue;
    }
    // These can overlap, so they do not nest.
    yield event({ ph: "b", cat: "range", name, id }, start);
    if (!Number.isNaN(end)) yield event({ ph: "e", cat: "range", name, id }, end);
  }
  for (const { startTime, duration, detail } of collections as (PerformanceEntry & {
    detail: { kind: number };
  })[]) {
    const name = COLLECTIONS[detail.kind] ?? "GC";
    yield event({ ph: "X", cat: "gc", name }, startTime, startTime + duration);
  }
  yield "]}";
}

/**
 * Runs a function, sync or async, and gives a Trace of the `capture.range` regions and the garbage
 * collections that happened meanwhile.
 *
 * @example
 * plot.timeline(await capture.record(() => handle(request)))
 */
export async function record(
  work: () => unknown,
  options: { signal?: AbortSignal } = {},
): Promise<Trace> {
  checkFunction("capture.record", work);
  checkOptions("capture.record", options, ["signal"]);
  return withScope(options.signal, async (scope) => {
    const collections = new Collections();
    const whole = { name: "capture.record", start: performance.now(), end: NaN, isAsync: false };
    const regions = [whole];
    recordings.add(regions);
    scope.defer(() => (recordings.delete(regions), collections.close()));
    await work();
    whole.end = performance.now();
    recordings.delete(regions);
    const ended = regions.map((region) => ({ ...region }));
    const pauses = (await collections.take()).filter(
      ({ startTime }) => startTime >= whole.start && startTime < whole.end,
    );
    const path = join(scope.folder(), "trace.json");
    await writePieces(path, traceText(ended, pauses), scope.signal);
    return loadCaptured(path, "capture.record", scope.signal);
  });
}
