/** Summarises files in a process of its own: those that its parent sends, or in a Slurm array its share of a list. */
import { readFileSync, writeFileSync } from "node:fs";
import { keep, perform, readCached, type Task } from "./task.ts";

const { signal } = new AbortController();
const [list, shares] = process.argv.slice(2);

/** A trace's memory is outside V8's heap, and would otherwise stay while the next is read. */
const collect = (): void => void (process.memoryUsage().external > 64e6 && globalThis.gc?.());

if (process.send) {
  process.on("SIGINT", () => {});
  process.on("disconnect", () => process.exit());
  process.on("message", ({ task, threads }: { task: Task; threads: number }) => {
    void perform(task, signal, threads).then((outcome) => process.send!(outcome, collect));
  });
} else {
  const tasks = JSON.parse(readFileSync(list, "utf8")) as Task[];
  for (let i = Number(process.env.SLURM_ARRAY_TASK_ID); i < tasks.length; i += Number(shares)) {
    const outcome = readCached(tasks[i]) ?? (await perform(tasks[i], signal));
    if (typeof outcome === "string") writeFileSync(`${list}.${i}.error`, outcome);
    else await keep(tasks[i], outcome);
    collect();
  }
}
