import type { Allocation } from "./allocations.ts";
import type { Backend, DeviceInfo } from "./process/protocol.ts";

/** The device, for as long as one piece of work has it to itself. */
export interface Turn {
  readonly link: { info: DeviceInfo; allocations: Set<Allocation> };
  readonly signal: AbortSignal;
  /** The images that the process has. */
  readonly loaded: Set<string>;
  readonly isRecorded: boolean;
  /** How long the next requests to run kernels may take. */
  timeoutSeconds: number;
  ask<Name extends keyof Backend>(
    method: Name,
    ...args: Parameters<Backend[Name]>
  ): Promise<ReturnType<Backend[Name]>>;
}
