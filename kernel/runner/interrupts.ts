import { Session } from "node:inspector";
import { setImmediate } from "node:timers";
import { Worker } from "node:worker_threads";
import { findImmediateQueue, resumeImmediates } from "./immediates.ts";
import { INTERRUPT_KEY } from "./messages.ts";

const INTERRUPT = Symbol.for(INTERRUPT_KEY);

/**
 * Terminating inside a timer or an async context leaves Node's record of those unbalanced, and it
 * aborts. Reporting an uncaught exception makes Node reset that record.
 */
function unwind(): void {
  (process as unknown as { _fatalException(error: unknown): void })._fatalException(INTERRUPT);
}

let session: Session | undefined;

/**
 * Stops the script that the watchdog has broken into. That script runs on until V8 next checks for
 * termination, and may enter another async context by then, so it is no use unwinding beforehand.
 * A session on this thread is answered as soon as the script is gone, before Node looks at its record.
 */
function terminateScript(then: () => void): void {
  if (!session) (session = new Session()).connect();
  // Nothing may be called after this, or the termination would land here and not in the script.
  session.post("Runtime.terminateExecution", (error) => {
    if (error) return;
    resumeImmediates();
    unwind();
    then();
  });
}

/**
 * Calls `handle` on this thread for each interrupt, after stopping any script that is in the way.
 * `onTerminated` follows each such stop at once, before anything that the script had scheduled.
 * The function returned deals at once with the first so many interrupts, if they are still pending.
 */
export function onInterrupt(handle: () => void, onTerminated: () => void): (count: number) => void {
  // The supervisor sends SIGINT to the whole process group, for the sake of child processes.
  process.on("SIGINT", () => {});
  // No listener may see the exception that unwinds: many a program's would exit.
  const emit = process.emit.bind(process) as (...args: unknown[]) => boolean;
  process.emit = ((...args: unknown[]) =>
    args[1] === INTERRUPT || emit(...args)) as typeof process.emit;

  findImmediateQueue();
  const handled = new Int32Array(new SharedArrayBuffer(4));
  Object.defineProperty(globalThis, INTERRUPT, {
    value(request: number): void {
      if (Atomics.load(handled, 0) < request) terminateScript(onTerminated);
    },
  });
  const watchdog = new Worker(new URL("./watchdog.js", import.meta.url), {
    workerData: handled,
    execArgv: [],
  });
  const accept = (request: number): void => {
    if (Atomics.load(handled, 0) >= request) return;
    Atomics.store(handled, 0, request);
    handle();
  };
  // Only a whole turn of the event loop shows that nothing is spinning, not even in nextTick.
  watchdog.on("message", (request: number) => setImmediate(accept, request));
  return accept;
}
