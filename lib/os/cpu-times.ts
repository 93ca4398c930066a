/** What all processes together have used of some CPUs, from /proc/stat. */
import { readIfThere } from "./processes.ts";

/** The file counts in hundredths of a second, whatever the kernel's own tick. */
const TICK = 10_000;

/** Microseconds so far in which the CPUs were busy, and in which the hypervisor had taken them. */
export function cpuTimes(): Map<number, { busy: number; stolen: number }> {
  const lines = (readIfThere("/proc/stat") ?? "").matchAll(/^cpu(\d+) (.*)$/gm);
  return new Map(
    Array.from(lines, ([, id, fields]) => {
      const [user, nice, system, , , irq, softirq, steal = 0] = fields.split(" ").map(Number);
      return [Number(id), { busy: (user + nice + system + irq + softirq) * TICK, stolen: steal * TICK }];
    }),
  );
}
