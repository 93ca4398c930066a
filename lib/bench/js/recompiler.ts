import type { Runtime } from "node:inspector";
import { Inspector } from "./inspector.ts";
import type { Callable } from "./loops.ts";
import type { Natives } from "./natives.ts";

/** Every function that exists. Finding them collects garbage, and walks the heap. */
function allFunctions(): Callable[] {
  const found = Inspector.use((inspector) => {
    const query = { prototypeObjectId: inspector.idOf(Function.prototype) };
    const { objects } = inspector.ask<Runtime.QueryObjectsReturnType>(
      "Runtime.queryObjects",
      query,
    );
    return inspector.valueOf(objects) as unknown[];
  });
  return found.filter((value) => typeof value === "function") as Callable[];
}

/**
 * One compilation can be several percent luckier than another of the same code. So for each batch
 * the subjects, and every optimised function that they call, are compiled again. They are the user's
 * own function objects, never copies, so what they capture cannot differ.
 */
export class Recompiler {
  readonly #natives: Natives;
  readonly #hot: Set<Callable>;
  #others = allFunctions();
  #renewals = 0;

  /** Functions that the subjects make on their first call must exist by now. */
  constructor(natives: Natives, subjects: Callable[]) {
    this.#natives = natives;
    this.#hot = new Set(subjects);
  }

  /** Of the functions that are compiled again. */
  get sources(): string[] {
    return [...this.#hot].map((fn) => Function.prototype.toString.call(fn));
  }

  /** `call` calls the subjects, which compiles them: "all", those for which it is worth it, or "none". */
  async renew(call: (which: "all" | "quick" | "none") => Promise<void>): Promise<void> {
    const natives = this.#natives;
    // More functions become hot as the run goes on, ever more rarely.
    const isSearch = Number.isInteger(Math.log2(++this.#renewals));
    const candidates = new Set(isSearch ? natives.optimised(this.#others) : []);
    natives.recompile([...this.#hot, ...candidates]);
    if (candidates.size === 0) return call("quick");

    this.#others = this.#others.filter((fn) => !candidates.has(fn));
    // What has code again has just been called: first by the engine alone, and then by the subjects.
    // The rest get theirs back when they are needed.
    await call("none");
    for (const fn of natives.optimised([...candidates])) candidates.delete(fn);
    await call("all");
    for (const fn of natives.optimised([...candidates])) this.#hot.add(fn);
  }
}
