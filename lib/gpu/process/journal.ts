/** What the request in progress made the device do, for `capture.record`. */
import type { DeviceWork } from "../../capture/js/activity.ts";
import { monotonicNow, type Step } from "./protocol.ts";

/** Null unless the request is being recorded. */
export const journal: { work: DeviceWork[] | null } = { work: null };

type Description = Pick<DeviceWork, "kind" | "name" | "args">;

export const copying = (direction: string, bytes: number): Description => ({
  kind: "gpu_memcpy",
  name: `Memcpy ${direction}`,
  args: { bytes },
});

export const filling = (bytes: number): Description => ({
  kind: "gpu_memset",
  name: "Memset",
  args: { bytes },
});

export const TIMING: Description = { kind: "gpu_user_annotation", name: "Timing", args: {} };

export function describeStep(step: Step): Description {
  if (step.kind === "copy") return copying("DtoD", step.bytes);
  return { kind: "kernel", name: step.name, args: { grid: step.grid, block: step.block } };
}

/** For work that the host waits for, whose length is taken to be that of the wait. */
export async function noting<T>(
  description: Description,
  call: string,
  work: () => T | Promise<T>,
): Promise<T> {
  const called = monotonicNow();
  const result = await work();
  const returned = monotonicNow();
  const duration = returned - called;
  journal.work?.push({ ...description, call, called, returned, start: called, duration });
  return result;
}
