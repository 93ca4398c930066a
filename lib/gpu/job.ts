/** What a call stands for, and running that in a device's turn. */
import type { Precision } from "../analyze/efficiency/gpu-peaks.ts";
import { allocationOf, type DeviceBuffer } from "./buffer.ts";
import { buildGate } from "./cuda/build.ts";
import type { Turn } from "./turn.ts";
import type { Place } from "./place.ts";
import {
  GATE,
  type Copy,
  type Image,
  type Launch,
  type Step,
  type Timing,
} from "./process/protocol.ts";
import type { Program } from "./program.ts";
import { checkUsable } from "./transfer.ts";

/** What a call does, for rates and the roofline, and how to time it. */
export interface WorkOptions {
  /** The floating-point operations in one call. */
  flops?: number;
  /** The bytes that one call must read and write. */
  bytes?: number;
  /** Whose peak the FLOPs count against. By default "fp64" with such a buffer, and otherwise "fp32". */
  precision?: Precision;
  /** Whether its samples are taken with the L2 cache flushed, which is the default, or back to back. */
  cache?: "cold" | "hot";
}

/** A kernel is compiled for a device when it first runs there. */
export type Part = Copy | (Omit<Launch, "image"> & { programIn(turn: Turn): Promise<Program> });

export interface Job extends WorkOptions {
  place: Place;
  name: string;
  parts: Part[];
  buffers: DeviceBuffer[];
  /** Those that any part may change, and those that the last may. */
  written: DeviceBuffer[];
  results: DeviceBuffer[];
  /** Those that one part may change, and a later one has. */
  handed: DeviceBuffer[];
  usesTensorCores: boolean;
}

export async function load(turn: Turn, image: Image): Promise<void> {
  if (!turn.loaded.has(image.key)) await turn.ask("load", image);
  turn.loaded.add(image.key);
}

export async function stepsOf(turn: Turn, job: Job): Promise<Step[]> {
  for (const buffer of job.buffers) checkUsable(allocationOf(buffer));
  const steps: Step[] = [];
  for (const part of job.parts) {
    if (part.kind === "copy") {
      if (part.bytes > 0) steps.push(part);
      continue;
    }
    const { image } = await part.programIn(turn);
    await load(turn, image);
    const { kind, name, grid, block, sharedBytes, args } = part;
    steps.push({ kind, name, grid, block, sharedBytes, args, image: image.key });
  }
  return steps;
}

async function loadGate(turn: Turn): Promise<void> {
  const { info } = turn.link;
  if (info.backend === "cuda" && !turn.loaded.has(GATE))
    await load(turn, await buildGate(info, turn.signal));
}

export async function runJob(turn: Turn, job: Job): Promise<void> {
  const steps = await stepsOf(turn, job);
  if (turn.isRecorded) await loadGate(turn);
  await turn.ask("run", steps);
}

export async function timeJobs(
  turn: Turn,
  blocks: { job: Job; calls: number; isCold: boolean }[],
): Promise<Timing> {
  await loadGate(turn);
  const timed = [];
  for (const { job, calls, isCold } of blocks)
    timed.push({ steps: await stepsOf(turn, job), calls, isCold });
  const each = turn.timeoutSeconds;
  // A slow call is alone in its block, and runs twice if it is hot.
  turn.timeoutSeconds *= 2 * blocks.length;
  const timing = await turn.ask("time", timed);
  turn.timeoutSeconds = each;
  return timing;
}
