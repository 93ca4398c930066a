import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { chooseMenu, openLab, SCREENSHOTS } from "../support/lab.ts";
import { CHROMIUM, describeWith, JUPYTER, PYTORCH, scratchFolder } from "../support/needs.ts";

/** Each cell, with some text that its output must have, and whether that has a picture. */
const CELLS: [name: string, code: string, text: RegExp, hasPicture: boolean][] = [
  [
    "compare",
    `import { analyze, bench, capture, plot, system } from "tracebook";
const data = Array.from({ length: 2000 }, (_, i) => i);
function total(xs: number[]) { let sum = 0; for (const x of xs) sum += x; return sum; }
await bench.compare({ loop: () => total(data), "<b>reduce</b>": () => data.reduce((a, b) => a + b) }, { seconds: 0.3, check: true })`,
    /<b>reduce<\/b>[^]*99% interval[^]*baseline/,
    true,
  ],
  [
    "sweep",
    `await bench.sweep({ n: [10, 100, 1000, 10000] }, ({ n }) => {
  const setup = \`xs = list(range(\${n})); s = set(xs)\`;
  return { list: bench.python("-1 in xs", { setup }), set: bench.python("-1 in s", { setup }) };
}, { seconds: 0.1 })`,
    /of 4 points/,
    true,
  ],
  ["profile", "%%profile\nfor (let i = 0; i < 20000; i++) total(data);", /Profile In\[3\]/, false],
  [
    "python",
    "%%python\nimport torch\ntorch.set_num_threads(8)\na = torch.rand(500, 500)\ndef step():\n    b = a @ a\n    return b.relu().sum()\na.shape",
    /torch.Size/,
    false,
  ],
  [
    "torch",
    'analyze.operators(await capture.torch("step()"), { by: "source" })',
    /In\[4\]\(6\): step/,
    false,
  ],
  ["threads", 'await capture.threads("for _ in range(100): step()")', /preemptions/, true],
];

describeWith([CHROMIUM, JUPYTER, PYTORCH], "benchmarks and captures in JupyterLab", () => {
  const folder = scratchFolder();
  let lab: Awaited<ReturnType<typeof openLab>>;

  beforeAll(async () => {
    const cells = CELLS.map(([id, source]) => ({
      id,
      source,
      cell_type: "code",
      metadata: {},
      outputs: [],
      execution_count: null,
    }));
    const metadata = { kernelspec: { name: "tracebook", display_name: "tracebook" } };
    writeFileSync(
      join(folder, "measuring.ipynb"),
      JSON.stringify({ nbformat: 4, nbformat_minor: 5, metadata, cells }),
    );
    lab = await openLab("measuring.ipynb", folder, {
      HOME: folder,
      PATH: `${dirname(JUPYTER.path)}:${process.env.PATH}`,
      TRACEBOOK_PYTHON: PYTORCH.path,
    });
    await lab.page.setViewportSize({ width: 1180, height: 3600 });
    await chooseMenu(lab.page, "Run", "Run All Cells");
  }, 300_000);

  afterAll(() => lab?.close());

  test.each(CELLS)(
    "%s shows its result, and no progress bar or error",
    async (name, code, text, hasPicture) => {
      const cell = lab.page.locator(".jp-CodeCell").nth(CELLS.findIndex((one) => one[1] === code));
      const output = cell.locator(".jp-OutputArea");
      await expect.poll(() => output.innerText(), { timeout: 120_000 }).toMatch(text);
      await cell.screenshot({ path: join(SCREENSHOTS, `measuring-${name}.png`) });
      expect(await output.locator('progress, [data-mime-type*="stderr"], td b').count()).toBe(0);
      if (hasPicture)
        expect(
          await output.locator("img").evaluate((image: any) => image.naturalWidth),
        ).toBeGreaterThan(400);
    },
  );
});
