/** Checks and times candidates, and keeps the device's buffers safe from them. */
import { TracebookError } from "../../error.ts";
import type { Parameters } from "../../model/results-data.ts";
import type { Scope } from "../../os/scope.ts";
import { allocationOf } from "../buffer.ts";
import { jobOf, type Call } from "../call.ts";
import type { Expectation } from "../check/expectation.ts";
import { judge, outputsOf } from "../check/verify.ts";
import { stepsOf, type Job } from "../job.ts";
import type { Link } from "../link.ts";
import type { Turn } from "../turn.ts";
import { digestOf } from "../program.ts";
import { isCold, medianTime, warmUp } from "../timing.ts";
import { read, restore } from "../transfer.ts";
import type { TuningCache } from "./cache.ts";

export interface Outcome {
  parameters: Parameters;
  /** "failed" did not compile or launch, and "crashed" ended the device's process. */
  status: "ok" | "wrong" | "failed" | "crashed";
  time: number | null;
  cached: boolean;
  detail: string | null;
}

export interface TrialSettings {
  expectation: Expectation;
  inputsDigest: string;
  make(parameters: Parameters): Call | Promise<Call>;
  cache: TuningCache;
  seconds: number;
  timeoutSeconds: number;
}

/** What would fail every candidate, and so ends the search. */
const HOPELESS = ["missing-tool", "unsupported", "closed", "no-gpu", "unwritable"];

/** Copies every buffer of the device to the host. Gives a function that puts them back, as the scope's end does too. */
export async function protect(link: Link, scope: Scope): Promise<() => Promise<void>> {
  let putBack: Promise<void> | undefined;
  const finish = (): Promise<void> =>
    (putBack ??= link.turn(undefined, async (turn) => {
      try {
        await restoreAll(turn);
      } finally {
        for (const allocation of link.allocations) delete allocation.backup;
      }
    }));
  scope.defer(() => void finish().catch(() => {}));
  await link.turn(scope.signal, async (turn) => {
    for (const allocation of link.allocations) allocation.backup = await read(turn, allocation);
  });
  return finish;
}

export async function restoreAll(turn: Turn): Promise<void> {
  for (const allocation of turn.link.allocations) await restore(turn, allocation);
}

/** All that a time depends on, but for the buffers' contents. */
async function keyOf(turn: Turn, job: Job, seconds: number): Promise<string> {
  const ids = job.buffers.map((buffer) => allocationOf(buffer).id);
  const steps = (await stepsOf(turn, job)).map((step) =>
    step.kind === "copy"
      ? [ids.indexOf(step.from), ids.indexOf(step.to)]
      : {
          ...step,
          args: step.args.map((arg) => (typeof arg === "number" ? ids.indexOf(arg) : [...arg])),
        },
  );
  const shapes = job.buffers.map(({ type, length }) => [type, length]);
  return digestOf(
    JSON.stringify([turn.link.info, steps, shapes, isCold(job), seconds, turn.timeoutSeconds]),
  );
}

/** A remembered candidate is checked again, since its inputs or the reference may have changed. */
async function measure(
  turn: Turn,
  job: Job,
  settings: TrialSettings,
  warnings: Set<string>,
): Promise<Omit<Outcome, "parameters">> {
  const { expectation, cache, seconds } = settings;
  turn.timeoutSeconds = settings.timeoutSeconds;
  const key = await keyOf(turn, job, seconds);
  // A crash may come of the data.
  const crashKey = digestOf(key, settings.inputsDigest);
  let outcome = cache.get(crashKey) ?? cache.get(key);
  const cached = outcome !== undefined;
  if (outcome && "crash" in outcome)
    return { status: "crashed", time: null, cached, detail: `${outcome.crash} (From the cache.)` };
  try {
    judge(job, await outputsOf(turn, job, expectation), expectation);
    if (!outcome) {
      const own = new Set<string>();
      await warmUp(turn, job);
      const time = await medianTime(turn, job, isCold(job), seconds * 1e3, (one) => own.add(one));
      cache.add(key, (outcome = { time, warnings: [...own] }));
    }
  } catch (error) {
    const { code, message } = error as TracebookError;
    if (turn.signal.aborted || code !== "device-lost") throw error;
    const crash = message.replace(/ (No buffer was|These buffers were) lost.*/, "");
    cache.add(crashKey, { crash });
    return { status: "crashed", time: null, cached: false, detail: crash };
  }
  for (const buffer of job.written) await restore(turn, allocationOf(buffer));
  for (const warning of outcome.warnings) warnings.add(warning);
  return { status: "ok", time: outcome.time, cached, detail: null };
}

export async function tryCandidate(
  parameters: Parameters,
  settings: TrialSettings,
  warnings: Set<string>,
  signal: AbortSignal,
): Promise<Outcome> {
  const { link } = settings.expectation.place;
  try {
    const job = jobOf(
      "gpu.tune: what the function gives",
      await settings.make(structuredClone(parameters)),
    );
    return {
      parameters,
      ...(await link.turn(signal, (turn) => measure(turn, job, settings, warnings))),
    };
  } catch (error) {
    if (signal.aborted || !(error instanceof TracebookError) || HOPELESS.includes(error.code))
      throw error;
    const status = error.code === "different-results" ? "wrong" : "failed";
    // A wrong kernel may have written outside its own buffers.
    if (status === "wrong") await link.turn(signal, restoreAll);
    return { parameters, status, time: null, cached: false, detail: error.message };
  }
}
