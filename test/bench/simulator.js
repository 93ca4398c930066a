// The simulator, with counting on. Compiling and the first launch are left out.
import { gpu } from "../../dist/lib/index.js";
import { interleaved, median, milliseconds, report } from "./measure.js";

const LIMIT_MS = 5000;

export async function run() {
  const device = await gpu.open("simulator");
  const subjects = {};
  for (const [name, size] of [
    ["transpose", 1024],
    ["transpose", 512],
    ["matmul", 128],
  ]) {
    for (const [variant, call] of Object.entries(
      (await gpu.example(device, name, { size })).calls,
    )) {
      await call.run();
      subjects[`${name} ${size}, ${variant}`] = () => milliseconds(() => gpu.count(call));
    }
  }
  const times = await interleaved(5, subjects);
  for (const [name, own] of Object.entries(times)) {
    if (name.includes("512")) continue;
    report(`${name}, over the limit`, median(own), LIMIT_MS, "ms", { atMost: 1 });
    const quarter = times[name.replace("1024", "512")];
    if (quarter !== own)
      report(`${name}, over a quarter of the threads`, median(own), median(quarter), "ms", {
        atMost: 5,
      });
  }
  await device.close();
}
