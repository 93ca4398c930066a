import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { chooseMenu, openLab, SCREENSHOTS } from "../support/lab.ts";
import {
  CHROMIUM,
  describeWith,
  JUPYTER,
  NVRTC,
  PYTORCH,
  scratchFolder,
} from "../support/needs.ts";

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
  [
    "cuda",
    "%%cuda shift\n__global__ void shift(float* x) {\n  __shared__ float tile[4096];\n  tile[threadIdx.x] = x[threadIdx.x];\n  __syncthreads();\n  x[threadIdx.x] = tile[threadIdx.x + 1];\n}",
    /Kernel shift\(float\* x\)/,
    false,
  ],
  [
    "inspect",
    'import { gpu } from "tracebook";\nawait gpu.inspect(shift, { arch: "sm_86" })',
    /16,384 bytes[^]*SASS beside/,
    true,
  ],
  [
    "wgsl",
    "%%wgsl twice\n@group(0) @binding(0) var<storage, read_write> x: array<f32>;\n@compute @workgroup_size(4) fn twice(@builtin(local_invocation_index) i: u32) { x[i] *= 2; }",
    /Kernel twice/,
    false,
  ],
  [
    "check",
    `const device = await gpu.open("webgpu", { software: true });
const x = await device.upload(Float32Array.of(1, 2, 3, 4));
await gpu.check(twice.call({ grid: 1 }, x), { inputs: [x], output: x, reference: (xs) => xs.map((v) => 2 * v) })`,
    /agrees with the reference in 4 values/,
    false,
  ],
  [
    "gpu-compare",
    `const { calls, expected, space, make } = await gpu.example(device, "matmul", { size: 32 });
await bench.compare(calls, { seconds: 0.1 })`,
    /coldTime[^]*software adapter/,
    true,
  ],
  [
    "tune",
    "await gpu.tune(space, make, { ...expected, where: (p) => p.EACH < 8, seconds: 0.01, cache: false })",
    /Best: SIDE=/,
    true,
  ],
];

describeWith(
  [CHROMIUM, JUPYTER, PYTORCH, NVRTC],
  "benchmarks, captures and GPU kernels in JupyterLab",
  () => {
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
      await lab.page.setViewportSize({ width: 1180, height: 6400 });
      await chooseMenu(lab.page, "Run", "Run All Cells");
    }, 300_000);

    afterAll(() => lab?.close());

    test.each(CELLS)(
      "%s shows its result, and no progress bar or error",
      async (name, code, text, hasPicture) => {
        const cell = lab.page
          .locator(".jp-CodeCell")
          .nth(CELLS.findIndex((one) => one[1] === code));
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
  },
);
