import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { asyncBufferFromFile, parquetReadObjects } from "hyparquet";
import { expect, test } from "vitest";
import { loadRun, loadTrace, plot } from "../../../lib/index.ts";
import { tracebook } from "../../support/command.ts";
import { jobFolder, withSlowRank } from "../../support/jobs.ts";
import { scratchFolder } from "../../support/needs.ts";
import { rows } from "../../support/traces.ts";

const scratch = scratchFolder();
const folder = jobFolder({ work: withSlowRank(1), offset: (rank) => 30_000 * rank });
const run = await loadRun(folder, { cache: false });
const command = (...args: string[]) => tracebook(args, { TRACEBOOK_HOME: scratch });

test.for(["merged.json", "merged.json.gz"])(
  "%s has every rank on one clock, and no id joins two",
  async (name) => {
    await run.save(join(scratch, name));
    const merged = await loadTrace(join(scratch, name));
    const slices = merged.slices.objects() as any[];
    const processOf = new Map(rows(merged.threads, "thread processName") as [number, string][]);
    const rankOf = (slice: any) => /^Rank (\d)/.exec(processOf.get(slice.thread)!)![1];
    const kernels = slices.filter(({ kind }) => kind === "kernel");
    expect(kernels).toHaveLength(4 * 5 * 2 + 5);
    // The ranks have the same pids, devices and correlations.
    for (const kernel of kernels)
      expect(rankOf(slices.find(({ id }) => id === kernel.launch))).toBe(rankOf(kernel));
    expect(new Set(kernels.map(({ device }) => device)).size).toBe(4);
    const ends = kernels.filter((kernel) => kernel.name.startsWith("nccl")).map(({ end }) => end);
    expect([...new Set(ends)]).toEqual([1500, 3000, 4500, 6000, 7500]);
  },
);

test("Parquet is partitioned by rank, and never replaces a folder", async () => {
  const path = join(scratch, "slices.parquet");
  await run.save(path);
  expect(readdirSync(path)).toEqual([0, 1, 2, 3].map((rank) => `rank=${rank}`));
  const read = await parquetReadObjects({
    file: await asyncBufferFromFile(join(path, "rank=3/span-0.parquet")),
  });
  expect(
    read
      .filter(({ kind }) => kind === "step")
      .map(({ ts, end }) => [ts, end])
      .slice(0, 2),
  ).toEqual([
    [0, 1500],
    [1500, 3000],
  ]);
  await expect(run.save(path)).rejects.toThrow("never replaced");
  expect(readdirSync(path)).toHaveLength(4);
});

test("a save that is stopped leaves nothing, and none overwrites an input", async () => {
  for (const name of ["stopped.parquet", "stopped.json"]) {
    await expect(run.save(join(scratch, name), { signal: AbortSignal.abort() })).rejects.toThrow();
    expect(existsSync(join(scratch, name))).toBe(false);
  }
  await expect(run.save(join(folder, "trace0.json"))).rejects.toThrow("the run's own files");
});

test("the timeline of several ranks labels each", async () => {
  const path = join(scratch, "ranks.svg");
  await plot.timeline([await run.trace(0), await run.trace(3)]).save(path);
  expect(readFileSync(path, "utf8")).toMatch(/Rank 0: [^]*Rank 3: /);
});

test("report takes a run, as text, JSON and a page", () => {
  const { status, stdout } = command("report", folder);
  expect(status).toBe(0);
  expect(stdout).toContain("rank 1, by 400");
  expect(Math.max(...stdout.split("\n").map(({ length }) => length))).toBeLessThanOrEqual(80);
  const json = JSON.parse(command("report", join(folder, "*.json"), "--json").stdout);
  expect(json).toMatchObject({ version: 1, stragglers: [{ rank: 1, delay: 400 }] });
  const paths = [0, 1].map((rank) => join(folder, `trace${rank}.json`));
  expect(command("report", ...paths).stdout).toContain("2 (0–1)");
  command("report", folder, "--html", join(scratch, "run.html"));
  expect(readFileSync(join(scratch, "run.html"), "utf8")).toContain("Rank 1 holds the others up");
});

test("convert takes a run", async () => {
  const path = join(scratch, "converted.json");
  expect(command("convert", folder, path).status).toBe(0);
  expect((await loadTrace(path)).slices.numRows()).toBe(110);
  expect(command("convert", folder, path, "--steps", "1").stderr).toContain("--steps");
});
