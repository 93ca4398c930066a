/** Reduces one rank's trace to what a Run keeps. */
import { gunzipSync, gzipSync } from "node:zlib";
import type { Unit } from "../../display/format.ts";
import { Kind } from "../../model/kinds.ts";
import type { Summary, SummaryTable } from "../../model/run-data.ts";
import type { Table } from "../../model/table/table.ts";
import { TraceHandle, rowsOf, type TraceView } from "../../model/view.ts";
import { nameReader } from "../core/arguments.ts";
import { roleReader } from "../core/host-roles.ts";
import { extentOfRows, intersect, measurer, subtract, unionOfRows } from "../core/intervals.ts";
import { categoryReader } from "../core/kernel-names.ts";
import { stepSpans } from "../core/step-spans.ts";
import { findings } from "../diagnosis/findings.ts";
import { operators } from "../origin/operators.ts";
import { fullHealth } from "../report.ts";
import { gpuTime } from "../time/gpu-time.ts";
import { kernels } from "../time/kernels.ts";
import { steps } from "../time/steps.ts";
import { collectivesIn, hostCollectiveReader } from "./collectives-in.ts";

/** Raise it whenever a summary of the same file would come out otherwise, so that none is taken from a cache. */
export const SUMMARY_VERSION = 1;
const MOST_EVIDENCE = 20;

export interface StoredTable {
  units: Record<string, Unit | null>;
  rows: Record<string, unknown>[];
}

function packed(table: Table): string {
  const names = table.columnNames();
  const units = Object.fromEntries(names.map((name) => [name, table.units[name] ?? null]));
  const columns = names.map((name) =>
    Array.from(table.array(name) as unknown[], (cell) =>
      Array.isArray(cell) ? cell.slice(0, MOST_EVIDENCE) : cell,
    ),
  );
  return gzipSync(JSON.stringify([units, columns]), { level: 3 }).toString("base64");
}

export function unpacked({ tables }: Summary, name: SummaryTable): StoredTable {
  const [units, columns] = JSON.parse(
    gunzipSync(Buffer.from(tables[name], "base64")).toString(),
  ) as [StoredTable["units"], unknown[][]];
  const names = Object.keys(units);
  return {
    units,
    rows: columns[0].map((_, row) =>
      Object.fromEntries(names.map((column, i) => [column, columns[i][row]])),
    ),
  };
}

export function summarise(view: TraceView): Summary {
  const { data, kind } = view;
  const [categoryOf, roleOf, isOnHost] = [
    categoryReader("loadRun", data),
    roleReader(data),
    hostCollectiveReader(view),
  ];
  const mayWait = nameReader(data, (name) =>
    /^(c10d|_c10d_functional)::|^record_param_comms|^ProfilerStep/.test(name),
  );
  const [talk, onDevice, onHost, working]: number[][] = [[], [], [], []];
  for (let row = 0; row < kind.length; row++) {
    if (kind[row] === Kind.kernel)
      (categoryOf(row) === "communication" ? talk : onDevice).push(row);
    else if (kind[row] > Kind.annotation) continue;
    else if (isOnHost(row)) talk.push(row);
    else if (roleOf(row) !== "collective" && roleOf(row) !== "dataLoader") {
      onHost.push(row);
      // An annotation such as "backward" stays open while its thread waits.
      if (kind[row] === Kind.op && !mayWait(row)) working.push(row);
    }
  }
  const hasKernels = onDevice.length > 0;
  const [communication, compute, busy] = [
    talk,
    hasKernels ? onDevice : onHost,
    hasKernels ? onDevice : working,
  ].map((rows) => unionOfRows(data.slices, rows));
  const measures = [
    compute,
    communication,
    intersect(compute, communication),
    subtract(communication, busy),
  ].map(measurer);

  const trace = new TraceHandle(view);
  const info = (data.meta.distributedInfo ?? {}) as Record<string, unknown>;
  const whole = (value: unknown): number | null =>
    Number.isInteger(value) && (value as number) >= 0 ? (value as number) : null;
  return {
    origin: String(data.origin),
    length: (extentOfRows(data.slices, rowsOf(view))?.[1] ?? 0) / 1000,
    rank: whole(info.rank),
    worldSize: whole(info.world_size),
    hasSubgroups:
      Array.isArray(info.pg_config) &&
      info.pg_config.some(
        (group: { pg_size?: number } | null) => Number(group?.pg_size) < Number(info.world_size),
      ),
    hasSteps: view.steps.length > 0,
    hasKernels,
    warnings: fullHealth(view).flatMap(({ severity, code }) =>
      severity === "warning" ? code : [],
    ),
    steps: stepSpans(view).map(({ step, from, to }) => {
      const [compute, communication, overlap, exposed] = measures.map(
        (measure) => measure(from, to) / 1000,
      );
      return {
        step,
        ts: from / 1000,
        dur: (to - from) / 1000,
        compute,
        communication,
        overlap,
        exposed,
      };
    }),
    collectives: collectivesIn(view, talk),
    tables: {
      steps: packed(steps(trace)),
      gpuTime: packed(gpuTime(trace)),
      kernels: packed(kernels(trace)),
      operators: packed(operators(trace)),
      findings: packed(findings(trace)),
    },
  };
}
