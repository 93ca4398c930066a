/** Summarising one file, and the cache of summaries. Both engines come down to this. */
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { summarise, SUMMARY_VERSION } from "../analyze/run/summarise.ts";
import { readTrace } from "../api/load-trace.ts";
import { writeAtomically } from "../atomic-write.ts";
import type { InputFile } from "../formats/input-file.ts";
import type { Summary } from "../model/run-data.ts";
import { wholeView } from "../model/view.ts";
import { withSteps } from "../model/with-steps.ts";
import { packageVersion } from "../package.ts";

export interface Task {
  file: InputFile;
  /** A RegExp's source and flags. */
  withSteps: [string, string] | null;
  /** Where its summary is kept, if anywhere. */
  cached: string | null;
}

/** A summary, or why there is none. */
export type Outcome = Summary | string;

export function taskFor(file: InputFile, pattern: RegExp | undefined, folder: string | null): Task {
  const steps: Task["withSteps"] = pattern ? [pattern.source, pattern.flags] : null;
  const { mtimeMs, ctimeMs } = statSync(file.path);
  const key = JSON.stringify([file.path, file.bytes, mtimeMs, ctimeMs, steps, packageVersion()]);
  const name = `v${SUMMARY_VERSION}-${createHash("sha256").update(key).digest("hex").slice(0, 32)}.summary`;
  return { file, withSteps: steps, cached: folder && join(folder, name) };
}

/** gzip's checksum tells a damaged one, which is then made again. */
export function readCached({ cached }: Task): Summary | undefined {
  try {
    return JSON.parse(gunzipSync(readFileSync(cached!)).toString()) as Summary;
  } catch {
    return undefined;
  }
}

export async function keep({ cached }: Task, summary: Summary): Promise<void> {
  if (!cached) return;
  mkdirSync(dirname(cached), { recursive: true });
  await writeAtomically(cached, (draft) =>
    writeFile(draft, gzipSync(JSON.stringify(summary), { level: 3 })),
  );
}

export async function perform(task: Task, signal: AbortSignal, threads?: number): Promise<Outcome> {
  try {
    const view = wholeView(await readTrace(task.file, { signal, threads }));
    return summarise(task.withSteps ? withSteps(view, new RegExp(...task.withSteps)) : view);
  } catch (error) {
    signal.throwIfAborted();
    return (error as Error).message;
  }
}
