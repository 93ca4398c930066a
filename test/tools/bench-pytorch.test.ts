import { beforeAll, expect, test } from "vitest";
import { bench, python, system } from "../../lib/index.ts";
import { describeWith, PYTORCH } from "../support/needs.ts";

describeWith([PYTORCH], "benchmarks of PyTorch", () => {
  beforeAll(() => python.use(PYTORCH.path));
  const setup = "import torch; a = torch.rand(32, 32)";

  test("each statement runs with its thread count, which is put back afterwards", async () => {
    const before = await python.run("import torch; seen = set(); torch.get_num_threads()");
    const results = await bench.sweep(
      { threads: [1, 3] },
      ({ threads }) =>
        bench.python("seen.add((wanted, torch.get_num_threads())); a @ a", {
          setup,
          threads,
          variables: { wanted: threads },
        }),
      { seconds: 0.02 },
    );
    expect(await python.run("sorted(seen)")).toEqual([
      [1, 1],
      [3, 3],
    ]);
    expect(await python.run("torch.get_num_threads()")).toBe(before);
    expect(results.system.python.torch.version).toMatch(/^2\./);
  });

  test("tensors are checked within rounding", async () => {
    const check = (statement: string) =>
      bench.compare(
        { a: bench.python("a @ a @ a", { setup }), b: bench.python(statement, { setup }) },
        { seconds: 0.02, check: true },
      );
    expect((await check("a @ (a @ a)")).table.numRows()).toBe(2);
    await expect(check("a @ a @ a.t()")).rejects.toThrow(/different results: .* at \[0\]\[\d+\]/);
  });

  test("system.info gives PyTorch's build and settings", async () => {
    await python.run("import torch; torch.backends.cudnn.benchmark = True");
    const { torch } = (await system.info()).python;
    expect(torch.settings["backends.cudnn.benchmark"]).toBe(true);
    expect(torch.build.join()).toContain("CPU capability");
  });
});
