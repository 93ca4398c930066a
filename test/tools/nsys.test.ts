import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, expect, test, vi } from "vitest";
import { capture, loadTrace } from "../../lib/index.ts";
import { run } from "../support/command.ts";
import { describeWith, NSYS, scratchFolder } from "../support/needs.ts";

const PROGRAM = `#include <nvtx3/nvToolsExt.h>
int main() {
  nvtxRangePushA("before"); nvtxRangePop();
  nvtxRangePushA("wanted"); nvtxRangePushA("inner"); nvtxRangePop(); nvtxRangePop();
}`;

describeWith([NSYS], "capture.nsys, with the real Nsight Systems and no GPU", () => {
  const folder = scratchFolder();
  const program = join(folder, "a program");
  beforeAll(() => {
    vi.stubEnv("PATH", `${dirname(NSYS.path)}:${process.env.PATH}`);
    writeFileSync(`${program}.cc`, PROGRAM);
    expect(
      run("c++", [`${program}.cc`, `-I${dirname(NSYS.path)}/nvtx/include`, "-ldl", "-o", program])
        .status,
    ).toBe(0);
  });

  test("records NVTX ranges, and keeps a report that loadTrace exports", async () => {
    const save = join(folder, "kept.nsys-rep");
    for (const trace of [await capture.nsys([program], { save }), await loadTrace(save)])
      expect(trace.slices.objects()).toMatchObject([
        { name: "before" },
        { name: "wanted" },
        { name: "inner", depth: 1 },
      ]);
  });

  test("takes backtraces, and records only a range", async () => {
    const names = (
      await capture.nsys([program], { preset: "backtraces", range: "wanted" })
    ).slices.array("name");
    expect(names).toContain("inner");
    expect(names).not.toContain("before");
  });

  test("says so when the program never starts the capture", () =>
    expect(capture.nsys([program], { preset: "range" })).rejects.toThrow(
      "never have entered the range",
    ));
});
