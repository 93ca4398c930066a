import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterEach, beforeAll, expect, test, vi } from "vitest";
import { analyze, loadRun, type Run } from "../../lib/index.ts";
import { ARRAY_LIMIT, slurm, startCluster } from "../support/cluster.ts";
import { TRACEBOOK, tracebook } from "../support/command.ts";
import { jobFolder, withSlowRank } from "../support/jobs.ts";
import { describeWith, LINUX, MUNGE, scratchFolder, SLURM } from "../support/needs.ts";

const everything = (run: Run) =>
  [
    run.ranks,
    run.health,
    analyze.ranks(run),
    analyze.collectives(run),
    analyze.kernels(run),
    analyze.findings(run),
  ].map((table) => table.objects());

describeWith([LINUX, SLURM, MUNGE], "the Slurm engine, on a real cluster of one node", () => {
  const scratch = scratchFolder();
  const newCache = () => mkdtempSync(join(scratch, "cache %j $(x) '"));
  const queued = () => slurm("squeue", "--noheader", "--format=%F");
  const jobsSoFar = () =>
    new Set(
      slurm("squeue", "--noheader", "--states=all", "--format=%F").split("\n").filter(Boolean),
    ).size;
  const soon = <T>(test: () => T) => vi.waitUntil(test, { timeout: 60_000, interval: 100 });
  const folder = jobFolder({ ranks: 8, work: withSlowRank(5), offset: (rank) => 100 * rank });
  writeFileSync(join(folder, "broken.json"), "no trace");
  let expected: ReturnType<typeof everything>;

  beforeAll(async () => {
    expected = everything(await loadRun(folder, { cache: false }));
    return startCluster(scratch);
  });
  afterEach(async () => {
    vi.unstubAllEnvs();
    await soon(() => queued() === "");
  });

  test("gives what the local engine gives, within the array limit, and resumes", async () => {
    const cache = newCache();
    const options = {
      engine: "slurm",
      cache,
      partition: "usual",
      account: "team",
      time: "7",
    } as const;
    expect(everything(await loadRun(folder, options))).toEqual(expected);
    const tasks = slurm("squeue", "--noheader", "--states=all", "--array", "--format=%P %a %l");
    expect(tasks.split("\n")).toEqual(Array(ARRAY_LIMIT).fill("usual team 7:00"));
    expect(readdirSync(cache)).toHaveLength(8);

    const pattern = join(folder, "trace*.json");
    await loadRun(pattern, options);
    expect(jobsSoFar()).toBe(1);
    rmSync(join(cache, readdirSync(cache)[0]));
    expect(analyze.ranks(await loadRun(pattern, options)).objects()).toEqual(expected[2]);
    expect(slurm("squeue", "--noheader", "--states=all", "--array").split("\n")).toHaveLength(
      ARRAY_LIMIT + 1,
    );
  });

  test("gives it again after a task is killed", async () => {
    // The first task to start holds still, and says which process it is.
    const [hold, mark] = [join(scratch, "hold.mjs"), join(scratch, "held")];
    writeFileSync(
      hold,
      `import { writeFileSync } from "node:fs";
       try {
         writeFileSync(${JSON.stringify(mark)}, String(process.pid), { flag: "wx" });
         await new Promise((resolve) => setTimeout(resolve, 100_000));
       } catch {}`,
    );
    vi.stubEnv("NODE_OPTIONS", `--import=${pathToFileURL(hold).href}`);
    const before = jobsSoFar();
    const loading = loadRun(folder, { engine: "slurm", cache: newCache() });
    const pid = await soon(
      () => readdirSync(scratch).includes("held") && Number(readFileSync(mark, "utf8")),
    );
    process.kill(pid, "SIGKILL");
    expect(everything(await loading)).toEqual(expected);
    expect(jobsSoFar()).toBe(before + 2);
  });

  test("a task that always fails is reported with what it said", async () => {
    vi.stubEnv("NODE_OPTIONS", "--require=./absent-on-the-nodes.js");
    const loading = loadRun(join(folder, "trace0.json"), { engine: "slurm", cache: newCache() });
    await expect(loading).rejects.toThrow(/failed 3 times[^]*absent-on-the-nodes/);
  });

  test("Ctrl-C cancels the job", async () => {
    const cache = newCache();
    const child = spawn(process.execPath, [
      TRACEBOOK,
      "report",
      folder,
      "--engine",
      "slurm",
      "--partition",
      "paused",
      "--cache",
      cache,
    ]);
    await soon(queued);
    child.kill("SIGINT");
    expect(await once(child, "exit")).toEqual([1, null]);
    expect([queued(), readdirSync(cache)]).toEqual(["", []]);
  });

  test("the command keeps summaries beside the traces, and passes on Slurm's refusal", () => {
    const own = jobFolder({ ranks: 2, work: withSlowRank(1) });
    const refused = tracebook(["report", own, "--engine", "slurm", "--partition", "none"]);
    expect([refused.status, refused.stderr]).toEqual([
      1,
      expect.stringContaining("invalid partition"),
    ]);
    expect(tracebook(["report", own, "--engine", "slurm"]).stdout).toContain("rank 1, by 400");
    expect(readdirSync(join(own, ".tracebook-summaries"))).toHaveLength(2);
  });
});
