import type { ResultsData } from "../../model/results-data.ts";
import type { SystemInfo } from "../../model/system-info.ts";

type Read = (system: SystemInfo) => string | number | boolean | null | undefined;

const HARDWARE: Record<string, Read> = {
  CPU: ({ cpu }) => cpu.model,
  cores: ({ cpu }) => cpu.logicalCores,
  GPU: ({ gpus }) => gpus[0]?.name,
};

const SETTINGS: Record<string, Read> = {
  system: ({ os }) => os,
  CPUs: ({ limits }) => limits.cpus,
  quota: ({ limits }) => limits.quota ?? (limits.cpus && "none"),
  Node: ({ runtimes }) => runtimes.node,
  Python: ({ python }) => python?.version,
  PyTorch: ({ python }) => python?.torch?.version,
  compiler: ({ compilers }) => compilers["c++"],
  driver: ({ gpus }) => gpus[0]?.driver,
};

/** Sentences on why a difference between two results may not be the code's. */
export function differencesBetween(before: ResultsData, after: ResultsData): string[] {
  const systems = [before.system, after.system];
  const differing = (facts: Record<string, Read>): string =>
    Object.entries(facts)
      .flatMap(([name, read]) => {
        const [one, other] = systems.map(read);
        return one != null && other != null && one !== other ? `${name} ${one} → ${other}` : [];
      })
      .join("; ");
  const settings = { ...SETTINGS };
  for (const { variables, python } of systems) {
    for (const name of Object.keys(variables))
      settings[name] = (system) => system.variables[name] ?? (system.limits.cpus && "unset");
    for (const name of Object.keys(python?.torch?.settings ?? {}))
      settings[`torch.${name}`] = (system) => system.python?.torch?.settings[name];
  }

  const [hardware, software] = [HARDWARE, settings].map(differing);
  const [one, other] = systems.map(({ machine }) => machine);
  const runs =
    "The results are from separate runs, between which a machine's speed can differ by several percent. Only an interleaved comparison can show a smaller change.";
  return [
    hardware || (one && other && one !== other)
      ? `The results are from different machines${hardware && ` (${hardware})`}, so a change in time may not be the code's.`
      : `${runs}${one && other ? "" : " They do not both say which machine they are from."}`,
    software && `The software or its settings differ: ${software}.`,
    before.tool !== after.tool &&
      `${before.tool} measured one and ${after.tool} the other, each in its own way.`,
  ].filter((sentence) => typeof sentence === "string" && sentence !== "") as string[];
}
