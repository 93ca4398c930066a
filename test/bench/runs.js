// Summarising the ranks of a distributed job. Each measurement is a fresh process, with no cache.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { cached, interleaved, median, report, scaledTrace } from "./measure.js";

const ONCE = join(import.meta.dirname, "runs-once.js");

/** Every rank is a real trace of data-parallel training, of 17 MB. */
function runOf(ranks, ending) {
  return cached(`run-${ranks}${ending}`, (folder) => {
    const text = readFileSync(scaledTrace("resnet-ddp-mi300", 1), "latin1");
    mkdirSync(folder, { recursive: true });
    for (let rank = 0; rank < ranks; rank++) {
      const own = text
        .replace(/"rank": ?\d+/, `"rank":${rank}`)
        .replace(/"world_size": ?\d+/, `"world_size":${ranks}`);
      const bytes = Buffer.from(own, "latin1");
      writeFileSync(
        join(folder, `rank${rank}${ending}`),
        ending.endsWith(".gz") ? gzipSync(bytes, { level: 1 }) : bytes,
      );
    }
  });
}

/** The most megabytes that a process and its workers held together, looked at every 20 ms. */
async function peakOf(folder) {
  const child = spawn(process.execPath, [ONCE, "run", folder], {
    stdio: ["ignore", "ignore", "inherit"],
  });
  const ended = once(child, "exit");
  let peak = 0;
  while (child.exitCode === null && child.signalCode === null) {
    const all = execFileSync("ps", ["-A", "-o", "pid=,ppid=,rss="], { encoding: "utf8" })
      .trim()
      .split("\n");
    const own = all
      .map((line) => line.trim().split(/\s+/).map(Number))
      .filter(([pid, parent]) => pid === child.pid || parent === child.pid);
    peak = Math.max(
      peak,
      own.reduce((sum, [, , kilobytes]) => sum + kilobytes, 0),
    );
    await sleep(20);
  }
  if ((await ended)[0] !== 0) throw new Error(`Loading ${folder} failed.`);
  return (peak * 1024) / 1e6;
}

export async function run() {
  const timeOf = (way, folder) =>
    JSON.parse(execFileSync(process.execPath, [ONCE, way, folder])).ms;
  for (const ending of [".json", ".json.gz"]) {
    const folder = runOf(64, ending);
    const { ours, baseline } = await interleaved(5, {
      ours: () => timeOf("run", folder),
      baseline: () => timeOf("files", folder),
    });
    report(
      `64 ranks, ${ending}: loadRun / loadTrace and the summaries`,
      median(ours),
      median(baseline),
      "ms",
      { atMost: 1 },
    );
  }
  const { many, few } = await interleaved(3, {
    many: () => peakOf(runOf(512, ".json.gz")),
    few: () => peakOf(runOf(8, ".json.gz")),
  });
  report("Peak memory, workers included: 512 ranks / 8", median(many), median(few), "MB", {
    atMost: 2,
  });
}
