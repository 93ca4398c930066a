/** V8's samplers of CPU time and of allocations, on this thread. */
import { Session } from "node:inspector/promises";
import { pathToFileURL } from "node:url";
import { Profile } from "../../api/profile.ts";
import { currentHost, RENAMED_SUFFIX } from "../../display/host.ts";
import { checkCount, checkFunction, checkOptions } from "../../error.ts";
import {
  addAllocations,
  addCpuProfile,
  type Adjust,
  type V8Profile,
} from "../../formats/profile/v8.ts";
import { Tally } from "../../model/health.ts";
import { ProfileBuilder } from "../../model/profile/builder.ts";
import type { ProfileContents } from "../../model/profile/profile-data.ts";
import { withScope } from "../../os/scope.ts";
import { checkRate } from "../rate.ts";
import { discardOptimisedCode } from "./optimised-code.ts";

const here = new URL(".", import.meta.url).href;
/** What stands between the event loop and the user's function. */
const PLUMBING = [
  here,
  ...["../../os/scope", "../../display/host", "../../../kernel/"].map(
    (path) => new URL(path, here).href,
  ),
];

const adjust: Adjust = (frame) => {
  const { name, file } = frame;
  // Starting and stopping the sampler is no part of the work.
  if (file?.startsWith("node:inspector")) return "drop";
  const url = file?.startsWith("/") ? pathToFileURL(file).href : file;
  if (PLUMBING.some((start) => url?.startsWith(start))) return "skip";
  const place =
    file === null
      ? undefined
      : currentHost()?.placeInCell?.(file, frame.line ?? 0, frame.column ?? 1);
  if (place === undefined) return frame;
  // The function that the kernel makes of a cell starts before its first line.
  if (place === null)
    return name.startsWith("$$") ? "skip" : { name: "(cell)", file, line: 1, column: null };
  return { name: name.replaceAll(RENAMED_SUFFIX, ""), file, ...place };
};

/** Runs the work in a session, whose end also stops its sampler. */
function sampling<T>(
  signal: AbortSignal | undefined,
  use: (session: Session) => Promise<T>,
): Promise<T> {
  return withScope(signal, (scope) => {
    const session = new Session();
    session.connect();
    scope.defer(() => session.disconnect());
    return use(session);
  });
}

function profileOf(
  call: string,
  work: () => unknown,
  contents: ProfileContents,
  tally = new Tally(),
): Profile {
  const path = work.name || currentHost()?.cell || "function";
  return new Profile({
    ...contents,
    path,
    fileBytes: 0,
    format: call,
    anomalies: [...tally.found.values()],
  });
}

/**
 * Runs a function, sync or async, and samples where this thread spends its time. `%%profile` calls
 * this. `rate` is samples a second, 1000 by default.
 *
 * @example
 * analyze.functions(await capture.cpu(() => work()))
 */
export async function cpu(
  work: () => unknown,
  options: { rate?: number; signal?: AbortSignal } = {},
): Promise<Profile> {
  checkFunction("capture.cpu", work);
  checkOptions("capture.cpu", options, ["rate", "signal"]);
  const { rate = 1000 } = options;
  checkRate("capture.cpu", rate);
  const { profile } = await sampling(options.signal, async (session) => {
    await session.post("Profiler.enable");
    // The sampler does not know code that was compiled inside a loop before it started, and would blame the caller.
    discardOptimisedCode();
    await session.post("Profiler.setSamplingInterval", { interval: Math.round(1e6 / rate) });
    await session.post("Profiler.start");
    await work();
    return session.post("Profiler.stop");
  });
  const [builder, tally] = [new ProfileBuilder(), new Tally()];
  // Without an end, each sample lasts until the next, and the sampler's slow start is nobody's time.
  addCpuProfile({ ...profile, endTime: undefined }, builder, { tally }, adjust);
  return profileOf(
    "capture.cpu",
    work,
    { unit: "microseconds", measure: "time", ...builder.result },
    tally,
  );
}

interface HeapOptions {
  /** Counts only what is still alive at the end, the function's result included. */
  live?: boolean;
  /** The mean number of bytes between samples. It is 16,384 by default. */
  interval?: number;
  signal?: AbortSignal;
}

/**
 * Runs a function, sync or async, and samples which functions allocate on the JavaScript heap. The
 * contents of typed arrays lie outside that. `%%profile heap` calls this.
 *
 * @example
 * await capture.heap(() => buildIndex(rows), { live: true })
 */
export async function heap(work: () => unknown, options: HeapOptions = {}): Promise<Profile> {
  checkFunction("capture.heap", work);
  checkOptions("capture.heap", options, ["live", "interval", "signal"]);
  const { live = false, interval = 16_384 } = options;
  checkCount("capture.heap: interval", interval);
  const { profile } = await sampling(options.signal, async (session) => {
    const dead = {
      includeObjectsCollectedByMajorGC: !live,
      includeObjectsCollectedByMinorGC: !live,
    };
    await session.post("HeapProfiler.startSampling", { samplingInterval: interval, ...dead });
    const result = await work();
    return { ...(await session.post("HeapProfiler.stopSampling")), result };
  });
  const builder = new ProfileBuilder();
  addAllocations(profile as unknown as V8Profile, builder, adjust);
  return profileOf("capture.heap", work, {
    unit: "bytes",
    measure: live ? "alive at the end" : "allocated",
    ...builder.result,
  });
}
