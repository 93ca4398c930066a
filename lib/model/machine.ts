import { createHash } from "node:crypto";

/** The `machine` of a SystemInfo. */
export const machineOf = (hostName: string): string =>
  createHash("sha256").update(hostName).digest("hex").slice(0, 12);
