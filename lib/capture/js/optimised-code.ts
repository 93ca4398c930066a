import { Session } from "node:inspector";

/**
 * Has V8 discard all of this thread's optimised code. Switching coverage on is
 * the one public way to that. It walks the heap, and so takes tens of milliseconds or more.
 */
export function discardOptimisedCode(): void {
  // Switching it off again would end the coverage that Node is collecting.
  if (process.env.NODE_V8_COVERAGE) return;
  const session = new Session();
  session.connect();
  for (const method of ["enable", "startPreciseCoverage", "stopPreciseCoverage"])
    session.post(`Profiler.${method}`, {});
  session.disconnect();
}
